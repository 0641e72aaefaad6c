"""What every learner is given, what it returns, and how it refuses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import polars as pl

from prehospital.cohort.cohort import Cohort, Patients
from prehospital.errors import InputError
from prehospital.learn.banding import Banding
from prehospital.learn.derived import ADULT
from prehospital.models import Model

FEWEST_EVENTS = 10


class CannotLearn(InputError):
    """These patients cannot support this model."""


@dataclass(frozen=True)
class Material:
    """What a learner may use."""

    training: Cohort
    """With blanks filled, if the study imputes."""
    recorded: Cohort
    """The same patients as they were recorded."""
    tuning: Cohort | None
    seed: int
    sampled_from: Patients | None = None
    """All the training patients, if they are in an engine. The rest are then samples, fit only to search."""
    brief: bool = False
    """Whether only the model is wanted, without its working or variants."""

    @classmethod
    def of(cls, training: Patients, recorded: Patients, tuning: Patients | None, seed: int) -> Self:
        in_engine = None if isinstance(training, Cohort) else training
        return cls(training.sample, recorded.sample, tuning.sample if tuning else None, seed, in_engine)

    def in_bands(self, bandings: Sequence[Banding]) -> Cohort:
        """All the training patients, told apart at least by these bands and by what decides whom a card scores."""
        cuts = {banding.name: banding.cuts for banding in bandings}
        deciding = {"age": (*cuts.get("age", ()), ADULT), "arrest": ()}
        cuts |= {name: own for name, own in deciding.items() if name in self.training.variables}
        return (self.sampled_from or self.training).cells([], cuts)


@dataclass(frozen=True)
class Learned:
    model: Model
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    """The learner's working, for the report."""
    notes: list[str] = field(default_factory=list)
    """What it dropped or merged, and why."""
    companions: list[Model] = field(default_factory=list)
    """Variants to test beside it."""
    by_products: list[Model] = field(default_factory=list)
    """Models to save without testing."""


def require_events(events: int, patients: int, fewest: int = FEWEST_EVENTS) -> None:
    if min(events, patients - events) < fewest:
        raise CannotLearn(
            f"too few events: of {patients:,} training patients with its inputs, {events:,} have the outcome and"
            f" {patients - events:,} do not, and it takes at least {fewest:,} of each"
        )
