"""A Spark DataFrame or DuckDB relation, read lazily: its rows stay in the engine."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import polars as pl
from narwhals.dependencies import is_duckdb_relation

from prehospital.errors import InputError
from prehospital.readers.engines.cells import TypedColumn
from prehospital.readers.engines.dialects import DuckDB, Spark, Verdict
from prehospital.readers.mapping import unit_headers
from prehospital.readers.registry import Registry
from prehospital.readers.settings import Reading
from prehospital.variables import VARIABLES, Variable, gcs
from prehospital.variables.checks import Fault, check_ranges, fault_column, reconcile_gcs
from prehospital.variables.steps import Computation, LazyFrame


class EngineTable:
    def __init__(self, data: Any, reading: Reading) -> None:
        self.dialect: type[DuckDB | Spark] = DuckDB if is_duckdb_relation(data) else Spark
        self.reading, headers = reading, list(data.columns)
        self._refuse_unsupported(data, headers)
        self.registry = Registry(pl.DataFrame(schema=dict.fromkeys(headers, pl.String)), reading)
        """The same headers with no rows. It says which column holds which variable."""
        self.registry.name = self.dialect.name
        if self.registry.layout or "VSTYPE" in map(str.upper, headers):
            raise InputError(
                f"{self.dialect.name} has a registry export's headers, and exports are not decoded in an engine."
                " Give the export's path, or give the engine what `prehospital.read` makes of it."
            )
        self.columns = {header: f":{position}" for position, header in enumerate(headers)}
        """Each header's column in `rows`, under a name that nothing can clash with or misread."""
        self.rows: LazyFrame = nw.from_native(self.dialect.renamed(data, list(self.columns.values())))
        self._dtypes = self.rows.collect_schema()

    def patients(
        self, variables: Iterable[Variable], needed: Collection[str] = (), onto: LazyFrame | None = None
    ) -> LazyFrame:
        """`rows`, or a frame made from them, with what `Registry.patients` gives. Each variable has its `column_of`.

        Whether a column is usable hangs on all its cells. So their count is part of the query, which fails
        when it runs if a needed column is unusable.
        """
        wanted = {variable.name: variable for variable in variables}
        self.registry.patients(wanted.values(), needed)
        related = (wanted.get(name) or VARIABLES[name] for name in gcs.with_relatives(list(wanted)))
        columns = [self.typed(variable) for variable in related if self.registry.candidates(variable)]
        if not columns:
            return onto or self.rows
        essential = gcs.with_relatives([*needed, "age", "arrest"])
        verdicts = [self.verdict(column, column.variable.name in essential) for column in columns]
        judged = checked(self.dialect.with_verdicts(onto or self.rows, verdicts, checked(self.rows, columns)), columns)
        read = [
            nw.when(nw.col(verdict.name)).then(nw.col(name)).alias(name)
            for column, verdict in zip(columns, verdicts, strict=True)
            for name in (column.name, *[fault_column(column.name)] * column.can_be_faulty)
        ]
        patients = judged.select(*(onto or self.rows).columns, *read)
        return reconcile_gcs(patients) if set(wanted) & set(gcs.NAMES) else patients

    def typed(self, variable: Variable) -> TypedColumn:
        header = self.registry.candidates(variable)[0]
        if units := unit_headers(variable, header, self.registry.headers):
            raise InputError(
                f"{self.dialect.name} gives each row's unit of {variable.name} in '{units[0]}', which is not applied"
                f" in an engine. Convert '{header}' to {variable.unit}, and drop '{units[0]}'."
            )
        column = self.columns[header]
        return TypedColumn(variable, header, nw.col(column), self._dtypes[column], self.reading, self.dialect)

    def verdict(self, column: TypedColumn, fatal: bool) -> Verdict:
        name = column.variable.name
        reason = (
            f"{self.dialect.name}: column '{column.header}' cannot be read as {name}: most of its cells are unreadable"
            f" or impossible{', or it is coded 1 and 2' * (column.variable.kind == 'yes_no')}. Each should be"
            f" {column.variable.expected}. Correct the column; or explain its codes with"
            f" codes={{'{name}': {{CODE: MEANING}}}}; or read another with columns={{'{name}': HEADER}}."
        )
        return Verdict(f":{column.name}:usable", _is_usable(column), reason, fatal)

    def _refuse_unsupported(self, data: Any, headers: list[str]) -> None:
        name = self.dialect.name
        if self.reading.computed:
            raise InputError(f"{name} cannot take computed columns. Add them to it with the engine's own SQL.")
        if twice := [header for header, count in Counter(headers).items() if count > 1]:
            raise InputError(f"{name} has more than one column named '{twice[0]}'. Rename one.")
        if self.dialect is Spark and data.isStreaming:
            raise InputError(f"{name} is a stream, whose columns cannot be judged whole. Score it in `foreachBatch`.")


def checked(rows: LazyFrame, columns: Sequence[TypedColumn]) -> LazyFrame:
    cells = Computation.side_by_side(Computation(*column.steps()) for column in columns).run(rows)
    return check_ranges(cells, [replace(column.variable, name=column.name) for column in columns])


def _is_usable(column: TypedColumn) -> nw.Expr:
    """As in `Judge.require_usable`, no more cells are faulty than known. Nor may either of 1 and 2 be the yes."""
    surplus = nw.col(column.name).is_null().cast(nw.Int32) - 1
    if column.can_be_faulty:
        surplus += (nw.col(fault_column(column.name)) <= Fault.impossible.value).cast(nw.Int32).fill_null(0)
    usable = surplus.sum() <= 0
    if (twos := column.surplus_of_twos()) is not None:
        usable &= twos.sum() <= 0
    return usable.fill_null(True)
