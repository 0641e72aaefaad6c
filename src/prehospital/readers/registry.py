"""A user's table, read variable by variable as a run asks for them."""

import math
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from typing import cast

import narwhals as nw
import polars as pl

from prehospital.errors import InputError, suggest
from prehospital.notices import notify
from prehospital.readers.cells import Cells, in_row_units, read_cells
from prehospital.readers.census import WHOLE, Census
from prehospital.readers.directory import Directory
from prehospital.readers.faults import ColumnReport, Judge, UnusableColumn, find_faults
from prehospital.readers.inference import infer_variable
from prehospital.readers.layouts import KEY
from prehospital.readers.mapping import unit_headers
from prehospital.readers.settings import Reading
from prehospital.readers.sources import Data, Origin, Source
from prehospital.readers.sql import is_compared_with_text, named_columns, run_sql
from prehospital.variables import VARIABLES, Variable, gcs
from prehospital.variables.checks import check_ranges, fault_column, reconcile_gcs

_FAULTS_IN_AN_EXPORT = 10  # its layout says what a column holds, so a few records' mistakes cast no doubt on that


class Registry(Directory):
    def __init__(self, data: Data | Source, reading: Reading | None = None, census: Census = WHOLE) -> None:
        self.reading = reading = reading or Reading()
        self.source = source = data if isinstance(data, Source) else Origin(data, reading).whole()
        self._census = census
        self.table, self.layout = source.table, source.layout
        headers = source.narrowed.headers if source.narrowed else source.table.columns
        super().__init__(source.name, headers, reading.columns, decoded=bool(source.layout))
        self.paths = [file.path for file in source.files if file.piped is None]
        """The files on disk that were read."""
        self.reports: dict[str, ColumnReport] = {}
        self._computed: dict[str, pl.Series] = {}
        self._read: dict[tuple[object, ...], pl.DataFrame] = {}
        self._said: set[str] = set()
        for name, sql in reading.computed.items():
            self._computed[name] = self.evaluate(sql, defining=name).alias(name)
            self.define(name)
            self._read.clear()

    def in_full(self) -> pl.DataFrame:
        """The table with every column, of which `table` may have held only some."""
        if self.source.narrowed and self.table is self.source.table:
            self.table = self.source.narrowed.read_in_full()
        return self.table

    def sha256(self) -> str:
        return self.source.sha256()

    def variable(self, name: str) -> Variable:
        """The variable that a user means by a vocabulary name or by a header."""
        if name in VARIABLES and (self.has(VARIABLES[name]) or name not in self.headers):
            return VARIABLES[name]
        return self.variable_in(self._mapped.get(name) or self.find(name))

    def variable_in(self, header: str) -> Variable:
        known = (variable for variable in VARIABLES.values() if header in self.candidates(variable))
        name = next((name for name, mapped in self._mapped.items() if mapped == header), header)
        return next(known, None) or self.as_it_is(header, name)

    def as_it_is(self, header: str, name: str) -> Variable:
        """A column as a variable of its own, outside the vocabulary."""
        taken = name in VARIABLES or not name or name == "*" or name.endswith("$")  # to Polars, patterns
        return infer_variable(self._column(header), f"{name}_as_coded" if taken else name, self.reading)

    def known(self, variable: Variable) -> int:
        """How many patients have a value."""
        return self.patients([variable], [variable.name])[variable.name].count()

    def is_readable(self, variable: Variable) -> bool:
        try:
            self._values(variable)
        except UnusableColumn:
            return False
        return True

    def problem_with(self, variable: Variable) -> str | None:
        """Why this variable's own column cannot be used, if it cannot."""
        try:
            self._values(variable)
        except InputError as error:
            return str(error).removeprefix(f"{self.name}: ")
        return None

    def is_simulated(self) -> bool:
        marker = Variable("simulated", "Simulated", "yes_no")
        return any(read_cells(self._column(h), marker, Reading()).values.any() for h in self.candidates(marker))

    def patients(self, variables: Iterable[Variable], needed: Collection[str] = ()) -> pl.DataFrame:
        """The checked values of those `variables` that the table has, each beside its faults if it has any.

        A needed variable that is absent or unusable is an error, as is an unusable one that decides who is scored.
        Any other is left out.
        """
        wanted = {variable.name: variable for variable in variables}
        for name in needed:
            if not self.has(wanted[name]):
                raise UnusableColumn(
                    f"{self.name} has no column for {name}. If one holds it, say so with --column {name}=HEADER."
                    f" Its columns are: {', '.join(self.headers[:40])}{', ...' * (len(self.headers) > 40)}"
                )
        read = {}
        for name in gcs.with_relatives(list(wanted)):
            try:
                if self.candidates(variable := wanted.get(name) or VARIABLES[name]):
                    read[name] = self._values(variable)
            except UnusableColumn as error:
                if name in gcs.with_relatives([*needed, "age", "arrest"]):
                    raise
                self._say(f"Left unread: {error}")
        if exam := [read.pop(name) for name in gcs.NAMES if name in read]:
            read["gcs"] = self._reconciled(pl.concat(exam, how="horizontal"))
        return pl.DataFrame([column for frame in read.values() for column in frame] or None, height=self.table.height)

    def as_read(self) -> pl.DataFrame:
        """An export's key and checked variables. One that cannot be read is left out, with a notice."""
        columns: dict[str, pl.Series] = {}
        for name, variable in VARIABLES.items():
            try:
                if self.has(variable):
                    columns[name] = self.patients([variable], [name])[name]
            except InputError as error:
                self._say(f"Left unread: {error}")
        marker = [header for header in self.table.columns if header.lower() == "simulated"]
        return pl.DataFrame({KEY: self.table[KEY], **columns}).hstack(self.table.select(marker).get_columns())

    def evaluate(self, sql: str, defining: str = "") -> pl.Series:
        """An SQL expression for every row. In its own definition, a variable is not yet checked."""
        named = {name: VARIABLES.get(name) or self._sql_column(name, sql) for name in named_columns(sql)}
        own = [named[defining]] if defining in named and self.candidates(named[defining]) else []
        checked = [variable for variable in named.values() if variable not in own]
        patients = self.patients(checked, [variable.name for variable in checked])
        patients = patients.with_columns(self._cells(variable).values.alias(variable.name) for variable in own)
        columns = [patients.get_column(variable.name).alias(name) for name, variable in named.items()]
        return run_sql(sql, pl.DataFrame(columns or None, height=self.table.height), named)

    def absent_from(self, sql: str) -> list[str]:
        """The variables that an SQL expression names and the table lacks, or leaves empty."""
        known = [VARIABLES[name] for name in named_columns(sql) if name in VARIABLES]
        return [v.name for v in known if not (self.has_in_full(v) and self.known(v))]

    def finish(self) -> None:
        """Show the mapping used, and refuse a setting that nothing used: it is probably misspelt."""
        for option, names in (("--column", self.reading.columns), ("--code", self.reading.codes)):
            known = [*VARIABLES, *self.reports, *self.headers * (option == "--code")]
            if unused := [name for name in names if name not in known]:
                raise InputError(f"{option} names '{unused[0]}', which nothing reads. {suggest(unused[0], known)}")
        if renamed := [f"{r.variable} from '{r.header}'" for r in self.reports.values() if r.header != r.variable]:
            self._say(f"Read {', '.join(renamed)}.")

    def _sql_column(self, name: str, sql: str) -> Variable:
        variable = self.as_it_is(self.find(name), name)
        as_text = variable.kind in ("number", "yes_no") and is_compared_with_text(name, sql)
        return replace(variable, kind="text") if as_text else variable

    def _column(self, header: str) -> pl.Series:
        if header in self._computed:
            return self._computed[header]
        return (self.table if header in self.table else self.in_full()).get_column(header)

    def _cells(self, variable: Variable) -> Cells:
        header = self.header_of(variable)
        if header in self._computed:
            return read_cells(self._column(header), variable, Reading(date_order=self.reading.date_order))
        unit_columns = unit_headers(variable, header, self.headers)[:1]
        in_any_unit = replace(variable, maximum=math.inf) if unit_columns else variable
        cells = read_cells(self._column(header), in_any_unit, self.reading, self._census)
        for units in unit_columns:
            self._say(f"Read the units of {variable.name} from '{units}'.")
            cells = in_row_units(cells, self._column(units), variable, self.reading)
        return cells

    def _values(self, variable: Variable) -> pl.DataFrame:
        header = self.header_of(variable)
        key = (variable.name, header, variable.kind, variable.levels, variable.minimum, variable.maximum)
        if key not in self._read:
            cells = self._cells(variable)
            frame = pl.DataFrame({variable.name: cells.values, fault_column(variable.name): cells.faults})
            if not (cells.span and len(cells.span[:1000]) < 1000 and all(map(variable.is_possible, cells.span))):
                frame = cast(pl.DataFrame, check_ranges(nw.from_native(frame), [variable]).to_native())
            self._read[key] = self._judged(frame, variable, key)
        return self._read[key]

    def _reconciled(self, exam: pl.DataFrame) -> pl.DataFrame:
        key = tuple(exam.columns)
        if key not in self._read:
            frame = cast(pl.DataFrame, reconcile_gcs(nw.from_native(exam)).to_native())
            for name in gcs.NAMES:
                frame = self._judged(frame, VARIABLES[name], (name, "reconciled")) if name in exam.columns else frame
            self._read[key] = frame
        return self._read[key]

    def _judged(self, frame: pl.DataFrame, variable: Variable, key: Hashable) -> pl.DataFrame:
        typed, tolerated = self._column(self.header_of(variable)), _FAULTS_IN_AN_EXPORT if self.layout else 0
        judge, found = Judge(variable, typed.name, self.name, tolerated), find_faults(frame, variable.name, typed)
        self._census.decide(key, found, judge.require_usable, None)
        self.reports[variable.name] = judge.report(found)
        for notice in self._census.remarks(key, found, judge.notices):
            self._say(notice)
        return pl.DataFrame([c for c in frame if c.name != fault_column(variable.name) or c.count()])

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            notify(text)
