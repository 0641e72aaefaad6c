import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prehospital.stats.tally import tally


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sampled_from([st.integers(-5, 5), st.floats()]).flatmap(lambda s: st.lists(st.tuples(s, st.booleans()))))
def test_counts_are_those_of_a_plain_counter(rows):
    t = tally([score for score, _ in rows], [event for _, event in rows])
    counts = Counter(row for row in rows if not math.isnan(row[0]))
    assert t.values.tolist() == sorted({score for score, _ in counts})
    assert t.events.tolist() == [counts[value, True] for value in t.values]
    assert t.others.tolist() == [counts[value, False] for value in t.values]
    assert t.n == counts.total()


def test_near_ties_stay_apart():
    assert tally([1, np.nextafter(1, 2), 1], [True, False, False]).sizes.tolist() == [2, 1]


def test_narrow_integers_do_not_wrap():
    assert tally(np.array([127, -128], np.int8), [True, False]).values.tolist() == [-128, 127]


def test_outcomes_must_be_booleans_one_for_each_score():
    with pytest.raises(TypeError, match="booleans"):
        tally([1, 2], [1.0, np.nan])
    with pytest.raises(ValueError, match="do not pair"):
        tally([1, 2], [True])
