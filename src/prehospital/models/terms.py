"""The parts of a model file that turn inputs into points."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise, product
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, model_validator

from prehospital.variables import Variable

Cell = float | str
"""One value of an input: a number, or a level (yes and no are levels here)."""


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, validate_by_name=True, defer_build=True)


class Condition(Part):
    """A half-open span of numbers (an absent end is open), or a set of levels."""

    low: float | None = Field(None, validation_alias="from", serialization_alias="from")
    below: float | None = None
    levels: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if self.span[0] >= self.span[1]:
            raise ValueError("'from' must be less than 'below'")
        return self

    @property
    def span(self) -> tuple[float, float]:
        return (-math.inf if self.low is None else self.low, math.inf if self.below is None else self.below)

    @property
    def edges(self) -> list[float]:
        return [edge for edge in (self.low, self.below) if edge is not None]

    def holds(self, cell: Cell, variable: Variable) -> bool:
        if isinstance(cell, str):
            return any(cell in variable.refine(level) for level in self.levels)
        return self.span[0] <= cell < self.span[1]

    def check(self, variable: Variable) -> None:
        if variable.kind == "number" and self.levels:
            raise ValueError(f"{variable.name} is a number: give 'from' and 'below', not 'levels'")
        if variable.kind != "number" and (self.edges or not self.levels or {*self.levels} - {*variable.choices}):
            raise ValueError(f"{variable.name} takes 'levels', each {variable.expected}")

    def describe(self, variable: Variable) -> str:
        if self.levels:
            return ", ".join(self.levels)
        low, below = self.low, self.below
        if variable.whole and all(edge % 1 == 0 for edge in self.edges):
            first = variable.minimum if low is None else low
            last = variable.maximum if below is None else below - 1
            if first == last:
                return plain(first)
            if low is not None and below is not None:
                return f"{plain(first)} to {plain(last)}"
        if low is None:
            return "any" if below is None else f"<{plain(below)}"
        return f"{plain(low)}+" if below is None else f"{plain(low)} to <{plain(below)}"


class Band(Condition):
    points: float


class Banded(Part):
    """Points for the band that one input falls in, times `weight`."""

    input: str
    bands: tuple[Band, ...] = Field(min_length=1)
    weight: float = 1
    not_measured: float | None = Field(None, description="Points when the input is missing.")
    unlisted: tuple[str, ...] = Field((), description="Levels with no points of their own: they give a range.")

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.input,)

    @property
    def rows(self) -> tuple["JointRow", ...]:
        return tuple(JointRow(when={self.input: band}, points=band.points * self.weight) for band in self.bands)

    def check(self, variables: Mapping[str, Variable]) -> None:
        spare = [JointRow(when={self.input: Condition(levels=self.unlisted)}, points=0)] if self.unlisted else []
        _check_cover(self.inputs, [*self.rows, *spare], variables)


class JointRow(Part):
    when: dict[str, Condition] = Field(description="An input that is left out may have any value.")
    points: float

    def describe(self, variables: Mapping[str, Variable]) -> str:
        bands = {name: condition.describe(variables[name]) for name, condition in self.when.items()}
        if isinstance(next(iter(self.when.values()), None), Band):
            return "".join(bands.values())
        return "; ".join(f"{name}: {band}" for name, band in bands.items())


class Joint(Part):
    """Points for a combination of several inputs."""

    inputs: tuple[str, ...] = Field(min_length=2)
    rows: tuple[JointRow, ...] = Field(min_length=1)

    def check(self, variables: Mapping[str, Variable]) -> None:
        if strangers := {name for row in self.rows for name in row.when} - set(self.inputs):
            raise ValueError(f"{', '.join(sorted(strangers))}: not among this term's inputs")
        _check_cover(self.inputs, self.rows, variables)


class Linear(Part):
    """A number times `per_unit`."""

    input: str
    per_unit: float

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.input,)

    def check(self, variables: Mapping[str, Variable]) -> None:
        if variables[self.input].kind != "number":
            raise ValueError(f"'per_unit' needs a number, and {self.input} is not one")


def _kind_of_term(term: Any) -> str:
    keys = term if isinstance(term, dict) else getattr(term, "__dict__", {})
    return "linear" if "per_unit" in keys else "joint" if "inputs" in keys else "banded"


Term = Annotated[
    Annotated[Banded, Tag("banded")] | Annotated[Joint, Tag("joint")] | Annotated[Linear, Tag("linear")],
    Discriminator(_kind_of_term),
]

MOST_COMBINATIONS = 50_000


def plain(number: float) -> str:
    """A number in full, with no exponent for everyday sizes and no trailing zeros."""
    return f"{number + 0:.12g}"


def cells_of(variable: Variable, conditions: Sequence[Condition]) -> list[Cell]:
    """One value for each stretch of the variable that the conditions can tell apart, in order."""
    if variable.kind != "number":
        return list(variable.finest)
    edges = {math.ceil(e) if variable.whole else e for condition in conditions for e in condition.edges}
    return [variable.minimum, *sorted(e for e in edges if variable.minimum < e <= variable.maximum)]


def matches(when: Mapping[str, Condition], cell: Mapping[str, Cell], variables: Mapping[str, Variable]) -> bool:
    return all(when[name].holds(cell[name], variables[name]) for name in when.keys() & cell.keys())


def combinations(
    names: Sequence[str], whens: Sequence[Mapping[str, Condition]], variables: Mapping[str, Variable]
) -> list[dict[str, Cell]]:
    """Every combination of the inputs that the conditions can tell apart."""
    for when in whens:
        for name, condition in when.items():
            condition.check(variables[name])
    cells = [cells_of(variables[name], [when[name] for when in whens if name in when]) for name in names]
    if math.prod(map(len, cells)) > MOST_COMBINATIONS:
        raise ValueError(f"{', '.join(names)} have more than {MOST_COMBINATIONS:,} combinations")
    return [dict(zip(names, cell, strict=True)) for cell in product(*cells)]


def describe_cell(cell: Mapping[str, Cell]) -> str:
    return ", ".join(f"{name} {v if isinstance(v, str) else plain(v)}" for name, v in cell.items())


def _check_cover(names: Sequence[str], rows: Sequence[JointRow], variables: Mapping[str, Variable]) -> None:
    for cell in combinations(names, [row.when for row in rows], variables):
        found = sum(matches(row.when, cell, variables) for row in rows)
        if found != 1:
            problem = "an overlap: several bands hold" if found else "a gap: no band holds"
            raise ValueError(f"{problem} {describe_cell(cell)}")


def is_ascending(numbers: Sequence[float]) -> bool:
    return all(a < b for a, b in pairwise(numbers))
