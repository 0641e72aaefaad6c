"""Writing files: whole or not at all, never over an input, and with users' text kept as text."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import polars as pl

from prehospital.errors import InputError

TABLE_FORMATS = (".csv", ".parquet", ".xlsx")
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_TEXT = 1_048_575, 16_384, 32_767
_FORMULA_START = r"^[\t\r]|^[ \t\r\n]*[=+\-@]"
_NUMBER = r"^\s*[+-]?((\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?)?\s*$"


def refuse_to_overwrite(targets: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    sources = [source for source in inputs if source and source.exists()]
    for target in targets:
        if target.exists() and any(map(target.samefile, sources)):
            raise InputError(f"{target} is an input of this command. Write the result somewhere else.")


def check_table_target(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    if path.suffix.lower() not in TABLE_FORMATS or path.is_dir():
        raise InputError(f"Cannot write a table to {path}. Name a file ending in {', '.join(TABLE_FORMATS)}.")
    refuse_to_overwrite([path], inputs)


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A scratch folder on the same disk as `folder`, from which finished files can be moved in one step."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".prehospital-", dir=folder) as scratch:
        yield Path(scratch)


def write_table(table: pl.DataFrame, path: Path) -> None:
    with staging(path.parent) as scratch:
        draft = scratch / path.name
        match path.suffix.lower():
            case ".parquet":
                table.write_parquet(draft)
            case ".xlsx":
                _write_excel(table, draft)
            case _:
                write_csv(table, draft)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)


def write_text(text: str, path: Path) -> None:
    with staging(path.parent) as scratch:
        (scratch / path.name).write_text(text, encoding="utf-8")
        (scratch / path.name).replace(path)


def write_csv(table: pl.DataFrame, target: Path | IO[bytes]) -> None:
    """CSV in which no cell or header can run as a spreadsheet formula."""
    _refuse_complex_columns(table)
    texts = table.select(pl.selectors.string(include_categorical=True) | pl.selectors.enum()).cast(pl.String)
    # All that needs changing sorts before "0" or between "=" and "A", and comparing is far quicker than searching.
    suspect = texts.select(((pl.all() < "0") | pl.all().is_between(pl.lit("="), pl.lit("A"), "left")).any())
    table = table.with_columns(
        _defused(column).replace("", None) for column in texts if suspect.get_column(column.name)[0]
    )
    headers = _defused(pl.Series(table.columns, dtype=pl.String))
    table.rename(dict(zip(table.columns, headers, strict=True))).write_csv(target)


def _refuse_complex_columns(table: pl.DataFrame) -> None:
    for name, dtype in table.schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Duration, pl.Object):
            raise InputError(f"Column '{name}' holds {dtype} values, which only a .parquet file can take.")


def _defused(texts: pl.Series) -> pl.Series:
    suspect = texts.str.contains(_FORMULA_START)
    if not suspect.any():
        return texts
    return ("'" + texts).zip_with((suspect & ~texts.str.contains(_NUMBER)).fill_null(False), texts).alias(texts.name)


def _write_excel(table: pl.DataFrame, path: Path) -> None:
    from xlsxwriter import Workbook

    _refuse_complex_columns(table)
    longest = max((c.str.len_chars().fill_null(0).max() or 0 for c in table if c.dtype == pl.String), default=0)
    if table.height > _EXCEL_ROWS or table.width > _EXCEL_COLUMNS or longest > _EXCEL_TEXT:  # type: ignore[operator]
        raise InputError(
            f"An Excel sheet holds {_EXCEL_ROWS:,} rows, {_EXCEL_COLUMNS:,} columns and {_EXCEL_TEXT:,} characters"
            " a cell, and this table is larger. Write a .csv or .parquet file."
        )
    options = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    with Workbook(path, options | {"default_date_format": "yyyy-mm-dd hh:mm"}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else 0)
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, table.columns)
        for number, row in enumerate(table.with_columns(map(_numbers_if_exact, table)).iter_rows(), 1):
            sheet.write_row(number, 0, row)


def _numbers_if_exact(column: pl.Series) -> pl.Series:
    """A column of plain numbers as numbers, for Excel's sums and filters. One with a `00123` stays text."""
    exact = column.dtype == pl.String and column.str.contains(r"^-?(0|[1-9]\d{0,8})(\.\d{1,6})?$").all()
    return column.cast(pl.Float64) if exact else column
