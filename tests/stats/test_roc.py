from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prehospital.stats.estimate import UNDEFINED, Estimate
from prehospital.stats.roc import PairedTest, auroc, paired_tests, roc_curve
from prehospital.stats.tally import tally


def test_auroc_matches_proc(from_r, patients, event):
    for score, *expected in from_r("auroc"):
        assert astuple(auroc(tally(patients[score], event))) == pytest.approx(expected, abs=1e-12)


def test_direction_is_never_guessed(patients, event):
    area = auroc(tally(patients["falling"], event)).value
    assert area < 0.5
    assert auroc(tally(-patients["falling"], event)).value == pytest.approx(1 - area)


def test_two_million_tied_rows_match_proc(from_r, plateau):
    [(times, *expected)] = from_r("auroc_large")
    counts = times * np.append(plateau.events, plateau.others)
    score, event = np.tile(plateau.values, 2).repeat(counts), (np.arange(42) < 21).repeat(counts)
    t = tally(score, event)
    assert t.n_events * t.n_others > 2**31
    assert astuple(auroc(t)) == pytest.approx(expected, abs=1e-12)
    test = paired_tests({"score": score, "constant": np.zeros(t.n)}, event)["score", "constant"]
    assert np.add(astuple(test.difference), 0.5) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("events", "others", "expected"),
    [
        pytest.param([0, 0], [3, 4], UNDEFINED, id="no events"),
        pytest.param([3, 4], [0, 0], UNDEFINED, id="only events"),
        pytest.param([0, 1], [2, 2], Estimate(0.75, None, None), id="one event"),
        pytest.param([0, 7], [3, 0], Estimate(1.0, None, None), id="perfect"),
        pytest.param([7, 0], [3, 0], Estimate(0.5, None, None), id="constant"),
    ],
)
def test_degenerate_areas(counted, events, others, expected):
    assert auroc(counted([0, 1], events, others)) == expected


def test_interval_stops_at_one(counted):
    assert auroc(counted([0, 1], [1, 9], [10, 0])).high == 1


def test_paired_tests_match_proc_on_shared_rows(from_r, patients, event):
    tests = paired_tests({name: patients[name] for name in patients.dtype.names[1:]}, event)
    expected = from_r("paired")
    assert list(tests) == expected[["a", "b"]].tolist()
    for t, row in zip(tests.values(), expected.tolist(), strict=True):
        found = (t.n, t.events, t.auroc_a, t.auroc_b, t.difference.low, t.difference.high, t.z, t.p)
        assert found == pytest.approx(row[2:], rel=1e-9, abs=0)
        assert t.difference.value == pytest.approx(t.auroc_a - t.auroc_b)


def test_cells_with_counts_match_proc(from_r, patients, event, plateau):
    for a, b, *expected in from_r("paired").tolist():
        rows = np.nan_to_num(np.c_[patients[a], patients[b], event], nan=-999)
        _, first, counts = np.unique(rows, axis=0, return_index=True, return_counts=True)
        t = paired_tests({a: patients[a][first], b: patients[b][first]}, event[first], counts)[a, b]
        found = (t.n, t.events, t.auroc_a, t.auroc_b, t.difference.low, t.difference.high, t.z, t.p)
        assert found == pytest.approx(expected, rel=1e-9, abs=0)
    [(times, *expected)] = from_r("auroc_large")
    score, had_it, counts = (
        np.tile(plateau.values, 2),
        np.arange(42) < 21,
        times * np.r_[plateau.events, plateau.others],
    )
    assert astuple(auroc(tally(score, had_it, counts))) == pytest.approx(expected, abs=1e-12)
    test = paired_tests({"score": score, "constant": np.zeros(42)}, had_it, counts)["score", "constant"]
    assert np.add(astuple(test.difference), 0.5) == pytest.approx(expected, abs=1e-12)


def test_scores_in_the_same_order_do_not_differ(patients, event):
    risk = patients["risk"]
    for test in paired_tests({"a": risk, "b": risk, "c": np.log(risk)}, event).values():
        assert (test.difference, test.z, test.p) == (Estimate(0, 0, 0), 0, 1)


def test_one_swapped_pair_among_many_keeps_its_precision():
    score = np.arange(200_000.0)
    swapped = np.r_[1, 0, score[2:]]
    test = paired_tests({"a": score, "b": swapped}, score % 2 == 1)["a", "b"]
    assert test.z == pytest.approx(0.5**0.5, rel=1e-9)  # One win of difference, with a variance of two.


def test_pairs_that_cannot_be_tested():
    event, nan = np.array([False, False, True, True]), np.nan
    scores = {"perfect": [0, 0, 1, 1], "constant": [1] * 4, "one": [0, 2, 1, nan], "empty": [nan] * 4}
    tests = paired_tests(scores, event)
    assert tests["perfect", "constant"] == PairedTest(4, 2, 1, 0.5, Estimate(0.5, None, None), None, None)
    assert tests["perfect", "one"] == PairedTest(3, 1, 1, 0.5, Estimate(0.5, None, None), None, None)
    assert tests["one", "empty"] == PairedTest(0, 0, None, None, UNDEFINED, None, None)
    assert paired_tests({"alone": [0, 1, 2, 3]}, event) == {}


SCORE = st.sampled_from([-np.inf, -1, 0, 0.5, 1, 2, np.inf, np.nan])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(SCORE, SCORE, st.booleans()), min_size=8, max_size=30), st.integers(0, 99))
def test_pairs_ignore_row_order_and_agree_with_single_areas(rows, seed):
    def compare(table):
        return paired_tests({"a": table[:, 0], "b": table[:, 1]}, table[:, 2] == 1)["a", "b"]

    table = np.array(rows, float)
    test, shuffled = compare(table), compare(np.random.default_rng(seed).permutation(table))
    assert (shuffled.z, shuffled.auroc_b) == pytest.approx((test.z, test.auroc_b))
    shared = table[~np.isnan(table).any(axis=1)]
    assert test.auroc_a == auroc(tally(shared[:, 0], shared[:, 2] == 1)).value


def test_curve_matches_proc(from_r, patients, event):
    false_positive_rate, sensitivity = roc_curve(tally(patients["points"], event))
    expected = from_r("cutoffs")[::-1]
    assert false_positive_rate == pytest.approx([0, *(1 - expected["specificity"]), 1])
    assert sensitivity == pytest.approx([0, *expected["sensitivity"], 1])


def test_thinned_curve_keeps_its_ends_area_and_corners(patients, event):
    t = tally(np.maximum(patients["risk"], 0.1), event)
    x, y = roc_curve(t, max_points=50)
    assert len(x) <= 50 < len(t.values)
    assert (x[0], y[0], x[-1], y[-1]) == (0, 0, 1, 1)
    assert x[-2] == pytest.approx(1 - t.others[0] / t.n_others)
    assert np.trapezoid(y, x) == pytest.approx(auroc(t).value, abs=0.002)


def test_no_curve_without_events(counted):
    assert [len(axis) for axis in roc_curve(counted([0, 1], [0, 0], [3, 4]))] == [0, 0]
