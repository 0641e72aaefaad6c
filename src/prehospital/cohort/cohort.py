"""Patients with a known outcome."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import polars as pl

from prehospital.errors import InputError
from prehospital.models import Model
from prehospital.scoring.table import apply
from prehospital.stats.arrays import Floats, Integers, Mask
from prehospital.stats.tally import Tally, counts_of, tally
from prehospital.variables import Variable

Grouping = Mapping[str, Sequence[float]]
"""The variables that tell cells apart: a number by these cuts, a date by its quarter, any other by its value."""


class TooManyCells(InputError):
    """These patients are too unlike one another to be counted in cells."""


class Patients(Protocol):
    """All that a study asks of its patients, whether they are in memory or in an engine."""

    @property
    def variables(self) -> Mapping[str, Variable]: ...

    @property
    def outcome(self) -> str: ...

    @property
    def size(self) -> int: ...

    @property
    def events(self) -> int: ...

    @property
    def census(self) -> "Cohort":
        """Cells that keep the sites apart, and have the first and the last date."""

    @property
    def sample(self) -> "Cohort":
        """A row a patient, for as many of them as may be held in memory."""

    def cells(self, models: Sequence[Model], by: Grouping | None = None) -> "Cohort":
        """Cells of patients who share their outcome, their groups and their total in every model."""

    def cells_for_each(self, models: Sequence[Model], by: Grouping | None = None) -> Iterable["Cohort"]:
        """The `cells` of each model by itself, which are far fewer."""

    def tallies(self, names: Sequence[str]) -> Iterable[Tally]:
        """The patients by each variable's `numbers`. Values too many to tell apart are given as one NaN."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """Patients in memory. Each is a cell of their own, unless there are `counts`."""

    patients: pl.DataFrame
    """A column of checked values for each of `variables`. Cells have only those that they were grouped by."""
    event: Mask
    variables: Mapping[str, Variable]
    outcome: str
    draws: int = 1
    """Above 1, the rows are that many imputations of the same patients, one after another."""
    counts: Integers | None = None
    """How many patients each row stands for."""

    @classmethod
    def of(
        cls, patients: pl.DataFrame, variables: Mapping[str, Variable], outcome: str, counts: Integers | None = None
    ) -> Self:
        return cls(patients, patients[outcome].to_numpy(), variables, outcome, counts=counts)

    def __len__(self) -> int:
        return len(self.event)

    @property
    def size(self) -> int:
        """How many patients there are, however often each is drawn."""
        return (len(self) if self.counts is None else int(self.counts.sum())) // self.draws

    @property
    def events(self) -> int:
        return self.count(self.event) // self.draws

    @property
    def census(self) -> "Cohort":
        return self

    @property
    def sample(self) -> "Cohort":
        return self

    def cells(self, models: Sequence[Model], by: Grouping | None = None) -> "Cohort":
        return self

    def cells_for_each(self, models: Sequence[Model], by: Grouping | None = None) -> Iterable["Cohort"]:
        return [self] * len(models)

    def tallies(self, names: Sequence[str]) -> Iterable[Tally]:
        return (self.tally(self.numbers(name)) for name in names)

    def count(self, rows: Mask | Integers) -> int:
        """The patients in these rows."""
        if self.counts is not None:
            return int(self.counts[rows].sum())
        return int(rows.sum()) if rows.dtype == bool else len(rows)

    def weighted(self, values: Floats) -> Floats:
        """Each row's value, times its patients."""
        return values if self.counts is None else values * self.counts

    def tally(self, values: Floats, rows: Mask | Integers | None = None) -> Tally:
        if rows is None:
            return tally(values, self.event, self.counts)
        return tally(values[rows], self.event[rows], counts_of(self.counts, rows))

    def results(self, model: Model, wanted: list[str]) -> pl.DataFrame:
        return apply(model, self.patients, wanted, rough=True)

    def totals(self, model: Model) -> Floats:
        return self.results(model, ["total"])["total"].to_numpy()

    def risks(self, model: Model) -> Floats:
        return self.results(model, ["risk"])["risk"].to_numpy()

    def by_total(self, model: Model) -> Tally:
        return self.tally(self.totals(model))

    def draw(self, number: int) -> "Cohort":
        each = len(self) // self.draws
        rows = slice(number * each, (number + 1) * each)
        return replace(self, patients=self.patients[rows], event=self.event[rows], draws=1)

    def take(self, rows: Mask | Integers) -> "Cohort":
        patients = self.patients.filter(rows) if rows.dtype == bool else self.patients[rows]
        return replace(self, patients=patients, event=self.event[rows], draws=1, counts=counts_of(self.counts, rows))

    def take_patients(self, rows: Integers) -> "Cohort":
        """Like `take`, for rows that hold every draw of the same patients."""
        return replace(self.take(rows), draws=self.draws)

    def event_rates(self, levels: Floats | Integers) -> Floats:
        """For each patient, the event rate at their level. NaN is a level of its own."""
        positions = np.nan_to_num(levels + 1).astype(np.intp)
        rates: Floats = np.bincount(positions, self.event) / np.bincount(positions).clip(1)
        return rates[positions]

    def numbers(self, name: str) -> Floats:
        """A variable as floats: a level is its position among the choices, and missing is NaN."""
        return self.patients[name].to_physical().cast(pl.Float64).to_numpy()

    def matrix(self, names: Sequence[str]) -> Floats:
        """The `numbers` of these variables, a column for each."""
        return np.array([self.numbers(name) for name in names]).reshape(len(names), len(self)).T


def rows_by(labels: pl.Series) -> Iterator[tuple[str | None, Integers]]:
    """Each label, in order and with the missing last, and the rows that have it."""
    grouped = labels.alias("label").to_frame().with_row_index().group_by("label").agg("index")
    for label, rows in zip(*grouped.sort("label", nulls_last=True), strict=True):
        yield label, rows.to_numpy()
