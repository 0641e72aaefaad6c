import polars as pl
import pytest

from prehospital import InputError, read, score


def tags(text):
    """`eArrest.01=3001003` as an element. After a `!` comes a pertinent negative."""
    pairs = (word.split("=") for word in text.split())
    return "".join(
        f"<{e}{' PN=' + repr(v[v.find('!') + 1 :]) if '!' in v else ''}>{v.split('!')[0]}</{e}>" for e, v in pairs
    )


@pytest.fixture
def report(exports, write):
    def report(elements="", *vitals):
        groups = "".join(f"<eVitals.VitalGroup>{tags(group)}</eVitals.VitalGroup>" for group in vitals)
        return write(exports.xml(f"<PatientCareReport>{tags(elements)}{groups}</PatientCareReport>"), "run.xml")

    return report


def test_the_public_test_cases(shared_data):
    scored = score(shared_data / "nemsis", ["capso", "p_rosc"])
    cases = scored.head(5)
    assert scored.height == 9
    assert cases["capso"].to_list() == [5, 15, 10, None, None]
    assert cases.select("capso_min", "capso_max").rows()[3:] == [(None, None), (3, 8)]
    assert cases["capso_flags"].str.contains("not injured").to_list() == [True, False, False, False, True]
    assert cases["capso_flags"].str.contains("minutes apart").to_list() == [False, True, False, False, False]
    assert cases["p_rosc_max"].to_list() == cases["p_rosc"].to_list() == [None, 34, None, None, None]
    assert cases["p_rosc_flags"][1] == "traumatic arrest"
    assert all(score(file, ["capso", "p_rosc"]).height == 1 for file in (shared_data / "nemsis").glob("*.xml"))


def test_the_public_report_exports_alone_and_together(shared_data):
    arrests, vitals = sorted((shared_data / "nemsis").glob("*.csv"))
    assert read(vitals).select("sbp", "pulse", "resp_rate", "spo2").row(0) == (164, 193, 36, 91)
    header = "Cardiac Arrest First Monitored Arrest Rhythm Of Patient With Code (eArrest.11)"
    assert "rhythm" not in read(arrests)  # its two columns are random, and disagree
    assert read(arrests, columns={"rhythm": header})["rhythm"].head(2).to_list() == ["vf", None]
    assert read([arrests, vitals]).height == 200


@pytest.mark.parametrize(
    ("elements", "name", "value"),
    [
        ("ePatient.15=18 ePatient.16=2516007", "age", 1.5),
        ("ePatient.15=18", "age", None),
        ("ePatient.13=9906003", "sex", "male"),
        ("eInjury.02=2902001 eInjury.02=2902007", "mechanism", "penetrating"),
        ("eArrest.04=3004003 eArrest.04=3004005", "witness", "professional"),
        ("eArrest.04=3004001 eArrest.04=3004007", "witness", None),
        ("eArrest.01=3001005", "witness", "professional"),
        ("eArrest.12=3012003 eArrest.12=3012007", "rosc", True),
        ("eArrest.12=1", "rosc", None),
        ("eArrest.03=3003009", "dnr", True),
        ("eMedications.03=7806 eMedications.03=703", "drug", True),
        ("eMedications.03=7806 eMedications.03=317361!8801001", "drug", False),
        ("eMedications.03=7806 eMedications.03=999999", "drug", None),
        ("eMedications.03=703 eMedications.03=999999", "drug", True),
        ("eMedications.03=7242 eMedications.03=71493000", "drug", False),
        ("", "drug", None),
        ("eOutcome.01=20", "died", True),
        ("eOutcome.01=09", "died", None),
        ("eTimes.01=2024-11-03T01:55:00-04:00 eTimes.06=2024-11-03T01:02:30-05:00", "response_time", 7.5),
        ("eTimes.03=2024-11-03T01:55:00-04:00 eTimes.06=2024-11-03T01:58:00-04:00", "response_time", None),
    ],
)
def test_elements(report, elements, name, value):
    assert read(report(elements))[name].to_list() == [value]


def test_an_unlisted_drug_code_is_named_and_can_be_explained(report, capsys):
    file = report("eArrest.01=3001003 eMedications.03=7806 eMedications.03=999999")
    assert "drug unreadable" in score(file, "p_rosc")["p_rosc_flags"][0]
    assert "'999999?'" in capsys.readouterr().err
    assert read(file, codes={"drug": {"999999?": "yes"}})["drug"].to_list() == [True]


@pytest.mark.parametrize(("later", "apart"), [("10:05:00Z", False), ("11:05:01+01:00", True)])
def test_first_vitals_by_time_with_the_gcs_from_one_set(report, tmp_path, later, apart):
    file = report(
        "ePatient.15=40 ePatient.16=2516009",
        "eVitals.06=200 eVitals.14=20",
        f"eVitals.01=2024-01-01T{later} eVitals.06=150 eVitals.10=70 eVitals.19=4 eVitals.21=6",
        "eVitals.01=2024-01-01T10:00:00Z eVitals.06=0 eVitals.21=2",
    )
    scored = score(file, ["capso", "p_rosc"])
    score(file, ["capso", "p_rosc"], out=tmp_path / "scored.csv")
    assert scored.select("sbp", "pulse", "resp_rate", "gcs_eye", "gcs_motor").row(0) == (0, 70, 20, None, 2)
    assert ["apart" in scored[flags][0] for flags in ("capso_flags", "p_rosc_flags")] == [apart, False]
    assert score(tmp_path / "scored.csv", "capso")["capso_flags"].equals(scored["capso_flags"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-30], "line 2"),
        (lambda text: "", "cannot be read as XML"),
        (lambda text: '<!DOCTYPE a [<!ENTITY age "40">]>' + text, "DOCTYPE"),
        (lambda text: text.replace("www.nemsis", "example"), "not a NEMSIS v3"),
        (lambda text: text.replace("<Header>", "<Header>" + "<a>" * 300 + "</a>" * 300), "depth"),
    ],
)
def test_broken_xml_is_refused(report, change, message):
    (file := report()).write_text(change(file.read_text()))
    with pytest.raises(InputError, match=rf"run\.xml.*{message}"):
        read(file)


def test_report_cells_are_labels_codes_or_lists():
    drugs = ['"Oxygen (7806)", "Epinephrine 0.1 MG/ML (317361)"', "Norepinephrine,Oxygen", "Not Recorded", "Atropine"]
    table = pl.DataFrame({
        "Given (eMedications.03)": drugs,
        "Pertinent Negative (eMedications.03)": [None, None, None, "Refused"],
        "ROSC (eArrest.12)": ["Yes, At Arrival at the ED,Yes, Prior to Arrival at the ED", "No", "3012005", "Maybe"],
    })  # fmt: skip
    assert read(table).select("drug", "rosc").rows() == [(True, True), (False, False), (None, True), (False, None)]


def test_two_report_columns_for_one_vital_need_a_choice():
    table = pl.DataFrame({"First SBP (eVitals.06)": [80], "Last SBP (eVitals.06)": [120]})
    with pytest.raises(InputError, match=r"First SBP.*Last SBP.*--column"):
        read(table)
    assert read(table, columns={"sbp": "First SBP (eVitals.06)"})["sbp"][0] == 80
