import json
import tomllib

import pytest

import prehospital

MESSY = "name,Age,sex,HR,pulse,BP,gcs,date,SpO2\nAda Quill,80,1,70,71,120/80,15,03/04/2020,0.97\nBo,41,2,,,999,,,0.9\n"


def test_inspect_lists_every_bad_column_and_the_models_that_remain(cli, write):
    found = json.loads(cli("inspect --json", write(MESSY)).out)
    columns = {column["variable"]: column for column in found["columns"]}
    problems = {name: column["problem"] for name, column in columns.items() if column["problem"]}
    remedies = {"sex": "--code", "pulse": "--column", "spo2": "fraction", "date": "--date-order"}
    assert {name: remedy for name, remedy in remedies.items() if remedy in problems.pop(name)} == remedies
    assert not problems
    assert [columns["sbp"][key] for key in ("header", "known", "missing", "faulty")] == ["BP", 1, 0, 1]
    models = {model["model"]: (model["lacks"], model["scored"]) for model in found["models"]}
    assert (models["gap"], models["capso"]) == (([], 1), (["pulse", "spo2"], 0))
    shown = cli("inspect patients.csv")
    assert (shown.status, "Other columns: name" in shown.out) == (0, True)


def test_init_writes_no_cell_and_overwrites_nothing(cli, write, tmp_path):
    assert cli("init", write(MESSY)).status == 0
    text = (tmp_path / "study.toml").read_text()
    assert not any(cell in text for cell in ("Quill", "0.97", "999", "03/04"))
    assert tomllib.loads(text)["data"]["columns"].items() >= {"sbp": "BP", "spo2": ""}.items()
    assert "exists already" in cli("init patients.csv").err


def test_the_study_that_init_writes_runs_as_it_is(registry, tmp_path):
    registry.rename({"pulse": "HF"}).write_csv(data := tmp_path / "runs.csv")
    study = prehospital.init(data, out=tmp_path / "studies" / "first.toml", columns={"pulse": "HF"})
    assert {"card", "capso"} <= set(prehospital.run_study(study).tables["discrimination"]["model"])
    again = prehospital.init(data, start_from=study, out=tmp_path / "again.toml")
    first, second = (tomllib.loads(file.read_text()) for file in (study, again))
    assert (first["data"].pop("file"), second["data"].pop("file")) == ("../runs.csv", "runs.csv")
    assert first == second


@pytest.mark.parametrize(("name", "outcome"), [("capso", "died"), ("p_rosc", "rosc")])
def test_init_extends_a_built_in_study(exports, patients, tmp_path, name, outcome):
    study = prehospital.init(exports.ntdb(patients, tmp_path / "2016"), start_from=name, out=tmp_path / "study.toml")
    settings = tomllib.loads(study.read_text())
    assert (settings["extends"], settings["outcome"], settings["data"]["file"]) == (name, outcome, "2016")
