"""CSV in which no cell or header can run as a spreadsheet formula."""

from typing import IO

import polars as pl

_FORMULA_START = r"^[\t\r]|^[ \t\r\n]*[=+\-@]"
_NUMBER = r"^\s*[+-]?((\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?)?\s*$"


def write_csv(table: pl.DataFrame, target: IO[bytes], header: bool = True) -> None:
    texts = table.select(pl.selectors.string(include_categorical=True) | pl.selectors.enum()).cast(pl.String)
    # All that needs changing sorts before "0" or between "=" and "A", and comparing is far quicker than searching.
    suspect = texts.select(((pl.all() < "0") | pl.all().is_between(pl.lit("="), pl.lit("A"), "left")).any())
    table = table.with_columns(
        _defused(column).replace("", None) for column in texts if suspect.get_column(column.name)[0]
    )
    headers = _defused(pl.Series(table.columns, dtype=pl.String))
    table.rename(dict(zip(table.columns, headers, strict=True))).write_csv(target, include_header=header)


def _defused(texts: pl.Series) -> pl.Series:
    suspect = texts.str.contains(_FORMULA_START)
    if not suspect.any():
        return texts
    return ("'" + texts).zip_with((suspect & ~texts.str.contains(_NUMBER)).fill_null(False), texts).alias(texts.name)
