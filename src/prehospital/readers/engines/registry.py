"""A Spark DataFrame or DuckDB relation as a study's registry."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import narwhals as nw
import polars as pl

from prehospital.errors import InputError
from prehospital.models import Model
from prehospital.models.table import with_blanks
from prehospital.readers.engines.inference import miniatures
from prehospital.readers.engines.queries import fetched
from prehospital.readers.engines.table import EngineTable, checked
from prehospital.readers.faults import ColumnReport, UnusableColumn
from prehospital.readers.registry import Registry
from prehospital.readers.settings import Reading
from prehospital.variables import VARIABLES, Variable, gcs
from prehospital.variables.checks import Fault, fault_column, reconcile_gcs
from prehospital.variables.steps import LazyFrame, column_of

_FAULTS = (Fault.unreadable, Fault.impossible, Fault.contradictory)
_MARKER = Variable("simulated", "Simulated", "yes_no")


class EngineRegistry(Registry):
    """It reads a table with the same headers and no rows, and judges each column by the engine's counts of all rows.

    So `patients` raises what it would for the rows, and says which variables can be read. `lazily` reads them.
    """

    def __init__(self, data: Any, reading: Reading) -> None:
        self._engine = EngineTable(data, reading)
        self._engine.rows = self._engine.dialect.uncollated(self._engine.rows)
        super().__init__(self._engine.registry.source, reading)
        self.name, self._engine.registry = self._engine.dialect.name, self
        self._counts: dict[Hashable, dict[str, int]] = {}
        self._reconciled_counts: dict[str, dict[str, int]] = {}
        self._miniatures: dict[str, pl.Series] = {}
        self._wanted: list[Variable] = []

    def lazily(self, variables: Collection[Variable], models: Iterable[Model]) -> LazyFrame:
        """Checked values, each in its `column_of`, of variables that `patients` gave or that `models` do without."""
        frame = reconcile_gcs(self._checked([v for v in variables if v.name in self.reports and self.candidates(v)]))
        for model in models:
            frame = with_blanks(model, frame)
        return frame.select(column_of(variable.name) for variable in variables)

    def patients(self, variables: Iterable[Variable], needed: Collection[str] = ()) -> pl.DataFrame:
        self._wanted = list(variables)
        return super().patients(self._wanted, needed)

    def known(self, variable: Variable) -> int:
        self.patients([variable], [variable.name])
        return (self._reconciled_counts.get(variable.name) or self._counts[self._key(variable)])["known"]

    def is_simulated(self) -> bool:
        if not self.candidates(_MARKER):
            return False
        marked = self._checked([_MARKER]).select(_MARKER.name).filter(nw.col(_MARKER.name))
        return not fetched(marked.head(1)).is_empty()

    def as_it_is(self, header: str, name: str) -> Variable:
        alone = replace(self.source, table=self._miniature(header).to_frame())
        variable = Registry(alone, self.reading.model_copy(update={"columns": {}})).as_it_is(header, name)
        dtype = self._engine.rows.collect_schema()[self._engine.columns[header]]
        if variable.kind == "number" and not dtype.is_numeric():
            self._say(f"{self.name}: column '{header}' holds numbers as text. Cast it, if it is to be a predictor.")
            return replace(variable, kind="text")
        return variable

    def _miniature(self, header: str) -> pl.Series:
        if header not in self._miniatures:
            known = {header for variable in VARIABLES.values() for header in self.candidates(variable)}
            headers = [h for h in self.headers if h == header or not (h in known or h in self._miniatures)]
            found = miniatures(self._engine.rows, [self._engine.columns[h] for h in headers])
            self._miniatures |= {h: found[self._engine.columns[h]].alias(h) for h in headers}
        return self._miniatures[header]

    def _judged(self, frame: pl.DataFrame, variable: Variable, key: Hashable) -> pl.DataFrame:
        name, reconciled = variable.name, key == (variable.name, "reconciled")
        if not reconciled and self._key(variable) not in self._counts:
            self._count(variable)
        counts = self._reconciled_counts[name] if reconciled else self._counts[self._key(variable)]
        if not (reconciled or counts["usable"]):
            raise UnusableColumn(self._engine.verdict(self._engine.typed(variable), fatal=True).reason)
        header, faults = self.header_of(variable), [counts[fault.name] for fault in _FAULTS]
        self.reports[name] = ColumnReport(name, header, counts["known"] - counts["restored"], *faults)
        for fault, count in zip(_FAULTS, faults, strict=True):
            if count:
                self._say(f"{self.name}: column '{header}': {count:,} cells are {fault.words}, and count as missing.")
        return frame.drop(fault_column(name), strict=False)

    def _reconciled(self, exam: pl.DataFrame) -> pl.DataFrame:
        if tuple(exam.columns) not in self._read:
            frame = reconcile_gcs(self._checked([VARIABLES[name] for name in gcs.NAMES if name in exam]))
            found = _aggregated(frame, [_counters(name, frame, reconciled=True) for name in gcs.NAMES])
            self._reconciled_counts = dict(zip(gcs.NAMES, found, strict=True))
        return super()._reconciled(exam)

    def _count(self, variable: Variable) -> None:
        """One pass counts this variable, and any other that is likely to be asked for."""
        columns = {}
        for other in (*VARIABLES.values(), *self._wanted):
            with suppress(InputError):  # it is raised again if that one is asked for
                if self.candidates(other) and self._key(other) not in self._counts:
                    (column := self._engine.typed(other)).steps()
                    columns[other.name] = column
        columns[variable.name] = self._engine.typed(variable)
        frame = checked(self._engine.rows, list(columns.values()))
        counters = [
            _counters(column.name, frame) | {"usable": self._engine.verdict(column, fatal=True).passed}
            for column in columns.values()
        ]
        keys = (self._key(column.variable) for column in columns.values())
        self._counts |= dict(zip(keys, _aggregated(frame, counters), strict=True))

    def _checked(self, variables: Sequence[Variable]) -> LazyFrame:
        return checked(self._engine.rows, [self._engine.typed(variable) for variable in variables])

    def _key(self, variable: Variable) -> Hashable:
        return (
            variable.name,
            self.header_of(variable),
            variable.kind,
            variable.levels,
            variable.minimum,
            variable.maximum,
        )


def _counters(name: str, frame: LazyFrame, reconciled: bool = False) -> dict[str, nw.Expr]:
    """Only a `reconciled` cell can be contradictory, or `restored`: faulty, with a value from other columns."""
    value, fault = nw.col(name), nw.col(fault_column(name))
    if fault_column(name) not in frame.columns:
        return {"known": value.count()}
    faulty = {kind.name: fault == kind.value for kind in _FAULTS if reconciled or kind != Fault.contradictory}
    if reconciled:
        faulty["restored"] = (fault <= Fault.contradictory.value) & ~value.is_null()
    return {"known": value.count()} | {what: rows.cast(nw.Int32).sum() for what, rows in faulty.items()}


def _aggregated(frame: LazyFrame, counters: Sequence[dict[str, nw.Expr]]) -> list[dict[str, int]]:
    """Each column's counts, all in one pass. Those that were not asked for are 0."""
    found = fetched(frame.select(e.alias(f"{what}{at}") for at, own in enumerate(counters) for what, e in own.items()))
    return [
        defaultdict(int, {what: int(found[f"{what}{at}"].item() or 0) for what in own})
        for at, own in enumerate(counters)
    ]
