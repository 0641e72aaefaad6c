"""Counting a column's faulty cells, and deciding whether it can be used."""

from dataclasses import dataclass

import polars as pl

from prehospital.errors import InputError
from prehospital.readers.cells import as_text
from prehospital.variables import Variable
from prehospital.variables.checks import Fault, fault_column

_CONSEQUENCES = {
    Fault.unreadable: "are unreadable, and count as missing",
    Fault.impossible: "are impossible, and count as missing",
    Fault.contradictory: "contradict the rest of the GCS, and count as missing",
    Fault.without_verbal: "leave out the verbal score, and are scored as recorded and flagged",
    Fault.open_ended: "give only a limit, and are read as the least value that fits and flagged",
}


class UnusableColumn(InputError):
    """A variable cannot be read from this table. A run that can do without it goes on."""


@dataclass(frozen=True)
class ColumnReport:
    """How one variable was read. It quotes no cell, so it can go into a report."""

    variable: str
    header: str
    known: int
    unreadable: int
    impossible: int
    contradictory: int


def judge(
    checked: pl.DataFrame, variable: Variable, typed: pl.Series, source: str, tolerated: int = 0
) -> tuple[ColumnReport, list[str]]:
    """A column's report, and a notice for each kind of fault. A column that is mostly faults, and has more than the
    `tolerated` number, is unusable.
    """
    name, faults = variable.name, checked.get_column(fault_column(variable.name))
    rows = {fault: (faults == fault.value).arg_true() for fault in _CONSEQUENCES if faults.count()}
    rows = {fault: found for fault, found in rows.items() if len(found)}
    unreadable, impossible, contradictory = (len(rows.get(fault, ())) for fault in list(_CONSEQUENCES)[:3])
    known = int((checked.get_column(name).is_not_null() & (faults.fill_null(9) > Fault.contradictory.value)).sum())
    if unreadable + impossible > max(known + contradictory, tolerated):
        worst = rows[Fault.unreadable if unreadable > impossible else Fault.impossible]
        raise UnusableColumn(
            f"{source}: column '{typed.name}' cannot be read as {name}: {unreadable + impossible:,} of its"
            f" {len(faults):,} cells are unreadable or impossible, {_examples(typed, worst)}. Each should be"
            f" {variable.expected}. Correct the column; or explain its codes with --code {name}:CODE=MEANING"
            f" (CODE=unknown for a missing value); or read another with --column {name}=HEADER, or none with"
            f" --column {name}=."
        )
    notices = [
        f"{source}: column '{typed.name}': {len(found):,} of {len(faults):,} cells {_CONSEQUENCES[fault]},"
        f" {_examples(typed, found)}."
        for fault, found in rows.items()
    ]
    return ColumnReport(name, typed.name, known, unreadable, impossible, contradictory), notices


def _examples(typed: pl.Series, rows: pl.Series) -> str:
    examples = as_text(typed.gather(rows.head(1000))).unique(maintain_order=True).drop_nulls().head(3)
    return f"such as {', '.join(repr(example[:40]) for example in examples)} (first in row {rows[0] + 1:,})"
