"""P values for differences between groups, as in a table of baseline characteristics."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from prehospital.stats.estimate import two_sided_p
from prehospital.stats.tally import Tally


def mann_whitney(t: Tally) -> float | None:
    """The two-sided rank-sum test of events against others (Mann and Whitney 1947).

    It is the normal approximation, corrected for ties and for continuity. None if a group is empty or
    every value is the same.
    """
    sizes, n = t.sizes, t.n
    centred_ranks = sizes.cumsum() - sizes / 2 - n / 2
    spread = float(sizes @ centred_ranks**2) * t.n_events * t.n_others
    if not spread:
        return None
    excess = max(abs(float(t.events @ centred_ranks)) - 0.5, 0)
    return two_sided_p(excess / math.sqrt(spread / (n * (n - 1))))


def chi_square(counts: ArrayLike) -> float | None:
    """Pearson's test of independence, with Yates's correction for a two-by-two table.

    Empty rows and columns are dropped first. None unless two of each remain.
    """
    table = np.atleast_2d(np.asarray(counts, dtype=np.float64))
    if not (np.isfinite(table) & (table >= 0)).all():
        raise ValueError("Counts cannot be negative, NaN or infinite.")
    table = table[np.ix_(table.any(axis=1), table.any(axis=0))]
    rows, columns = table.shape
    if min(rows, columns) < 2:
        return None
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    gaps = np.abs(table - expected)
    if rows == columns == 2:
        gaps = np.maximum(gaps - 0.5, 0)
    return float(chdtrc((rows - 1) * (columns - 1), (gaps**2 / expected).sum()))
