"""All that the page knows, as data: plans, variables and the red vital sign criteria."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from prehospital.errors import InputError
from prehospital.field.questions import RED_INPUTS, questions
from prehospital.models import Model
from prehospital.models.card import describe_evidence, describe_formula, describe_groups, outcome_label
from prehospital.models.compiler import plan_of
from prehospital.models.plan import DECIMALS, Branch, Factor
from prehospital.scoring.red_vital_signs import GUIDELINE
from prehospital.variables import VARIABLES, Variable, gcs

_GOOD_OUTCOMES = ("rosc",)
_LASTING = (
    "age", "sex", "mechanism", "response_time", "rhythm", "witness", "bystander_cpr", "bystander_aed", "daytime",
    "etiology", "location",
)  # fmt: skip
"""What a reassessment keeps. All else is measured afresh."""


def page_data(models: Sequence[Model]) -> dict[str, Any]:
    _check_shared_inputs(models)
    names = [*RED_INPUTS, *gcs.NAMES, *(name for model in models for name in model.variables if name in VARIABLES)]
    return {
        "variables": [_variable(VARIABLES[name]) for name in dict.fromkeys(names)],
        "gcs": {"names": gcs.NAMES, "exams": gcs.EXAMS},
        "guideline": GUIDELINE,
        "decimals": DECIMALS,
        "models": [_model(model) for model in models],
    }


def _check_shared_inputs(models: Sequence[Model]) -> None:
    """An entry stays when the model is switched, so a name must mean one thing."""
    seen: dict[str, Variable] = {}
    for model in models:
        for name, variable in model.variables.items():
            first = seen.setdefault(name, variable)
            if (first.kind, first.unit) != (variable.kind, variable.unit):
                raise InputError(
                    f"{model.name} gives '{name}' another kind or unit than an earlier model does."
                    " Rename that input, or give each model a page of its own."
                )


def _variable(variable: Variable) -> dict[str, Any]:
    fields = ("name", "label", "kind", "unit", "minimum", "maximum", "whole", "percent", "choices", "expected")
    return {field: getattr(variable, field) for field in fields} | {
        "counted": variable.name in VARIABLES,  # read in whole units, so that a band can be printed as 50–89
        "lasting": variable.name in _LASTING,
    }


def _model(model: Model) -> dict[str, Any]:
    plan = plan_of(model)
    return {
        "name": model.name,
        "title": model.title,
        "outcome": outcome_label(model.outcome),
        "worse": -model.sign if model.outcome in _GOOD_OUTCOMES else model.sign,
        "setting": model.population.setting,
        "population": model.population.description,
        "citation": model.citation,
        "evidence": describe_evidence(model),
        "trusted": model.evidence == "verified" and not model.simulated,
        "notes": [*describe_formula(model), *model.notes],
        "groupNotes": describe_groups(model),
        "cutoffs": [cutoff.model_dump() for cutoff in model.published_cutoffs],
        "inputs": model.input_names,
        "own": [_variable(variable) for name, variable in model.variables.items() if name not in VARIABLES],
        "questions": questions(model),
        "constant": model.constant,
        "branches": [_branch(branch) for branch in plan.branches],
        "rules": [asdict(rule) for rule in plan.rules],
        "standingFlags": plan.standing_flags,
        "uncoveredFlag": plan.uncovered_flag,
        "logistic": plan.logistic,
        "whole": plan.whole,
        "risk": plan.risk and asdict(plan.risk),
        "groupNames": plan.group_names,
        "groupEdges": plan.group_edges,
        "network": _network(model),
    }


def _branch(branch: Branch) -> dict[str, Any]:
    return {
        "constant": branch.constant,
        "factors": [_factor(factor) for factor in branch.factors],
        "slopes": [asdict(slope) for slope in branch.slopes],
    }


def _factor(factor: Factor) -> dict[str, Any]:
    """Most combinations repeat, so each is a position among the distinct ones. Bit sets are hexadecimal."""
    distinct = {combination: at for at, combination in enumerate(dict.fromkeys(factor.combinations))}
    return {
        "axes": [asdict(axis) | {"allowed": list(map(hex, axis.allowed))} for axis in factor.axes],
        "distinct": [asdict(combination) for combination in distinct],
        "combinations": [distinct[combination] for combination in factor.combinations],
        "termNames": factor.term_names,
    }


def _network(model: Model) -> dict[str, Any] | None:
    if model.network is None:
        return None
    from prehospital.models import network, shapley

    return model.network.model_dump() | {"decimals": network.DECIMALS, "mostExplained": shapley.MOST_INPUTS}
