"""What the calculator asks for a model, and the answers that take one tap."""

import math
from itertools import pairwise
from typing import Any

from prehospital.models import Model
from prehospital.models.compiler import plan_of
from prehospital.scoring.red_vital_signs import GUIDELINE
from prehospital.variables import VARIABLES, Variable, gcs

_ADULT, _LATEST_ADULT = 16, 18
"""Childhood ends at the first, unless a model has an edge of its own by the second."""
_AT_ZERO = {"pulse": "No pulse", "resp_rate": "Not breathing"}
_RED_RULES = [rule for criterion in GUIDELINE["criteria"] for rule in criterion["rules"]]
RED_INPUTS = list(dict.fromkeys(["age", *(rule["input"] for rule in _RED_RULES)]))


def questions(model: Model) -> list[dict[str, Any]]:
    """The model's inputs, then what the red vital signs need, then what only tells who the model is for."""
    population = model.population
    asked = [*model.input_names, *["age"] * bool(population.min_age), *RED_INPUTS * (population.setting == "trauma")]
    optional = [departure.input for departure in population.departures]
    return [
        {"name": name, "optional": name not in asked, "answers": _answers(model, variable)}
        for name in dict.fromkeys(asked + optional)
        for variable in [model.variables.get(name) or VARIABLES[name]]
    ]


def _answers(model: Model, variable: Variable) -> list[dict[str, Any]]:
    if variable.kind == "yes_no":
        return [{"value": True}, {"value": False}]
    if variable.kind == "levels":
        return [{"value": level} for level in variable.choices]
    if variable.name in gcs.NAMES:
        return [{"value": score} for score in range(int(variable.maximum), int(variable.minimum) - 1, -1)]
    edges = sorted(edge for edge in _edges(model, variable.name) if variable.minimum < edge <= variable.maximum)
    bands = [{"value": _band(low, below)} for low, below in pairwise([-math.inf, *edges, math.inf])] if edges else []
    shortcuts: list[dict[str, Any]] = []
    if variable.name in _AT_ZERO:
        shortcuts = [{"value": 0, "name": _AT_ZERO[variable.name]}]
    elif variable.name == "age":
        shortcuts = [bands[0] | {"name": "Child"}]
    return shortcuts + ([] if _needs_number(model, variable.name) else bands[len(shortcuts) :])


def _needs_number(model: Model, name: str) -> bool:
    slopes = (slope.name for branch in plan_of(model).branches for slope in branch.slopes)
    return name in (model.input_names if model.network else slopes)


def _edges(model: Model, name: str) -> set[float]:
    """Where the model's result can change; for an input that it does not score, where a red vital sign can."""
    plan = plan_of(model)
    axes = (axis for branch in plan.branches for factor in branch.factors for axis in factor.axes)
    edges = {float(start) for axis in axes if axis.name == name for start in axis.starts[1:]}
    edges |= {edge for rule in plan.rules if rule.name == name for edge in rule.span or () if edge}
    if name not in model.input_names:
        edges |= _red_edges(name)
    if name == "age" and min(edges, default=math.inf) > _LATEST_ADULT:
        edges.add(_ADULT)
    return edges | ({1} if name in _AT_ZERO else set())


def _red_edges(name: str) -> set[float]:
    if name == "age":
        return {edge for rule in _RED_RULES for edge in rule.get("ages", ()) if edge > _LATEST_ADULT}
    plain = (rule for rule in _RED_RULES if rule["input"] == name and "plus" not in rule and "at_most" not in rule)
    return {rule["below"] if "below" in rule else rule["above"] + 1 for rule in plain}


def _band(low: float, below: float) -> dict[str, float]:
    return {end: edge for end, edge in (("from", low), ("below", below)) if math.isfinite(edge)}
