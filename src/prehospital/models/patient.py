"""The plan's interpreter for one patient, in plain Python."""

import math
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

from prehospital.models.compiler import plan_of
from prehospital.models.format import Model
from prehospital.models.plan import DECIMALS, Branch, Factor, Plan, Rule, Span, logistic
from prehospital.models.terms import plain
from prehospital.variables import Value

Patient = Mapping[str, Value | None]
"""Checked values, with the GCS reconciled. A name that is absent is missing."""


@dataclass(frozen=True, slots=True)
class Item:
    """What one term adds to the total: `points` if that is settled, and always its range."""

    variable: str
    band: str | None
    points: float | None
    min: float
    max: float


@dataclass(slots=True)
class Evaluation:
    value: float | None
    min: float | None
    max: float | None
    risk: float | None
    group: str | None
    flags: list[str]
    items: list[Item]
    measure_next: str | None


def evaluate(model: Model, patient: Patient) -> Evaluation:
    plan = plan_of(model)
    broken = [rule for rule in plan.rules if rule.applies(patient.get(rule.name))]
    withheld = {rule.withholds for rule in broken}
    flags = [*(rule.flag for rule in broken), *plan.standing_flags]
    if "everything" in withheld:
        return Evaluation(None, None, None, None, None, flags, [], None)
    totals, items = _run_network(model, patient) if model.network else _add_up(plan, patient)
    if totals is None:
        flags.append(plan.uncovered_flag)
        needed = (rule.name for rule in broken if model.network and rule.name in model.input_names)
        return Evaluation(None, None, None, None, None, flags, [], next(needed, None))

    low, high = _to_value(plan, totals[0]), _to_value(plan, totals[1])
    value = risk = group = None
    if "value" not in withheld:
        value, risk = low, plan.risk.at(totals[0]) if plan.risk else None
    position = bisect_right(plan.group_edges, low)
    if plan.group_names and "group" not in withheld and position == bisect_right(plan.group_edges, high):
        group = plan.group_names[position]
    if model.network:
        return Evaluation(value, None, None, risk, group, flags, items, _most_telling(model, patient, broken))
    return Evaluation(value, low, high, risk, group, flags, items, _measure_next(plan, patient, broken))


def _run_network(model: Model, patient: Patient) -> tuple[Span | None, list[Item]]:
    """The total, and the reasons for it: the background's risk, then each known input's Shapley value."""
    from prehospital.models.shapley import explain_patient

    total, base, shares = explain_patient(model, [patient.get(name) for name in model.input_names])
    if math.isnan(total):
        return None, []
    items = [_item(name, _as_typed(patient[name]), share, share) for name, share in shares.items()]
    return (total, total), [_item("baseline", "average patient", base, base), *items] if items else []


def _as_typed(value: Value | None) -> str:
    if isinstance(value, bool):
        return ("no", "yes")[value]
    return plain(value) if isinstance(value, float | int) else str(value)


def _most_telling(model: Model, patient: Patient, broken: list[Rule]) -> str | None:
    from prehospital.models.shapley import most_telling

    unsure = (rule.name for rule in broken if rule.withholds == "group")
    return next(unsure, None) or most_telling(model, [patient.get(name) for name in model.input_names])


def _to_value(plan: Plan, total: float) -> float:
    return logistic(total) if plan.logistic else round(total) if plan.whole else total


def _add_up(plan: Plan, patient: Patient) -> tuple[Span | None, list[Item]]:
    """The range of the total, and of each term, over the branches still possible."""
    sums = [found for branch in plan.branches if (found := _add_up_branch(branch, patient))]
    if not sums:
        return None, []
    low, high, items = sums[0]
    for other_low, other_high, others in sums[1:]:
        low, high = min(low, other_low), max(high, other_high)
        items = {position: _widen(item, others[position]) for position, item in items.items()}
    return (round(low, DECIMALS), round(high, DECIMALS)), [items[position] for position in sorted(items)]


def _add_up_branch(branch: Branch, patient: Patient) -> tuple[float, float, dict[int, Item]] | None:
    low = high = branch.constant
    items: dict[int, Item] = {}
    for factor in branch.factors:
        states = tuple([axis.state(patient.get(axis.name)) for axis in factor.axes])
        span, found = _look_up(factor, states)
        if span is None:
            return None
        low, high = low + span[0], high + span[1]
        items.update(found)
    for slope in branch.slopes:
        number = patient.get(slope.name)
        least, most = slope.span if number is None else (float(number) * slope.per_unit,) * 2
        low, high = low + least, high + most
        items[slope.term] = _item(slope.name, None if number is None else _as_typed(number), least, most)
    return low, high, items


@lru_cache(maxsize=8192)
def _look_up(factor: Factor, states: tuple[int, ...]) -> tuple[Span | None, dict[int, Item]]:
    possible = factor.possible(states)
    items: dict[int, Item] = {}
    for bit, combination in enumerate(factor.combinations):
        if possible >> bit & 1:
            for position, band, points in combination.items:
                item = _item(factor.term_names[position], band, points, points)
                items[position] = _widen(items.get(position, item), item)
    return factor.span(possible), items


def _item(variable: str, band: str | None, low: float, high: float) -> Item:
    low, high = (int(x) if x % 1 == 0 else round(x, DECIMALS) for x in (low, high))
    return Item(variable, band, low if band and low == high else None, low, high)


def _widen(a: Item, b: Item) -> Item:
    return _item(a.variable, a.band if a.band == b.band else None, min(a.min, b.min), max(a.max, b.max))


def _measure_next(plan: Plan, patient: Patient, broken: list[Rule]) -> str | None:
    """Age if the patient may be too young; else the input that leaves the narrowest range, on average."""
    wanted = [rule.name for rule in broken if rule.withholds == "group"]
    wanted = wanted or [rule.name for rule in broken if rule.withholds == "value"]
    if len(wanted) < 2:
        return next(iter(wanted), None)

    def width_once_known(name: str) -> float:
        spans = (_add_up(plan, {**patient, name: value})[0] for value in _trial_values(plan, name))
        mean = fmean([min(span[1] - span[0], 1e9) for span in spans if span] or [1e9])
        return float(f"{mean:.{DECIMALS}g}")  # so that equal widths tie, in any interpreter

    return min(wanted, key=width_once_known)


def _trial_values(plan: Plan, name: str) -> list[Value]:
    """A value from each band of an input. Any one value does for a linear term."""
    axes = (axis for branch in plan.branches for factor in branch.factors for axis in factor.axes)
    return next((list(axis.starts) for axis in axes if axis.name == name), [0.0])
