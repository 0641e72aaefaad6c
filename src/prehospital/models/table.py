"""The plan's interpreter for a table, as Narwhals expressions for any engine."""

import math
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import product
from operator import add, or_

import narwhals as nw

from prehospital.models.compiler import compiled, plan_of
from prehospital.models.format import Model
from prehospital.models.plan import DECIMALS, Axis, Branch, Factor, Plan, Rule
from prehospital.models.table_flags import Flag, joined
from prehospital.variables import Variable, gcs
from prehospital.variables.checks import Fault, fault_column, faults_in, finding_position
from prehospital.variables.steps import Computation, Frame, Lookup, Step, column_of, numbered, rounded

NETWORK_TOTAL = ":network"
"""The column in which a network's total is handed over: no expression computes it."""


def outputs(model: Model) -> list[str]:
    """The results that this model can ever fill."""
    span = [] if model.network else ["min", "max"]
    return ["value", *span, *["risk"] * bool(model.risk), *["group"] * bool(model.groups), "flags"]


def evaluate(model: Model, patients: Frame, wanted: Sequence[str], cautions: tuple[Rule, ...] = ()) -> Frame:
    """The `wanted` results: any of `outputs`, `total`, and `outside` (the population).

    Patients are checked, with each variable in its `column_of`. `cautions` add flags to the model's own.
    """
    frame = computation(model, patients, wanted, cautions).run(with_blanks(model, patients))
    return frame.select(nw.col(column_for(model, name)).alias(name) for name in wanted)


def computation(model: Model, patients: Frame, wanted: Sequence[str], cautions: tuple[Rule, ...] = ()) -> Computation:
    """For patients `with_blanks`. It writes only to a `column_for` the model, so others can run beside it."""
    known, key = _computations(model), (faults_in(patients, map(column_of, model.variables)), tuple(wanted), cautions)
    if key not in known:
        known[key] = _computation(model, *key)
    return known[key]


def column_for(model: Model, what: str) -> str:
    return f":{column_of(model.name)}={what}"


def with_blanks(model: Model, patients: Frame) -> Frame:
    present = patients.columns
    return Computation([_blank(v) for name, v in model.variables.items() if column_of(name) not in present]).run(
        patients
    )


def from_total(model: Model, total: nw.Expr) -> dict[str, nw.Expr]:
    """The `value`, and the `risk` if the model gives one."""
    plan = plan_of(model)
    results = {"value": _to_value(plan, total)}
    if plan.risk:
        ramps = (slope * (total.clip(*span) if math.isfinite(span[0]) else total) for slope, span in plan.risk.ramps)
        results["risk"] = _logistic(reduce(add, ramps) + plan.risk.base)
    return results


def _position_among(column: nw.Expr, levels: Sequence[float | str]) -> nw.Expr:
    """Counted from 1, and null for anything else."""
    return nw.coalesce(nw.when(column == level).then(nw.lit(at, nw.Int32())) for at, level in enumerate(levels, 1))


def number_of(variable: Variable) -> nw.Expr:
    """A variable's column as floats. A level is its position among the choices."""
    column = nw.col(column_of(variable.name))
    return (_position_among(column, variable.choices) - 1 if variable.kind == "levels" else column).cast(nw.Float64)


@compiled
def _computations(model: Model) -> dict[object, Computation]:
    return {}


def _computation(
    model: Model, faults: frozenset[str], wanted: tuple[str, ...], cautions: tuple[Rule, ...]
) -> Computation:
    plan, own = plan_of(model), partial(column_for, model)
    low, high, total = (nw.col(own(what)) for what in ("low", "high", "total"))
    results = {
        "total": total,
        "outside": _withheld(plan, "trust") & ~total.is_null(),
        **from_total(model, total),
        "min": _to_value(plan, low),
        "max": _to_value(plan, high),
    }
    settled: list[nw.Expr] = [nw.when(~_withheld(plan, "value")).then(low).alias(own("total"))]
    texts: list[Lookup] = []
    if "group" in wanted:
        pair, name = _group(plan, low, high, own("groups"))
        settled.append(pair)
        texts.append(name)
        results["group"] = nw.col(name.name)
    if "flags" in wanted:
        numbers, lookups, results["flags"] = joined(list(_flags(model, faults, cautions)), own("flags"))
        settled += numbers
        texts += lookups
    return Computation(*_totals(model), settled, texts, [results[name].alias(own(name)) for name in wanted])


def _blank(variable: Variable) -> nw.Expr:
    dtype = {"number": nw.Float64(), "yes_no": nw.Boolean()}.get(variable.kind, nw.String())
    return nw.lit(None, dtype).alias(column_of(variable.name))


def _totals(model: Model) -> list[Step]:
    """Steps to the least and the greatest total."""
    plan = plan_of(model)
    factors = [factor for branch in plan.branches for factor in branch.factors]
    names = {factor: column_for(model, f"factor{position}") for position, factor in enumerate(factors)}
    ends = []
    for end, (name, extreme) in enumerate([("low", nw.min_horizontal), ("high", nw.max_horizontal)]):
        sums = [nw.col(NETWORK_TOTAL)] if model.network else [_add_up(branch, names, end) for branch in plan.branches]
        total = extreme(sums) if len(sums) > 1 else sums[0]
        total = total if plan.whole else rounded(total, DECIMALS)
        ends.append(nw.when(~_withheld(plan, "everything")).then(total).alias(column_for(model, name)))
    states: dict[object, nw.Expr] = {}  # factors that sort patients alike share a column
    spans = []
    for factor, name in names.items():
        sorting = tuple((axis.name, axis.starts) for axis in factor.axes)
        states.setdefault(sorting, numbered((_state(axis), len(axis.allowed)) for axis in factor.axes))
        spans += _spans(factor, name, column_for(model, f"states{list(states).index(sorting)}"))
    return [[state.alias(column_for(model, f"states{at}")) for at, state in enumerate(states.values())], spans, ends]


def _add_up(branch: Branch, names: dict[Factor, str], end: int) -> nw.Expr:
    """The least (0) or the greatest (1) total. It is null where the branch is ruled out."""
    points = [nw.col(f"{names[factor]}:{end}") for factor in branch.factors]
    points += [(nw.col(column_of(s.name)) * s.per_unit).fill_null(s.span[end]) for s in branch.slopes]
    return reduce(add, points, nw.lit(float(branch.constant)))


def _spans(factor: Factor, name: str, index: str) -> list[Lookup]:
    """The least and the most points, for each combination of its axes' states."""
    possible = [-1]
    for axis in factor.axes:
        possible = [axis.narrow(left, state) for left in possible for state in range(len(axis.allowed))]
    spans = {left: factor.span(left) for left in set(possible)}
    ends = ({left: span and float(span[end]) for left, span in spans.items()} for end in (0, 1))
    return [Lookup(f"{name}:{end}", index, list(map(points.get, possible)), float) for end, points in enumerate(ends)]


def _state(axis: Axis) -> nw.Expr:
    column = nw.col(column_of(axis.name))
    if axis.name in gcs.NAMES:
        return finding_position(axis.name)
    if axis.kind == "levels":
        return _position_among(column, axis.starts).fill_null(0)
    if axis.kind == "yes_no":
        return (column.cast(nw.Int32) + 1).fill_null(0)
    return _edges_reached(column, axis.starts).fill_null(0)


def _edges_reached(number: nw.Expr, edges: Sequence[float | str]) -> nw.Expr:
    return reduce(add, ((number >= edge).cast(nw.Int32) for edge in edges or [math.inf]))


def _applies(rule: Rule) -> nw.Expr:
    column = nw.col(column_of(rule.name))
    if rule.span:
        return column.is_between(*rule.span, closed="left").fill_null(False)
    if rule.levels:
        return reduce(or_, (column == level for level in rule.levels)).fill_null(False)
    return column.is_null()


def _withheld(plan: Plan, what: str) -> nw.Expr:
    return reduce(or_, [_applies(rule) for rule in plan.rules if rule.withholds == what] or [nw.lit(False)])


def _logistic(log_odds: nw.Expr) -> nw.Expr:
    return 1 / (1 + (log_odds * -1).clip(upper_bound=700).exp())


def _to_value(plan: Plan, total: nw.Expr) -> nw.Expr:
    return _logistic(total) if plan.logistic else total.cast(nw.Int64) if plan.whole else total


def _group(plan: Plan, low: nw.Expr, high: nw.Expr, index: str) -> tuple[nw.Expr, Lookup]:
    """The range's two ends are each in some group. It has a name only if they are in the same one."""
    ends = (_logistic(end) if plan.logistic else end for end in (low, high))
    pair = numbered((_edges_reached(end, plan.group_edges), len(plan.group_names)) for end in ends)
    names = [name if i == j else None for (i, name), (j, _) in product(enumerate(plan.group_names), repeat=2)]
    return nw.when(~_withheld(plan, "group")).then(pair).alias(index), Lookup(f"{index}:name", index, names, str)


def _flags(model: Model, faults: frozenset[str], cautions: tuple[Rule, ...]) -> Iterator[Flag]:
    plan = plan_of(model)
    for name in model.variables:
        if (column := fault_column(column_of(name))) in faults:
            yield Flag(nw.col(column).fill_null(0).cast(nw.Int16), [None, *(f"{name} {f.words}" for f in Fault)])
    yield from (Flag.where(_applies(rule), rule.flag) for rule in plan.rules)
    yield from (Flag(nw.lit(0, nw.Int16()), [flag]) for flag in plan.standing_flags)
    yield Flag.where(nw.col(column_for(model, "low")).is_null() & ~_withheld(plan, "everything"), plan.uncovered_flag)
    yield from (Flag.where(_applies(rule), rule.flag) for rule in cautions)
