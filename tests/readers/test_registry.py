"""Columns and cells: each is understood, counted as a fault, or stops the run. None is guessed."""

import datetime
import re

import polars as pl
import pytest

from prehospital import InputError, read, score
from prehospital.readers import Reading, Registry
from prehospital.readers.sources import Origin

WELL = {"age": 30, "follows_commands": "yes", "sbp": 120, "pulse": 80, "spo2": 98}


def well(**columns):
    """Patients with no CAPSO points but for these columns."""
    return pl.DataFrame(columns).with_columns(**{k: pl.lit(v) for k, v in WELL.items() if k not in columns})


@pytest.mark.parametrize(
    ("header", "name", "value"),
    [
        ("HR", "pulse", 6),
        ("heart_rate", "pulse", 6),
        ("Pulse Ox", "spo2", 6),
        ("SpO₂ (%)", "spo2", 6),
        ("SBP (mmHg)", "sbp", 6),
        (" Resp. Rate ", "resp_rate", 6),
        ("AGE", "age", 6),
        ("Age (months)", "age", 0.5),
        ("age_days", "age", 6 / 365.25),
        ("Response time (s)", "response_time", 0.1),
    ],
)
def test_a_common_header_maps_with_its_unit_and_the_mapping_is_shown(capsys, header, name, value):
    assert read(pl.DataFrame({header: [6]})).to_dicts() == [pytest.approx({name: value})]
    assert f"{name} from '{header}'" in capsys.readouterr().err


@pytest.mark.parametrize("header", ["stage", "age_group", "ed_sbp", "Pulse pressure", "SBP (kPa)", "Diastolic BP"])
def test_a_header_that_only_resembles_a_variable_is_not_read(header):
    assert read(pl.DataFrame({header: [12], "iss": [9]})).columns == ["iss"]


def test_a_cells_own_unit_overrides_its_headers():
    assert read(pl.DataFrame({"Age (months)": ["18", "2 years", "6,0"]}))["age"].to_list() == [1.5, 2, 0.5]


def test_two_headers_for_one_variable_are_an_error_naming_both_until_one_is_chosen():
    table = well(pulse=[80], HR=[40])
    with pytest.raises(InputError, match=r"'pulse' and 'HR'.*--column"):
        score(table, "capso")
    assert score(table, "capso", columns={"pulse": "HR"})["capso"][0] == 3


def test_columns_can_be_swapped_or_left_unread():
    found = read(well(sbp=[70], pulse=[130]), columns={"sbp": "pulse", "pulse": "sbp", "age": ""})
    assert found.select("sbp", "pulse").row(0) == (130, 70)
    assert "age" not in found


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"pulse": "puls"}}, "no column 'puls'.*'pulse'"),
        ({"columns": {"puls": "HF"}}, "'puls'.*'pulse'"),
        ({"codes": {"spo": {999: "unknown"}}}, "'spo2'"),
        ({"codes": {"follows_commands": {1: "perhaps"}}}, "perhaps"),
        ({"colums": {}}, "colums"),
    ],
)
def test_a_mistaken_option_is_never_ignored(options, message):
    with pytest.raises(InputError, match=message):
        score(well(HF=[40]), "capso", **options)


@pytest.mark.parametrize("dtype", [pl.String, pl.Int64, pl.Float64])
def test_codes_and_missing_codes_apply_whatever_the_columns_type(dtype):
    table = pl.DataFrame({"sex": [1, 2, 99], "sbp": [0, 99, 300], "pulse": [0, 300, 99]}).cast(dtype)
    found = read(table, missing=[99], codes={"sex": {1: "male", 2: "female"}, "sbp": {300: "unknown"}})
    assert found.select("sex", "sbp", "pulse").rows() == [("male", 0, 0), ("female", None, 300), (None, None, None)]


def test_a_computed_column_sees_checked_values_and_other_headers():
    table = pl.DataFrame({"Final status": ["dead", "home", None], "BP": ["90/60", "999", "120"]})
    found = read(table, computed={"died": "\"Final status\" = 'dead'", "arrest": "sbp < 100"})
    assert found.select("died", "arrest").rows() == [(True, True), (False, None), (None, False)]


@pytest.mark.parametrize(("order", "month", "day"), [("dmy", 4, 3), ("mdy", 3, 4)])
def test_a_date_is_read_in_the_stated_order(order, month, day):
    assert read(pl.DataFrame({"date": ["03/04/2020"]}), date_order=order)["date"][0] == datetime.date(2020, month, day)


def test_a_faulty_cell_counts_as_missing_flags_its_row_and_is_counted_with_an_example(capsys):
    scored = score(well(sbp=["120", "12o", "999", "", "0", "85"]), "capso")
    assert scored["capso"].to_list() == [0, None, None, None, 4, 2]
    assert scored.select("capso_min", "capso_max").rows()[1:4] == [(0, 4)] * 3
    flags, said = scored["capso_flags"].to_list(), capsys.readouterr().err
    assert [bool(flag) for flag in flags] == [False, True, True, True, False, False]
    assert ["sbp unreadable" in flags[1], "sbp impossible" in flags[2], flags[3]] == [True, True, "sbp missing"]
    assert re.search(r"'sbp'.*1 of 6.*unreadable.*'12o'", said)
    assert re.search(r"'sbp'.*1 of 6.*impossible.*'999'", said)


@pytest.mark.parametrize("cells", [[0.97, 0.88, 1.0], ["0,97", "0,88", None], [0.97] + [None] * 20, [0.97, 0.9, 0.0]])
def test_an_spo2_column_of_fractions_stops_and_names_the_cause(cells):
    with pytest.raises(InputError, match=r"(?s)'spo2'.*fraction"):
        score(well(spo2=cells), "capso")


@pytest.mark.parametrize(("name", "cells"), [("follows_commands", ["ja", "nein"]), ("sbp", ["low", "high", "120"])])
def test_a_column_in_a_coding_that_nothing_matches_stops_with_examples(write, name, cells):
    with pytest.raises(InputError, match=rf"patients\.csv.*'{name}'.*2 of .*{len(cells)}.*'{cells[0]}'.*--code"):
        score(write(well(**{name: cells}).write_csv()), "capso")


@pytest.mark.parametrize("cells", [[1, 2], [1] * 20 + [2], [1.0, 1.0, 2.0, None], ["1", "1", "1", "2", "9"]])
def test_yes_and_no_coded_1_and_2_stop_until_explained(cells):
    table = well(follows_commands=cells)
    with pytest.raises(InputError, match="--code follows_commands"):
        score(table, "capso")
    assert score(table, "capso", codes={"follows_commands": {1: "no", 2: "yes"}})["capso"][0] == 5


@pytest.mark.parametrize("cells", [[True, False], [1, 0], [1.0, 0.0], ["Y", "N"], ["yes", "no"], ["TRUE", "false"]])
def test_true_false_0_1_y_n_and_yes_no_give_the_same_scores(cells):
    assert score(well(follows_commands=cells), "capso")["capso"].to_list() == [0, 5]


def test_an_absent_column_stops_and_an_empty_one_gives_ranges():
    with pytest.raises(InputError, match="--column spo2="):
        score(well(age=[80]).drop("spo2"), "capso")
    scored = score(well(age=[80], spo2=[None]), "capso")
    assert scored.select("capso", "capso_min", "capso_max", "capso_group").row(0) == (None, 3, 6, None)


def test_a_faulty_column_that_no_model_needs_does_not_stop_the_run():
    assert score(well(sex=[1, 2], mechanism=["fall", "car"], iss=["x", "y"]), "capso")["capso"].to_list() == [0, 0]


def test_single_precision_does_not_move_a_value_across_an_edge(model_file):
    model = model_file({"input": "sbp", "bands": [{"below": 89.7, "points": 1}, {"from": 89.7, "points": 0}]})
    assert score(pl.DataFrame({"sbp": pl.Series([89.7, 89.6], dtype=pl.Float32)}), model)["mine"].to_list() == [0, 1]


def test_a_wide_file_holds_its_unknown_columns_only_once_they_are_asked_for(tmp_path):
    others = {f"lab {number}": [number + 0.0, number + 0.5] for number in range(30)}
    pl.DataFrame({**others, "HR": [80, 90], "Age": [6, 7], "Age Units": ["months", "years"]}).write_csv(
        tmp_path / "a.csv"
    )
    registry = Registry(Origin(tmp_path / "a.csv", Reading()).whole_for(["LAB 3"]))
    assert (registry.table.columns, len(registry.headers)) == (["lab 3", "HR", "Age"], 33)
    assert registry.patients([registry.variable("lab 7")])["lab 7"].to_list() == [7, 7.5]
    assert read(tmp_path / "a.csv").rows() == [(0.5, 80), (7, 90)]


def test_a_header_that_looks_like_a_pattern_is_only_a_name():
    registry = Registry(pl.DataFrame({"^a$": ["1,234.5", "7"]}))
    variable = registry.variable("^a$")
    assert registry.patients([variable])[variable.name].to_list() == [1234.5, 7]
