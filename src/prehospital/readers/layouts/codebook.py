"""Code tables. In `codes/*.toml`, each meaning has a pattern for its codes and labels, in lower case."""

import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from prehospital.readers.cells import as_text, code_key, distinct, translate
from prehospital.variables.variable import BLANKS

UNKNOWN = "unknown"


@cache
def code_file(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).with_name("codes") / f"{name}.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Codes:
    patterns: Mapping[str, str]
    missing: str

    def meaning(self, text: str) -> str | None:
        """The first meaning that fits, `UNKNOWN` for a missing code, or None for a code that is not listed."""
        word = code_key(text).removesuffix(".")
        if word in BLANKS or re.fullmatch(self.missing, word):
            return UNKNOWN
        return next((meaning for meaning, pattern in self.patterns.items() if re.fullmatch(pattern, word)), None)

    def decode(self, cells: pl.Series) -> pl.Series:
        def decoded(text: str) -> str | None:
            meaning = self.meaning(text)
            return None if meaning == UNKNOWN else meaning or unreadable(text)

        return map_distinct(cells, decoded, compact=True)


def codes(layout: str, name: str) -> Codes:
    return Codes(code_file(layout)["codes"][name], code_file(layout)["missing"])


def unreadable(text: str) -> str:
    """Marked, so that a registry's code 1 can never pass for a yes."""
    return f"{text.strip()}?"


def map_distinct(cells: pl.Series, function: Callable[[str], str | None], compact: bool = False) -> pl.Series:
    """`function` of each cell's text. A `compact` result is categorical, which is faster for a few values."""
    texts = cells if cells.dtype == pl.Categorical else as_text(cells)
    return translate(
        texts,
        {text: function(text) for text in distinct(texts)},
        pl.Categorical() if compact else pl.String(),
    )


def age_with_unit(age: pl.Series, unit: pl.Series) -> pl.Series:
    """`6 months`, as a person would write it. With no unit, an age is in years."""
    rows = ((unit != "years") & age.is_not_null()).arg_true()
    return (
        as_text(age).scatter(rows, as_text(age.gather(rows)) + " " + as_text(unit.gather(rows))) if len(rows) else age
    )


def died(ed_disposition: pl.Series, died_later: pl.Series) -> pl.Series:
    """Death is in either disposition. A patient who was admitted, with no word of discharge, is unknown."""
    ed, later = (pl.lit(column.cast(pl.Categorical)) for column in (ed_disposition, died_later))
    return pl.select(
        pl.when((ed == "died") | (later == "yes"))
        .then(pl.lit("yes", pl.Categorical))
        .when(later.is_null() & ed.is_in(["discharged", "transferred", "refused", "other"]))
        .then(pl.lit("no", pl.Categorical))
        .when(later.is_null() & (ed != "admitted"))
        .then(ed)  # unreadable
        .otherwise(later)
    ).to_series()
