"""CSV in which no cell or header can run as a spreadsheet formula.

Most tables need no quotes and hold no formula. The written bytes show that far more quickly than the cells do.
"""

import io
from collections.abc import Iterator
from typing import IO, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

AS_TYPED = "\0as typed"
"""A first column that holds a row's own cells, as harmless CSV already. No header of a text file has a NUL."""

_FORMULA_START = r"^[\t\r]|^[ \t\r\n]*[=+\-@]"
_NUMBER = r"^\s*[+-]?((\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?)?\s*$"
_SUSPECT_ROW = r'(?:^|,)(?:"[\s=+\-@]|\t|\s*(?:[=@]|[+-](?:\d+\.?\d*[^\d.,]|\d+\.\d*\.|[^\d,])))'
"""Finds a cell that is not plainly harmless, as a negative number is."""
_TEXT = pl.selectors.string(include_categorical=True) | pl.selectors.enum()
_BLOCK = 1 << 18  # stays in the processor's cache


def write_csv(table: pl.DataFrame, target: IO[bytes], header: bool = True) -> None:
    if AS_TYPED in table:
        added = [_as_cells(column) for column in table.select(_TEXT) if column.name != AS_TYPED]
        table.with_columns(added).write_csv(target, include_header=False, quote_style="never")
        return
    for rows in [pl.DataFrame([table.columns], orient="row")] * header + [table]:
        text = _written(rows)
        if _may_hold_formula(text) and (defused := list(_defused(rows))):
            text = _written(rows.with_columns(defused))
        target.write(text)


def harmless_rows(text: bytes) -> pl.Series | None:
    """The lines of this CSV, unless a cell of theirs may need defusing."""
    rows = pl.read_lines(text).to_series().alias(AS_TYPED)
    return None if _may_hold_formula(text) and rows.str.contains(_SUSPECT_ROW).any() else rows


def _as_cells(column: pl.Series) -> pl.Series:
    """Defused and quoted. The column has few distinct texts."""
    texts = column.unique().drop_nulls().cast(pl.String)
    safe = next(_defused(texts.to_frame()), texts)
    cells = ['"' + text.replace('"', '""') + '"' if set(text) & set(',"\r\n') else text for text in safe]
    return column if cells == texts.to_list() else column.cast(pl.String).replace(texts, cells)


def _written(table: pl.DataFrame) -> bytes:
    if _unquoted(table.head(1000)) and (text := _unquoted(table)):
        return text
    texts = table.select(_TEXT).cast(pl.String)
    return _bytes(table.with_columns(c.set(empty, None) for c in texts if (empty := c == "").any()), "necessary")


def _unquoted(table: pl.DataFrame) -> bytes | None:
    """None if a cell needs quotes."""
    text = _bytes(table, "never")
    cells = sum(np.count_nonzero((block == ord(",")) | (block == ord("\n"))) for block in _blocks(text))
    return text if cells == table.height * table.width and b'"' not in text and b"\r" not in text else None


def _bytes(table: pl.DataFrame, quoting: Literal["never", "necessary"]) -> bytes:
    table.write_csv(text := io.BytesIO(), include_header=False, quote_style=quoting)
    return text.getvalue()


def _may_hold_formula(text: bytes) -> bool:
    """Dates are full of minus signs, so one counts only where it could start a cell."""
    if any(sign in text for sign in b"=+@\t\r"):
        return True
    for block in _blocks(text):
        before, minus = block[:-1], block == ord("-")
        if minus[0] or (minus[1:] & ((before <= ord('"')) | (before == ord(",")))).any():
            return True
    return False


def _blocks(text: bytes) -> Iterator[NDArray[np.uint8]]:
    """Of whole lines."""
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + _BLOCK) + 1 or len(text)
        yield np.frombuffer(text, np.uint8, end - start, start)
        start = end


def _defused(table: pl.DataFrame) -> Iterator[pl.Series]:
    """The columns that must change."""
    texts = table.select(_TEXT).cast(pl.String)
    # All that needs changing sorts before "0" or between "=" and "A", and comparing is far quicker than searching.
    for column, suspect in zip(
        texts, texts.select((pl.all() < "0") | (pl.all() >= "=") & (pl.all() < "A")), strict=True
    ):
        cells = column.gather(rows := suspect.arg_true())
        if len(rows := rows.filter(cells.str.contains(_FORMULA_START) & ~cells.str.contains(_NUMBER))):
            yield column.clone().scatter(rows, "'" + column.gather(rows))
