from dataclasses import astuple

import pytest

from prehospital.stats.estimate import UNDEFINED, proportion


def test_wilson_interval_matches_prop_test(from_r):
    for successes, total, low, high in from_r("proportion"):
        assert astuple(proportion(successes, total)) == pytest.approx((successes / total, low, high))


def test_limits_reach_zero_and_one_exactly():
    assert all(proportion(0, n).low == 0 and proportion(n, n).high == 1 for n in range(1, 200))


def test_share_of_nobody_is_undefined():
    assert proportion(0, 0) == UNDEFINED


def test_more_successes_than_trials_are_refused():
    with pytest.raises(ValueError, match="not a proportion"):
        proportion(3, 2)
