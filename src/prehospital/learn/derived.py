"""What every derived model says of itself: its title, its inputs and whom it is for."""

from collections.abc import Sequence
from typing import Any, Literal

from prehospital.cohort.cohort import Cohort
from prehospital.models import Model
from prehospital.models.card import outcome_label
from prehospital.models.format import Departure, Input, Population
from prehospital.variables import VARIABLES, Variable

ADULT = 16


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
