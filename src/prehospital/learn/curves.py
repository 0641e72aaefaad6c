"""An additive model of a cohort: each predictor's curve, with the others held fixed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prehospital.cohort.cohort import Cohort
from prehospital.learn.learned import FEWEST_EVENTS, CannotLearn
from prehospital.stats.additive import Effect, Term, factor, fit_additive, smooth
from prehospital.stats.arrays import Floats, Integers

MOST_VALUES = 400
"""A number with more distinct values than this is rounded to an even grid."""
_ROUGH_VALUES, _ROUGH_BENDS = 50, (0, 0.03, 0.2, 0.6, 0.9)
_TAIL = 0.0005
"""This share at each end is drawn in, so that one wild value cannot stretch the curve."""


@dataclass(frozen=True, eq=False)
class Curve:
    values: Floats
    """Ascending. A level is its position among the choices."""
    patients: Floats
    effect: Effect


def fit_curves(
    names: Sequence[str], cohort: Cohort, may_be_missing: Sequence[str] = (), rough: bool = False
) -> dict[str, Curve]:
    """Fitted on the patients who have every input. Where a blank is allowed, it gets an effect of its own.

    A `rough` curve is a few straight lines: enough to rank predictors, at a small part of the cost.
    """
    columns = {name: cohort.numbers(name) for name in names}
    complete = ~np.any([np.isnan(columns[name]) for name in names if name not in may_be_missing], axis=0)
    event = cohort.event
    if not complete.all():
        columns, event = {name: numbers[complete] for name, numbers in columns.items()}, event[complete]
    if min(event.sum(), (~event).sum()) < FEWEST_EVENTS * cohort.draws:
        raise CannotLearn("too few patients have all of its predictors")
    bent = _broken_line if rough else smooth
    grids, terms, blanks = {}, [], []
    for name, numbers in columns.items():
        if (blank := np.isnan(numbers)).any():
            blanks.append(factor(2, blank.astype(np.intp)))
            numbers = np.where(blank, np.nanquantile(numbers, 0.5, method="lower") if not blank.all() else 0, numbers)
        numeric = cohort.variables[name].kind == "number"
        values, positions = _grid(numbers, numeric, _ROUGH_VALUES if rough and numeric else MOST_VALUES)
        if len(values) > 1:
            grids[name] = values, np.bincount(positions) / cohort.draws
            terms.append(bent(values, positions) if numeric and len(values) > 2 else factor(len(values), positions))
    if not terms:
        raise CannotLearn("no predictor varies")
    _, effects = fit_additive(terms + blanks, event, 1 / cohort.draws)
    return {name: Curve(*grid, effect) for (name, grid), effect in zip(grids.items(), effects, strict=False)}


def _broken_line(values: Floats, positions: Integers) -> Term:
    patients = np.bincount(positions)
    bends = np.unique(np.quantile(values, _ROUGH_BENDS, weights=patients, method="inverted_cdf"))
    basis = (values[:, None] - bends[bends < values[-1]]).clip(0) / np.ptp(values)
    return Term(positions, basis - np.average(basis, axis=0, weights=patients))


def _grid(numbers: Floats, numeric: bool, most: int) -> tuple[Floats, Integers]:
    """The distinct values, and each patient's position among them."""
    sample = numbers[:: len(numbers) // 100_000 + 1]
    low, high = np.quantile(sample, (_TAIL, 1 - _TAIL), method="nearest")
    if not numeric or low == high:
        low, high = numbers.min(), numbers.max()
    whole = high - low < most and bool((sample == sample.round()).all())
    step = 1 if whole else (high - low) / most or 1
    slots = ((numbers.clip(low, high) - low) / step + 0.5).astype(np.intp)
    used = np.bincount(slots) > 0
    return low + step * np.flatnonzero(used), (used.cumsum() - 1)[slots]
