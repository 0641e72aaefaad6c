"""The plan's interpreter for a table, as Narwhals expressions for any engine."""

import math
from functools import reduce
from itertools import product
from operator import add, or_

import narwhals as nw

from prehospital.models.compiler import plan_of
from prehospital.models.format import Model
from prehospital.models.plan import DECIMALS, Axis, Branch, Factor, Plan, Rule
from prehospital.variables import Variable
from prehospital.variables.checks import Fault, Frame, fault_column, lookup

FLAG_SEPARATOR = "; "
NETWORK_TOTAL = ":network"
"""The column in which a network's total is handed over: no expression computes it."""

_LOW, _HIGH = nw.col(":low"), nw.col(":high")


def outputs(model: Model) -> list[str]:
    """The results that this model can ever fill."""
    span = [] if model.network else ["min", "max"]
    return ["value", *span, *["risk"] * bool(model.risk), *["group"] * bool(model.groups), "flags"]


def evaluate(model: Model, patients: Frame, wanted: list[str]) -> Frame:
    """The `wanted` results for checked patients: any of `outputs`, `total`, and `outside` (the population)."""
    plan = plan_of(model)
    present = patients.collect_schema().names()
    blanks = [nw.lit(None, _dtype(v)).alias(name) for name, v in model.variables.items() if name not in present]
    frame = patients.with_columns(blanks)

    spans = [(nw.col(NETWORK_TOTAL),) * 2] if model.network else map(_add_up, plan.branches)
    lows, highs = zip(*spans, strict=True)
    scored = ~_withheld(plan, "everything")
    frame = frame.with_columns(
        nw.when(scored).then(nw.min_horizontal(lows).round(DECIMALS)).alias(":low"),
        nw.when(scored).then(nw.max_horizontal(highs).round(DECIMALS)).alias(":high"),
    )
    total = nw.when(~_withheld(plan, "value")).then(_LOW)
    results = {
        "total": total,
        "outside": _withheld(plan, "trust") & ~total.is_null(),
        "value": _to_value(plan, total),
        "min": _to_value(plan, _LOW),
        "max": _to_value(plan, _HIGH),
        "flags": _flags(model, plan, present, uncovered=scored & _LOW.is_null()),
    }
    if plan.risk:
        ramps = (slope * (total.clip(*span) if math.isfinite(span[0]) else total) for slope, span in plan.risk.ramps)
        results["risk"] = _logistic(reduce(add, ramps) + plan.risk.base)
    if plan.group_names:
        results["group"] = _group(plan, results["min"], results["max"])
    return frame.select(results[name].alias(name) for name in wanted)


def _dtype(variable: Variable) -> nw.dtypes.DType:
    return {"number": nw.Float64(), "yes_no": nw.Boolean()}.get(variable.kind, nw.String())


def _add_up(branch: Branch) -> tuple[nw.Expr, nw.Expr]:
    """The least and the greatest total. Both are null where the branch is ruled out."""
    spans = [_span(factor) for factor in branch.factors]
    for slope in branch.slopes:
        points = nw.col(slope.name) * slope.per_unit
        spans.append((points.fill_null(slope.span[0]), points.fill_null(slope.span[1])))
    low, high = (reduce(add, ends, nw.lit(float(branch.constant))) for ends in zip(*spans, strict=True))
    return low, high


def _span(factor: Factor) -> tuple[nw.Expr, nw.Expr]:
    index = nw.lit(0, nw.Int32())
    for axis in factor.axes:
        index = index * len(axis.allowed) + _state(axis)
    every_state = product(*(range(len(axis.allowed)) for axis in factor.axes))
    spans = [factor.span(factor.possible(states)) for states in every_state]
    low, high = (lookup(index, [span and float(span[end]) for span in spans], nw.Float64()) for end in (0, 1))
    return low, high


def _state(axis: Axis) -> nw.Expr:
    column = nw.col(axis.name)
    if axis.kind == "number":
        return reduce(add, ((column >= start).cast(nw.Int16) for start in axis.starts)).fill_null(0)
    if axis.kind == "yes_no":
        return (column.cast(nw.Int16) + 1).fill_null(0)
    states = {level: state for state, level in enumerate(axis.starts, 1)}
    return column.replace_strict(states, default=0, return_dtype=nw.Int16)


def _applies(rule: Rule) -> nw.Expr:
    column = nw.col(rule.name)
    if rule.span:
        return column.is_between(*rule.span, closed="left").fill_null(False)
    if rule.levels:
        return reduce(or_, (column == level for level in rule.levels)).fill_null(False)
    return column.is_null()


def _withheld(plan: Plan, what: str) -> nw.Expr:
    return reduce(or_, (_applies(rule) for rule in plan.rules if rule.withholds == what), nw.lit(False))


def _logistic(log_odds: nw.Expr) -> nw.Expr:
    return 1 / (1 + (log_odds * -1).clip(upper_bound=700).exp())


def _to_value(plan: Plan, total: nw.Expr) -> nw.Expr:
    return _logistic(total) if plan.logistic else total.cast(nw.Int64) if plan.whole else total


def _group(plan: Plan, low: nw.Expr, high: nw.Expr) -> nw.Expr:
    first, last = (
        reduce(add, ((end >= edge).cast(nw.Int16) for edge in (-math.inf, *plan.group_edges))) for end in (low, high)
    )
    settled = nw.when((first == last) & ~_withheld(plan, "group")).then(first)
    return lookup(settled, [None, *plan.group_names], nw.String())


def _flags(model: Model, plan: Plan, present: list[str], uncovered: nw.Expr) -> nw.Expr:
    flags = [
        lookup(nw.col(fault_column(name)), [None, *(f"{name} {fault.words}" for fault in Fault)], nw.String())
        for name in model.variables
        if fault_column(name) in present
    ]
    flags += [nw.when(_applies(rule)).then(nw.lit(rule.flag)) for rule in plan.rules]
    flags += map(nw.lit, plan.standing_flags)
    flags.append(nw.when(uncovered).then(nw.lit(plan.uncovered_flag)))
    return nw.concat_str(flags, separator=FLAG_SEPARATOR, ignore_nulls=True)
