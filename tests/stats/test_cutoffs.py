import numpy as np
import pytest

from prehospital.stats.cutoffs import at_cutoff, cutoff_for_sensitivity
from prehospital.stats.estimate import UNDEFINED
from prehospital.stats.tally import tally


def test_table_matches_proc(from_r, patients, event):
    t = tally(patients["points"], event)
    for threshold, *expected in from_r("cutoffs"):
        c = at_cutoff(t, threshold)
        counts = [c.true_positives, c.false_positives, c.false_negatives, c.true_negatives]
        shares = [c.sensitivity, c.specificity, c.accuracy, c.ppv, c.npv, c.undertriage, c.overtriage]
        assert [*counts, *(s.value for s in shares), c.ppv.low, c.ppv.high] == pytest.approx(expected)
        assert c.flagged.value == pytest.approx(np.mean(patients["points"] >= threshold))


def test_flagging_nobody_or_everybody(plateau):
    assert at_cutoff(plateau, 21).ppv == at_cutoff(plateau, 0).npv == UNDEFINED


def test_nan_is_no_threshold(plateau):
    with pytest.raises(ValueError, match="NaN"):
        at_cutoff(plateau, np.nan)


def test_integer_score_gets_an_attained_cutoff_by_either_rule(counted):
    t = counted([0, 1, 2, 3, 5], [1, 0, 5, 0, 94], [50, 40, 30, 20, 10])
    at_least, nearest = cutoff_for_sensitivity(t, 0.95), cutoff_for_sensitivity(t, 0.95, "nearest")
    assert (at_least, at_cutoff(t, at_least).sensitivity.value) == (2, 0.99)
    assert (nearest, at_cutoff(t, nearest).sensitivity.value) == (5, 0.94)


@pytest.mark.parametrize("rule", ["at_least", "nearest"])
def test_target_that_is_met_exactly(rule):
    t = tally(np.arange(100), np.ones(100, bool))
    assert [cutoff_for_sensitivity(t, k / 100, rule) for k in range(100, 0, -1)] == list(range(100))


def test_of_two_equally_near_the_more_sensitive_wins(counted):
    assert cutoff_for_sensitivity(counted([0, 1, 2], [4, 2, 94], [9, 9, 9]), 0.95, "nearest") == 1


def test_no_cutoff_without_events(counted):
    assert cutoff_for_sensitivity(counted([0, 1], [0, 0], [3, 4]), 0.95) is None


def test_percentages_and_unknown_rules_are_refused(plateau):
    with pytest.raises(ValueError, match="between 0 and 1"):
        cutoff_for_sensitivity(plateau, 95)
    with pytest.raises(ValueError, match="at_least"):
        cutoff_for_sensitivity(plateau, 0.95, "at least")
