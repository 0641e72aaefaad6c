"""The least sample on which to develop a model for a yes/no outcome (Riley et al., Stat Med 2019;38:1276)."""

import math

import numpy as np
from scipy.special import entr, expit, logit, ndtri

from prehospital.stats.estimate import Z95


def minimum_sample_size(parameters: int, r_squared: float, event_rate: float) -> int:
    """Enough for shrinkage of at most 10 %, optimism in R² of at most 0.05, and the event rate to within 0.05."""
    most_r_squared = 1 - math.exp(-2 * _entropy(np.array(event_rate)))
    shrinkage = max(0.9, r_squared / (r_squared + 0.05 * most_r_squared))
    against_overfitting = parameters / ((shrinkage - 1) * math.log(1 - r_squared / shrinkage))
    return math.ceil(max(against_overfitting, (Z95 / 0.05) ** 2 * event_rate * (1 - event_rate)))


def r_squared_at(auroc: float, event_rate: float) -> float:
    """Cox and Snell's R² of a model with this AUROC, if its log-odds are normal in each outcome."""
    gap = math.sqrt(2) * ndtri(auroc)
    points, weights = np.polynomial.hermite_e.hermegauss(80)
    left = sum(
        share * weights @ _entropy(expit(logit(event_rate) + gap * (points + side * gap / 2))) / weights.sum()
        for share, side in ((event_rate, 1), (1 - event_rate, -1))
    )
    return 1 - math.exp(-2 * (_entropy(np.array(event_rate)) - left))


def _entropy(risks: np.ndarray) -> np.ndarray:
    return np.asarray(entr(risks) + entr(1 - risks))
