"""Saved networks, against a separate reading of their files and the shap package (see tests/reference/shapley.py)."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from prehospital import calc, load_model, score
from prehospital.errors import InputError
from prehospital.models.shapley import shapley_values

REFERENCE = Path(__file__).parents[1] / "reference" / "trauma"
PLAIN, MASKED = REFERENCE / "plain.json", REFERENCE / "masked.json"
PATIENT = {"follows_commands": True, "age": 70, "pulse": 110, "sbp": 95, "spo2": 91}
SHAP = pl.read_csv(REFERENCE / "shap.csv")


@pytest.mark.parametrize("row", SHAP.with_columns(pl.col("follows_commands") == 1).to_dicts())
def test_risk_and_reasons_agree_with_shap(row):
    result = calc(REFERENCE / f"{row['model']}.json", {name: row[name] for name in PATIENT})
    expected = {name: row[f"shap_{name}"] for name in PATIENT if row[name] is not None} | {"baseline": row["baseline"]}
    assert {item.variable: item.points for item in result.items} == pytest.approx(expected, abs=1e-8)
    assert result.risk == pytest.approx(row["risk"], abs=2e-5)  # the log-odds are rounded to four places
    assert sum(item.points for item in result.items) == pytest.approx(result.risk, abs=2e-5)


@pytest.mark.parametrize("name", ["plain", "masked"])
def test_many_patients_at_once_in_single_precision_agree_with_shap(name):
    rows = SHAP.filter(model=name).drop_nulls()
    values, base = shapley_values(load_model(REFERENCE / f"{name}.json"), rows.select(*PATIENT).to_numpy(), rough=True)
    assert values == pytest.approx(rows.select("^shap_.*$").to_numpy(), abs=1e-6)
    assert base == pytest.approx(rows["baseline"][0], abs=1e-6)


@pytest.mark.parametrize("name", ["plain", "masked"])
def test_calc_agrees_with_score_in_any_order(name):
    model = load_model(REFERENCE / f"{name}.json")
    patients = pl.read_csv(REFERENCE / "simulated_patients.csv").select(*PATIENT)
    scored = score(patients, model)
    assert scored.reverse().equals(score(patients.reverse(), model))
    for row in scored.head(60).to_dicts():
        result = calc(model, {key: row[key] for key in PATIENT})
        assert (result.risk, result.group) == (pytest.approx(row[f"{name}_risk"], abs=1e-12), row[f"{name}_group"])
        assert "; ".join(result.flags) == row[f"{name}_flags"]


@pytest.mark.parametrize("name", PATIENT)
def test_without_an_input_only_the_masked_network_gives_a_value(name):
    plain, masked = (calc(model, PATIENT | {name: None}) for model in (PLAIN, MASKED))
    assert (plain.value, plain.risk, plain.group, plain.items, plain.measure_next) == (None, None, None, [], name)
    assert any(name in flag for flag in plain.flags)
    assert 0 < masked.risk < 1
    assert (masked.min, masked.max, masked.measure_next) == (None, None, name)
    assert [flag for flag in masked.flags if flag.startswith("scored without")] == [f"scored without {name}"]


def test_no_network_scores_a_child_or_a_patient_of_whom_nothing_is_known():
    for model in (PLAIN, MASKED):
        assert calc(model, PATIENT | {"age": 4}).risk is calc(model).risk is None


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda network: network["layers"][1]["weights"].pop(), "a row of weights for each unit"),
        (lambda network: network["layers"].pop(), "must have one unit"),
        (lambda network: network["layers"][0]["biases"].__setitem__(0, np.nan), "biases|JSON"),
        (lambda network: network["background"][0].update(patients=19), "20"),
        (lambda network: network["background"][0]["values"].reverse(), "do not fit"),
        (lambda network: network["encodings"][1].update(low=90, high=20), "low"),
    ],
)
def test_a_spoilt_file_is_refused(write, spoil, message):
    model = json.loads(PLAIN.read_text())
    spoil(model["network"])
    with pytest.raises(InputError, match=message):
        load_model(write(json.dumps(model), "model.json"))
