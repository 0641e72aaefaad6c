"""What every learner returns, and what every derived model has in common."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import polars as pl
from pydantic import Field

from prehospital.cohort.cohort import Cohort, Patients
from prehospital.cohort.settings import Settings
from prehospital.errors import InputError
from prehospital.learn.banding import Banding
from prehospital.models import Model
from prehospital.models.card import outcome_label
from prehospital.models.format import NAME_PATTERN, Departure, Input, Population
from prehospital.variables import VARIABLES, Variable

ADULT = 16
FEWEST_EVENTS = 10
_NAMING_VARIABLES = ("predictors", "variables", "force", "forbid", "not_measured", "cuts", "shapes")


class CannotLearn(InputError):
    """These patients cannot support this model."""


class Derivation(Settings):
    """What every [[derive]] table of a study file has."""

    name: str = Field("card", pattern=NAME_PATTERN, max_length=40)
    predictors: tuple[str, ...] = ()
    """If none are named: whatever is known on arrival."""

    forbid: tuple[str, ...] = ()

    def mentioned(self, but: Collection[str] = ()) -> list[str]:
        """Every variable that these settings name."""
        lists = (getattr(self, setting, ()) for setting in _NAMING_VARIABLES if setting not in but)
        return list(dict.fromkeys(name for names in lists for name in names))

    def renamed(self, names: Mapping[str, str | None]) -> Self:
        """With these variables renamed in every setting, or, given None, taken out."""
        changes: dict[str, object] = {}
        for setting in set(_NAMING_VARIABLES) & set(type(self).model_fields):
            given = getattr(self, setting)
            kept = {new: old for old in given if (new := names.get(old, old))}
            changes[setting] = (
                {new: given[old] for new, old in kept.items()} if isinstance(given, dict) else tuple(kept)
            )
        return self.model_copy(update=changes)

    @property
    def candidates(self) -> tuple[str, ...]:
        return self.required or self.predictors

    @property
    def model_names(self) -> tuple[str, ...]:
        """Those of all the models that it may test."""
        return (self.name,)

    @property
    def required(self) -> tuple[str, ...]:
        """The variables without which it would not be the model that was asked for."""
        return ()

    @property
    def left_blank(self) -> tuple[str, ...]:
        """The variables whose blanks it takes as a level of their own."""
        return ()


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


def derived_model(name: str, title: str, names: Sequence[str], training: Cohort, **parts: Any) -> Model:
    return Model(
        format_version=1,
        name=name,
        title=f"{title} for {outcome_label(training.outcome)}",
        outcome=training.outcome,
        higher_means="event",
        population=_population(training),
        evidence="derived",
        inputs=tuple(_input(training.variables[name]) for name in names),
        **parts,
    )


def _input(variable: Variable) -> str | Input:
    if variable.name in VARIABLES:
        return variable.name
    header = next(iter(variable.headers), "")
    fields = {"name": variable.name, "kind": variable.kind, "levels": variable.levels, "header": header}
    return Input.model_validate(fields)


def _population(training: Cohort) -> Population:
    """A model that saw no children does not score them, and one that saw hardly any flags them."""
    children = adults = 0
    if "age" in training.patients:
        ages = training.numbers("age")
        children, adults = training.count(ages < ADULT), training.count(ages >= ADULT)
    few = Departure(input="age", below=ADULT, flag=f"age under {ADULT}: derived on hardly any children")
    return Population(
        description="Patients like those of the registry that it was derived on",
        setting=_setting(training),
        min_age=ADULT if adults and not children else None,
        departures=(few,) * (0 < children < (children + adults) / 100),
    )


def _setting(training: Cohort) -> Literal["trauma", "arrest"] | None:
    if training.outcome == "rosc":
        return "arrest"
    return "trauma" if {"mechanism", "iss", "injured"} & set(training.variables) else None
