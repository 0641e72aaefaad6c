"""What a model compiles to. The interpreters read only this, so none of them knows any score.

Inputs that bear on one another form a factor, which lists every combination that they can take with its
points. A patient's record rules combinations out; the least and most of those left give the factor's range.
Factors are independent, so their ranges add up to the exact range of the total.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from prehospital.models.terms import Cell
from prehospital.variables import Kind, Value

DECIMALS = 9
"""Totals are rounded to this, so that equal sums tie however they were added up."""

Span = tuple[float, float]
Withheld = Literal["nothing", "trust", "value", "group", "everything"]
"""A patient outside the model's population is scored in full: only trust is withheld."""


@dataclass(frozen=True)
class Axis:
    """Sorts one input's value into a state. State 0 is "missing"."""

    name: str
    starts: tuple[Cell, ...]
    """For states 1 and up: a number's lower edge, or a level."""
    kind: Kind
    allowed: tuple[int, ...]
    """For each state, the factor's combinations that it leaves possible, as a bit set."""
    binding: bool
    """False for a relative of the inputs. It comes after them, and narrows the range only if it agrees with them."""

    def state(self, value: Value | None) -> int:
        if value is None:
            return 0
        if self.kind == "number":
            return bisect_right(self.starts, value)
        return 1 + (value if isinstance(value, bool) else self.starts.index(value))

    def narrow(self, possible: int, state: int) -> int:
        narrowed = possible & self.allowed[state]
        return narrowed if narrowed or self.binding else possible


@dataclass(frozen=True)
class Combination:
    points: float
    items: tuple[tuple[int, str, float], ...]
    """For each term in the factor: its position in the model, the band, and its points."""


@dataclass(frozen=True, eq=False)
class Factor:
    axes: tuple[Axis, ...]
    combinations: tuple[Combination, ...]
    """In ascending order of points."""
    term_names: Mapping[int, str]

    def possible(self, states: Sequence[int]) -> int:
        left = -1
        for axis, state in zip(self.axes, states, strict=True):
            left = axis.narrow(left, state)
        return left

    def span(self, possible: int) -> Span | None:
        if not possible:
            return None
        first, last = (possible & -possible).bit_length(), possible.bit_length()
        return self.combinations[first - 1].points, self.combinations[last - 1].points


@dataclass(frozen=True)
class Slope:
    term: int
    name: str
    per_unit: float
    span: Span
    """The points that it can add when the input is missing."""


@dataclass(frozen=True)
class Branch:
    """One coefficient row. It is ruled out when a factor has no combination left."""

    constant: float
    factors: tuple[Factor, ...]
    slopes: tuple[Slope, ...]


@dataclass(frozen=True)
class Rule:
    """Flags a patient whose input is in `span` or `levels`, or, given neither, is missing."""

    name: str
    flag: str
    withholds: Withheld = "nothing"
    span: Span | None = None
    levels: tuple[Value, ...] = ()

    def applies(self, value: Value | None) -> bool:
        if self.span:
            return isinstance(value, float | int) and self.span[0] <= value < self.span[1]
        return value in self.levels if self.levels else value is None


@dataclass(frozen=True)
class RiskLink:
    """Log-odds = `base` + the sum, over ramps, of slope x the total clipped to the ramp's span."""

    base: float
    ramps: tuple[tuple[float, Span], ...]

    def at(self, total: float) -> float:
        return logistic(self.base + sum(slope * min(max(total, low), high) for slope, (low, high) in self.ramps))


@dataclass(frozen=True, eq=False)
class Plan:
    branches: tuple[Branch, ...]
    rules: tuple[Rule, ...]
    standing_flags: tuple[str, ...]
    uncovered_flag: str
    """The flag for a patient whom no branch covers."""
    logistic: bool
    whole: bool
    """Whether every value is a whole number."""
    risk: RiskLink | None
    group_names: tuple[str, ...]
    group_edges: tuple[float, ...]


def logistic(log_odds: float) -> float:
    return 1 / (1 + math.exp(min(-log_odds, 700)))
