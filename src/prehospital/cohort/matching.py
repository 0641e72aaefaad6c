"""Predictive mean matching: a blank takes the value of a donor whose predicted value is about the same."""

from dataclasses import dataclass

import numpy as np

from prehospital.stats.arrays import Floats, Integers

DONORS = 6
"""A donor is drawn from the three nearest on each side."""


@dataclass(frozen=True, eq=False)
class Donors:
    predicted: Floats
    """Ascending."""
    values: Floats
    """A row for each donor."""
    tie_starts: Integers
    tie_sizes: Integers

    @classmethod
    def sorted(cls, predicted: Floats, values: Floats) -> "Donors":
        order = np.argsort(predicted, kind="stable")
        _, starts, sizes = np.unique(predicted[order], return_index=True, return_counts=True)
        return cls(predicted[order], values[order], starts.repeat(sizes), sizes.repeat(sizes))

    def agreeing_with(self, record: Floats, having: int) -> "Donors":
        """Those who have the same values wherever `record` has one, and any value in the column `having`."""
        agree = ~np.isnan(self.values[:, having])
        for column in np.flatnonzero(~np.isnan(record)):
            agree &= self.values[:, column] == record[column]
        return Donors.sorted(self.predicted[agree], self.values[agree])

    def draw(self, predicted: Floats, chance: Floats) -> Floats:
        """A donor's values for each prediction, picked by a number from 0 up to 1. Tied donors are equally likely."""
        window = min(DONORS, len(self.predicted))
        first = (np.searchsorted(self.predicted, predicted) - window // 2).clip(0, len(self.predicted) - window)
        within_tie, step = np.modf(chance * window)
        near = first + step.astype(np.intp)
        drawn: Floats = self.values[self.tie_starts[near] + (within_tie * self.tie_sizes[near]).astype(np.intp)]
        return drawn


def row_keys(rows: Floats, seed: int) -> np.ndarray:
    """A 64-bit key from each row's own values, so that its draws depend on no other row."""
    keys = np.full(len(rows), seed, dtype=np.uint64)
    for column in (np.where(np.isnan(rows), -np.inf, rows) + 0.0).T:
        keys = _scramble(keys ^ np.ascontiguousarray(column).view(np.uint64))
    return keys


def chances(keys: np.ndarray, turn: int) -> Floats:
    """A uniform number for each key, different at each turn."""
    uniform: Floats = (_scramble(keys + np.uint64(turn << 32)) >> np.uint64(11)) / 2.0**53
    return uniform


def _scramble(keys: np.ndarray) -> np.ndarray:
    """The SplitMix64 mixing function."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    mixed: np.ndarray = keys ^ (keys >> np.uint64(31))
    return mixed
