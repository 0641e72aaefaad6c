"""Every registry's layout gives the scores of the plain table, and says what it cannot read."""

import datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from prehospital import InputError, read, run_study, score
from prehospital.readers import Registry

TRAUMA = ["capso", "rts", "mgap"]
LAYOUTS = {
    "ntdb": ("PUF AY 2016/CSV", [*TRAUMA, "triss"], {}),
    "tqp": ("PUF AY 2017", [*TRAUMA, "triss"], {}),
    "nemsis_xml": ("runs.xml", [*TRAUMA, "p_rosc"], {}),
    "nemsis_tables": ("2022", [*TRAUMA, "p_rosc"], {}),
    "nemsis_report": ("report.csv", [*TRAUMA, "p_rosc"], {"date_order": "mdy"}),
    "cares": ("cares.csv", ["p_rosc"], {"columns": {"drug": "Drugs given"}}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_cohort_gives_the_same_scores_from_every_layout(exports, patients, tmp_path, layout):
    name, models, options = LAYOUTS[layout]
    scored = score(getattr(exports, layout)(patients, tmp_path / name), models, **options)
    expected = score(patients, models)
    assert_frame_equal(scored[:, patients.width - expected.width :], expected[:, patients.width :])
    assert scored.columns[:2] == ["record_id", "age"]
    if layout != "cares":
        assert scored["record_id"].to_list() == patients["key"].cast(pl.String).to_list()
        assert scored["died"].to_list() == (patients["died"] == "yes").to_list()


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.fixture
def ntdb(write, tmp_path):
    write("inc_key,AGE,ageu\n1,-99,Years\n2,18,Months\n3,40,Years\n4,-2,Not Applicable BIU 1\n", "rds_demo.csv")
    write("INC_KEY,VSTYPE,SBP\n3,ED,130\n2,EMS,-1\n1,ED,140\n1,EMS,0\n4,EMS,-2\n", "RDS_VITALS.csv")
    write("INC_KEY,EDDISP\n4,Operating Room\n3,Transferred to another hospital\n2,Died\n1,Floor bed\n", "RDS_ED.csv")
    write("INC_KEY,HOSPDISP\n1,Deceased/Expired\n2,Not Applicable BIU 1\n3,\n4,-2\n", "RDS_DISCHARGE.csv")
    return tmp_path


def test_ntdb_ages_deaths_and_field_vitals(ntdb):
    assert read(ntdb).select("age", "sbp", "ems_attended", "ed_disposition", "died").rows() == [
        (90, 0, True, "admitted", True),
        (1.5, None, False, "died", True),
        (40, None, False, "transferred", False),
        (None, None, None, "admitted", None),
    ]
    assert read(ntdb, columns={"age": "AGE"})["age"].to_list() == [90, 1.5, 40, None]
    assert read(ntdb, columns={"sbp": "ed_sbp"})["sbp"].to_list() == [140, None, 130, None]


@pytest.mark.parametrize(
    ("table", "old", "new", "message"),
    [
        ("RDS_VITALS.csv", "1,ED", "1,EMS", "VITALS.*2 rows share their INC_KEY"),
        ("RDS_VITALS.csv", "1,ED", "1,ICU", "neither EMS nor ED.*row 3"),
        ("RDS_VITALS.csv", "4,EMS,-2\n", "4,EM", "VITALS.csv, line 6: 2 cells"),
        ("rds_demo.csv", "2,18", "1,18", "demo.*share their INC_KEY"),
        ("RDS_ED.csv", "EDDISP", "DISP", "no column EDDISP"),
    ],
)
def test_a_broken_ntdb_table_is_named(ntdb, table, old, new, message):
    edit(ntdb / table, old, new)
    with pytest.raises(InputError, match=message):
        read(ntdb)


def test_an_unlisted_disposition_is_not_survival_and_lost_rows_are_counted(ntdb, capsys):
    edit(ntdb / "RDS_DISCHARGE.csv", "Deceased/Expired", "Morgue")
    edit(ntdb / "rds_demo.csv", "3,40,Years\n", "")
    assert read(ntdb)["died"].to_list() == [None, True, None]
    said = capsys.readouterr().err
    assert "'Morgue?'" in said
    assert "1 row(s) are left out" in said


def test_emergency_department_vitals_never_pass_for_the_fields(ntdb):
    recent = pl.DataFrame({"inc_key": [1], "AgeYears": [40], "SBP": [120], "TotalGCS": [15]})
    with pytest.raises(InputError, match="no column for"):
        score(recent, "gap")
    assert score(recent, "gap", columns={"sbp": "SBP", "gcs": "ed_gcs"})["gap"][0] == 22
    with pytest.raises(InputError, match="whole folder"):
        read(ntdb / "RDS_VITALS.csv")
    with pytest.raises(InputError, match="VSTYPE is ED"):
        read(pl.read_csv(ntdb / "RDS_VITALS.csv"))


def test_several_years_run_with_the_papers_exclusions_and_split(exports, tmp_path, write):
    years = [exports.ntdb(exports.cohort(400, n), tmp_path / f"PUF AY {2012 + n}/CSV") for n in (1, 2, 3, 4)]
    years.append(exports.tqp(exports.cohort(400, 5), tmp_path / "PUF AY 2017/CSV"))
    registry = Registry(tmp_path)
    assert (len(registry.paths), registry.sha256()) == (26, Registry(years).sha256())
    assert {"iss", "ed_sbp", "ed_pulse", "ed_gcs", "hospital_days", "icu_days", "ventilator_days"} < {*registry.headers}
    everyone = read(years)
    assert everyone["date"].dt.year().unique(maintain_order=True).to_list() == [2013, 2014, 2015, 2016, 2017]
    study = write('extends = "capso"\nderive = []\n[imputation]\nmethod = "none"', "study.toml")
    tables = run_study(study, tmp_path).tables
    lacking = pl.sum_horizontal(pl.col(name).is_null() for name in exports.VITALS if name != "spo2")
    eligible = everyone.filter(pl.col("mechanism") != "burn", lacking <= 3, pl.col("age") >= 16)
    assert "not applied" not in tables["flow"].write_csv()
    assert tables["flow"]["remaining"][-1] == eligible.height
    assert tables["sets"].filter(set="test")["n"][0] == (eligible["date"].dt.year() == 2017).sum()


def test_score_never_writes_over_a_table_of_the_export(ntdb):
    with pytest.raises(InputError, match="is an input"):
        score(ntdb, "capso", out=ntdb / "RDS_ED.csv")


def test_the_tqp_file_alone_with_decimal_commas(exports, patients, tmp_path):
    file = exports.tqp(patients, tmp_path / "2017") / "PUF_TRAUMA.csv"
    expected = read(file.parent)
    file.write_text(file.read_text().replace(",", ";").replace(".0;", ",0;"))
    assert_frame_equal(read(file), expected)


def test_cares_dates_have_the_month_first_and_identifiers_stay(exports, patients, tmp_path):
    found = read(exports.cares(patients, tmp_path / "cares.csv"))
    assert found.select("site", "date").row(0) == ("007", datetime.date(2020, 3, 4))
