"""One study of a simulated registry, against what R makes of the same file (see tests/reference/cards.R)."""

from pathlib import Path

import polars as pl
import pytest

REFERENCE = Path(__file__).parents[1] / "reference" / "cards"
STUDY = """
split = { method = "temporal", test_from = 2021-01-01 }
compare.models = ["gap"]
[[derive]]
method = "autoscore"
variables = ["age", "sbp", "gcs", "mechanism"]
cuts = { age = [45, 70], sbp = [80, 110, 150], gcs = [9, 15] }
"""


def from_r(name):
    return pl.read_csv(REFERENCE / f"{name}.csv")


@pytest.fixture(scope="module")
def result(study):
    return study(STUDY, REFERENCE / "simulated_registry.csv")


def test_coefficients_equal_glm(result):
    intercept = result.tables["coefficients"].filter(variable="intercept")["beta"].item()
    assert intercept == pytest.approx(from_r("intercept").item(), rel=1e-6)
    assert result.tables["coefficients"].height == 1 + from_r("coefficients").height
    for row in from_r("coefficients").to_dicts():
        found = result.tables["coefficients"].filter(variable=row.pop("variable"), band=row.pop("band"))
        expected = {key: value for key, value in row.items() if value is not None}
        assert found.select(list(expected)).to_dicts() == [pytest.approx(expected, rel=1e-5)]


def test_points_are_the_coefficients_scaled_once_to_100(result):
    card = from_r("coefficients").join(result.tables["card_card"], on=["variable", "band"])
    tops = card.group_by("variable").agg(pl.max("beta", "points"))
    assert (card.height, tops["points"].sum()) == (12, 100)
    for variable, beta, points in card.select("variable", "beta", "points").rows():
        is_top = beta in tops["beta"]  # these share out the rounding, so that they add up to 100
        assert abs(points - 100 * beta / tops["beta"].sum()) <= (1 if is_top else 0.5), variable


def test_the_recalibrated_line_equals_glm_on_the_training_rows(result):
    risk = result.models["gap"].risk
    assert (risk.intercept, risk.slope) == pytest.approx(from_r("recalibration").row(0)[:2], rel=1e-6)


def test_calibration_on_the_test_rows_has_two_named_intercepts(result):
    expected = from_r("recalibration").drop("line_intercept", "line_slope")
    found = result.tables["calibration"].filter(model="gap", set="test").select(expected.columns)
    assert found.row(0) == pytest.approx(expected.row(0), abs=1e-6)


def test_baseline_quartiles_means_and_tests(result):
    for row in from_r("baseline").to_dicts():
        found = result.tables["baseline"].filter(set="all", variable=row.pop("variable"), group=row.pop("group"))
        assert found.select(list(row)).to_dicts() == [pytest.approx(row, rel=1e-8)]
