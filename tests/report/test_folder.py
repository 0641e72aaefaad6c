"""What a study writes: complete, repeatable, aggregates only, and never at the cost of a user's file."""

import hashlib
import json
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest

from prehospital import InputError, calc, derive, load_model, score, validate

ROW = pl.int_range(pl.len())
MARKUP = "<u lang=planted>&$x^{$"
STUDY = f"""
title = '{MARKUP} title'
exclude = [{{ reason = '{MARKUP} reason', where = "age > 88" }}]
derive = [{{ method = "autoscore", max_variables = 4 }}]
compare.models = ["gap"]
"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.attributes, self.text = [], ""
        self.feed(re.sub(r"(?s)<style>.*?</style>", "", path.read_text("utf-8")))

    def handle_starttag(self, tag, attributes):
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def not_finite(folder):
    """The files that hold NaN or infinity, and the report if it holds None."""
    texts = {name: text.decode() for name, text in contents(folder).items()}
    texts["report.html"] = Page(folder / "report.html").text.replace("None of", "").replace("None", "nan")
    return [name for name, text in texts.items() if re.search(r"(?i)\b(nan|inf|infinity)\b", text)]


@pytest.fixture(scope="module")
def source(registry, tmp_path_factory):
    """A file with identifiers, and with markup and formulas wherever a user's text can reach the report."""
    path = tmp_path_factory.mktemp("private_folder") / "registry.csv"
    registry.with_columns(
        pl.col("site").replace({"A": MARKUP, "B": "=1+1"}),
        pl.when(pl.col("gcs") < 9).then(pl.lit(f"{MARKUP} level")).otherwise(pl.lit("plain")).alias(f"{MARKUP} header"),
        mrn=pl.format("PRIVATE{}", ROW),
        surname=pl.format("PRIVATE{}", ROW % 20),
        narrative=pl.format("Found at {} PRIVATE Street", ROW),
        run=73_195_000 + ROW,
        pulse=pl.when(ROW == 5).then(pl.lit("ask PRIVATE")).otherwise(pl.col("pulse").cast(pl.String)),
        sex=pl.when(ROW % 10 > 0).then("sex"),
    ).write_csv(path)
    return path


@pytest.fixture(scope="module")
def folder(study, source, tmp_path_factory):
    return study(STUDY, source, out=tmp_path_factory.mktemp("out")).report.parent


@pytest.fixture
def used(folder, tmp_path):
    """A folder that holds an earlier run."""
    return shutil.copytree(folder, tmp_path / "out")


def test_the_contracts_files_are_written_and_agree(folder, source):
    files = contents(folder)
    wanted = {"report.html", "models/card.json", "models/gap.json", "figures/roc.svg", "figures/calibration.svg"}
    assert set(files) >= wanted | {f"tables/{name}.csv" for name in ("discrimination", "delong", "card_card", "flow")}
    results = json.loads(files["results.json"])
    assert results["data"]["sha256"] == hashlib.sha256(source.read_bytes()).hexdigest()
    assert (results["seed"], results["study"]["split"]["test"], "prehospital" in results["versions"]) == (1, 0.2, True)
    rows = pl.read_csv(files["tables/discrimination.csv"]).to_dicts()
    assert rows == results["tables"]["discrimination"]
    assert all(f"{row['auroc']:.3f}" in Page(folder / "report.html").text for row in rows)


def test_the_report_opens_with_the_answer_and_needs_no_other_file(folder):
    page, answer = Page(folder / "report.html"), json.loads((folder / "results.json").read_bytes())["answer"]
    assert page.text.index(answer[0]) < page.text.index("Flow of patients")
    assert all(value.startswith(("data:", "#")) for name, value in page.attributes if name in ("src", "href"))
    assert "imulated" not in page.text


def test_the_reports_baseline_table_shows_the_denominator_and_the_missing(folder, source):
    sex = pl.read_csv(source).filter(pl.col("age") <= 88)["sex"]
    text = Page(folder / "report.html").text
    assert f"{(sex == 'male').sum():,} / {sex.count():,}" in text
    assert f"missing{sex.null_count()}" in text


def test_a_users_text_stays_text(folder):
    page = Page(folder / "report.html")
    assert ("lang", "planted") not in page.attributes
    assert all(f"{MARKUP} {place}" in page.text for place in ("title", "reason", "header", "level"))
    for figure in folder.glob("figures/*.svg"):
        assert not ElementTree.parse(figure).findall(".//*[@lang='planted']")
    assert "'=1+1" in pl.read_csv(folder / "tables/subgroups.csv")["level"]


@pytest.mark.parametrize(
    "private",
    [rb"PRIVATE", rb"private_folder", rb"\b73,?19[5-7],?\d{3}\b", rb"20(18|19|20)-\d\d-\d\d"],
    ids=["text", "path", "run number", "date"],
)
def test_no_output_holds_an_identifier_a_date_or_a_path(folder, private):
    assert [name for name, text in contents(folder).items() if re.search(private, text)] == []


def test_names_in_a_small_file_are_not_taken_for_levels(registry):
    table = pl.select(died=pl.int_range(48) % 2).with_columns(
        pale=(ROW + (ROW < 16)) % 2, patient=pl.format("PRIVATE {}", ROW)
    )
    result = derive(table, "died", method="autoscore", resamples=0)
    written = {name: rows.write_csv() for name, rows in result.tables.items()}
    assert [
        name for name, text in (written | {"card": result.models["card"].to_json()}).items() if "PRIVATE" in text
    ] == []


def test_the_same_input_gives_the_same_bytes(study, source, folder, tmp_path):
    study(STUDY, source, out=tmp_path)
    first, second = contents(folder), contents(tmp_path)
    assert [name for name in first | second if first.get(name) != second.get(name)] == []


def test_an_ordinary_study_has_no_nan(folder):
    assert not_finite(folder) == []


@pytest.mark.parametrize(
    "change",
    [
        {"died": ROW == 0},
        {"died": pl.col("gcs") < 9, "age": 30, "sbp": 130, "spo2": 99},
        {"gcs": 15, "age": 30, "sbp": 130, "spo2": 99},
        {"spo2": None},
        {"sbp": pl.when(~pl.col("died")).then("sbp")},
    ],
    ids=["one event", "a perfect predictor", "one score for all", "one model scores nobody", "no event is scored"],
)
def test_degenerate_data_never_put_nan_in_a_report(registry, tmp_path, change):
    table = registry.head(200).drop("follows_commands").with_columns(**change)
    validate(table, "died", ["gap", "nts"], out=tmp_path)
    assert not_finite(tmp_path) == []


def test_simulated_patients_are_labelled_in_the_report_and_wherever_their_model_goes(study, registry, tmp_path, cli):
    result = study('compare.models = ["gap"]', registry.with_columns(simulated=True), out=tmp_path / "out")
    path = tmp_path / "out/models/gap.json"
    assert load_model(path).simulated
    shown = {
        "report": Page(result.report).text[:500],
        "answer": result.answer[0],
        "card": cli("models", path).out,
        "calc": " ".join(calc(path, age=30).flags),
        "score": score(registry.head(), path)["gap_flags"][0],
        "validate": " ".join(validate(registry, "died", path).cautions),
    }
    assert [place for place, text in shown.items() if "simulated" not in text.lower()] == []
    assert study(f"compare.models = ['{path}']", registry).models["gap"].simulated


def test_a_later_run_leaves_no_stale_results_and_removes_nothing_of_the_users(registry, used):
    mine = {"notes.txt": b"mine", "tables/mine.csv": b"mine", "figures/calibration.svg": b"retouched"}
    for name, text in mine.items():
        (used / name).write_bytes(text)
    mine["models/card.json"] = (used / "models/card.json").read_bytes()
    validate(registry, "died", "rts", out=used)
    files = contents(used)
    assert {name: files.get(name) for name in mine} == mine
    assert not {"tables/card_card.csv", "tables/calibration.csv", "tables/delong.csv"} & set(files)
    assert pl.read_csv(files["tables/discrimination.csv"])["model"].to_list() == ["rts"]


@pytest.mark.parametrize("name", ["report.html", "results.json", "tables/flow.csv", "tables", "figures"])
def test_a_file_that_is_not_ours_stops_the_run_and_nothing_is_written(registry, tmp_path, cli, name):
    out = tmp_path / "out"
    (out / name).parent.mkdir(parents=True)
    (out / name).write_bytes(b"mine")
    registry.head(200).write_csv("patients.csv")
    assert cli("validate patients.csv --outcome died -m rts --out out").status == 2
    assert contents(out) == {name: b"mine"}


def test_a_model_that_is_an_input_is_not_written_over(study, registry, used):
    before = contents(used)
    with pytest.raises(InputError, match="is an input"):
        study(f"compare.models = ['{used / 'models/gap.json'}']", registry, out=used)
    assert contents(used) == before


def test_a_failed_run_leaves_the_earlier_one_whole(registry, used):
    before = contents(used)
    with pytest.raises(InputError, match="iss"):
        validate(registry, "died", "triss", out=used)
    assert contents(used) == before


def test_a_full_disk_is_named_and_leaves_the_earlier_run_whole(registry, used, cli):
    resource = pytest.importorskip("resource")
    registry.head(200).write_csv("patients.csv")
    before, limits = contents(used), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        run = cli("validate patients.csv --outcome died -m rts --out", used)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert run.status == 2
    assert f"Cannot write the results to {used}: File too large" in run.err
    assert "Free some space" in run.err
    assert contents(used) == before


def test_a_run_killed_as_it_moves_its_files_is_undone_by_the_next(registry, used, monkeypatch):
    before, killed, replace = contents(used), used.with_name("killed"), Path.replace

    def copy_before_the_report_arrives(source, target):
        if target == used / "report.html":
            shutil.copytree(used, killed)
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", copy_before_the_report_arrives)
    validate(registry, "died", "rts", out=used)
    assert not {"report.html", "results.json"} & set(contents(killed))
    with pytest.raises(InputError, match="iss"):
        validate(registry, "died", "triss", out=killed)
    assert contents(killed) == before
    validate(registry, "died", "rts", out=killed)
    assert contents(killed) == contents(used)
