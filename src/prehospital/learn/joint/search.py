"""Choosing variables and cuts together, on a quadratic stand-in for the likelihood.

A card is a set of steps, each "this variable is in this bin or a later one". Given their weighted cross products, the
worth of any set is a small least-squares problem, whatever the number of patients.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from prehospital.learn.joint.bins import Binned, has_shape
from prehospital.stats.arrays import Floats
from prehospital.stats.cross_products import column_sums, cross_products

ROW_COST, VARIABLE_COST = 0.25, 1.0
"""The chi-square that each must earn. It is low because the teacher has already removed most of the noise."""
_PRIOR_PRECISION = 1.0
"""Of each step's log-odds."""
_ADDITIONS_TRIED, _ENTRANTS_TRIED, _SWAPS_POLISHED = 12, 4, 2
_BLANK = 0
"""In place of a bin: the step from a known value to a blank."""


@dataclass(frozen=True)
class Budget:
    variables: int
    rows: int
    fewest_patients: float
    """In a band."""


@dataclass(frozen=True, eq=False)
class Choice:
    steps: list[int]
    sizes: Floats
    """Each step's log-odds."""
    variables: frozenset[int]
    rows: int
    merit: float
    inverse: Floats
    """Of the steps' cross products."""


class Search:
    def __init__(self, binned: Sequence[Binned], patients: Floats, weights: Floats, pulls: Floats, budget: Budget):
        """Each row stands for `patients` patients. `pulls` is its weight times its working response."""
        self._binned, self._budget = binned, budget
        starts = [[*range(1, b.size - 1), *[_BLANK] * b.may_be_missing] for b in binned]
        self._owner = np.repeat(np.arange(len(binned)), list(map(len, starts)))
        self._start = np.concatenate(starts).astype(int)
        self._is_cut = self._start != _BLANK
        self._owners: list[int] = self._owner.tolist()
        self._cuts = set(np.flatnonzero(self._is_cut).tolist())
        self._pinned = {step for step in self._cuts if binned[self._owners[step]].fine.fixed}
        self._forced = {at for at, variable in enumerate(binned) if variable.forced}
        self._first_rows = np.array([1 + variable.may_be_missing for variable in binned])
        self._rivals = np.array([[other.fine.name in variable.rivals for other in binned] for variable in binned])

        counts = [np.bincount(variable.bins, patients, variable.size)[:-1] for variable in binned]
        below = np.concatenate([np.append(0, own.cumsum())[at] for own, at in zip(counts, starts, strict=True)])
        above = np.array([own.sum() for own in counts])[self._owner] - below
        self._allowed = ~self._is_cut | (np.minimum(below, above) >= budget.fewest_patients)
        # Two steps clash if the band between them would be tiny.
        alike = (self._owner[:, None] == self._owner) & self._is_cut & self._is_cut[:, None]
        self._clash = alike & (np.abs(below[:, None] - below) < budget.fewest_patients) | np.eye(len(below), dtype=bool)

        self._tables = [_step_table(variable, own, weights) for variable, own in zip(binned, starts, strict=True)]
        positions = [variable.bins for variable in binned]
        self._products = cross_products(positions, self._tables, weights) + _PRIOR_PRECISION * np.eye(len(below))
        self._pulls = column_sums(positions, self._tables, pulls)
        self._filled: dict[tuple[tuple[int, ...], int | None], Choice] = {}

    def best(self) -> Choice:
        """Forward selection; then cuts are moved and variables swapped for as long as that helps.

        The choice lacks a forced variable, or is empty, only if no cut is possible.
        """
        choice = self._fit(self._pinned)
        for variable in sorted(self._forced - choice.variables):
            choice = self._add(choice, barred=set(range(len(self._binned))) - {variable}, insist=True) or choice
        choice = self._polish(self._fill(choice))
        while swaps := sorted(self._swaps(choice), key=lambda other: -other.merit)[:_SWAPS_POLISHED]:
            if not self._beats(rival := max(map(self._polish, swaps), key=lambda other: other.merit), choice):
                break
            choice = rival
        return choice if choice.steps else self._add(choice, insist=True) or choice

    def log_odds(self, choice: Choice, variable: int) -> Floats:
        """A variable's effect in each of its bins."""
        sizes = np.zeros(len(self._owner))
        sizes[choice.steps] = choice.sizes
        return np.asarray(self._tables[variable] @ sizes[self._owner == variable])

    def starts(self, choice: Choice, variable: int) -> list[int]:
        """The bins at which a variable's bands begin, after the first."""
        return [int(self._start[s]) for s in choice.steps if s in self._cuts and self._owners[s] == variable]

    def _fit(self, steps: Collection[int]) -> Choice:
        cuts = [step for step in steps if step in self._cuts]
        variables = frozenset(self._owners[step] for step in cuts)
        kept = sorted(step for step in steps if self._owners[step] in variables)
        inverse, pulls = np.linalg.inv(self._products[kept][:, kept]).astype(float), self._pulls[kept]
        sizes, rows = inverse @ pulls, len(cuts) + sum(1 + self._binned[at].may_be_missing for at in variables)
        merit = float(sizes @ pulls) - ROW_COST * rows - VARIABLE_COST * len(variables)
        return Choice(kept, sizes, variables, rows, merit, inverse)

    def _misshapen(self, choice: Choice) -> int | None:
        """The smallest step of a variable whose points would not run in its shape."""
        by_variable: dict[int, dict[int, float]] = {}
        for step, size in zip(choice.steps, choice.sizes.tolist(), strict=True):
            if step in self._cuts and step not in self._pinned:
                by_variable.setdefault(self._owners[step], {})[step] = size
        for variable, sizes in by_variable.items():
            if not has_shape(sizes.values(), self._binned[variable].shape):
                return min(sizes, key=lambda step: abs(sizes[step]))
        return None

    def _add(self, choice: Choice, barred: Iterable[int] = (), insist: bool = False) -> Choice | None:
        """The card with the further step that gains most for each row that it takes, by a score test."""
        if choice.rows >= self._budget.rows and not insist and len(self._cuts) == len(self._owners):
            return None
        used = list(choice.variables)
        new = np.ones(len(self._binned), dtype=bool)
        new[used] = False
        closed = new & (self._rivals[used].any(axis=0) | (len(used) >= self._budget.variables))
        closed[list(barred)] = True
        rows, new = self._is_cut + (new * self._first_rows)[self._owner], new[self._owner]
        usable = self._allowed & ~(closed[self._owner] | self._clash[choice.steps].any(axis=0) | (new & ~self._is_cut))
        usable &= rows <= max(self._budget.rows - choice.rows, 0)
        shared = self._products[choice.steps]
        unexplained = self._products.diagonal() - ((choice.inverse @ shared) * shared).sum(axis=0)
        gains = (self._pulls - choice.sizes @ shared) ** 2 / np.maximum(unexplained, 1e-9)
        gains -= ROW_COST * rows + VARIABLE_COST * new
        options = np.flatnonzero(usable & (insist | (gains > 0)))
        ranked = options[np.argsort(-gains[options] / np.maximum(rows[options], 0.5), kind="stable")]
        for step in ranked[: None if insist else _ADDITIONS_TRIED].tolist():
            if self._misshapen(larger := self._fit([*choice.steps, step])) is None:
                return larger
        return None

    def _fill(self, choice: Choice, barred: int | None = None) -> Choice:
        if (key := (tuple(choice.steps), barred)) not in self._filled:
            larger = self._add(choice, [] if barred is None else [barred])
            self._filled[key] = self._fill(larger, barred) if larger else choice
        return self._filled[key]

    def _without(self, choice: Choice, dropped: Collection[int]) -> Choice:
        smaller = self._fit([step for step in choice.steps if step not in dropped or step in self._pinned])
        return smaller if (step := self._misshapen(smaller)) is None else self._without(smaller, [step])

    def _polish(self, choice: Choice) -> Choice:
        """Take out each step, and each two neighbours, and put back the best that there are."""
        start = choice
        pairs = [(a, b) for a, b in pairwise(choice.steps) if self._owners[a] == self._owners[b]]
        for dropped in (*zip(choice.steps), *pairs):
            if self._beats(other := self._fill(self._without(choice, dropped)), choice):
                choice = other
        return choice if choice is start else self._polish(choice)

    def _swaps(self, choice: Choice) -> Iterator[Choice]:
        """The card without each variable, and with each of the most promising others in its place."""
        for leaving in sorted(choice.variables - self._forced):
            rest = self._without(choice, [step for step in choice.steps if self._owners[step] == leaving])
            tried = set(choice.variables)
            for _ in range(_ENTRANTS_TRIED):
                if entered := self._add(rest, tried, insist=True):
                    tried |= entered.variables
                    yield self._fill(entered, leaving)

    def _beats(self, other: Choice, choice: Choice) -> bool:
        return other.merit > choice.merit + 1e-6 and self._forced & choice.variables <= other.variables


def _step_table(variable: Binned, starts: Sequence[int], weights: Floats) -> Floats:
    """A row for each bin and a centred column for each step. A blank sits at the mean: it neither helps nor harms."""
    by_bin = np.bincount(variable.bins, weights, variable.size) + 1e-12
    table = (np.arange(variable.size)[:, None] >= starts).astype(float)
    table[-1] = np.average(table[:-1], axis=0, weights=by_bin[:-1])
    if variable.may_be_missing:
        table[:, -1] = np.arange(variable.size) == variable.size - 1
    centred: Floats = table - np.average(table, axis=0, weights=by_bin)
    return centred
