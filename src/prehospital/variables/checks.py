"""Range and consistency checks on typed columns, as Narwhals expressions for any engine."""

import math
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cache
from itertools import product
from typing import Any

import narwhals as nw

from prehospital.variables import VARIABLES, Variable, gcs

Frame = nw.DataFrame[Any] | nw.LazyFrame[Any]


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


def lookup(index: nw.Expr, values: Sequence[Any], dtype: nw.dtypes.DType) -> nw.Expr:
    """`values[index]`, where None gives null."""
    filled = {position: value for position, value in enumerate(values) if value is not None}
    if not filled:
        return nw.when(index < 0).then(index).cast(dtype)
    return index.replace_strict(filled, default=None, return_dtype=dtype)


def check_ranges(frame: Frame, variables: Iterable[Variable]) -> Frame:
    """Blank the impossible numbers, NaN with them, and note the fault."""
    for variable in variables:
        if variable.kind == "number":
            number = nw.col(variable.name)
            possible = _is_possible(number, variable)
            frame = frame.with_columns(
                nw.when(possible).then(number).alias(variable.name),
                _note(frame, variable.name, ~possible & ~number.is_nan(), Fault.impossible),
            )
    return frame


def _is_possible(number: nw.Expr, variable: Variable) -> nw.Expr:
    bounded = math.isfinite(variable.maximum - variable.minimum)
    possible = number.is_between(variable.minimum, variable.maximum)
    if not bounded:
        possible &= number.is_finite()
    if variable.whole:
        possible &= number == number.round()
    if variable.percent:
        possible &= (number == 0) | (number > 1)
    return possible


def reconcile_gcs(frame: Frame) -> Frame:
    """Give the frame all five GCS columns, completed from one another, with contradictions blanked."""
    recorded = tuple(name for name in gcs.NAMES if name in frame.collect_schema())
    if not recorded:
        return frame
    code = nw.lit(0, nw.Int16())
    for name in recorded:
        code = code * len(_findings(name)) + (nw.col(name).cast(nw.Int16) - _findings(name)[1] + 1).fill_null(0)
    frame = frame.with_columns(lookup(code, _reconciled_codes(recorded), nw.Int32()).alias(":gcs"))
    digits = {f":{name}": (nw.col(":gcs") // 32**place % 32).cast(nw.Int8) for place, name in enumerate(gcs.NAMES)}
    changes = []
    for name in gcs.NAMES:
        digit = nw.col(f":{name}")
        finding = nw.when(digit > 0).then(digit - 1).cast(nw.Boolean if name == gcs.NAMES[-1] else nw.Float64)
        if name in recorded:
            lost = (digit == 0) & ~nw.col(name).is_null()
            changes.append(_note(frame, name, lost, Fault.contradictory))
        changes.append(finding.alias(name))
    frame = frame.with_columns(**digits).with_columns(changes)
    if "gcs" in recorded:
        short = nw.col("gcs") == nw.col("gcs_eye") + nw.col("gcs_motor")
        frame = frame.with_columns(_note(frame, "gcs", short, Fault.without_verbal))
    return frame.drop(":gcs", *digits)


def _findings(name: str) -> tuple[Any, ...]:
    variable = VARIABLES[name]
    low, high = (variable.minimum, variable.maximum) if variable.kind == "number" else (0, 1)
    return (None, *range(int(low), int(high) + 1))


@cache
def _reconciled_codes(recorded: tuple[str, ...]) -> list[int]:
    """For each record that these columns can hold, the reconciled one as five base-32 digits (0: unknown)."""
    records = product(*(_findings(name) if name in recorded else (None,) for name in gcs.NAMES))
    return [
        sum(int(finding + 1) * 32**place for place, finding in enumerate(record) if finding is not None)
        for record in map(gcs.reconcile, records)
    ]


def _note(frame: Frame, name: str, found: nw.Expr, fault: Fault) -> nw.Expr:
    column = fault_column(name)
    noted = nw.when(found).then(nw.lit(fault.value, nw.Int8()))
    return (noted.otherwise(nw.col(column)) if column in frame.collect_schema() else noted).alias(column)
