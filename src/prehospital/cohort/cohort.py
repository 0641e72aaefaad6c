"""Patients with a known outcome."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from prehospital.stats.arrays import Floats, Integers, Mask
from prehospital.variables import Variable


@dataclass(frozen=True, eq=False)
class Cohort:
    patients: pl.DataFrame
    """A column of checked values for each of `variables`."""
    event: Mask
    variables: Mapping[str, Variable]
    outcome: str
    draws: int = 1
    """Above 1, the rows are that many imputations of the same patients, one after another."""

    def __len__(self) -> int:
        return len(self.event)

    @property
    def size(self) -> int:
        """How many patients there are, however often each is drawn."""
        return len(self) // self.draws

    @property
    def events(self) -> int:
        return int(self.event.sum()) // self.draws

    def draw(self, number: int) -> "Cohort":
        rows = slice(number * self.size, (number + 1) * self.size)
        return replace(self, patients=self.patients[rows], event=self.event[rows], draws=1)

    def take(self, rows: Mask | Integers) -> "Cohort":
        patients = self.patients.filter(rows) if rows.dtype == bool else self.patients[rows]
        return replace(self, patients=patients, event=self.event[rows], draws=1)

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


def rows_by(labels: pl.Series) -> Iterator[tuple[str | None, Integers]]:
    """Each label, in order and with the missing last, and the rows that have it."""
    grouped = labels.alias("label").to_frame().with_row_index().group_by("label").agg("index")
    for label, rows in zip(*grouped.sort("label", nulls_last=True), strict=True):
        yield label, rows.to_numpy()
