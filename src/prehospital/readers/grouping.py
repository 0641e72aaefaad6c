"""Thousands separators. Whether `1,234` is over a thousand is decided once for its column."""

import polars as pl

from prehospital.errors import InputError

_MARKS = {"point": ".", "comma": ","}
_SPACED = r"^[+-]?\d{1,3}(?:[ '\u2019\u00a0\u202f]\d{3})+(?:[.,]\d+)?$"


def without_grouping(column: pl.Series, decimal: str | None) -> pl.Series:
    """The cells with no thousands separators, and with a point for the decimal mark."""
    if not column.str.contains(r"[1-9]\d{0,2}\D\d{3}(?:\D|$)").any():
        return column
    texts = column.str.strip_chars()
    texts = texts.str.replace_all(r"[^\d.,+-]", "").zip_with(texts.str.contains(_SPACED).fill_null(False), texts)
    grouped = {mark: texts.str.contains(_grouped(mark)).fill_null(False) for mark in ".,"}
    marks = [_MARKS[decimal]] if decimal else [mark for mark in ".," if _shows_decimal(texts, mark, grouped)]
    if len(marks) != 1:
        # A point marks decimals, unless it is only ever seen as in 1.234, among mostly whole numbers.
        among_whole = not marks and 2 * texts.str.contains(r"^[+-]?\d+$").sum() >= texts.count()
        if (doubtful := texts.filter(grouped[","] | (grouped["."] & among_whole))).is_empty():
            return texts
        raise InputError(
            f"Column '{column.name}' has numbers such as '{doubtful[0]}', where the separator could mark thousands"
            " or decimals. Set --decimal point|comma, or decimal under [data] in a study file."
        )
    (mark,) = marks
    bare = texts.str.replace_all(_other(mark), "", literal=True).zip_with(grouped[_other(mark)], texts)
    return bare.str.replace(r"^([+-]?\d*),(\d+)$", "${1}.${2}") if mark == "," else bare


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _grouped(separator: str) -> str:
    return rf"^[+-]?[1-9]\d{{0,2}}(?:[{separator}]\d{{3}})+(?:[{_other(separator)}]\d+)?$"


def _shows_decimal(texts: pl.Series, mark: str, grouped: dict[str, pl.Series]) -> bool:
    """Whether some cell can be read only with this decimal mark: `12.5`, `1,234.5` or `1,234,567`."""
    plain = texts.str.contains(rf"^[+-]?\d*[{mark}]\d+$") & ~grouped[mark]
    return bool((plain | (grouped[_other(mark)] & (texts.str.count_matches("[.,]") > 1))).any())
