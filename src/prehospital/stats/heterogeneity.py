"""How much sites truly differ, beyond chance."""

import numpy as np

from prehospital.stats.arrays import Floats
from prehospital.stats.estimate import Estimate, wald


def between_variance(squared_errors: float, variances: Floats) -> float:
    """DerSimonian and Laird's moment estimate, from the sum of squared standardised differences from the mean."""
    weights = 1 / variances
    spread = weights.sum() - weights @ weights / weights.sum()
    return max(float((squared_errors - (len(weights) - 1)) / spread), 0) if len(weights) > 1 else 0


def random_effects_mean(values: Floats, variances: Floats) -> Estimate:
    """The mean over sites, with an interval that allows for their true differences.

    A site with no variance would outweigh all the rest, so it counts as much as the most precise of them.
    """
    variances = variances.clip(min(variances[variances > 1e-12], default=1e-12))
    deviations = values - np.average(values, weights=1 / variances)
    weights = 1 / (variances + between_variance(float(deviations**2 @ (1 / variances)), variances))
    return wald(float(np.average(values, weights=weights)), float(1 / weights.sum()))
