"""One patient: strict reading of what was typed, then the model's result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from prehospital.errors import InputError, suggest
from prehospital.models import Model
from prehospital.models.patient import Evaluation, evaluate
from prehospital.scoring.red_vital_signs import RedVitalSign, red_vital_signs
from prehospital.variables import VARIABLES, Value, Variable, fold, gcs


class FieldError(InputError):
    """A fault in one patient's values, with the names of the fields that it lies in."""

    def __init__(self, message: str, *fields: str) -> None:
        super().__init__(message)
        self.fields = fields


@dataclass(slots=True)
class Result(Evaluation):
    """A model's result for one patient. Fields can be read as attributes or as keys."""

    model: str
    evidence: str
    red_vital_signs: list[RedVitalSign]
    """Beside a trauma score; otherwise empty."""
    published_cutoff: dict[str, float] | None
    """The highest published cut-off that the patient reaches, with its sensitivity and specificity."""

    def as_dict(self) -> dict[str, Any]:
        """Written out, since `dataclasses.asdict` takes several times as long as the scoring."""
        return {
            "model": self.model,
            "value": self.value,
            "min": self.min,
            "max": self.max,
            "risk": self.risk,
            "group": self.group,
            "flags": list(self.flags),
            "items": [
                {
                    "variable": i.variable,
                    "band": i.band,
                    "points": i.points,
                    "min": _finite(i.min),
                    "max": _finite(i.max),
                }
                for i in self.items
            ],
            "measure_next": self.measure_next,
            "evidence": self.evidence,
            "red_vital_signs": [{"label": sign.label, "status": sign.status} for sign in self.red_vital_signs],
            "published_cutoff": self.published_cutoff and dict(self.published_cutoff),
        }

    def __getitem__(self, field: str) -> Any:
        return self.as_dict()[field]


def _finite(number: float) -> float | None:
    """JSON has no infinity, which a missing input without limits can add."""
    return number if math.isfinite(number) else None


def score_patient(model: Model, given: Mapping[str, object]) -> Result:
    patient = read_patient(given, model.variables)
    found = evaluate(model, patient)
    found.flags += [
        f"{name} not testable"
        for name in gcs.NAMES
        if isinstance(typed := given.get(name), str)
        and name in model.variables
        and fold(typed) in VARIABLES[name].untestable
    ]
    reached = [c for c in model.published_cutoffs if found.value is not None and found.value >= c.at_least]
    return Result(
        found.value,
        found.min,
        found.max,
        found.risk,
        found.group,
        found.flags,
        found.items,
        found.measure_next,
        model.name,
        model.evidence,
        red_vital_signs(patient) if model.population.setting == "trauma" else [],
        max(reached, key=lambda cutoff: cutoff.at_least).model_dump() if reached else None,
    )


def read_patient(given: Mapping[str, object], own: Mapping[str, Variable]) -> dict[str, Value | None]:
    """Checked values. Any key of the vocabulary or of the model is taken; a fault of any kind is an error."""
    patient: dict[str, Any] = {}
    for name, typed in given.items():
        if (variable := own.get(name) or VARIABLES.get(name)) is None:
            raise FieldError(f"There is no variable '{name}'. {_nearest(str(name)[:100], own)}", name)
        if variable.is_measure:
            patient[name] = _read_value(variable, typed)
    recorded = tuple(map(patient.get, gcs.NAMES))
    reconciled = gcs.reconcile(recorded)
    if gcs.leaves_out_verbal(recorded) or recorded.count(None) < reconciled.count(None):
        names = [name for name in gcs.NAMES if patient.get(name) is not None]
        listed = ", ".join(f"{name}={given[name]}" for name in names)
        hint = " A total must include the verbal score." * gcs.leaves_out_verbal(recorded)
        raise FieldError(
            f"These contradict one another: {listed}.{hint} Correct or leave out the one that is wrong.", *names
        )
    patient.update(zip(gcs.NAMES, reconciled, strict=True))
    return patient


def _read_value(variable: Variable, typed: object) -> Value | None:
    if typed is None or (type(typed) is bool and variable.kind == "yes_no"):
        return typed
    try:
        value: Value | None
        if variable.kind == "number" and isinstance(typed, int | float | Real) and type(typed) is not bool:
            value = None if math.isnan(typed) else float(typed)
        else:
            value = variable.parse(str(typed))
        if not isinstance(value, float) or variable.is_possible(value):
            return value
    except (ValueError, OverflowError):
        pass
    raise FieldError(f"{variable.name} cannot be {str(typed)[:40]!r}. Give {variable.expected}.", variable.name)


def _nearest(key: str, own: Mapping[str, Variable]) -> str:
    meant = [name for name, variable in VARIABLES.items() if key.casefold() in variable.headers]
    return suggest(meant[0] if meant else key, {**own, **VARIABLES})
