"""The opening words claim no more than the data show."""

import polars as pl
import pytest

from prehospital import validate

ROW = pl.int_range(pl.len())


@pytest.fixture(scope="module")
def rivals(model_file):
    """Two models that are each one column of the table."""
    return [
        model_file({"input": name, "per_unit": 1}, name=f"by_{name}", evidence="verified") for name in ("age", "pulse")
    ]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("lead", "clear"), [(1, False), (30, True)])
def test_a_winner_is_named_only_if_the_interval_of_the_difference_leaves_out_zero(rivals, order, lead, clear):
    table = pl.select(died=pl.int_range(400) % 2).with_columns(
        age=ROW * 7 % 53 + (15 + lead) * pl.col("died"), pulse=ROW * 11 % 53 + 15 * pl.col("died")
    )
    result = validate(table, "died", rivals[::order])
    low, high = result.tables["delong"].select("difference_low", "difference_high").row(0)
    assert (low * high > 0) == clear
    assert result.answer[0].startswith("by_age did best" if clear else "No clear winner")
    assert ("did best" in " ".join(result.answer)) == clear


def test_the_winner_is_judged_on_shared_patients_and_not_on_its_easier_ones(rivals):
    table = pl.select(died=pl.int_range(1200) % 2).with_columns(
        age=ROW * 7 % 53 + pl.when(ROW < 400).then(45).otherwise(0) * pl.col("died"),
        pulse=pl.when(ROW < 400).then(ROW * 11 % 53 + 20 * pl.col("died")),
    )
    result = validate(table, "died", rivals)
    assert result.tables["discrimination"]["auroc"].is_sorted()
    assert "by_pulse did best" not in " ".join(result.answer)
    assert "could not be scored" in " ".join(result.cautions)


def test_a_useless_model_is_not_praised(rivals):
    table = pl.select(died=pl.int_range(400) % 2).with_columns(age=ROW // 4, pulse=ROW // 2)
    assert validate(table, "died", rivals).answer[0].startswith("No model did clearly better than chance")


@pytest.mark.parametrize("ages_at_death", [(30, 89), (70,), (30,)])
def test_one_or_two_events_show_a_model_to_be_neither_better_nor_worse_than_chance(rivals, ages_at_death):
    table = pl.select(age=pl.int_range(20, 90)).with_columns(died=pl.col("age").is_in(ages_at_death))
    result = validate(table, "died", rivals[0])
    assert result.answer[0].startswith("No model did clearly better than chance")
    assert "backwards" not in " ".join(result.cautions)


@pytest.mark.parametrize(("events", "warned"), [(99, True), (100, False), (1901, True)])
def test_under_100_events_is_said(registry, events, warned):
    cautions = validate(registry.with_columns(died=events > ROW), "died", "gap").cautions
    assert any("under 100" in caution for caution in cautions) == warned


@pytest.mark.parametrize(("outcome", "warned"), [("died", False), ("transfused", True)])
def test_a_model_built_for_another_outcome_is_said_to_be(registry, outcome, warned):
    cautions = validate(registry.rename({"died": outcome}), outcome, "gap").cautions
    assert any("another outcome" in caution for caution in cautions) == warned


def test_weak_evidence_is_said(registry):
    cautions = " ".join(validate(registry, "died", ["gap", "nts", "triages"]).cautions)
    assert "triages is unverified" in cautions
    assert "nts is from one secondary source" in cautions


@pytest.mark.parametrize(
    ("intercept", "slope", "verdict"),
    [(-2, 1, "agree with"), (-1, 1, "too high"), (-3, 1, "too low"), (-4, 2, "too extreme"), (-1, 0.5, "too close")],
)
def test_calibration_is_put_in_words(model_file, intercept, slope, verdict):
    risk = 1 / (1 + (2 - pl.col("age")).exp())
    table = pl.select(age=pl.int_range(5000) // 1000).with_columns(died=1000 * risk > ROW % 1000)
    model = model_file({"input": "age", "per_unit": 1}, risk={"intercept": intercept, "slope": slope})
    assert verdict in " ".join(validate(table, "died", model).answer)
