"""A file that is streamed gives what it gives when read whole: the same rows, notices and errors."""

import gzip
import io
import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from prehospital import InputError, load_model, score, simulate
from prehospital.outputs import write_csv
from prehospital.outputs.csv import AS_TYPED
from prehospital.readers import Reading, files, formats, sources
from prehospital.readers.delimited import parsing
from prehospital.readers.layouts import nemsis_xml
from prehospital.readers.sources import Origin
from prehospital.variables import VARIABLES

ROWS = 120


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 300)
    monkeypatch.setattr(parsing, "_BATCH_BYTES", 300)
    monkeypatch.setattr(sources, "_FEW_ROWS", 1)
    monkeypatch.setattr(formats, "_BATCH_CELLS", 300)
    monkeypatch.setattr(nemsis_xml, "_BATCH", 70)


@pytest.fixture
def both_ways(capsys):
    """The streamed result, as text, and all that was said."""

    def outcome(job):
        try:
            job(out := io.BytesIO())
        except InputError as error:
            assert not out.getvalue()
            capsys.readouterr()
            return None, str(error)
        return out.getvalue(), sorted(capsys.readouterr().err.splitlines())

    def both_ways(path, models, **options):
        assert len(list(Origin(path, Reading()).batches())) > 2
        capsys.readouterr()
        written, said = outcome(lambda out: score(path, models, out=out, **options))
        assert (written, said) == outcome(lambda out: write_csv(score(path, models, **options), out))
        return written and pl.read_csv(written, infer_schema=False), "".join(said)

    return both_ways


@pytest.fixture
def runs(tmp_path):
    def runs(**columns):
        usual = {"age": ["40"] * ROWS, "sbp": [str(60 + row) for row in range(ROWS)], "gcs": ["15"] * ROWS}
        pl.DataFrame(usual | columns).write_csv(tmp_path / "runs.csv")
        return tmp_path / "runs.csv"

    return runs


@pytest.fixture
def by_platelets(tmp_path):
    model = json.loads(load_model("gap").to_json())
    text = json.dumps(model | {"name": "plt"}).replace('"sbp"', '"platelets"')
    model = json.loads(text)
    model["inputs"] = [
        {"name": "platelets", "kind": "number"} if "platelets" in str(entry) else entry for entry in model["inputs"]
    ]
    (tmp_path / "plt.json").write_text(json.dumps(model))
    return tmp_path / "plt.json"


@pytest.mark.parametrize("name", ["runs.csv", "runs.csv.gz", "runs.parquet"])
def test_simulated_patients(both_ways, tmp_path, name):
    patients = simulate("trauma", ROWS)
    if name.endswith("gz"):
        (tmp_path / name).write_bytes(gzip.compress(patients.write_csv().encode()))
    else:
        simulate("trauma", ROWS, out=tmp_path / name)
    scored, _ = both_ways(tmp_path / name, ["capso", "triss"])
    assert scored["capso_min"].cast(int).to_list() == score(patients, "capso")["capso_min"].to_list()


def test_xml(both_ways, exports, patients, tmp_path):
    exports.nemsis_xml(pl.concat([patients, patients.head(3)]), tmp_path / "runs.xml")
    scored, said = both_ways(tmp_path / "runs.xml", ["capso", "p_rosc"])
    assert scored.height == 303
    assert "3 report(s) have the number" in said


def test_several_files_with_their_columns_in_other_orders(both_ways, runs, tmp_path):
    pl.read_csv(first := runs()).select("gcs", "age", "sbp").write_csv(tmp_path / "more.csv")
    scored, _ = both_ways([first, tmp_path / "more.csv"], "gap")
    assert_frame_equal(scored.head(ROWS), scored.tail(ROWS))


def test_faults_are_counted_over_all_batches(both_ways, runs):
    _, said = both_ways(runs(sbp=["90"] * 70 + ["x", "90", "999"] + ["90"] * 45 + ["y", "x"]), "gap")
    assert "3 of 120 cells are unreadable, and count as missing, such as 'x', 'y' (first in row 71)" in said


def test_a_column_is_judged_whole(both_ways, runs):
    assert both_ways(runs(sbp=["x"] * 59 + ["90"] * 61), "gap")[0]["gap"].null_count() == 59
    assert "61 of its 120 cells" in both_ways(runs(sbp=["90"] * 59 + ["x"] * 61), "gap")[1]


def test_an_optional_column_that_turns_out_unusable_flags_no_row(both_ways, runs):
    scored, said = both_ways(runs(injured=["no"] * 50 + ["x"] * 70), "gap")
    assert "Left unread" in said
    assert scored["gap_flags"].null_count() == ROWS


def test_ones_are_not_yes_if_twos_come_later(both_ways, runs):
    assert "120 of its 120 cells" in both_ways(runs(injured=["1"] * 100 + ["2"] * 20), "gap")[1]
    assert both_ways(runs(injured=["2"] * 5 + ["1"] * 65 + ["0"] * 50), "gap")[1].count("5 of 120") == 1


@pytest.mark.parametrize(("last", "high"), [("12.5", True), ("12,5", False)])
def test_a_late_cell_settles_the_decimal_mark(both_ways, runs, by_platelets, last, high):
    scored, _ = both_ways(runs(platelets=["1,234"] + ["500"] * 118 + [last]), by_platelets)
    assert (scored["plt"][0] == scored["plt"][1]) == high


def test_an_early_cell_settles_it_too_or_nothing_does(both_ways, runs, by_platelets):
    scored, _ = both_ways(runs(platelets=["12,5"] + ["500"] * 118 + ["1.234"]), by_platelets)
    assert scored["plt"][-1] == scored["plt"][1]
    assert "--decimal" in both_ways(runs(platelets=["12,5", *["500"] * 117, "12.5", "1,234"]), by_platelets)[1]


@pytest.mark.parametrize("name", ["scored.csv", "scored.parquet", "scored.xlsx"])
def test_a_late_fault_leaves_the_earlier_output(runs, tmp_path, name):
    score(path := runs(), "gap", out=tmp_path / name)
    assert score(tmp_path / name, "gap")["gap"].to_list() == score(path, "gap")["gap"].to_list()
    earlier = (tmp_path / name).read_bytes()
    path.write_text(path.read_text() + "40,9")
    with pytest.raises(InputError, match="line 122"):
        score(path, "gap", out=tmp_path / name)
    assert (tmp_path / name).read_bytes() == earlier
    assert {file.name for file in tmp_path.iterdir()} == {name, "runs.csv"}


HARMLESS = ["-5", "-0.5", "+3", "-", "a=b", "x@y", "2020-01-01", "a - b", "é", " ", "a,b", 'say "ow"']
FORMULAS = ["=1+1", "@A1", "+A1", "-A1", "-1+A1", "-1.2.3", " =1", "\tA1", "-1,A1", "=1,2", "-.", "\n=1", "\rA1", "--"]


@pytest.mark.parametrize("cell", HARMLESS + FORMULAS)
@pytest.mark.parametrize("place", ["first", "last"])
def test_a_late_cell_is_written_as_typed_unless_it_could_run(both_ways, runs, cell, place):
    table = pl.read_csv(path := runs(note=["ok"] * 60 + [cell] + ["ok"] * 59), infer_schema=False)
    table.select(table.columns[:: 1 if place == "last" else -1]).write_csv(path)
    assert both_ways(path, "gap")[0]["note"][60] == "'" * (cell in FORMULAS) + cell


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.rstrip("\n"),
        lambda text: text.replace("\n40,130", "\n\n,,,\n  , ,,\n40,130"),
        lambda text: text.replace("40,130,15", ",,"),
        lambda text: text.replace("gcs,note\n", "gcs,note\nmonths,mmHg,,\n"),
        lambda text: text.replace("note", "Age Units").replace("ok", "days"),
        lambda text: text.replace("note", "gap_flags"),
        lambda text: text.replace("note", "gap"),
        lambda text: text.replace("note", "VSTYPE").replace("ok", "EMS").replace("130,15,EMS", "130,15,ED"),
        lambda text: text.replace("\n40,130", "\nnote,gcs,sbp,age\n40,130"),
        lambda text: text + "Total,,1800,\n",
    ],
)
def test_rows_that_are_copied_as_typed_are_read_as_carefully(capsys, runs, change, monkeypatch):
    path = runs(note=["ok"] * ROWS)
    path.write_bytes(change(path.read_text()).encode())

    def outcome():
        try:
            score(path, "gap", out=(out := io.BytesIO()))
        except InputError as error:
            return str(error)
        return out.getvalue(), sorted(capsys.readouterr().err.splitlines())

    streamed = outcome()
    monkeypatch.undo()
    assert streamed == outcome()


def test_plain_rows_are_copied_without_parsing_their_other_cells(runs, model_file):
    _, second, *_ = Origin(runs(note=["ok"] * ROWS), Reading()).batches([VARIABLES["sbp"]])
    assert second.table.columns == ["sbp", AS_TYPED]
    flagged = {"description": "All", "departures": [{"input": "sbp", "from": 150, "flag": '=high, "very"'}]}
    model = model_file({"input": "sbp", "bands": [{"points": 1}]}, population=flagged)
    score(runs(), model, out=(out := io.BytesIO()))
    assert pl.read_csv(out.getvalue())["mine_flags"].to_list() == [None] * 90 + ['\'=high, "very"'] * 30


@pytest.mark.parametrize("start", ["x^", "\ufeff"])
def test_no_batch_is_taken_for_a_compressed_or_marked_file(both_ways, write, start):
    scored, _ = both_ways(write("id,age,sbp,gcs\n" + f"{start}1,40,90,15\n" * ROWS), "gap")
    assert scored["id"].to_list() == [f"{start}1"] * ROWS


def test_small_files_share_a_batch(write, monkeypatch):
    monkeypatch.setattr(sources, "_FEW_ROWS", 4)
    paths = [write(f"age\n{age}\n{age}\n", f"{age}.csv") for age in range(5)]
    batches = [batch.table["age"].to_list() for batch in Origin(paths, Reading()).batches()]
    assert batches == [list("0011"), list("2233"), list("44")]
