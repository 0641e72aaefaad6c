"""What the API says of itself and of its models."""

import math
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from prehospital.api.bodies import MOST_BYTES, MOST_PATIENTS
from prehospital.models import Model
from prehospital.models.card import describe_evidence
from prehospital.scoring.patient import Result
from prehospital.variables import VARIABLES, Variable

ABOUT = (
    "Risk scores for one patient or a list. A missing input gives a range, never a guess. This is decision support, "
    "and no approved medical device. A group is not a treatment priority, and no score is a rule for stopping "
    "resuscitation."
)


class Summary(BaseModel):
    name: str
    title: str
    outcome: str
    higher_means: str
    population: str
    citation: str
    evidence: str
    evidence_note: str
    simulated: bool
    inputs: list[str]


class Message(BaseModel):
    detail: str


class Problem(BaseModel):
    loc: list[str | int]
    msg: str
    type: str


class Problems(BaseModel):
    detail: list[Problem]


NOT_FOUND: dict[int | str, dict[str, Any]] = {404: {"model": Message, "description": "No such model is served."}}
SCORE_RESPONSES: dict[int | str, dict[str, Any]] = NOT_FOUND | {
    200: {"model": Result | list[Result], "description": "A result for a patient, or a list for a list."},
    413: {"model": Message, "description": f"Over {MOST_BYTES:,} bytes or {MOST_PATIENTS:,} patients."},
    422: {"model": Problems, "description": "Bad input. `loc` ends in the field's name."},
}


def summary(model: Model) -> Summary:
    return Summary(
        **model.model_dump(include={"name", "title", "outcome", "higher_means", "citation", "evidence"}),
        population=model.population.description,
        evidence_note=describe_evidence(model),
        simulated=model.simulated,
        inputs=model.input_names,
    )


def name_parameter(models: Sequence[Model]) -> dict[str, Any]:
    names = {"type": "string", "enum": [model.name for model in models]}
    return {"parameters": [{"name": "name", "in": "path", "required": True, "schema": names}]}


def request_body(models: Sequence[Model]) -> dict[str, Any]:
    variables = VARIABLES | {name: variable for model in models for name, variable in model.variables.items()}
    patient = {
        "type": "object",
        "description": "Leave out, or give null for, what is not known. Text is read as `calc` reads it.",
        "properties": {name: _property(variable) for name, variable in variables.items()},
        "additionalProperties": False,
    }
    schema = {"oneOf": [patient, {"type": "array", "items": patient, "maxItems": MOST_PATIENTS}]}
    example = {"age": 80, "follows_commands": False, "sbp": 85, "pulse": 125, "spo2": 85}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema, "example": example}}}}


def _property(variable: Variable) -> dict[str, Any]:
    kind = {"number": "integer" if variable.whole else "number", "yes_no": "boolean"}.get(variable.kind, "string")
    limits = {"minimum": variable.minimum, "maximum": variable.maximum}
    return {
        "title": variable.label,
        "description": variable.expected,
        "type": [kind, "null"],
        **{name: limit for name, limit in limits.items() if math.isfinite(limit)},
        **({"enum": [*variable.choices, None]} if variable.kind == "levels" else {}),
    }
