"""A user's table, read variable by variable as a run asks for them."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

import narwhals as nw
import polars as pl

from prehospital.errors import InputError, suggest
from prehospital.notices import notify
from prehospital.readers.cells import as_text, read_cells
from prehospital.readers.inference import infer_variable
from prehospital.readers.mapping import fitting_headers
from prehospital.readers.settings import Reading
from prehospital.readers.sources import Data, load, path_of
from prehospital.variables import VARIABLES, Variable, gcs
from prehospital.variables.checks import Fault, check_ranges, fault_column, reconcile_gcs


@dataclass(frozen=True)
class ColumnReport:
    """How one variable was read. It quotes no cell, so it can go into a report."""

    variable: str
    header: str
    known: int
    unreadable: int
    impossible: int
    contradictory: int


class UnusableColumn(InputError):
    """A variable cannot be read from this table. A run that can do without it goes on."""


_fitting = lru_cache(maxsize=256)(fitting_headers)


class Registry:
    def __init__(self, data: Data, reading: Reading | None = None) -> None:
        self.reading = reading = reading or Reading()
        self.path = path_of(data)
        self.name = str(self.path or "The table")
        self.table = load(data, reading.encoding)
        self.reports: dict[str, ColumnReport] = {}
        self._computed: dict[str, pl.Series] = {}
        self._read: dict[tuple[object, ...], pl.DataFrame] = {}
        self._said: set[str] = set()
        self._mapped = {name: header and self.find(header) for name, header in reading.columns.items()}
        for name, sql in reading.computed.items():
            self._computed[name] = self.evaluate(sql).alias(name)
            self._read.clear()
        for name in reading.codes.keys() - {*VARIABLES, *self.headers}:
            raise InputError(f"Codes are given for '{name}'. {suggest(name, [*VARIABLES, *self.headers])}")

    @property
    def headers(self) -> list[str]:
        return list(dict.fromkeys([*self.table.columns, *self._computed]))

    def find(self, header: str) -> str:
        """The column that a user means by this header."""
        alike = [found for found in self.headers if found.strip().casefold() == header.strip().casefold()]
        if header not in self.headers and len(alike) != 1:
            raise InputError(f"{self.name} has no column '{header}'. {suggest(header, self.headers)}")
        return header if header in self.headers else alike[0]

    def candidates(self, variable: Variable) -> list[str]:
        """The headers that could hold this variable."""
        if variable.name in self._computed:
            return [variable.name]
        if variable.name in self._mapped:
            return list(filter(None, [self._mapped[variable.name]]))
        if variable is not VARIABLES.get(variable.name):
            exact = [header for header in (*variable.headers, variable.name) if header in self.headers]
            return exact[:1] or fitting_headers(variable, self.headers)
        return [h for h in _fitting(variable, tuple(self.headers)) if h not in self._mapped.values()]

    def has(self, variable: Variable) -> bool:
        """Whether there is a column for this variable, or for one that it follows from."""
        return any(self.candidates(VARIABLES.get(name, variable)) for name in gcs.sources(variable.name))

    def variable(self, name: str) -> Variable:
        """The variable that a user means by a vocabulary name or by a header."""
        if name in VARIABLES and (self.has(VARIABLES[name]) or name not in self.headers):
            return VARIABLES[name]
        return self.variable_in(self._mapped.get(name) or self.find(name))

    def variable_in(self, header: str) -> Variable:
        known = (variable for variable in VARIABLES.values() if header in self.candidates(variable))
        name = next((name for name, mapped in self._mapped.items() if mapped == header), header)
        return next(known, None) or self.as_it_is(header, name)

    def is_readable(self, variable: Variable) -> bool:
        try:
            self._values(variable)
        except UnusableColumn:
            return False
        return True

    def choose(self, name: str, header: str) -> None:
        """Read `name` from this column and no other."""
        self._mapped[name] = header

    def as_it_is(self, header: str, name: str) -> Variable:
        """A column as a variable of its own, outside the vocabulary."""
        return infer_variable(self._column(header), f"{name}_as_coded" if name in VARIABLES else name, self.reading)

    def is_simulated(self) -> bool:
        marker = Variable("simulated", "Simulated", "yes_no")
        headers = self.candidates(marker)
        return any(read_cells(self._column(header), marker, Reading()).values.any() for header in headers)

    def patients(self, variables: Iterable[Variable], needed: Collection[str] = ()) -> pl.DataFrame:
        """The checked values of those `variables` that the table has, each beside its faults if it has any.

        A needed variable that is absent or unusable is an error. Any other is left out.
        """
        wanted = {variable.name: variable for variable in variables}
        for name in needed:
            if not self.has(wanted[name]):
                raise UnusableColumn(
                    f"{self.name} has no column for {name}. If one holds it, say so with --column {name}=HEADER."
                    f" Its columns are: {', '.join(self.headers[:40])}{', ...' * (len(self.headers) > 40)}"
                )
        wanted = {name: wanted.get(name) or VARIABLES[name] for name in gcs.with_relatives(list(wanted))}
        read = {}
        for name, variable in wanted.items():
            try:
                if self.candidates(variable):
                    read[name] = self._values(variable)
            except UnusableColumn as error:
                if name in gcs.with_relatives(list(needed)):
                    raise
                self._say(f"Left unread: {error}")
        if exam := [read.pop(name) for name in gcs.NAMES if name in read]:
            read["gcs"] = self._reconciled(pl.concat(exam, how="horizontal"))
        return pl.DataFrame([column for frame in read.values() for column in frame], height=self.table.height)

    def evaluate(self, sql: str) -> pl.Series:
        """An SQL expression over variables and other columns, for every row."""
        with _explaining(sql):
            expression = pl.sql_expr(sql)
            named = {name: self._sql_variable(name) for name in expression.meta.root_names()}
            needed = [v.name for v in named.values() if self.has(v) or v.name in self.absent_from(sql)]
            patients = self.patients(named.values(), needed)
            columns = patients.with_columns(pl.col(v.name).alias(name) for name, v in named.items())
            return columns.with_columns(expression.alias(":result"))[":result"]

    def absent_from(self, sql: str) -> list[str]:
        """The variables that an SQL expression names and the table lacks."""
        with _explaining(sql):
            names = dict.fromkeys(pl.sql_expr(sql).meta.root_names())
        known = [VARIABLES[name] for name in names if name in VARIABLES]
        return [v.name for v in known if not any(self.has(VARIABLES[n]) for n in gcs.with_relatives([v.name]))]

    def say_mapping(self) -> None:
        renamed = [f"{r.variable} from '{r.header}'" for r in self.reports.values() if r.header != r.variable]
        if renamed:
            self._say(f"Read {', '.join(renamed)}.")

    def _sql_variable(self, name: str) -> Variable:
        """In SQL a vocabulary name means the variable, and any other header the column as it is."""
        return VARIABLES.get(name) or self.as_it_is(self.find(name), name)

    def _column(self, header: str) -> pl.Series:
        return self._computed[header] if header in self._computed else self.table[header]

    def _values(self, variable: Variable) -> pl.DataFrame:
        header, *others = self.candidates(variable)
        if others:
            raise UnusableColumn(
                f"{self.name}: both '{header}' and '{others[0]}' could be {variable.name}."
                f" Choose with --column {variable.name}=HEADER."
            )
        key = (variable.name, header, variable.kind, variable.levels, variable.minimum, variable.maximum)
        if key not in self._read:
            cells = read_cells(self._column(header), variable, self.reading)
            unreadable = pl.when(cells.unreadable).then(pl.lit(Fault.unreadable.value, pl.Int8))
            frame = cells.values.to_frame(variable.name).with_columns(unreadable.alias(fault_column(variable.name)))
            checked = cast(pl.DataFrame, check_ranges(nw.from_native(frame), [variable]).to_native())
            self._read[key] = self._judged(checked, variable, header)
        return self._read[key]

    def _reconciled(self, exam: pl.DataFrame) -> pl.DataFrame:
        key = tuple(exam.columns)
        if key not in self._read:
            frame = cast(pl.DataFrame, reconcile_gcs(nw.from_native(exam)).to_native())
            for name in gcs.NAMES:
                if name in exam.columns:
                    frame = self._judged(frame, VARIABLES[name], self.reports[name].header)
            self._read[key] = frame
        return self._read[key]

    def _judged(self, frame: pl.DataFrame, variable: Variable, header: str) -> pl.DataFrame:
        """Count a column's faults and say what they are. A column that is mostly faults is unusable."""
        name = variable.name
        faults = frame[fault_column(name)]
        counts = {fault: int((faults == fault.value).sum()) if faults.count() else 0 for fault in Fault}
        known = int((frame[name].is_not_null() & faults.is_null()).sum())
        found = {fault: self._describe(header, fault, faults) for fault in Fault if counts[fault]}
        if counts[Fault.unreadable] + counts[Fault.impossible] > known + counts[Fault.contradictory]:
            codes = f"--code {name}:CODE=MEANING to explain its codes (CODE=unknown for a missing value), "
            raise UnusableColumn(
                f"{self.name}: column '{header}' is mostly not {name}: {'; '.join(found.values())}."
                f" Each cell should be {variable.expected}. Correct the column, or use {codes}"
                f"--column {name}=HEADER to read another column, or --column {name}= to read none."
            )
        for fault, description in found.items():
            effect = (
                "They are scored as recorded, and flagged" if fault is Fault.without_verbal else "They count as missing"
            )
            self._say(f"{self.name}: column '{header}': {description}. {effect}.")
        self.reports[name] = ColumnReport(name, header, known, *list(counts.values())[:3])
        return frame if faults.count() else frame.drop(faults.name)

    def _describe(self, header: str, fault: Fault, faults: pl.Series) -> str:
        rows = (faults == fault.value).arg_true()
        examples = as_text(self._column(header).gather(rows.head(1000))).unique(maintain_order=True).head(3)
        quoted = ", ".join(repr(example[:40]) for example in examples)
        problem = "at odds with the rest of the GCS" if fault is Fault.contradictory else fault.words
        return f"{len(rows):,} of {len(faults):,} cells are {problem}, such as {quoted} (first in row {rows[0] + 1:,})"

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            notify(text)


@contextmanager
def _explaining(sql: str) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise InputError(f'The SQL expression "{sql}" failed: {str(error).splitlines()[0]}') from None
