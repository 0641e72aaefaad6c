"""A computation on a table, as steps that Polars, DuckDB and Spark all run to the same result."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain, zip_longest
from typing import Any, TypeVar, cast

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

    def on_polars(self) -> pl.Expr:
        return pl.lit(pl.Series(self.values, dtype=_TYPE_NAMES[self.kind][0])).gather(self.index).alias(self.name)

    def on_duckdb(self) -> Any:
        from duckdb import ColumnExpression, ConstantExpression, FunctionExpression

        shape = json.dumps([_TYPE_NAMES[self.kind][1]])
        table = FunctionExpression("from_json", *map(ConstantExpression, (json.dumps(self.values), shape)))
        return FunctionExpression("list_extract", table, ColumnExpression(self.index) + 1).alias(self.name)

    def on_spark(self) -> Any:
        from pyspark.sql import functions

        table = functions.from_json(functions.lit(json.dumps(self.values)), f"array<{_TYPE_NAMES[self.kind][1]}>")
        return functions.get(table, self.index).alias(self.name)


Step = Sequence[nw.Expr | Lookup]
"""Columns to add. They can use those of earlier steps, which keeps an engine's expressions small."""


class Computation:
    def __init__(self, *steps: Step) -> None:
        self.steps = list(filter(None, steps))

    @classmethod
    def side_by_side(cls, computations: Iterable["Computation"]) -> "Computation":
        """Independent computations as one, with no more steps than the longest."""
        return cls(*(list(chain(*steps)) for steps in zip_longest(*(c.steps for c in computations), fillvalue=())))

    def run(self, frame: Frame) -> Frame:
        if frame.implementation.is_polars():
            query = reduce(pl.LazyFrame.with_columns, self._on_polars, frame.to_native().lazy())
            return cast(Frame, nw.from_native(query if isinstance(frame, nw.LazyFrame) else collect(query)))
        for step in self.steps:
            if lookups := [column for column in step if isinstance(column, Lookup)]:
                frame = cast(Frame, nw.from_native(_look_up(frame, lookups)))
            if expressions := [column for column in step if isinstance(column, nw.Expr)]:
                frame = frame.with_columns(expressions)
            if frame.implementation.is_spark_like():
                frame = cast(Frame, nw.from_native(_in_a_new_method(frame.to_native())))
        return frame

    @cached_property
    def _on_polars(self) -> list[list[pl.Expr]]:
        """Kept, since Narwhals takes longer to translate the steps than Polars to run them on 100,000 rows."""
        return [[c.on_polars() if isinstance(c, Lookup) else _translated(c) for c in step] for step in self.steps]


def collect(query: pl.LazyFrame) -> pl.DataFrame:
    """The rows are in memory already, where Polars' streaming engine only adds work."""
    return query.collect(engine="in-memory")


def _translated(expression: nw.Expr) -> pl.Expr:
    found: list[pl.Expr] = []

    class Recorder(pl.LazyFrame):
        def with_columns(self, *expressions: Any, **_: Any) -> pl.LazyFrame:
            found.extend(expressions)
            return self

    nw.from_native(Recorder()).with_columns(expression)
    return found[0]


def _look_up(frame: Frame, lookups: list[Lookup]) -> Any:
    if frame.implementation.is_duckdb():
        return frame.to_native().select("*", *(lookup.on_duckdb() for lookup in lookups))
    return frame.to_native().select("*", *(lookup.on_spark() for lookup in lookups))


def _in_a_new_method(native: Any) -> Any:
    """The same rows. Spark starts a new method at a generator, and Java would not compile one of over 8,000 bytes."""
    return native.selectExpr("*", "explode(array(0)) AS `:once`").drop(":once")


def column_of(name: str) -> str:
    """A variable's column. To DuckDB and Spark a dot in a name is a path, and a capital is no difference."""
    return re.sub(r"[^a-z0-9_]", lambda match: f"%{ord(match[0]):x}%", name)


def numbered(digits: Iterable[tuple[nw.Expr, int]]) -> nw.Expr:
    """Each row's position in the `itertools.product` of some choices, given its choice and their count for each."""
    (number, _), *rest = digits
    for digit, count in rest:
        number = number * count + digit
    return number.cast(nw.Int32)


def rounded(number: nw.Expr, decimals: int) -> nw.Expr:
    """Ties go to the even digit. Left to `round`, they would do so only on Polars."""
    no_fraction = 1.5 * 2**52  # a float of this size has none
    return ((number * 10.0**decimals + no_fraction - no_fraction) * 10.0**-decimals).round(decimals)
