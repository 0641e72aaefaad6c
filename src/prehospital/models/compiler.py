"""A model becomes a plan. All that is particular to scores is decided here, or in its rules."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import wraps
from itertools import pairwise, product
from typing import TypeVar

from prehospital.errors import InputError
from prehospital.models.format import CoefficientRow, Model, RiskLine
from prehospital.models.plan import Axis, Branch, Combination, Factor, Plan, RiskLink, Slope
from prehospital.models.rules import rules_of, unlisted_levels
from prehospital.models.terms import (
    MOST_COMBINATIONS,
    Banded,
    Cell,
    Condition,
    JointRow,
    Linear,
    cells_of,
    matches,
    plain,
)
from prehospital.variables import Variable, gcs

NOT_MEASURED = "not measured"


Compiled = TypeVar("Compiled")


def compiled(compile_: Callable[[Model], Compiled]) -> Callable[[Model], Compiled]:
    """Runs once for each model. The result is kept on the model, and goes when it does."""

    @wraps(compile_)
    def once(model: Model) -> Compiled:
        kept: dict[str, Compiled] = vars(model)
        if compile_.__name__ not in kept:
            kept[compile_.__name__] = compile_(model)
        return kept[compile_.__name__]

    return once


@compiled
def plan_of(model: Model) -> Plan:
    rows = model.coefficient_rows or (CoefficientRow(weights=(1,) * len(model.terms)),)
    branches = tuple(_branch(model, row) for row in rows)
    selectors = dict.fromkeys(name for row in rows for name in row.when)
    uncovered = f"no formula for this {' and '.join(selectors)}" if selectors else "GCS values disagree"
    if model.network:
        uncovered = "too few inputs: not scored"
    return Plan(
        branches=branches,
        rules=rules_of(model),
        standing_flags=("fitted on simulated patients",) * model.simulated,
        uncovered_flag=uncovered,
        logistic=model.link == "logistic",
        whole=model.link == "identity" and all(_is_whole(branch, model) for branch in branches),
        risk=_risk_link(model),
        group_names=tuple(group.name for group in model.groups),
        group_edges=tuple(group.span[0] for group in model.groups[1:]),
    )


def _branch(model: Model, row: CoefficientRow) -> Branch:
    slopes, factors = [], []
    linked: list[tuple[set[str], list[int]]] = [({name}, []) for name in row.when]
    for position, term in enumerate(model.terms):
        if isinstance(term, Linear) and term.input not in gcs.NAMES:
            slopes.append(_slope(model, position, term.input, term.per_unit * row.weights[position]))
        elif isinstance(term, Banded) and term.not_measured is not None:
            factors.append(_factor(model, row, [term.input], [position], term.not_measured * term.weight))
        else:
            linked.append((set(term.inputs), [position]))
    for names, positions in _merge(linked):
        factors.append(_factor(model, row, [name for name in model.variables if name in names], positions))
    return Branch(model.constant + row.constant, tuple(factors), tuple(slopes))


def _merge(linked: list[tuple[set[str], list[int]]]) -> list[tuple[set[str], list[int]]]:
    """Join the terms that share an input, or a GCS examination."""
    merged: list[tuple[set[str], list[int]]] = []
    for names, positions in linked:
        names = set(gcs.with_relatives(list(names)))
        for other in [other for other in merged if other[0] & names]:
            merged.remove(other)
            names, positions = names | other[0], other[1] + positions
        merged.append((names, positions))
    return merged


def _slope(model: Model, position: int, name: str, per_unit: float) -> Slope:
    variable = model.variables[name]
    least = model.population.min_age or 0 if name == "age" else variable.minimum
    low, high = sorted((least * per_unit, variable.maximum * per_unit)) if per_unit else (0, 0)
    return Slope(position, name, per_unit, (low, high))


def _factor(
    model: Model,
    row: CoefficientRow,
    names: list[str],
    positions: list[int],
    not_measured: float | None = None,
) -> Factor:
    variables = model.variables
    terms = {position: model.terms[position] for position in positions}
    tables = {position: term.rows for position, term in terms.items() if not isinstance(term, Linear)}
    whens = [row.when, *(line.when for table in tables.values() for line in table)]
    if model.population.min_age:
        whens.append({"age": Condition(low=model.population.min_age)})
    starts = {name: _starts(variables[name], [when[name] for when in whens if name in when]) for name in names}

    found: list[tuple[Mapping[str, Cell] | None, Combination]] = []
    for cell in _cells(model, starts):
        items = [_item(model, position, tables.get(position), cell) for position in positions]
        if matches(row.when, cell, variables) and all(items):
            weighted = tuple((at, band, points * row.weights[at]) for at, band, points in filter(None, items))
            found.append((cell, Combination(sum(points for _, _, points in weighted), weighted)))
    if not_measured is not None:
        points = not_measured * row.weights[positions[0]]
        found.append((None, Combination(points, ((positions[0], NOT_MEASURED, points),))))
    found.sort(key=lambda entry: entry[1].points)
    cells = [cell for cell, _ in found]
    return Factor(
        tuple(_axis(model, variables[name], starts[name], cells) for name in names),
        tuple(combination for _, combination in found),
        {position: " + ".join(term.inputs) for position, term in terms.items()},
    )


def _starts(variable: Variable, conditions: Sequence[Condition]) -> list[Cell]:
    if variable.name in gcs.NAMES and variable.kind == "number":
        return list(range(int(variable.minimum), int(variable.maximum) + 1))
    return cells_of(variable, conditions)


def _cells(model: Model, starts: Mapping[str, list[Cell]]) -> Iterator[dict[str, Cell]]:
    """Every combination of the inputs that can occur."""
    exams: list[dict[str, Cell]] = [{}]
    if set(gcs.NAMES) <= set(starts):
        exams = [dict(zip(gcs.NAMES, (*exam[:-1], "yes" if exam[-1] else "no"), strict=True)) for exam in gcs.EXAMS]
    free = {name: cells for name, cells in starts.items() if name not in exams[0]}
    if len(exams) * math.prod(map(len, free.values())) > MOST_COMBINATIONS:
        raise InputError(f"{model.name}: {', '.join(starts)} have over {MOST_COMBINATIONS:,} combinations.")
    for exam, rest in product(exams, product(*free.values())):
        yield exam | dict(zip(free, rest, strict=True))


def _item(
    model: Model, position: int, table: Sequence[JointRow] | None, cell: Mapping[str, Cell]
) -> tuple[int, str, float] | None:
    """A term's band and points in this combination; None for a level that the term leaves unlisted."""
    term, variables = model.terms[position], model.variables
    if isinstance(term, Linear):
        return position, plain(number := float(cell[term.input])), number * term.per_unit
    line = next((line for line in table or () if matches(line.when, cell, variables)), None)
    return (position, line.describe(variables), line.points) if line else None


def _axis(model: Model, variable: Variable, starts: list[Cell], cells: list[Mapping[str, Cell] | None]) -> Axis:
    by_value = dict.fromkeys([None, *starts], 0)
    for bit, cell in enumerate(cells):
        by_value[cell[variable.name] if cell else None] |= 1 << bit
    youngest = model.population.min_age or 0 if variable.name == "age" else -math.inf
    anything = sum(by_value[start] for start in starts if isinstance(start, str) or start >= youngest)
    if variable.kind == "number":
        allowed = [by_value[start] for start in starts]
    else:
        unlisted = unlisted_levels(model, variable)
        starts = list(variable.choices)
        allowed = [
            anything if unlisted.intersection(finer) else sum(by_value[level] for level in finer)
            for finer in map(variable.refine, variable.choices)
        ]
    binding = variable.name in model.input_names
    return Axis(variable.name, tuple(starts), variable.kind, (by_value[None] or anything, *allowed), binding)


def _is_whole(branch: Branch, model: Model) -> bool:
    numbers = [
        branch.constant,
        *(combination.points for factor in branch.factors for combination in factor.combinations),
        *(slope.per_unit for slope in branch.slopes),
    ]
    whole_inputs = all(model.variables[slope.name].whole for slope in branch.slopes)
    return whole_inputs and all(number % 1 == 0 and abs(number) < 1e6 for number in numbers)


def _risk_link(model: Model) -> RiskLink | None:
    if model.risk is None:
        return None
    if isinstance(model.risk, RiskLine):
        return RiskLink(model.risk.intercept, ((model.risk.slope, (-math.inf, math.inf)),))
    knots = pairwise(zip(model.risk.totals, model.risk.log_odds, strict=True))
    ramps = tuple(((y1 - y0) / (x1 - x0), (x0, x1)) for (x0, y0), (x1, y1) in knots)
    return RiskLink(model.risk.log_odds[0] - sum(slope * span[0] for slope, span in ramps), ramps)
