import numpy as np
import pytest

from prehospital.stats.differences import chi_square, mann_whitney
from prehospital.stats.tally import tally


def test_mann_whitney_matches_wilcox_test(from_r, patients, event):
    for score, p in from_r("mann_whitney"):
        assert mann_whitney(tally(patients[score], event)) == pytest.approx(p, rel=1e-9, abs=0)


def test_mann_whitney_with_two_million_tied_rows(counted):
    assert mann_whitney(counted([0, 1], [500_000] * 2, [500_000] * 2)) == 1


@pytest.mark.parametrize("counts", [([], [], []), ([1], [4], [6]), ([1, 2], [0, 0], [3, 4])])
def test_mann_whitney_needs_two_groups_and_two_values(counted, counts):
    assert mann_whitney(counted(*counts)) is None


def test_chi_square_matches_chisq_test_and_ignores_empty_levels(from_r):
    for cells, p in from_r("chi_square"):
        table = np.array(cells.split(), int).reshape(-1, 2)
        assert chi_square(table) == chi_square(np.pad(table, 1)) == pytest.approx(p)


@pytest.mark.parametrize("counts", [[], [[3, 4]], [[3, 0], [4, 0]], [[0, 0], [0, 0]]])
def test_chi_square_needs_two_rows_and_columns(counts):
    assert chi_square(counts) is None
