"""Comparing sites by observed over expected events (Spiegelhalter 2005)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtri

from prehospital.stats.arrays import Floats
from prehospital.stats.heterogeneity import between_variance

FEWEST_FOR_OVERDISPERSION = 5
"""With fewer sites, one that stands out could not be told from a wide spread."""


@dataclass(frozen=True, eq=False)
class Funnel:
    ratios: Floats
    precisions: Floats
    """One over a ratio's chance variance. For a rare outcome it is about the expected events."""
    skew: float
    """Of the counts, as a multiple of a Poisson count's."""
    extra_variance: float
    """Between ordinary sites. It widens the limits."""

    def limits(self, level: float, precisions: Floats, widened: bool = True) -> tuple[Floats, Floats]:
        """The ratios between which this share of ordinary sites fall, with a Cornish-Fisher term for small counts."""
        z = ndtri((1 + level) / 2)
        margin = z * np.sqrt(1 / precisions + self.extra_variance * widened)
        lean = self.skew * (z**2 - 1) / (6 * precisions)
        return np.where(precisions > self.skew * z**2 / 4, 1 - margin + lean, 0).clip(0), 1 + margin + lean

    def outside(self, level: float) -> Floats:
        """For each site: 1 above the limits, -1 below, and 0 within."""
        low, high = self.limits(level, self.precisions)
        return np.select([self.ratios > high, self.ratios < low], [1.0, -1.0])

    def shrunken(self) -> Floats:
        """Empirical Bayes ratios: the less a site's own data say, the nearer it is drawn to 1."""
        between = between_variance(float((self.ratios - 1) ** 2 @ self.precisions), 1 / self.precisions)
        return 1 + (self.ratios - 1) * between / (between + 1 / self.precisions)


def funnel(observed: Floats, expected: Floats, variances: Floats) -> Funnel:
    """From each site's events, and its sums of p and of p(1 - p), for risks fitted to all the sites together."""
    # A large site pulls the fitted risks towards itself, which leaves it less room to differ.
    precisions = expected**2 / (variances * (1 - variances / variances.sum())).clip(1e-12)
    ratios, spared = observed / expected, float(variances.sum() / expected.sum())
    skew = max(2 * spared - 1, 0) / spared
    return Funnel(ratios, precisions, skew, _extra_variance((ratios - 1) * np.sqrt(precisions), precisions))


def _extra_variance(z: Floats, precisions: Floats) -> float:
    """From z scores with each tenth at the ends pulled in, so that outliers cannot hide themselves.

    It is 0 unless the spread is clearly more than chance.
    """
    sites = len(z)
    if sites < FEWEST_FOR_OVERDISPERSION:
        return 0

    def spread(ordered: Floats) -> float:
        tail = max(round(sites / 10), 1)
        return float(np.mean(ordered.clip(ordered[tail], ordered[-1 - tail]) ** 2))

    by_chance = ndtri((np.arange(1, sites + 1) - 0.375) / (sites + 0.25))
    squared_errors = sites * spread(np.sort(z)) / spread(by_chance)
    freedom = sites * 0.4  # pulling the ends in leaves about this much information
    clear = squared_errors / sites > chdtri(freedom, 0.025) / freedom
    return between_variance(squared_errors, 1 / precisions) if clear else 0
