"""Thousands separators. Whether `1,234` is over a thousand is decided once for its column."""

import polars as pl

from prehospital.errors import InputError

_SPACED = r"^[+-]?\d{1,3}(?:[ '\u2019\u00a0\u202f]\d{3})+(?:[.,]\d+)?$"


def without_grouping(column: pl.Series, decimal: str | None) -> pl.Series:
    """The cells with no thousands separators, and with a point for the decimal mark."""
    texts = column.str.strip_chars()
    texts = texts.str.replace_all(r"[^\d.,+-]", "").zip_with(texts.str.contains(_SPACED).fill_null(False), texts)
    grouped = {mark: texts.str.contains(_grouped(mark)).fill_null(False) for mark in ".,"}
    if not (grouped["."] | grouped[","]).any():
        return texts
    if decimal is None:
        shown = [mark for mark in ".," if _shows_decimal(texts, mark, grouped)]
        if len(shown) != 1 and not grouped[","].any():
            return texts
        if len(shown) != 1:
            raise InputError(
                f"Column '{column.name}' has numbers such as '{texts.filter(grouped[','])[0]}', where the comma could"
                " mark thousands or decimals. Set --decimal point|comma, or decimal under [data] in a study file."
            )
        mark = shown[0]
    else:
        mark = "." if decimal == "point" else ","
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
