"""A workbook in which text stays text."""

from collections.abc import Iterable
from typing import IO, cast

import polars as pl

from prehospital.errors import InputError

_ROWS, _COLUMNS, _TEXT = 1_048_575, 16_384, 32_767


def write_excel(batches: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    from xlsxwriter import Workbook

    table = _within_limits(batches)
    options = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    with Workbook(file, options | {"default_date_format": "yyyy-mm-dd hh:mm"}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else 0)
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, table.columns)
        for number, row in enumerate(table.with_columns(map(_numbers_if_exact, table)).iter_rows(), 1):
            sheet.write_row(number, 0, row)


def _within_limits(batches: Iterable[pl.DataFrame]) -> pl.DataFrame:
    taken: list[pl.DataFrame] = []
    for batch in batches:
        taken.append(batch)
        longest = max((cast(int, c.str.len_chars().max() or 0) for c in batch if c.dtype == pl.String), default=0)
        if sum(map(len, taken)) > _ROWS or batch.width > _COLUMNS or longest > _TEXT:
            raise InputError(
                f"An Excel sheet holds {_ROWS:,} rows, {_COLUMNS:,} columns and {_TEXT:,} characters a cell, and this"
                " table is larger. Write a .csv or .parquet file."
            )
    return pl.concat(taken)


def _numbers_if_exact(column: pl.Series) -> pl.Series:
    """A column of plain numbers as numbers, for Excel's sums and filters. One with a `00123` stays text."""
    exact = column.dtype == pl.String and column.str.contains(r"^-?(0|[1-9]\d{0,8})(\.\d{1,6})?$").all()
    return column.cast(pl.Float64) if exact else column
