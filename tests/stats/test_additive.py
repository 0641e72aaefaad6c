"""The additive model against mgcv (see tests/reference/additive.R)."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from prehospital.stats.additive import factor, fit_additive, smooth

REFERENCE = Path(__file__).parents[1] / "reference" / "trauma"
NUMBERS = ["age", "pulse", "sbp", "spo2"]
PATIENTS = pl.read_csv(REFERENCE / "simulated_patients.csv").drop_nulls()


def fit(patients, weight=1):
    terms = [smooth(*np.unique(patients[name].to_numpy().astype(float), return_inverse=True)) for name in NUMBERS]
    terms.append(factor(2, patients["follows_commands"].to_numpy()))
    return fit_additive(terms, patients["died"].to_numpy() == 1, weight)


@pytest.mark.parametrize("name", NUMBERS)
def test_curves_agree_with_mgcv(name):
    effect = fit(PATIENTS)[1][NUMBERS.index(name)]
    expected = pl.read_csv(REFERENCE / "mgcv_curves.csv").filter(variable=name)
    errors = expected["error"].to_numpy()
    assert effect.errors == pytest.approx(errors, rel=0.04)
    for column, most in (("log_odds", 0.1), ("default_basis", 0.15)):  # in standard errors
        assert (abs(effect.log_odds - expected[column].to_numpy()) < most * errors).all()
    freedom = pl.read_csv(REFERENCE / "mgcv_fit.csv")[f"edf_{name}"][0]
    assert effect.degrees_of_freedom == pytest.approx(freedom, abs=0.1)


def test_the_intercept_and_a_factor_agree_with_mgcv():
    (intercept, effects), expected = fit(PATIENTS), pl.read_csv(REFERENCE / "mgcv_fit.csv")
    assert intercept == pytest.approx(expected["mean_log_odds"][0], abs=0.002)
    assert np.diff(effects[-1].log_odds)[0] == pytest.approx(expected["follows_commands"][0], abs=0.002)


def test_repeated_rows_with_less_weight_give_the_same_fit():
    for once, repeated in zip(fit(PATIENTS)[1], fit(pl.concat([PATIENTS] * 50), 1 / 50)[1], strict=True):
        assert repeated.log_odds == pytest.approx(once.log_odds, abs=0.02)
        assert repeated.errors == pytest.approx(once.errors, rel=0.02)


def test_unsmoothed_log_odds_show_a_step_that_the_curve_blurs():
    positions = np.arange(100_000) % 50
    event = np.random.default_rng(1).random(len(positions)) < expit(-1 + 0.8 * (positions >= 25))
    (effect,) = fit_additive([smooth(np.arange(50.0), positions)], event)[1]
    z = (effect.unsmoothed - np.repeat([-0.4, 0.4], 25)) * np.sqrt(effect.precisions)
    assert z.std() == pytest.approx(1, abs=0.25)
    assert np.diff(effect.log_odds)[24] < 0.4 < 0.6 < np.diff(effect.unsmoothed)[24]


def test_a_perfect_predictor_gives_finite_curves():
    positions = np.arange(400) % 40
    (effect,) = fit_additive([smooth(np.arange(40.0), positions)], positions >= 30)[1]
    assert np.isfinite([effect.log_odds, effect.errors, effect.unsmoothed]).all()
    assert effect.log_odds[30:].min() > effect.log_odds[:30].max()
