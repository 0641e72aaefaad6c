"""Patients who stay in Spark or DuckDB. Only counts of their cells reach this machine."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Self

import narwhals as nw
import polars as pl

from prehospital.cohort.cohort import Cohort, Grouping, TooManyCells
from prehospital.cohort.engine_rows import RESULTS, EngineRows
from prehospital.errors import InputError
from prehospital.models import Model
from prehospital.models.table import column_for, from_total, number_of
from prehospital.readers.engines.queries import PLACE, VALUE, fenced, fetched, stacked
from prehospital.stats.tally import Tally
from prehospital.variables import Variable
from prehospital.variables.steps import LazyFrame, column_of

MOST_CELLS = 2_000_000
MOST_VALUES = 20_000
"""Of one variable, counted once with the outcome and once without."""
COUNT = ":count"


@dataclass(frozen=True, eq=False)
class ScoredCells(Cohort):
    """Cells that hold each model's total in place of its inputs."""

    def results(self, model: Model, wanted: list[str]) -> pl.DataFrame:
        total, outside = (nw.col(column_for(model, name)) for name in RESULTS)
        results = {"total": total, "outside": outside} | from_total(model, total)
        return nw.from_native(self.patients).select(results[name].alias(name) for name in wanted).to_native()


@dataclass(frozen=True, eq=False)
class EngineCohort:
    """See `Patients`."""

    rows: EngineRows
    census: Cohort
    drawn: Cohort | None = None
    where: nw.Expr | None = None
    """Which of the rows are these patients, if not all."""

    @classmethod
    def with_known_outcome(cls, frame: LazyFrame, census: Cohort) -> Self:
        outcome = column_of(census.outcome)
        return cls(EngineRows(fenced(frame, [outcome]).drop_nulls(outcome).select(frame.columns)), census)

    @property
    def frame(self) -> LazyFrame:
        return self.rows.frame if self.where is None else self.rows.frame.filter(self.where)

    @property
    def variables(self) -> Mapping[str, Variable]:
        return self.census.variables

    @property
    def outcome(self) -> str:
        return self.census.outcome

    @property
    def size(self) -> int:
        return self.census.size

    @property
    def events(self) -> int:
        return self.census.events

    @property
    def sample(self) -> Cohort:
        assert self.drawn is not None, "a sample is drawn with the split"
        return self.drawn

    def cells(self, models: Sequence[Model], by: Grouping | None = None) -> Cohort:
        frame, results = self._scored(models)
        cells = self._counted(frame, results, by or {})
        return self._cohort(cells, ScoredCells if models else Cohort)

    def cells_for_each(self, models: Sequence[Model], by: Grouping | None = None) -> Iterable[Cohort]:
        frame, results = self._scored(models)
        totals, outside = results[::2], results[1::2]
        beside = [column_of(name) for name in (self.outcome, *(by or {}))]
        frame = stacked(frame, [nw.col(total) for total in totals], [*beside, *outside])
        own = nw.coalesce(nw.when(nw.col(PLACE) == place).then(name) for place, name in enumerate(outside))
        cells = self._counted(frame.with_columns(own.alias(":outside")), [PLACE, VALUE, ":outside"], by or {})
        for place, model in enumerate(models):
            names = {VALUE: column_for(model, "total"), ":outside": column_for(model, "outside")}
            yield self._cohort(cells.filter(pl.col(PLACE) == place).rename(names), ScoredCells)

    def tallies(self, names: Sequence[str]) -> Iterable[Tally]:
        if not names:
            return
        event = column_of(self.outcome)
        values = stacked(self.frame, [number_of(self.variables[name]) for name in names], [event]).drop_nulls(VALUE)
        counts = values.group_by(PLACE, VALUE, event).agg(nw.len().alias(COUNT))
        told_apart = counts.with_columns(nw.when(nw.len().over(PLACE) <= MOST_VALUES).then(VALUE).alias(VALUE))
        found = fetched(told_apart.group_by(PLACE, VALUE, event).agg(nw.col(COUNT).sum().cast(nw.Int64)))
        for place in range(len(names)):
            own = found.filter(pl.col(PLACE) == place).group_by(VALUE)
            by_value = own.agg(events=pl.col(COUNT).filter(event).sum(), sizes=pl.col(COUNT).sum()).sort(VALUE)
            numbers, events, sizes = (column.to_numpy() for column in by_value)
            yield Tally(numbers, events, sizes - events)

    def require_all(self, cells: Cohort) -> None:
        if (cells.size, cells.events) != (self.size, self.events):
            raise InputError(
                f"The table gave {self.size:,} patients and {self.events:,} events when first read, and then"
                f" {cells.size:,} and {cells.events:,}. Save or cache it, so that it stays the same during the study."
            )

    def _scored(self, models: Sequence[Model]) -> tuple[LazyFrame, list[str]]:
        """The frame with each model's total and `outside`, and the names of those columns."""
        self.rows.score(models)
        return self.frame, [column_for(model, name) for model in models for name in RESULTS]

    def _counted(self, frame: LazyFrame, keys: Sequence[str], by: Grouping) -> pl.DataFrame:
        """The least number or date in a group stands for them all."""
        variables = [self.variables[name] for name in (self.outcome, *by)]
        exact = [column_of(v.name) for v in variables if v.kind not in ("number", "date")]
        banded = [v for v in variables if v.kind in ("number", "date")]
        bands = {f":band{place}": _band(variable, by[variable.name]) for place, variable in enumerate(banded)}
        least = [nw.col(column_of(variable.name)).min() for variable in banded]
        cells = _count_by(frame.with_columns(**bands) if bands else frame, [*keys, *exact, *bands], least)
        return as_patients(cells, variables)

    def _cohort(self, cells: pl.DataFrame, kind: type[Cohort]) -> Cohort:
        self.require_all(cohort := kind.of(cells, self.variables, self.outcome, cells[COUNT].to_numpy()))
        return cohort


def take_census(
    frame: LazyFrame, variables: Mapping[str, Variable], outcome: str, keys: Sequence[str] = ()
) -> pl.DataFrame:
    """The COUNT of rows by outcome, site and `keys`, at their first date. Their last has a cell that counts nobody."""
    dates = [nw.col("date").min(), nw.col("date").max().alias(":last")] * ("date" in variables)
    cells = _count_by(frame, [column_of(outcome), *["site"] * ("site" in variables), *keys], dates)
    if dates:
        cells = pl.concat([cells, cells.with_columns(pl.col(COUNT) * 0, date=":last")])
    return as_patients(cells, [variables[outcome]])


def _count_by(frame: LazyFrame, keys: Sequence[str], summaries: Sequence[nw.Expr]) -> pl.DataFrame:
    cells = fetched(frame.group_by(keys).agg(*summaries, nw.len().alias(COUNT)).head(MOST_CELLS + 1))
    if cells.height > MOST_CELLS:
        raise TooManyCells(
            f"The patients fall into over {MOST_CELLS:,} cells, which is too many to bring back from the engine."
            " Name fewer models at a time, or round the fractional inputs of those that take them as they are."
        )
    return cells.sort(keys)


def as_patients(table: pl.DataFrame, variables: Iterable[Variable]) -> pl.DataFrame:
    """With these variables under their own names, and levels as a reader gives them."""
    named = {column_of(variable.name): variable for variable in variables}
    levels = {column: pl.Enum(variable.choices) for column, variable in named.items() if variable.kind == "levels"}
    return table.cast(levels).rename({column: variable.name for column, variable in named.items()})  # type: ignore[arg-type]


def _band(variable: Variable, cuts: Sequence[float]) -> nw.Expr:
    column = nw.col(column_of(variable.name))
    if variable.kind == "date":
        return column.dt.year() * 4 + (column.dt.month() - 1) // 3
    return reduce(add, ((column >= cut).cast(nw.Int16) for cut in (-math.inf, *cuts)))
