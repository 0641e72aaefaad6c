"""Scoring a table: what is added, what is kept, and what is written."""

import csv
import math
import zipfile
from datetime import date

import fastexcel
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from prehospital import InputError, read, score

VITALS = "gcs,sbp,resp_rate\n15,120,16\n10,80,32\n"
FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1+1", " =1+1", "-1+2"]
HARMLESS = ["-5", "+3.5", "-1e3", "a=b", "007", "it's", 'say "a, b"', "two\nlines", "é", "{=1+1}", "mailto:nobody"]


@pytest.fixture
def noted():
    return pl.DataFrame({"=note": FORMULAS + HARMLESS}).with_columns(gcs=15, sbp=120, resp_rate=16)


def test_only_the_columns_that_a_model_can_fill_are_added(registry):
    added = score(registry.head(), ["capso", "rts", "nts"]).columns[registry.width :]
    assert added == [
        *["capso", "capso_min", "capso_max", "capso_group", "capso_flags"],
        *["rts", "rts_min", "rts_max", "rts_flags"],
        *["nts", "nts_min", "nts_max", "nts_risk", "nts_flags"],
    ]


def test_cells_stay_as_typed(write, tmp_path):
    lines = ["id,GCS,BP,RR,note", "007,15,120/80,16.0,NA", '1e5,??,080, 32 ,"a, b"', "TRUE,10,999,n/a,1.10"]
    score(write("\n".join(lines) + "\n"), "t_rts", out=tmp_path / "scored.csv")
    rows = list(csv.reader((tmp_path / "scored.csv").read_text("utf-8").splitlines()))
    assert [row[:5] for row in rows] == list(csv.reader(lines))
    assert [row[5:8] for row in rows[1:]] == [["12", "12", "12"], ["", "6", "10"], ["", "3", "11"]]


@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame, pd.DataFrame])
def test_a_frame_gives_its_own_kind_and_nan_earns_no_points(kind):
    frame = kind({"age": [math.nan, 70.0, None], "gcs": [15, 15, 15], "sbp": [130.0, math.nan, 0.0]})
    scored = score(frame, "gap")
    assert type(scored) is kind
    table = pl.from_pandas(scored) if kind is pd.DataFrame else scored.lazy().collect()
    assert table.select("gap", "gap_min", "gap_max").rows() == [(None, 21, 24), (None, 15, 21), (None, 15, 18)]


@pytest.mark.parametrize("dtype", ["object", "float32", "Int64", "Float64", "string", "category", "int64[pyarrow]"])
def test_pandas_keeps_its_index_and_types(dtype):
    sbp = pd.Series([120, None, 0], dtype="Int64").astype(dtype).array
    frame = pd.DataFrame({"gcs": 15, "resp_rate": 16, "sbp": sbp}, index=["z", "a", "a"])
    before, scored = frame.copy(), score(frame, "t_rts")
    pd.testing.assert_frame_equal(scored[list(frame)], before)
    pd.testing.assert_frame_equal(frame, before)
    assert [scored["t_rts_min"].tolist(), scored["t_rts_max"].tolist()] == [[12, 8, 8], [12, 12, 8]]


@pytest.mark.parametrize("dtype", ["object", "category"])
@pytest.mark.parametrize("gap", [None, math.nan, pd.NA, pd.NaT])
def test_pandas_objects_are_read_whatever_marks_a_gap(dtype, gap):
    days = [date(2020, 4, 3), date(1999, 12, 31)]
    cells = {"died": [True, False], "sex": ["F", "male"], "date": days, "sbp": ["120/80", 90], "pulse": [gap, gap]}
    frame = pd.DataFrame({name: [gap, *values] for name, values in cells.items()}, dtype=object).astype(dtype)
    assert read(frame).select(list(cells)).rows() == [
        (None, None, None, None, None),
        (True, "female", days[0], 120, None),
        (False, "male", days[1], 90, None),
    ]


def test_pandas_dates_may_mix_with_datetimes():
    frame = pd.DataFrame({"date": pd.Series([pd.Timestamp("2020-04-03 23:00"), date(1999, 12, 31)], dtype=object)})
    assert read(frame)["date"].to_list() == [date(2020, 4, 3), date(1999, 12, 31)]


def test_a_table_without_rows_gets_its_columns(registry):
    scored = score(registry.clear(), "capso")
    assert (scored.height, scored.columns[-1]) == (0, "capso_flags")


def test_csv_defuses_formulas_and_changes_nothing_else(noted, tmp_path):
    score(noted, "rts", out=tmp_path / "scored.csv")
    with (tmp_path / "scored.csv").open(encoding="utf-8", newline="") as file:
        assert [row[0] for row in csv.reader(file)] == [f"'{text}" for text in ["=note", *FORMULAS]] + HARMLESS


def test_xlsx_holds_text_as_text_and_scores_as_numbers(noted, tmp_path):
    score(noted, "rts", out=tmp_path / "scored.xlsx")
    with zipfile.ZipFile(tmp_path / "scored.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert not any(tag in sheet for tag in ("<f>", "<f ", "<hyperlink"))
    table = fastexcel.read_excel(tmp_path / "scored.xlsx").load_sheet(0, use_columns=["=note", "rts"]).to_polars()
    assert table.rows() == [(text, 7.8408) for text in FORMULAS + HARMLESS]


def test_parquet_holds_exactly_what_is_returned(noted, tmp_path):
    scored = score(noted, "rts", out=tmp_path / "scored.parquet")
    assert_frame_equal(pl.read_parquet(tmp_path / "scored.parquet"), scored)
    assert_frame_equal(score(tmp_path / "scored.parquet", "rts"), scored)


def test_scoring_a_scored_file_replaces_its_scores_and_says_so(write, tmp_path, capsys):
    score(write(VITALS), ["rts", "t_rts"], out=tmp_path / "once.csv")
    twice = score(write((tmp_path / "once.csv").read_text().replace("15,120", "3,120")), "t_rts")
    assert sorted(twice.columns) == sorted(pl.read_csv(tmp_path / "once.csv").columns)
    assert (twice["t_rts"].to_list(), twice["rts"].to_list()) == ([8, 9], ["7.8408", "5.8806"])
    assert "Replaced" in capsys.readouterr().err


def test_a_users_own_column_with_a_scores_name_is_never_replaced(write):
    with pytest.raises(InputError, match="column 'rts'"):
        score(write("gcs,sbp,resp_rate,rts\n15,120,16,7\n"), "rts")


@pytest.mark.parametrize("target", ["patients.csv", "folder/../patients.csv", "link.csv"])
def test_the_input_is_never_written_over(write, tmp_path, target):
    source = write(VITALS)
    (tmp_path / "folder").mkdir()
    (tmp_path / "link.csv").symlink_to(source)
    with pytest.raises(InputError, match="is an input"):
        score(source, "rts", out=tmp_path / target)
    assert source.read_text() == VITALS


def test_a_failed_run_leaves_an_earlier_output_whole(write, tmp_path, noted):
    earlier = write("earlier", "scored.csv")
    with pytest.raises(InputError, match="nested"):
        score(noted.with_columns(nested=pl.lit([1, 2])), "rts", out=earlier)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("scored.csv", "earlier")]


def test_two_models_of_one_name_are_refused(write, model_file):
    with pytest.raises(InputError, match="Two models"):
        score(write(VITALS), ["rts", model_file({"input": "gcs", "per_unit": 1}, name="rts")])


@pytest.mark.parametrize(("model", "level"), [("triages", "unverified"), ("nts", "one secondary source")])
def test_weak_evidence_is_said_with_the_result(registry, capsys, model, level):
    score(registry.head(), model)
    assert level in capsys.readouterr().err
