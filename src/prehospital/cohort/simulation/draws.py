"""Random draws of one value a patient, and the shaping of them into registry columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit, logit, ndtr

from prehospital.stats.arrays import Mask
from prehospital.variables import VARIABLES

Numbers = NDArray[np.floating[Any]]
Wholes = NDArray[np.int16]


@dataclass(frozen=True)
class Draws:
    generator: np.random.Generator
    rows: int

    def normal(self, mean: Numbers | float = 0, sd: Numbers | float = 1) -> Numbers:
        return mean + sd * self.generator.standard_normal(self.rows)

    def correlated(self, cause: Numbers, correlation: float) -> Numbers:
        """A trait that follows `cause`, and is standard normal if that is."""
        return self.normal(correlation * cause, (1 - correlation**2) ** 0.5)

    def chance(self, probability: Numbers | float, log_odds_ratio: Numbers | None = None) -> Mask:
        """Whom something befalls: with `probability` at baseline, moved by each patient's log odds ratio."""
        if log_odds_ratio is not None:
            probability = expit(logit(probability) + log_odds_ratio)
        return self.generator.random(self.rows) < probability

    def index(self, weights: Iterable[float]) -> NDArray[np.intp]:
        return _bin(self.generator.random(self.rows), weights)

    def level(self, variable: str, weights: Mapping[str, float]) -> pl.Series:
        return _levels(variable, weights).gather(self.index(weights.values()))

    def dates(self, first: date, last: date, yearly_growth: float) -> pl.Series:
        days = pl.date_range(first, last, eager=True)
        return days.gather(self.index(yearly_growth ** (np.arange(len(days)) / 365.25)))


def graded(trait: Numbers, weights: Mapping[int, float]) -> Wholes:
    """A standard normal trait cut into grades of the given frequencies, the first for its lowest values."""
    return np.array(list(weights), dtype=np.int16)[_bin(ndtr(trait), weights.values())]


def from_percentiles(trait: Numbers, values: Mapping[float, float]) -> Numbers:
    """A standard normal trait reshaped to pass through the given value at each percentile."""
    reshaped: Numbers = np.interp(100 * ndtr(trait), list(values), list(values.values()))
    return reshaped


def excess(values: Numbers | Wholes, over: float, softness: float) -> Numbers:
    """How far values lie above `over`, with the corner rounded off across about `softness`."""
    rounded: Numbers = softness * np.log1p(np.exp((values - over) / softness))
    return rounded


def whole(values: Numbers, lowest: int, highest: int) -> Wholes:
    return np.rint(values).clip(lowest, highest).astype(np.int16)


def first_level(variable: str, cases: Mapping[str, Mask], otherwise: str) -> pl.Series:
    """For each patient, the first level whose case holds."""
    index = np.select(list(cases.values()), range(len(cases)), len(cases))
    return _levels(variable, [*cases, otherwise]).gather(index)


def blank(table: pl.DataFrame, unrecorded: Mapping[str, Mask]) -> pl.DataFrame:
    """The table with each named column emptied where its mask holds."""
    return table.with_columns(pl.when(pl.Series(~mask)).then(name) for name, mask in unrecorded.items())


def _bin(uniform: Numbers, weights: Iterable[float]) -> NDArray[np.intp]:
    edges = np.cumsum(list(weights))
    return np.searchsorted(edges[:-1] / edges[-1], uniform)


def _levels(variable: str, levels: Iterable[str]) -> pl.Series:
    """The levels as an Enum: of the vocabulary's choices or, for free text such as a site, of themselves."""
    listed = list(levels)
    return pl.Series(variable, listed, dtype=pl.Enum(VARIABLES[variable].choices or listed))
