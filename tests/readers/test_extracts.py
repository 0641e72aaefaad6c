"""Exports written by hand: cut down to a few columns, out of order, and with codes where they are least wanted."""

import tomllib

import polars as pl
import pytest

from prehospital import InputError, init, read

NTDB = {
    "rds_demo.csv": "inc_key,age\n7,30\n5,40\n",
    "rds_vitals.csv": "inc_key,vstype,pulse\n5,EMS,80\n7,ED,70\n4,EMS,60\n99,EMS,50\n",
    "rds_ed.csv": "inc_key,eddisp,temp1\n5,Died,-2\n7,Died,36.5\n",
    "rds_ecode.csv": "inc_key,ecode\n7,812.10\n5,880\n",
    "rds_ecodedes.csv": "ecode,injtype\n812.1,Blunt\n880.0,Burn\n88,Penetrating\n",
}


@pytest.fixture
def folder(tmp_path):
    def folder(name, files):
        (tmp_path / name).mkdir(parents=True)
        for file, text in files.items():
            (tmp_path / name / file).write_text(text)
        return tmp_path / name

    return folder


def test_a_few_ntdb_columns_are_enough(folder, capsys):
    found = read(folder("2016/CSV", NTDB) / "..", computed={"iss": "CAST(temp1 < 35 AS INT)"})
    assert found.select("pulse", "mechanism", "iss", pl.col("date").dt.year()).rows() == [
        (None, "blunt", 0, 2016),
        (80, "burn", None, 2016),  # a temperature of -2 is a missing code, not a cold patient
    ]
    assert "2 row(s) are left out" in capsys.readouterr().err


@pytest.mark.parametrize(
    "headers", ["inc_key,AGEYEARS,SBP,SEX", "EDDISCHARGEDISPOSITION,AGEYEARS,SBP,HOSPDISCHARGEDISPOSITION"]
)
def test_a_tqp_extract_never_gives_the_departments_vitals(write, headers):
    assert "sbp" not in read(write(f"{headers}\n1,30,80,1\n"))


def test_a_bare_vital_is_not_preferred_to_the_fields(write):
    assert read(write("age,Scene HR\n30,80\n"))["pulse"].to_list() == [80]
    with pytest.raises(InputError, match="both 'EMSSBP' and 'SBP'"):
        read(write("age,EMSSBP,SBP\n30,100,80\n"))


def test_a_cares_extract_is_recognised(write):
    table = write("date_of_arrest,arrest_witness_status,first_monitored_rhythm\n03/04/2020,Unwitnessed,Asystole\n")
    assert read(table)["date"].dt.month().to_list() == [3]


def test_research_tables_fill_in_age_and_drop_codes_from_any_column(folder):
    events = "'PcrKey'~|~'ePatient_15'~|~'ePatient_16'~|~'eResponse_21'\n1~|~7701003~|~7701003~|~7701003\n"
    files = {"Pub_PCRevents.txt": events, "ComputedElements.txt": "'PcrKey'~|~'ageinyear'\n1~|~55\n"}
    found = read(folder("2022", files), computed={"daytime": "eResponse_21 IS NULL"})
    assert found.select("age", "daytime").rows() == [(55, True)]


def test_rows_of_one_report_that_differ_are_not_settled_by_their_order(write):
    table = write("PCR (eRecord.01),HR (eVitals.10),SBP\n1,80,120\n1,60,70\n2,80,90\n2,80,90\n")
    assert read(table)["sbp"].to_list() == [None, 90]


def test_drugs_by_their_everyday_names(write):
    names = {"Sodium Bicarb": True, "Cordarone": True, "Epinephrine, Racemic": False, "Epi, Racemic Epi": True}
    table = write("Age,Drug (eMedications.03)\n" + "".join(f'50,"{name}"\n' for name in names))
    assert read(table)["drug"].to_list() == list(names.values())


def test_init_lists_every_path(folder, tmp_path):
    study = init([folder("2015", NTDB), folder("2016", NTDB)], out=tmp_path / "study.toml")
    assert tomllib.loads(study.read_text())["data"]["file"] == ["2015", "2016"]
