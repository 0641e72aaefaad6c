"""Patients with a known outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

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

    def __len__(self) -> int:
        return len(self.event)

    @property
    def events(self) -> int:
        return int(self.event.sum())

    def take(self, rows: Mask | Integers) -> "Cohort":
        patients = self.patients.filter(rows) if rows.dtype == bool else self.patients[rows]
        return replace(self, patients=patients, event=self.event[rows])

    def numbers(self, name: str) -> Floats:
        """A variable as floats: a level is its position among the choices, and missing is NaN."""
        return self.patients[name].to_physical().cast(pl.Float64).to_numpy()
