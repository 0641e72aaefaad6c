"""The field triage guideline's red vital signs: each is met, not met, or unchecked for lack of a value."""

import json
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal

from prehospital.models.patient import Patient
from prehospital.variables import VARIABLES, Value

Status = Literal["met", "not_met", "unchecked"]

GUIDELINE = json.loads(Path(__file__).with_suffix(".json").read_bytes())


@dataclass(frozen=True, slots=True)
class RedVitalSign:
    label: str
    status: Status


def red_vital_signs(patient: Patient) -> list[RedVitalSign]:
    return [_check(position, tuple(map(patient.get, names))) for position, names in enumerate(_inputs())]


@cache
def _inputs() -> list[tuple[str, ...]]:
    """What each criterion looks at."""
    return [
        tuple({name for rule in rules for name in (rule["input"], *rule.get("plus", ()), *["age"] * ("ages" in rule))})
        for rules in (criterion["rules"] for criterion in GUIDELINE["criteria"])
    ]


@lru_cache(maxsize=16384)
def _check(position: int, values: tuple[Value | None, ...]) -> RedVitalSign:
    criterion = GUIDELINE["criteria"][position]
    patient = dict(zip(_inputs()[position], values, strict=True))
    ages = [patient["age"]] if patient.get("age") is not None else range(int(VARIABLES["age"].maximum))
    verdicts = {_any_rule(criterion["rules"], patient | {"age": age}) for age in ages}
    return RedVitalSign(criterion["label"], verdicts.pop() if len(verdicts) == 1 else "unchecked")


def _any_rule(rules: list[dict[str, Any]], patient: dict[str, Any]) -> Status:
    found = {_rule(r, patient) for r in rules if "ages" not in r or r["ages"][0] <= patient["age"] < r["ages"][1]}
    return "met" if "met" in found else "unchecked" if "unchecked" in found else "not_met"


def _rule(rule: dict[str, Any], patient: dict[str, Any]) -> Status:
    added = rule.get("plus", {})
    if any(patient[name] is None for name in (rule["input"], *added)):
        return "unchecked"
    value = patient[rule["input"]] - sum(weight * patient[name] for name, weight in added.items())
    met = (
        value < rule["below"]
        if "below" in rule
        else value > rule["above"]
        if "above" in rule
        else value <= rule["at_most"]
    )
    return "met" if met else "not_met"
