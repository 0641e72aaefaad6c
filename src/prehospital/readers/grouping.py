"""Thousands separators. Whether `1,234` is over a thousand is decided once for its column."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from prehospital.errors import InputError
from prehospital.readers.census import Census

_MARKS = {"point": ".", "comma": ","}
_SPACED = r"^[+-]?\d{1,3}(?:[ '\u2019\u00a0\u202f]\d{3})+(?:[.,]\d+)?$"


@dataclass(frozen=True)
class _Signs:
    shown: set[str]
    """The marks that some cell shows to be decimal."""
    doubtful: dict[str, str | None]
    """For each mark, a cell in which it could set off thousands."""
    more_whole: int
    """How many more cells are whole numbers than are not."""


def without_grouping(column: pl.Series, decimal: str | None, census: Census) -> pl.Series:
    """The cells with no thousands separators, and with a point for the decimal mark."""
    if not census.decide(
        (column.name, "grouped"), column.str.contains(r"[1-9]\d{0,2}\D\d{3}(?:\D|$)").any(), any, False
    ):
        return column
    texts = column.str.strip_chars()
    texts = texts.str.replace_all(r"[^\d.,+-]", "").zip_with(texts.str.contains(_SPACED).fill_null(False), texts)
    grouped = {mark: texts.str.contains(_grouped(mark)).fill_null(False) for mark in ".,"}
    mark = _MARKS.get(decimal or "") or census.decide(
        (column.name, "decimal mark"), _signs(texts, grouped), partial(_decimal_mark, column.name), None
    )
    if mark is None:
        return texts
    bare = texts.str.replace_all(_other(mark), "", literal=True).zip_with(grouped[_other(mark)], texts)
    return bare.str.replace(r"^([+-]?\d*),(\d+)$", "${1}.${2}") if mark == "," else bare


def _signs(texts: pl.Series, grouped: dict[str, pl.Series]) -> _Signs:
    return _Signs(
        {mark for mark in ".," if _shows_decimal(texts, mark, grouped)},
        {mark: next(iter(texts.filter(rows).head(1)), None) for mark, rows in grouped.items()},
        2 * int(texts.str.contains(r"^[+-]?\d+$").sum()) - texts.count(),
    )


def _decimal_mark(column: str, batches: Sequence[_Signs]) -> str | None:
    if len(shown := {mark for signs in batches for mark in signs.shown}) == 1:
        return shown.pop()
    # A point marks decimals, unless it is only ever seen as in 1.234, among mostly whole numbers.
    among_whole = not shown and sum(signs.more_whole for signs in batches) >= 0
    if doubtful := [cell for signs in batches for mark in "," + "." * among_whole if (cell := signs.doubtful[mark])]:
        raise InputError(
            f"Column '{column}' has numbers such as '{doubtful[0]}', where the separator could mark thousands"
            " or decimals. Set --decimal point|comma, or decimal under [data] in a study file."
        )
    return None


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _grouped(separator: str) -> str:
    return rf"^[+-]?[1-9]\d{{0,2}}(?:[{separator}]\d{{3}})+(?:[{_other(separator)}]\d+)?$"


def _shows_decimal(texts: pl.Series, mark: str, grouped: dict[str, pl.Series]) -> bool:
    """Whether some cell can be read only with this decimal mark: `12.5`, `1,234.5` or `1,234,567`."""
    plain = texts.str.contains(rf"^[+-]?\d*[{mark}]\d+$") & ~grouped[mark]
    return bool((plain | (grouped[_other(mark)] & (texts.str.count_matches("[.,]") > 1))).any())
