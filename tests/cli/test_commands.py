"""The command line: results on stdout, notices on stderr, and status 2 for bad input."""

import json
import subprocess
import sys

import polars as pl
import pytest

from prehospital import list_models, load_model
from prehospital.models import Model

SICK = "age=80 follows_commands=no sbp=85 pulse=125 spo2=85"


@pytest.fixture
def files(registry, write):
    write(registry.head(600).write_csv())
    write("gcs,sbp,rr\n15,120,16\n15,120\n15,120,16\n", "ragged.csv")
    write("", "empty.csv")
    write("age,sbp\n", "text.parquet")
    write('outcome = "died"\ncompare.models = ["rts"]\n', "study.toml")


def test_models_lists_the_catalogue_with_its_evidence(cli):
    lines = {line.split()[0]: line for line in cli("models").out.splitlines()}
    assert all(model.evidence in lines[model.name] for model in list_models())


@pytest.mark.parametrize("model", list_models(), ids=lambda model: model.name)
def test_a_card_shows_its_citation_and_its_json_loads(cli, write, model):
    assert model.citation in " ".join(cli("models", model.name).out.split())
    assert load_model(write(cli("models --json", model.name).out, "copy.json")) == model


def test_the_schema_is_printed(cli):
    assert json.loads(cli("models --schema").out) == Model.json_schema()


def test_calc_gives_the_contracts_json(cli):
    found = json.loads(cli(f"calc capso {SICK} --json").out)
    expected = {"value": 13, "min": 13, "max": 13, "risk": None, "group": "high", "flags": [], "measure_next": None}
    assert {key: found[key] for key in expected} == expected
    assert sum(item["points"] for item in found["items"]) == 13


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        (f"capso {SICK}", ["score: 13", "Group: high"]),
        (f"capso_logistic {SICK}", ["0.7824", "78.2%"]),
        (
            "capso age=80 follows_commands=yes sbp=120 pulse=80",
            ["no value", "3 to 6", "Measure next: spo2", "unchecked"],
        ),
        (
            "capso age=30 follows_commands=yes sbp=40 pulse=80 spo2=98",
            ["Group: low", "RED", "not a treatment priority"],
        ),
        ("capso age=4 sbp=60", ["not scored", "RED"]),
        ("triss age=28 mechanism=blunt gcs=15 sbp=120 resp_rate=16 iss=9", ["0.9942", "death in hospital: 0.58"]),
        ("triages age=40", ["unverified"]),
        ("p_rosc age=60 response_time=5 rhythm=pea witness=lay drug=no", ["36", "84.9%", "not a rule for stopping"]),
    ],
)
def test_calc_in_words(cli, line, shown):
    text = " ".join(cli(f"calc {line}").out.split())
    assert [words for words in shown if words not in text] == []


def test_score_writes_only_csv_to_stdout_and_takes_the_reading_options(cli, write):
    write("Coma;BP;RR;note\n10;80/50;32;=1+1\nA;-1;16;\n")
    done = cli("score patients.csv -m t_rts -m rts --column gcs=Coma --code gcs:A=15 --missing -1")
    table = pl.read_csv(done.out.encode()).select("note", "t_rts", "t_rts_min", "rts")
    assert (done.status, table.rows()) == (0, [("'=1+1", 9, 9, 5.8806), (None, None, 8, None)])
    assert "gcs from 'Coma'" in done.err


@pytest.mark.parametrize("kind", ["trauma", "arrest"])
def test_a_simulated_file_is_repeatable_and_scores_without_faults(cli, tmp_path, kind):
    for name, seed in {"a": 1, "b": 1, "c": 2}.items():
        cli(f"simulate {kind} --rows 300 --seed {seed} -o {name}.csv")
    a, b, c = ((tmp_path / f"{name}.csv").read_bytes() for name in "abc")
    assert a == b != c
    done = cli("score a.csv -o scored.parquet -m", "capso" if kind == "trauma" else "p_rosc")
    assert (done.status, done.out, done.err, pl.read_parquet("scored.parquet").height) == (0, "", "", 300)


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("line", "model"),
    [
        ("validate patients.csv --outcome died -m rts", "rts"),
        ("study study.toml patients.csv", "rts"),
        (
            "derive patients.csv --outcome died --predictors age,gcs --name local -m gap --resamples 0",
            "local",
        ),
    ],
)
def test_a_study_prints_its_answer_and_then_its_reports_path(cli, tmp_path, line, model):
    done = cli(f"{line} --out out")
    assert (done.status, "AUROC" in done.out, "Reading" in done.err) == (0, True, True)
    assert (tmp_path / done.out.splitlines()[-1]).samefile("out/report.html")
    assert model in pl.read_csv("out/tables/discrimination.csv")["model"]


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("models capsoo", "'capso'"),
        ("calc capso spo=98", "'spo2'"),
        ("calc capso spo2=0.97", "fraction"),
        ("calc capso 80", "NAME=VALUE"),
        ("calc capso age=80 age=8", "twice"),
        ("calc patients.csv age=80", "model file"),
        ("score absent.csv -m rts", "absent.csv"),
        ("score . -m rts", "folder"),
        ("score empty.csv -m rts", "empty.csv"),
        ("score ragged.csv -m rts", "3"),
        ("score text.parquet -m rts", "Parquet"),
        ("score patients.csv -m triss", "--column iss="),
        ("score patients.csv -m rts -o patients.csv", "is an input"),
        ("score patients.csv -m rts -o scored.pdf", ".xlsx"),
        ("score patients.csv -m rts -o patients.csv/scored.csv", "patients.csv"),
        ("score patients.csv -m rts --code sex=male", "VARIABLE:CODE=MEANING"),
        ("score patients.csv -m rts --encoding klingon", "klingon"),
        ("validate patients.csv --outcome dide --out out", "'died'"),
        ("validate patients.csv --outcome died --out study.toml", "folder"),
        ("validate patients.csv --outcome died --sensitivity 95 --out out", "sensitivity"),
        ("validate patients.csv --outcome died --site hospital --out out", "hospital"),
        ("derive patients.csv --outcome died --method autoscore --seed -1 --out out", "seed"),
        ("study absent.toml patients.csv --out out", "absent.toml"),
        ("study study.toml --out out", "data file"),
        ("simulate trauma --rows 0 -o new.csv", "rows"),
    ],
)
def test_bad_input_exits_2_names_the_cause_and_writes_nothing(cli, tmp_path, line, named):
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    done = cli(line)
    assert (done.status, done.out) == (2, "")
    assert named in done.err.partition("Error")[2]
    assert {file: file.is_file() and file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_real_process_exits_2_with_no_traceback():
    command = [sys.executable, "-m", "prehospital", "calc", "capso", "spo=98"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)


@pytest.mark.parametrize(
    ("mishap", "status", "said"),
    [
        ("t.write_csv = lambda *_, **__: os.kill(os.getpid(), signal.SIGTERM)", 143, ""),
        ("t.write_csv = lambda *_, **__: os.kill(os.getpid(), signal.SIGHUP)", 129, ""),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))", 2, "File too large"),
    ],
    ids=["stopped", "hung up", "disk full"],
)
def test_a_score_that_is_cut_short_leaves_the_earlier_file_and_no_draft(registry, write, mishap, status, said):
    source, earlier = write(registry.head(600).write_csv()), write("earlier", "scored.csv")
    program = f"import os, resource, signal, prehospital.cli as c, prehospital.outputs.tables as t; {mishap}; "
    program += "signal.signal(signal.SIGHUP, signal.SIG_DFL); c.main()"
    command = [sys.executable, "-B", "-c", program, "score", source, "-m", "rts", "-o", earlier]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, earlier.read_text()) == (status, "earlier")
    assert said in done.stderr
    assert "Traceback" not in done.stderr
    assert set(source.parent.iterdir()) == {source, earlier}
