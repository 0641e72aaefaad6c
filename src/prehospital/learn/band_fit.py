"""Logistic regression on bands, run on cells of patients who share every band."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from prehospital.cohort.cohort import Cohort
from prehospital.learn.banding import NO_BAND, Banding
from prehospital.stats.arrays import Floats, Integers
from prehospital.stats.logistic import fit_logistic
from prehospital.stats.tally import Tally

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

    @classmethod
    def together(cls, parts: Sequence["Cells"]) -> "Cells":
        bands, cell = np.unique(np.concatenate([part.bands for part in parts]), axis=0, return_inverse=True)
        counts = (np.concatenate([getattr(part, name) for part in parts]) for name in ("events", "sizes"))
        return cls(parts[0].bandings, bands, *(np.bincount(cell.ravel(), weights).astype(float) for weights in counts))

    @property
    def n(self) -> int:
        return round(float(self.sizes.sum()))

    @property
    def n_events(self) -> int:
        return round(float(self.events.sum()))

    def tally(self, points: Sequence[Floats]) -> Tally:
        """The patients by their total of `points`."""
        totals = np.sum([by_band[bands] for by_band, bands in zip(points, self.bands.T, strict=True)], axis=0)
        values, total = np.unique(totals, return_inverse=True)
        return Tally(values, np.bincount(total, self.events), np.bincount(total, self.sizes - self.events))

    def margins(self, position: int) -> tuple[Floats, Floats]:
        """The events and the patients in each band of one variable."""
        bands, size = self.bands[:, position], self.bandings[position].size
        events, sizes = (np.bincount(bands, counts, size).astype(float) for counts in (self.events, self.sizes))
        return events, sizes


@dataclass(frozen=True, eq=False)
class BandFit:
    """The intercept, then each variable's bands against its largest, whose own coefficient is 0."""

    cells: Cells
    coefficients: Floats
    covariance: Floats
    aliased: list[tuple[int, int]]
    """The variable and band of each column that earlier ones explain."""
    draws: int = 1
    within: Floats | None = None
    """Of several imputations: the part of the covariance that is not from their differences."""

    @cached_property
    def _starts(self) -> Integers:
        return np.cumsum([1, *(banding.size for banding in self.cells.bandings)])

    @property
    def log_odds(self) -> list[Floats]:
        return [self.coefficients[start:end] for start, end in pairwise(self._starts)]

    def contrast(self, position: int, band: int, reference: int) -> "Combined":
        """One band's log-odds against another's."""
        return self._combine(self._starts[position] + np.array([band, reference]), np.array([1, -1]))

    def log_odds_in(self, bands: Sequence[int]) -> "Combined":
        """The log-odds of a patient in these bands."""
        return self._combine(np.append(0, self._starts[:-1] + bands), np.ones(len(bands) + 1))

    def _combine(self, columns: Integers, weights: np.ndarray) -> "Combined":
        block = np.ix_(columns, columns)
        variance = max(float(weights @ self.covariance[block] @ weights), 0)
        between = 0 if self.within is None else variance - float(weights @ self.within[block] @ weights)
        freedom = (self.draws - 1) * (variance / between) ** 2 if between > 1e-12 else 1e9
        return Combined(float(weights @ self.coefficients[columns]), variance, freedom)


class Combined(NamedTuple):
    log_odds: float
    variance: float
    freedom: float
    """Rubin's degrees of freedom: vast unless imputations differ."""


def count_cells(bandings: Sequence[Banding], cohort: Cohort, risks: Floats | None = None) -> Cells:
    """Given each patient's risk, the cells hold expected events in place of the real ones."""
    bands = {str(at): banding.bands(cohort.numbers(banding.name)) for at, banding in enumerate(bandings)}
    exact = None if risks is None else (risks * 2**20).round() / 2**20  # these add up alike in any order
    rows, sizes = {**bands, "event": cohort.event if exact is None else exact}, pl.len()
    if cohort.counts is not None:
        rows, sizes = rows | {"event": rows["event"] * cohort.counts, "len": cohort.counts}, pl.col("len").sum()
    counted = (
        pl.LazyFrame(rows)
        .group_by(list(bands))
        .agg(pl.col("event").sum() / cohort.draws, sizes / cohort.draws)
        .filter(pl.all_horizontal(pl.col(list(bands)) != NO_BAND))
        .sort(list(bands))
        .collect()
    )
    return Cells(bandings, counted[list(bands)].to_numpy(), counted["event"].to_numpy(), counted["len"].to_numpy())


def fit_bands(cells: Cells, references: Sequence[int] = ()) -> BandFit:
    """The largest bands are the references, so that where two variables' bands repeat, the small one is blamed."""
    references = references or _largest_bands(cells)
    bands = [(at, band) for at, banding in enumerate(cells.bandings) for band in range(banding.size)]
    columns = [(at, band) for at, band in bands if band != references[at]]
    design = np.array([np.ones(len(cells.sizes)), *(cells.bands[:, at] == band for at, band in columns)]).T
    fit = fit_logistic(design, cells.events, cells.sizes)
    aliased = [column for column, explained in zip(columns, fit.aliased[1:], strict=True) if explained]
    if not fit.converged:
        prior = np.diag([1e-6] + [_PRIOR_PRECISION] * len(columns))
        fit = fit_logistic(design, cells.events, cells.sizes, penalty=prior)
    free = np.array([True, *(band in columns for band in bands)])
    spread = np.eye(len(free))[:, free]
    return BandFit(cells, spread @ fit.coefficients, spread @ fit.covariance @ spread.T, aliased)


def _largest_bands(cells: Cells) -> list[int]:
    return [int(cells.margins(position)[1].argmax()) for position in range(len(cells.bandings))]


def pool_over_draws(fit: BandFit, training: Cohort) -> BandFit:
    """Rubin's rules: the mean of each imputation's fit, with the variance between them added to that within."""
    if training.draws == 1:
        return fit
    draws = (count_cells(fit.cells.bandings, training.draw(number)) for number in range(training.draws))
    references = _largest_bands(fit.cells)
    fits = [fit_bands(cells, references) for cells in draws]
    coefficients = np.array([one.coefficients for one in fits])
    within, between = np.mean([one.covariance for one in fits], axis=0), np.cov(coefficients.T)
    return replace(
        fit,
        coefficients=coefficients.mean(axis=0),
        covariance=within + (1 + 1 / len(fits)) * between,
        draws=len(fits),
        within=within,
    )


def predict(bandings: Sequence[Banding], points: Sequence[Floats], cohort: Cohort) -> Floats:
    """Each patient's total of `points`, or NaN if a variable has no band for them."""
    total = np.zeros(len(cohort))
    for banding, by_band in zip(bandings, points, strict=True):
        total += np.append(by_band, np.nan)[banding.bands(cohort.numbers(banding.name))]
    return total
