"""Decision curves (Vickers and Elkin 2006). A tally's values are risks here."""

import numpy as np
from numpy.typing import ArrayLike

from prehospital.stats.arrays import Floats, Integers
from prehospital.stats.calibration import require_risks
from prehospital.stats.tally import Tally


def net_benefit(t: Tally, thresholds: ArrayLike) -> Floats:
    """The gain per patient from treating those whose risk is `>=` each threshold.

    It is the true positives, less the false positives weighted by the threshold's odds. Treating nobody,
    as in an empty tally, gains 0.
    """
    require_risks(t)
    return _gain(*t.at_or_above(thresholds), t.n, thresholds)


def treat_all(t: Tally, thresholds: ArrayLike) -> Floats:
    """The net benefit of treating every patient, whatever the score."""
    return _gain(t.n_events, t.n_others, t.n, thresholds)


def _gain(rightly: Integers | int, wrongly: Integers | int, n: int, thresholds: ArrayLike) -> Floats:
    risks = np.asarray(thresholds, dtype=np.float64)
    if not ((risks >= 0) & (risks < 1)).all():
        raise ValueError("Thresholds are risks from 0 up to, but not including, 1.")
    return (rightly - wrongly * risks / (1 - risks)) / max(n, 1)
