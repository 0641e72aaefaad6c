"""The few things that Narwhals cannot say to both DuckDB and Spark."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw

from prehospital.variables.steps import LazyFrame


@dataclass(frozen=True)
class Verdict:
    """A yes or no about a whole column, to stand beside every row."""

    name: str
    passed: nw.Expr
    reason: str
    """What a no means."""
    fatal: bool
    """Whether a no makes the query fail."""


def _summary(cells: LazyFrame, verdicts: Sequence[Verdict]) -> LazyFrame:
    return cells.select(verdict.passed.alias(verdict.name) for verdict in verdicts)


class DuckDB:
    name = "The DuckDB relation"
    joined_words = r"\1 \2"
    """In a regular expression's replacement: its two groups, with a space between."""

    @staticmethod
    def is_nan(number: nw.Expr) -> nw.Expr:
        """Through text, or DuckDB would take a Parquet file's least and greatest values as proof that there is none."""
        return number.cast(nw.String).cast(nw.Float64).is_nan()

    @staticmethod
    def renamed(native: Any, names: Sequence[str]) -> Any:
        from duckdb import SQLExpression

        return native.select(*(SQLExpression(f"#{position}").alias(name) for position, name in enumerate(names, 1)))

    @staticmethod
    def uncollated(frame: LazyFrame) -> LazyFrame:
        """Text compared by its bytes. Grouped under NOCASE, each cell of sites `a` and `A` would go to either one."""
        texts = [name for name, dtype in frame.collect_schema().items() if dtype == nw.String]
        columns = (
            f'"{name}"::VARCHAR COLLATE C AS "{name}"' if name in texts else f'"{name}"' for name in frame.columns
        )
        return nw.from_native(frame.to_native().select(", ".join(columns)))  # type: ignore[no-any-return]

    @staticmethod
    def with_verdicts(frame: LazyFrame, verdicts: Sequence[Verdict], cells: LazyFrame) -> LazyFrame:
        """A join to the one row that the bare `cells` give. It can shuffle the rows, so they are put back in order."""
        from duckdb import CaseExpression, ColumnExpression, ConstantExpression, FunctionExpression

        def enforced(verdict: Verdict) -> Any:
            failed = FunctionExpression("error", ConstantExpression(verdict.reason)) if verdict.fatal else False
            return CaseExpression(ColumnExpression(verdict.name), True).otherwise(failed).alias(verdict.name)

        found = _summary(cells, verdicts).to_native().select(*map(enforced, verdicts)).set_alias("verdicts")
        numbered = frame.to_native().select('*, row_number() OVER () AS ":row"').set_alias("rows")
        return nw.from_native(numbered.cross(found).order('":row" ASC'))  # type: ignore[no-any-return]

    @staticmethod
    def fenced(frame: LazyFrame, columns: Sequence[str]) -> LazyFrame:
        """The same rows, with these columns passed through a list of one.

        An optimiser cannot see through that. Otherwise it would fold every step behind a column into a later filter or
        grouping, as one expression that takes DuckDB seconds to plan and is too large for Spark to compile.
        """
        packed = ", ".join(f'"{column}"' for column in columns)
        native = frame.to_native().select(f"* EXCLUDE ({packed}), unnest([struct_pack({packed})], max_depth := 2)")
        return nw.from_native(native)  # type: ignore[no-any-return]


class Spark:
    name = "The Spark DataFrame"
    joined_words = "$1 $2"
    is_nan = staticmethod(nw.Expr.is_nan)

    @staticmethod
    def renamed(native: Any, names: Sequence[str]) -> Any:
        return native.toDF(*names)

    @staticmethod
    def uncollated(frame: LazyFrame) -> LazyFrame:
        """The cast of each text to a plain string has done that."""
        return frame

    @staticmethod
    def with_verdicts(frame: LazyFrame, verdicts: Sequence[Verdict], cells: LazyFrame) -> LazyFrame:
        """A subquery on the bare `cells`. A window would send every row to one machine, and a join drop their order."""
        from pyspark.sql import functions

        def enforced(verdict: Verdict) -> Any:
            failed = functions.raise_error(verdict.reason) if verdict.fatal else False
            return functions.when(functions.col(verdict.name), True).otherwise(failed).alias(verdict.name)

        found = _summary(cells, verdicts).to_native()
        judged = frame.to_native().withColumn(":all", found.select(functions.struct(*map(enforced, verdicts))).scalar())
        return nw.from_native(judged.select(*frame.columns, "`:all`.*"))  # type: ignore[no-any-return]

    @staticmethod
    def fenced(frame: LazyFrame, columns: Sequence[str]) -> LazyFrame:
        from pyspark.sql import functions

        others = [column for column in frame.columns if column not in columns]
        native = frame.to_native().select(*others, functions.inline(functions.array(functions.struct(*columns))))
        return nw.from_native(native)  # type: ignore[no-any-return]
