"""Range and consistency checks on typed columns, as Narwhals expressions for any engine."""

import math
from collections.abc import Collection, Iterable
from enum import IntEnum
from functools import cache, lru_cache
from itertools import product
from typing import Any

import narwhals as nw

from prehospital.variables import VARIABLES, Variable, gcs
from prehospital.variables.steps import Computation, Frame, Lookup, Step, numbered


class Fault(IntEnum):
    """What is wrong with a cell."""

    unreadable = 1
    impossible = 2
    contradictory = 3
    not_testable = 4
    without_verbal = 5
    open_ended = 6

    @property
    def words(self) -> str:
        special = {Fault.without_verbal: "without its verbal score", Fault.open_ended: "given only as a limit"}
        return special.get(self, self.name.replace("_", " "))


def fault_column(name: str) -> str:
    return f"{name}:fault"


def check_ranges(frame: Frame, variables: Iterable[Variable]) -> Frame:
    """Blank the impossible numbers, NaN with them, and note the fault."""
    numbers = tuple(variable for variable in variables if variable.kind == "number")
    return _range_checks(numbers, faults_in(frame, [v.name for v in numbers])).run(frame) if numbers else frame


@lru_cache(maxsize=256)
def _range_checks(variables: tuple[Variable, ...], noted: frozenset[str]) -> Computation:
    changes: list[nw.Expr] = []
    for variable in variables:
        number = nw.col(variable.name)
        possible = _is_possible(number, variable)
        changes.append(nw.when(possible).then(number).alias(variable.name))
        changes.append(_note(noted, variable.name, ~(possible | number.is_nan()), Fault.impossible))
    return Computation(changes)


def _is_possible(number: nw.Expr, variable: Variable) -> nw.Expr:
    bounded = math.isfinite(variable.maximum - variable.minimum)
    possible = number.is_between(variable.minimum, variable.maximum)
    if not bounded:
        possible &= number.is_finite()
    if variable.whole:
        possible &= number % 1 == 0
    if variable.percent:
        possible &= (number == 0) | (number > 1)
    return possible


def reconcile_gcs(frame: Frame) -> Frame:
    """Give the frame all five GCS columns, completed from one another, with contradictions blanked."""
    present = frame.columns
    recorded = tuple(name for name in gcs.NAMES if name in present)
    if not recorded:
        return frame
    return _reconciliation(recorded, faults_in(frame, recorded)).run(frame).drop(":record", ":exam")


@cache
def _reconciliation(recorded: tuple[str, ...], noted: frozenset[str]) -> Computation:
    """Every record that these columns can hold is numbered, and reconciled once."""
    record = numbered((finding_position(name), len(_findings(name))) for name in recorded)
    records = product(*(_findings(name) if name in recorded else (None,) for name in gcs.NAMES))
    exam = nw.col(":exam")
    changes: list[nw.Expr] = []
    for place, name in enumerate(gcs.NAMES):
        digit = exam // 32**place % 32
        kind = nw.Float64 if VARIABLES[name].kind == "number" else nw.Boolean
        changes.append(nw.when(digit > 0).then(digit - 1).cast(kind).alias(name))
        if name in recorded:
            changes.append(_note(noted, name, (exam == 0) & ~nw.col(name).is_null(), Fault.contradictory))
    steps: list[Step] = [
        [record.alias(":record")],
        [Lookup(":exam", ":record", list(map(_packed, map(gcs.reconcile, records))), int)],
        changes,
    ]
    if "gcs" in recorded:
        short = nw.col("gcs") == nw.col("gcs_eye") + nw.col("gcs_motor")
        steps.append([_note([fault_column("gcs")], "gcs", short, Fault.without_verbal)])
    return Computation(*steps)


def finding_position(name: str) -> nw.Expr:
    """A GCS variable's value, counted from 1 for its lowest. Missing is 0."""
    lowest: int = _findings(name)[1]
    return (nw.col(name).cast(nw.Float64) - (lowest - 1)).fill_null(0)


@cache
def _findings(name: str) -> tuple[Any, ...]:
    variable = VARIABLES[name]
    low, high = (variable.minimum, variable.maximum) if variable.kind == "number" else (0, 1)
    return (None, *range(int(low), int(high) + 1))


@cache
def _packed(record: gcs.Record) -> int:
    """As five base-32 digits, of which 0 is "unknown"."""
    return sum(int(finding + 1) * 32**place for place, finding in enumerate(record) if finding is not None)


def faults_in(frame: Frame, names: Iterable[str]) -> frozenset[str]:
    return frozenset(frame.columns).intersection(map(fault_column, names))


def _note(noted: Collection[str], name: str, found: nw.Expr, fault: Fault) -> nw.Expr:
    column = fault_column(name)
    note = nw.when(found).then(nw.lit(fault.value, nw.Int8()))
    return (note.otherwise(nw.col(column)) if column in noted else note).alias(column)
