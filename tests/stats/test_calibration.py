import json
from dataclasses import asdict, astuple

import numpy as np
import pytest
from scipy.special import expit

from prehospital.stats.calibration import SMALLEST_BIN, calibration, calibration_curve
from prehospital.stats.estimate import UNDEFINED
from prehospital.stats.tally import tally


def test_summaries_match_val_prob_and_glm(from_r, patients, event):
    result = calibration(tally(patients["risk"], event))
    *estimates, brier = from_r("calibration")
    for measure, *expected in estimates:
        assert astuple(getattr(result, measure)) == pytest.approx(np.array(expected, float), abs=1e-6)
    assert result.brier == pytest.approx(brier["value"])
    assert abs(result.intercept.value - result.joint_intercept.value) > 0.05


def test_risks_of_zero_and_one_are_kept_and_counted(counted):
    result = calibration(counted([0, 0.5, 1], [1, 5, 2], [3, 5, 1]))
    assert (result.n, result.clipped, result.expected) == (17, 7, 8)
    assert result.brier == pytest.approx((1 + 2.5 + 1) / 17)
    assert result.slope.value > 0


@pytest.mark.parametrize(
    ("counts", "has_intercept"),
    [
        pytest.param(([], [], []), False, id="nobody"),
        pytest.param(([0.1, 0.2], [0, 0], [5, 5]), False, id="no events"),
        pytest.param(([0.1, 0.2], [0, 1], [5, 5]), True, id="one event"),
        pytest.param(([0.1, 0.9], [0, 5], [5, 0]), True, id="perfect"),
        pytest.param(([0.3], [2], [8]), True, id="constant"),
        pytest.param(([0.5], [2], [8]), True, id="constant half"),
        pytest.param(([0], [2], [8]), True, id="all zero"),
    ],
)
def test_degenerate_data_give_no_slope_and_no_nan(counted, counts, has_intercept):
    t = counted(*counts)
    result = calibration(t)
    assert result.slope == result.joint_intercept == UNDEFINED
    assert (result.intercept != UNDEFINED) == has_intercept
    json.dumps([asdict(part) for part in (result, *calibration_curve(t))], allow_nan=False)


@pytest.mark.parametrize("measure", [calibration, calibration_curve])
def test_points_are_not_taken_for_risks(plateau, measure):
    with pytest.raises(ValueError, match="between 0 and 1"):
        measure(plateau)


def test_bins_hold_everyone_and_none_is_tiny(patients, event):
    bins = calibration_curve(tally(patients["risk"], event))
    assert 5 <= len(bins) <= 10
    assert min(b.n for b in bins) >= SMALLEST_BIN
    rows = np.split(patients["risk"].argsort(), np.cumsum([b.n for b in bins])[:-1])
    assert [b.events for b in bins] == [event[r].sum() for r in rows]
    assert [b.predicted for b in bins] == pytest.approx([patients["risk"][r].mean() for r in rows])


def test_bins_resolve_high_risks_when_most_are_very_low():
    rng = np.random.default_rng(0)
    risk = expit(rng.normal(-5.5, 2.2, 50_000))
    bins = calibration_curve(tally(risk, rng.random(len(risk)) < risk))
    assert len(bins) == 10
    assert sum(b.predicted > np.quantile(risk, 0.9) for b in bins) >= 4


def test_few_risks_get_a_bin_each_unless_it_would_be_tiny(counted):
    t = counted([0.01, 0.02, 0.03, 0.5, 0.9], [90, 1, 1, 20, 2], [8910, 49, 39, 20, 0])
    assert [b.n for b in calibration_curve(t)] == [9000, 50, 40, 42]
