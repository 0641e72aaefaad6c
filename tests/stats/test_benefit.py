import numpy as np
import pytest

from prehospital.stats.benefit import net_benefit, treat_all
from prehospital.stats.tally import tally


def test_curves_match_a_sum_over_patients_in_r(from_r, patients, event):
    t, expected = tally(patients["risk"], event), from_r("benefit")
    assert net_benefit(t, expected["threshold"]) == pytest.approx(expected["model"])
    assert treat_all(t, expected["threshold"]) == pytest.approx(expected["all"])


def test_a_risk_equal_to_the_threshold_is_treated(counted):
    t = counted([0.2], [6], [4])
    assert net_benefit(t, [0.2, np.nextafter(0.2, 1)]) == pytest.approx([0.5, 0])


def test_nobody_gains_nothing(counted):
    assert net_benefit(counted([], [], []), [0.1]).tolist() == [0]


@pytest.mark.parametrize("threshold", [-0.1, 1, np.nan])
def test_thresholds_without_finite_odds_are_refused(plateau, threshold):
    with pytest.raises(ValueError, match="Thresholds are risks"):
        treat_all(plateau, [threshold])
