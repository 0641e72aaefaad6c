"""Logistic regression on bands, run on cells of patients who share every band."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from prehospital.cohort.cohort import Cohort
from prehospital.learn.banding import NO_BAND, Banding
from prehospital.stats.arrays import Floats, Integers
from prehospital.stats.logistic import fit_logistic

_PRIOR_PRECISION = 1 / 2.5**2
"""Of a band's log-odds. It is used only where plain maximum likelihood has no finite answer."""


@dataclass(frozen=True, eq=False)
class Cells:
    """The patients who have a band for every variable."""

    bandings: Sequence[Banding]
    bands: Integers
    """A row for each cell, a column for each variable."""
    events: Floats
    sizes: Floats

    def margins(self, position: int) -> tuple[Floats, Floats]:
        """The events and the patients in each band of one variable."""
        bands, size = self.bands[:, position], self.bandings[position].size
        events, sizes = (np.bincount(bands, counts, size).astype(float) for counts in (self.events, self.sizes))
        return events, sizes


@dataclass(frozen=True, eq=False)
class BandFit:
    """Each band's log-odds against the first band of its variable."""

    cells: Cells
    intercept: float
    log_odds: list[Floats]
    covariances: list[Floats]
    """For each variable, between its bands."""
    aliased: list[tuple[int, int]]
    """The variable and band of each column that earlier ones explain."""

    def contrast(self, position: int, band: int, reference: int) -> tuple[float, float]:
        """One band's log-odds against another's, and its variance."""
        log_odds, covariance = self.log_odds[position], self.covariances[position]
        variance = covariance[band, band] + covariance[reference, reference] - 2 * covariance[band, reference]
        return float(log_odds[band] - log_odds[reference]), max(float(variance), 0)


def count_cells(bandings: Sequence[Banding], cohort: Cohort) -> Cells:
    bands = {str(at): banding.bands(cohort.numbers(banding.name)) for at, banding in enumerate(bandings)}
    counted = (
        pl.LazyFrame({**bands, "event": cohort.event})
        .group_by(list(bands))
        .agg(pl.col("event").sum().cast(pl.Float64), pl.len().cast(pl.Float64))
        .filter(pl.all_horizontal(pl.col(list(bands)) != NO_BAND))
        .sort(list(bands))
        .collect()
    )
    return Cells(bandings, counted[list(bands)].to_numpy(), counted["event"].to_numpy(), counted["len"].to_numpy())


def fit_bands(cells: Cells) -> BandFit:
    columns = [(at, band) for at, banding in enumerate(cells.bandings) for band in range(1, banding.size)]
    design = np.array([np.ones(len(cells.sizes)), *(cells.bands[:, at] == band for at, band in columns)]).T
    fit = fit_logistic(design, cells.events, cells.sizes)
    aliased = [column for column, explained in zip(columns, fit.aliased[1:], strict=True) if explained]
    if not fit.converged:
        prior = np.diag([1e-6] + [_PRIOR_PRECISION] * len(columns))
        fit = fit_logistic(design, cells.events, cells.sizes, penalty=prior)
    ends = np.cumsum([1, *(banding.size - 1 for banding in cells.bandings)])
    blocks = [slice(start, end) for start, end in pairwise(ends)]
    return BandFit(
        cells,
        float(fit.coefficients[0]),
        [np.pad(fit.coefficients[block], (1, 0)) for block in blocks],
        [np.pad(fit.covariance[block, block], (1, 0)) for block in blocks],
        aliased,
    )


def predict(fit: BandFit, points: Sequence[Floats], cohort: Cohort) -> Floats:
    """Each patient's total of `points`, or NaN if a variable has no band for them."""
    total = np.zeros(len(cohort))
    for banding, by_band in zip(fit.cells.bandings, points, strict=True):
        total += np.append(by_band, np.nan)[banding.bands(cohort.numbers(banding.name))]
    return total
