"""Comparing sites by observed over expected events (Spiegelhalter 2005)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtri

from prehospital.stats.arrays import Floats
from prehospital.stats.heterogeneity import between_variance

FEWEST_FOR_OVERDISPERSION = 5
"""With fewer sites, one that stands out could not be told from a wide spread."""
LEAST_PRECISION = 5
"""A site with less, about five expected events, says nothing about the spread and would only dilute it."""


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

    def outside(self, level: float, widened: bool = True) -> Floats:
        """For each site: 1 above the limits, -1 below, and 0 within."""
        low, high = self.limits(level, self.precisions, widened)
        return np.select([self.ratios > high, self.ratios < low], [1.0, -1.0])

    def shrunken(self) -> Floats:
        """Empirical Bayes ratios: the less a site's own data say, the nearer it is drawn to 1."""
        between = between_variance(float((self.ratios - 1) ** 2 @ self.precisions), 1 / self.precisions)
        return 1 + (self.ratios - 1) * between / (between + 1 / self.precisions)


def funnel(observed: Floats, expected: Floats, variances: Floats) -> Funnel:
    """From each site's events, and its sums of p and of p(1 - p), for risks fitted to all the sites together."""
    # A large site pulls the fitted risks towards itself, which leaves it less room to differ.
    shares = variances / variances.sum()
    precisions = expected**2 / (variances * (1 - shares)).clip(1e-12)
    ratios, spared = observed / expected, float(variances.sum() / expected.sum())
    skew = max(2 * spared - 1, 0) / spared
    telling = precisions >= LEAST_PRECISION
    if telling.sum() < FEWEST_FOR_OVERDISPERSION:
        return Funnel(ratios, precisions, skew, 0)
    # Sites are held against their own mean, which moves with whichever of them is largest.
    against_mean = float(1 + shares @ shares - 2 * shares[telling].mean())
    between = _true_variance(ratios[telling], (variances / expected**2)[telling])
    return Funnel(ratios, precisions, skew, between * against_mean)


def _true_variance(ratios: Floats, variances: Floats) -> float:
    """From z scores with each tenth at the ends pulled in, so that outliers cannot hide themselves.

    They are taken from the median, as an outlier moves all the others away from 1. The variance is 0 unless the spread
    is clearly more than chance.
    """
    sites = len(ratios)
    tail = max(round(sites / 10), 1)

    def spread(ordered: Floats) -> float:
        return float(np.var(ordered.clip(ordered[tail], ordered[-1 - tail])))

    by_chance = ndtri((np.arange(1, sites + 1) - 0.375) / (sites + 0.25))
    dispersion = spread(np.sort((ratios - np.median(ratios)) / np.sqrt(variances))) / spread(by_chance)
    freedom = (sites - 2 * tail - 1) * 0.7  # pulling the ends in leaves about this much information
    clear = dispersion > chdtri(freedom, 0.025) / freedom
    return between_variance(dispersion * (sites - 1), variances) if clear else 0
