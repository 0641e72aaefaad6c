"""What a study asks of an engine besides Narwhals expressions: its settings, stacked columns, held rows, answers."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, cast

import narwhals as nw
import polars as pl
from narwhals.dependencies import is_duckdb_relation

from prehospital.readers.engines.dialects import DuckDB, Spark
from prehospital.variables.steps import LazyFrame

PLACE, VALUE = ":place", ":value"
_SPARK_SETTINGS = {
    "spark.sql.codegen.hugeMethodLimit": "8000",  # Java would interpret a longer method
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",  # or a few rows are held in 200 parts
}


@contextmanager
def tuned(data: Any) -> Iterator[None]:
    """Meanwhile, a Spark session has the settings that suit a study, but for any that its user has set."""
    with ExitStack() as restore:
        for name, value in ({} if is_duckdb_relation(data) else _SPARK_SETTINGS).items():
            settings = data.sparkSession.conf
            if settings.get(name, None) is None:
                restore.callback(settings.unset, name)
                settings.set(name, value)
        yield


def fetched(frame: LazyFrame) -> pl.DataFrame:
    return cast(pl.DataFrame, pl.from_arrow(frame.collect("pyarrow").to_native()))


def stacked(frame: LazyFrame, values: Sequence[nw.Expr], beside: Sequence[str] = ()) -> LazyFrame:
    """For each row, a row for each of `values`, with its PLACE among them and its VALUE.

    On DuckDB, Narwhals's `unpivot` would drop the nulls.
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
            native.persist().count()
            yield frame
        finally:
            native.unpersist()
        return
    table, alias = (f"prehospital_{uuid.uuid4().hex}" for _ in range(2))  # a user's table would hide its namesake
    made = native.query(alias, f"CREATE TEMPORARY TABLE {table} AS FROM {alias}")
    try:  # a relation does not give out its connection; and a query on `native` would still bind all its steps
        yield nw.from_native(made.query(alias, f"FROM {table}"))
    finally:
        made.query(alias, f"DROP TABLE {table}")
