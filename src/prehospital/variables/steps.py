"""A computation on a table, as steps that Polars, DuckDB and Spark all run to the same result."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any, TypeVar

import narwhals as nw
import polars as pl

LazyFrame = nw.LazyFrame[Any]
Frame = TypeVar("Frame", nw.DataFrame[Any], LazyFrame)

_TYPE_NAMES: dict[type, tuple[pl.DataType, str]] = {
    bool: (pl.Boolean(), "boolean"),
    int: (pl.Int32(), "integer"),
    float: (pl.Float64(), "double"),
    str: (pl.String(), "string"),
}


@dataclass(frozen=True, eq=False)
class Lookup:
    """A new column: `values[index]`, where None gives null.

    Narwhals has only `replace_strict`, which hashes on Polars, scans the whole table for each row on DuckDB and
    Spark, and is missing on Spark Connect. So this one operation is each engine's own array indexing.
    """

    name: str
    index: str
    values: Sequence[Any]
    kind: type

    @cached_property
    def on_polars(self) -> pl.Expr:
        return pl.lit(pl.Series(self.values, dtype=_TYPE_NAMES[self.kind][0])).gather(self.index)

    @cached_property
    def on_duckdb(self) -> Any:
        from duckdb import ColumnExpression, ConstantExpression, FunctionExpression

        shape = json.dumps([_TYPE_NAMES[self.kind][1]])
        table = FunctionExpression("from_json", *map(ConstantExpression, (json.dumps(self.values), shape)))
        return FunctionExpression("list_extract", table, ColumnExpression(self.index) + 1)

    @property
    def on_spark(self) -> Any:
        from pyspark.sql import functions

        table = functions.from_json(functions.lit(json.dumps(self.values)), f"array<{_TYPE_NAMES[self.kind][1]}>")
        return functions.get(table, self.index)


Step = Sequence[nw.Expr | Lookup]
"""Columns to add. They can use those of earlier steps, which keeps an engine's expressions small."""


def run(frame: Frame, steps: Iterable[Step]) -> Frame:
    for step in steps:
        if lookups := [column for column in step if isinstance(column, Lookup)]:
            frame = _look_up(frame, lookups)
        if expressions := [column for column in step if isinstance(column, nw.Expr)]:
            frame = frame.with_columns(expressions)
    return frame


def side_by_side(computations: Iterable[Sequence[Step]]) -> list[Step]:
    """Independent computations as one, with no more steps than the longest."""
    return [list(chain(*steps)) for steps in zip_longest(*computations, fillvalue=())]


def _look_up(frame: Frame, lookups: list[Lookup]) -> Frame:
    native = frame.to_native()
    if frame.implementation.is_polars():
        native = native.with_columns(**{lookup.name: lookup.on_polars for lookup in lookups})
    elif frame.implementation.is_duckdb():
        native = native.select("*", *(lookup.on_duckdb.alias(lookup.name) for lookup in lookups))
    else:
        native = native.withColumns({lookup.name: lookup.on_spark for lookup in lookups})
    return nw.from_native(native)  # type: ignore[no-any-return]


def column_of(name: str) -> str:
    """A variable's column. To DuckDB and Spark a dot in a name is a path, and a capital is no difference."""
    return re.sub(r"[^a-z0-9_]", lambda match: f"%{ord(match[0]):x}%", name)


def rounded(number: nw.Expr, decimals: int) -> nw.Expr:
    """Ties go to the even digit. Left to `round`, they would do so only on Polars."""
    no_fraction = 1.5 * 2**52  # a float of this size has none
    return ((number * 10.0**decimals + no_fraction - no_fraction) * 10.0**-decimals).round(decimals)
