"""The model file: one JSON format for published scores and derived models. See docs/model-format.md."""

import json
import math
import re
from collections import Counter
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from prehospital.errors import suggest
from prehospital.models.network_format import Network
from prehospital.models.terms import (
    Banded,
    Condition,
    Linear,
    Part,
    Term,
    combinations,
    describe_cell,
    is_ascending,
    matches,
)
from prehospital.variables import VARIABLES, Variable, fold, gcs

NAME_PATTERN = r"^[A-Za-z][A-Za-z0-9_-]{0,63}$"


class Input(Part):
    """An input that the vocabulary does not have."""

    name: str = Field(min_length=1)
    kind: Literal["number", "yes_no", "levels"]
    label: str = ""
    unit: str = ""
    minimum: float | None = None
    maximum: float | None = None
    levels: tuple[str, ...] = ()
    header: str = Field("", description="The column that holds it, if that is not its name.")

    @model_validator(mode="after")
    def _is_new_and_whole(self) -> Self:
        if self.name in VARIABLES:
            raise ValueError(f"{self.name} is in the vocabulary: give only its name")
        if bool(self.levels) != (self.kind == "levels") or len({*map(fold, self.levels)}) < len(self.levels):
            raise ValueError("an input of kind 'levels', and no other, lists its distinct levels")
        if self.name == "*" or self.name.endswith("$"):
            raise ValueError("an input's name cannot be * or end in $; give its column as 'header'")
        if self.variable().minimum >= self.variable().maximum:
            raise ValueError("'minimum' must be less than 'maximum'")
        return self

    def variable(self) -> Variable:
        return Variable(
            self.name,
            self.label or self.name,
            self.kind,
            unit=self.unit,
            minimum=-math.inf if self.minimum is None else self.minimum,
            maximum=math.inf if self.maximum is None else self.maximum,
            levels=self.levels,
            headers=(self.header,) if self.header else (),
        )


class CoefficientRow(Part):
    """A constant, and a weight for each term, for the patients who meet `when`."""

    when: dict[str, Condition] = Field(default_factory=dict)
    constant: float = 0
    weights: tuple[float, ...]


class RiskLine(Part):
    """The log-odds of the outcome are a straight line in the total."""

    intercept: float
    slope: float


class RiskCurve(Part):
    """The log-odds run straight from each listed total to the next, and are level beyond the ends."""

    totals: tuple[float, ...] = Field(min_length=2)
    log_odds: tuple[float, ...]

    @model_validator(mode="after")
    def _pairs_up(self) -> Self:
        if len(self.totals) != len(self.log_odds) or not is_ascending(self.totals):
            raise ValueError("'totals' must ascend, each with one of 'log_odds'")
        return self


class Group(Condition):
    name: str
    note: str = ""


class Departure(Condition):
    """A patient like this is scored, and flagged."""

    input: str
    flag: str


class Population(Part):
    description: str
    setting: Literal["trauma", "arrest"] | None = None
    min_age: float | None = Field(None, gt=0, description="Younger patients get a flag and no score.")
    departures: tuple[Departure, ...] = ()


class PublishedCutoff(Part):
    """How the model's authors found "this value or more" to perform."""

    at_least: float
    sensitivity: float = Field(ge=0, le=1)
    specificity: float = Field(ge=0, le=1)


class Provenance(Part):
    """How the product made or changed the model. Aggregates only."""

    method: str
    patients: int
    events: int
    simulated: bool = False
    data_sha256: str = ""
    software: str = ""


class Model(Part):
    """A risk score. Its total is `constant` plus its terms; its value is the total passed through `link`."""

    format_version: Literal[1]
    name: str = Field(pattern=NAME_PATTERN)
    title: str
    outcome: str = Field(description="The yes/no outcome that the model predicts, such as died or rosc.")
    higher_means: Literal["event", "no_event"]
    population: Population
    citation: str = ""
    evidence: Literal["verified", "single_source", "unverified", "derived"]
    notes: tuple[str, ...] = ()
    inputs: tuple[str | Input, ...] = Field(min_length=1)
    constant: float = 0
    terms: tuple[Term, ...] = ()
    coefficient_rows: tuple[CoefficientRow, ...] = ()
    link: Literal["identity", "logistic"] = "identity"
    risk: RiskLine | RiskCurve | None = None
    groups: tuple[Group, ...] = Field((), description="Named spans of the value, in ascending order.")
    published_cutoffs: tuple[PublishedCutoff, ...] = ()
    provenance: Provenance | None = None
    network: Network | None = Field(None, description="Gives the total, in place of terms.")

    @cached_property
    def input_names(self) -> list[str]:
        return [given if isinstance(given, str) else given.name for given in self.inputs]

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """All that the model looks at: its inputs, what they follow from, and what defines its population."""
        own = {given.name: given.variable() for given in self.inputs if isinstance(given, Input)}
        population = self.population
        names = [
            *self.input_names,
            *(["age"] if population.min_age else []),
            *(departure.input for departure in population.departures),
            *{"trauma": ["injured"], "arrest": ["arrest"], None: []}[population.setting],
        ]
        if unknown := [name for name in names if name not in own and name not in VARIABLES]:
            raise ValueError(f"unknown variable '{unknown[0]}'. {suggest(unknown[0], VARIABLES)}")
        return {name: own.get(name) or VARIABLES[name] for name in gcs.with_relatives(names)}

    @cached_property
    def needs(self) -> list[str]:
        """The inputs without which it can give no value."""
        spared = {term.input for term in self.terms if isinstance(term, Banded) and term.not_measured is not None}
        return [] if self.network and self.network.masked else [name for name in self.input_names if name not in spared]

    @property
    def simulated(self) -> bool:
        return self.provenance is not None and self.provenance.simulated

    @property
    def has_risk(self) -> bool:
        return self.risk is not None

    @property
    def sign(self) -> int:
        """The value times this rises with the chance of the outcome."""
        return 1 if self.higher_means == "event" else -1

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        if self.network:
            if self.terms or self.constant or self.coefficient_rows or self.link != "logistic" or not self.risk:
                raise ValueError("a network has a logistic link and a risk, and no terms, constant or coefficient rows")
            self.network.check(self.input_names, self.variables)
        else:
            self._check_inputs()
        for term in self.terms:
            term.check(self.variables)
        for departure in self.population.departures:
            departure.check(self.variables[departure.input])
        self._check_coefficient_rows()
        rises = [self.risk.slope] if isinstance(self.risk, RiskLine) else []
        rises += [b - a for a, b in pairwise(self.risk.log_odds)] if isinstance(self.risk, RiskCurve) else []
        if any(self.sign * rise < 0 for rise in rises):
            raise ValueError("'risk' runs the opposite way to 'higher_means'")
        limits = [(None, None), *((group.low, group.below) for group in self.groups), (None, None)]
        if any(before[1] != after[0] for before, after in pairwise(limits)) or not is_ascending(
            [group.span[0] for group in self.groups]
        ):
            raise ValueError("groups must ascend with no gap or overlap, and be open at both ends")
        return self

    def _check_inputs(self) -> None:
        uses = Counter(name for term in self.terms for name in term.inputs)
        uses.update({name for row in self.coefficient_rows for name in row.when})
        if sorted(uses) != sorted(self.input_names):
            raise ValueError(f"'inputs' must list, once each, what the terms use: {', '.join(uses)}")
        if unusable := [name for name in uses if not self.variables[name].is_measure]:
            raise ValueError(f"{unusable[0]} cannot be an input")
        for term in self.terms:
            linear = isinstance(term, Linear) and term.input not in gcs.NAMES
            if (linear or (isinstance(term, Banded) and term.not_measured is not None)) and uses[
                name := term.inputs[0]
            ] > 1:
                raise ValueError(f"{name} has 'per_unit' or 'not_measured', so it can be used only once")
            variable = self.variables[term.inputs[0]]
            if (
                linear
                and variable.kind == "number"
                and self.link == "identity"
                and math.isinf(variable.maximum - variable.minimum)
            ):
                raise ValueError(f"{variable.name} has 'per_unit', so it needs a 'minimum' and a 'maximum'")

    def _check_coefficient_rows(self) -> None:
        if any(len(row.weights) != len(self.terms) for row in self.coefficient_rows):
            raise ValueError("each coefficient row needs one weight for each term")
        whens = [row.when for row in self.coefficient_rows]
        for cell in combinations(sorted({name for when in whens for name in when}), whens, self.variables):
            if sum(matches(when, cell, self.variables) for when in whens) > 1:
                raise ValueError(f"an overlap: several coefficient rows hold {describe_cell(cell)}")

    def changed(self, **changes: Any) -> "Model":
        """A checked copy with some fields replaced."""
        return Model(**{name: getattr(self, name) for name in Model.model_fields} | changes)

    def to_json(self) -> str:
        fields = self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        text = json.dumps(fields, indent=2, ensure_ascii=False)
        return re.sub(r"(?<=[\d\[])(,?)\n *(?=[-\d\]])", r"\1", text) + "\n"  # a list of numbers on one line

    @classmethod
    def json_schema(cls) -> dict[str, Any]:
        """The shape of a model file. That bands have no gap or overlap is checked only on loading."""
        return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | cls.model_json_schema()

    def __repr__(self) -> str:
        return f"<Model {self.name}: {self.title}, {self.evidence}>"
