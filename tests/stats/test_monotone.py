from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from prehospital.stats.monotone import fit_risk_curve, fit_risk_line
from prehospital.stats.tally import tally


def test_line_matches_glm(from_r, patients, event):
    for score, *expected in from_r("risk_line"):
        assert astuple(fit_risk_line(tally(patients[score], event))) == pytest.approx(expected, abs=1e-8)


def test_curve_matches_an_exhaustive_search_with_glm(from_r, plateau):
    curve, expected = fit_risk_curve(plateau), from_r("risk_curve")
    assert curve.knots.tolist() == expected["knots"].tolist()
    assert curve.log_odds == pytest.approx(expected["log_odds"], abs=1e-8)
    assert (curve.deviance, curve.p_against_line) == pytest.approx((expected["deviance"][0], expected["p"][0]))
    assert np.diff(curve.log_odds).min() == 0


def test_knots_grow_in_number_with_the_events(counted):
    tallies = (counted(range(60), [k] * 60, [4 * k] * 60) for k in (1, 10, 100, 10_000))
    assert [len(fit_risk_curve(t).knots) for t in tallies] == [3, 6, 9, 9]


def test_a_score_that_runs_backwards_gets_a_flat_curve(patients, event):
    curve = fit_risk_curve(tally(patients["falling"], event))
    assert expit(curve.log_odds) == pytest.approx(event.mean())
    assert curve.p_against_line == 1


def test_a_true_line_is_rejected_about_one_time_in_twenty(counted):
    rng, values = np.random.default_rng(0), np.arange(30)
    draws = rng.binomial(100, expit(-5 + 0.2 * values), (300, 30))
    p = np.array([fit_risk_curve(counted(values, events, 100 - events)).p_against_line for events in draws])
    assert 0.02 < np.mean(p < 0.05) < 0.08


def test_a_very_steep_line_does_not_strand_the_curve(counted):
    values = [1, 101, 201, 204, 205, 206, 207, 307]
    t = counted(values, [7, 7, 0, 0, 60, 60, 300_000, 60], [0, 60, 60, 300_000, 5000, 5000, 0, 60])
    curve = fit_risk_curve(t)
    assert t.sizes @ expit(np.interp(values, curve.knots, curve.log_odds)) == pytest.approx(t.n_events)


def test_a_perfect_score_is_not_given_certainty(counted):
    t = counted([0, 1], [0, 8], [18, 0])
    assert expit(fit_risk_curve(t).log_odds) == pytest.approx([1 / 20, 9 / 10])


def test_no_events_give_a_low_flat_risk(counted):
    line = fit_risk_line(counted([0, 1, 5], [0, 0, 0], [6, 6, 6]))
    assert (expit(line.intercept), line.slope) == (pytest.approx(1 / 20), 0)


@pytest.mark.parametrize("counts", [([], [], []), ([0, np.inf], [1, 1], [1, 1])])
def test_nobody_and_infinite_scores_are_refused(counted, counts):
    with pytest.raises(ValueError, match="cannot be fitted"):
        fit_risk_curve(counted(*counts))


COUNT = st.sampled_from([0, 0, 1, 7, 60, 5000])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(COUNT, COUNT).filter(any), min_size=1, max_size=12))
def test_any_counts_give_a_finite_curve_that_never_falls(counted, cells):
    t = counted(np.arange(len(cells)) ** 2, *zip(*cells, strict=True))
    line, curve = fit_risk_line(t), fit_risk_curve(t)
    assert np.isfinite([*astuple(line), *curve.log_odds, curve.deviance]).all()
    assert (np.diff(curve.log_odds) >= 0).all()
    assert (curve.knots[0], curve.knots[-1]) == (t.values[0], t.values[-1])
    assert line.slope < 0 or curve.deviance <= line.deviance + 1e-6
    assert 0 <= curve.p_against_line <= 1
