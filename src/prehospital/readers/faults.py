"""Counting a column's faulty cells, and deciding whether it can be used."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import polars as pl

from prehospital.errors import InputError
from prehospital.readers.cells import as_text
from prehospital.variables import Variable
from prehospital.variables.checks import Fault, fault_column

_COUNT_AS_MISSING = (Fault.unreadable, Fault.impossible, Fault.contradictory)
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


@dataclass(frozen=True)
class _Found:
    count: int
    first_row: int
    examples: list[str]


@dataclass(frozen=True)
class Findings:
    """Of one column, in one batch of rows."""

    rows: int
    known: int
    faults: dict[Fault, _Found]

    def count(self, fault: Fault) -> int:
        return self.faults[fault].count if fault in self.faults else 0


def find_faults(checked: pl.DataFrame, name: str, typed: pl.Series) -> Findings:
    values, faults = checked.get_column(name), checked.get_column(fault_column(name))
    if not faults.count():
        return Findings(len(values), values.count(), {})
    found = {}
    for fault in _CONSEQUENCES:
        if len(rows := (faults == fault.value).arg_true()):
            examples = as_text(typed.gather(rows.head(1000))).unique(maintain_order=True).drop_nulls().head(3)
            found[fault] = _Found(len(rows), rows[0] + 1, [example[:40] for example in examples])
    known = (values.is_not_null() & (faults.fill_null(9) > Fault.contradictory.value)).sum()
    return Findings(len(values), int(known), found)


@dataclass(frozen=True)
class Judge:
    """Of a column's findings in all its batches."""

    variable: Variable
    header: str
    source: str
    tolerated: int

    def report(self, found: Findings) -> ColumnReport:
        return ColumnReport(self.variable.name, self.header, found.known, *map(found.count, _COUNT_AS_MISSING))

    def require_usable(self, batches: Sequence[Findings]) -> None:
        """A column that is mostly faults, and has more than the `tolerated` number, is unusable."""
        name, known = self.variable.name, sum(batch.known for batch in batches)
        unreadable, impossible, contradictory = (_count(batches, fault) for fault in _COUNT_AS_MISSING)
        if unreadable + impossible > max(known + contradictory, self.tolerated):
            examples = _examples(batches, Fault.unreadable if unreadable > impossible else Fault.impossible)
            raise UnusableColumn(
                f"{self.source}: column '{self.header}' cannot be read as {name}: {unreadable + impossible:,} of its"
                f" {sum(batch.rows for batch in batches):,} cells are unreadable or impossible, {examples}. Each should"
                f" be {self.variable.expected}. Correct the column; or explain its codes with --code"
                f" {name}:CODE=MEANING (CODE=unknown for a missing value); or read another with --column {name}=HEADER,"
                f" or none with --column {name}=."
            )

    def notices(self, batches: Sequence[Findings]) -> list[str]:
        return [
            f"{self.source}: column '{self.header}': {count:,} of {sum(batch.rows for batch in batches):,} cells"
            f" {consequence}, {_examples(batches, fault)}."
            for fault, consequence in _CONSEQUENCES.items()
            if (count := _count(batches, fault))
        ]


def _count(batches: Sequence[Findings], fault: Fault) -> int:
    return sum(batch.count(fault) for batch in batches)


def _examples(batches: Sequence[Findings], fault: Fault) -> str:
    starts = accumulate((batch.rows for batch in batches), initial=0)
    found = {start: batch.faults[fault] for start, batch in zip(starts, batches, strict=False) if batch.count(fault)}
    examples = list(dict.fromkeys(example for cells in found.values() for example in cells.examples))[:3]
    return f"such as {', '.join(map(repr, examples))} (first in row {min(found) + found[min(found)].first_row:,})"
