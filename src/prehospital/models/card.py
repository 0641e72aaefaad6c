"""A model as people read it: the rows of its card, and the lines that go with them."""

import math
from dataclasses import dataclass

from prehospital.models.compiler import NOT_MEASURED, plan_of
from prehospital.models.format import Model
from prehospital.models.patient import evaluate
from prehospital.models.terms import Banded, Linear, plain
from prehospital.variables import VARIABLES, Variable

EVIDENCE = {
    "verified": "verified against its source",
    "single_source": "from one secondary source, not checked against its paper",
    "unverified": "unverified: some numbers await a check against its paper",
    "derived": "derived from a registry, not validated elsewhere",
}


@dataclass(frozen=True)
class CardRow:
    variable: str
    label: str
    band: str
    points: float


def card_rows(model: Model) -> list[CardRow]:
    rows = []
    for term in model.terms:
        name = " + ".join(term.inputs)
        label = " and ".join(label_with_unit(model.variables[name]) for name in term.inputs)
        if isinstance(term, Linear):
            bands = [("per unit", term.per_unit)]
        else:
            bands = [(line.describe(model.variables), line.points) for line in term.rows]
        if isinstance(term, Banded) and term.not_measured is not None:
            bands.append((NOT_MEASURED, term.not_measured * term.weight))
        rows += [CardRow(name, label, band, round(points, 9)) for band, points in bands]
    return rows + [CardRow("constant", "Everyone", "add", model.constant)] * bool(model.constant)


def risk_by_total(model: Model) -> dict[int, float]:
    """A score's risk at each whole total in its range. Empty for a model whose value is itself a probability."""
    plan, anyone = plan_of(model), evaluate(model, {})
    if plan.logistic or not plan.risk or anyone.min is None or anyone.max is None or anyone.max - anyone.min > 1000:
        return {}
    return {total: plan.risk.at(total) for total in range(math.floor(anyone.min), math.ceil(anyone.max) + 1)}


def label_with_unit(variable: Variable) -> str:
    return f"{variable.label} ({variable.unit})" if variable.unit else variable.label


def outcome_label(outcome: str) -> str:
    return VARIABLES[outcome].label.lower() if outcome in VARIABLES else outcome


def describe_evidence(model: Model) -> str:
    simulated = "; fitted on simulated patients, so not for clinical use" * model.simulated
    local = "; risks recalibrated on a registry" * (model.evidence != "derived" and model.provenance is not None)
    return EVIDENCE[model.evidence] + local + simulated


def describe_groups(model: Model) -> list[str]:
    scale = Variable("value", "Value", "number", whole=plan_of(model).whole)
    return [f"{g.name}: {g.describe(scale)}" + f" ({g.note})" * bool(g.note) for g in model.groups]


def describe_formula(model: Model) -> list[str]:
    """How the card's points become the value."""
    if model.network:
        units = " and ".join(str(len(layer.biases)) for layer in model.network.layers[:-1])
        lacking = "It gives a risk from whichever are known." if model.network.masked else "It needs all of them."
        return [f"A network with {units} hidden units, on {', '.join(model.input_names)}. {lacking}"]
    lines = []
    for row in model.coefficient_rows:
        who = ", ".join(f"{name} {when.describe(model.variables[name])}" for name, when in row.when.items())
        weighted = zip(row.weights, model.terms, strict=True)
        addends = "".join(f" {weight:+g} × {' + '.join(term.inputs)} points" for weight, term in weighted)
        lines.append(f"For {who}: total = {plain(row.constant)}{addends}.")
    if model.link == "logistic":
        lines.append("The value is 1 / (1 + exp(-total)).")
    likelier = "more" if model.higher_means == "event" else "less"
    return [*lines, f"The higher the value, the {likelier} likely is {outcome_label(model.outcome)}."]
