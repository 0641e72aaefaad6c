"""What a study asks of an engine besides Narwhals expressions: to stack columns, hold rows and answer."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

import narwhals as nw
import polars as pl

from prehospital.readers.engine_dialects import DuckDB, Spark
from prehospital.variables.steps import LazyFrame

PLACE, VALUE = ":place", ":value"


def fetched(frame: LazyFrame) -> pl.DataFrame:
    return cast(pl.DataFrame, pl.from_arrow(frame.collect("pyarrow").to_native()))


def stacked(frame: LazyFrame, values: Sequence[nw.Expr], beside: Sequence[str] = ()) -> LazyFrame:
    """For each row, a row for each of `values`, with its PLACE among them and its VALUE.

    On DuckDB, Narwhals's `unpivot` would drop the nulls, and leave a view behind.
    """
    names = [f"{VALUE}{place}" for place in range(len(values))]
    native = frame.select(*beside, *(value.alias(name) for value, name in zip(values, names, strict=True))).to_native()
    if frame.implementation.is_duckdb():
        from duckdb import ColumnExpression, FunctionExpression, SQLExpression

        row = FunctionExpression("unnest", FunctionExpression("list_value", *map(ColumnExpression, names)))
        columns = SQLExpression(f"unnest(range({len(names)}))").alias(PLACE), row.alias(VALUE)
        return cast(LazyFrame, nw.from_native(native.select(*map(ColumnExpression, beside), *columns)))
    from pyspark.sql import functions

    both = functions.posexplode(functions.array(*names)).alias(PLACE, VALUE)
    return cast(LazyFrame, nw.from_native(native.select(*beside, both)))


def fenced(frame: LazyFrame, columns: Sequence[str]) -> LazyFrame:
    return (DuckDB if frame.implementation.is_duckdb() else Spark).fenced(frame, columns)


@contextmanager
def held(frame: LazyFrame) -> Iterator[LazyFrame]:
    """The frame, worked out once and kept by the engine, in its memory or on its disk."""
    native = frame.to_native()
    if not frame.implementation.is_duckdb():
        try:
            yield nw.from_native(native.persist())
        finally:
            native.unpersist()
        return
    view, table = (f"prehospital_{uuid.uuid4().hex}" for _ in range(2))
    try:
        native.query(view, f"CREATE TEMPORARY TABLE {table} AS FROM {view}")
        yield nw.from_native(native.query(view, f"FROM {table}"))
    finally:
        native.query(view, f"DROP TABLE IF EXISTS {table}")
        native.query(view, f"DROP VIEW {view}")
