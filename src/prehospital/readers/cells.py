"""A column as typed becomes a variable's values: cast first, then parse each distinct cell that failed."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from typing import Any, cast

import polars as pl

from prehospital.errors import InputError
from prehospital.readers.census import WHOLE, Census
from prehospital.readers.dates import parse_dates
from prehospital.readers.grouping import without_grouping
from prehospital.readers.mapping import unit_factor
from prehospital.readers.settings import Reading
from prehospital.variables import Value, Variable, fold
from prehospital.variables.checks import Fault

Codes = Mapping[str, Value | None]


@dataclass(frozen=True)
class Cells:
    values: pl.Series
    faults: pl.Series
    """A `Fault`, or null."""
    span: range | None = None
    """If the values are known to be whole numbers: from the least to the greatest."""


def read_cells(column: pl.Series, variable: Variable, reading: Reading, census: Census = WHOLE) -> Cells:
    codes = _codes(variable, column.name, reading)
    column = column.alias(column.name.lstrip("^"))  # to Polars, ^...$ is a pattern
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if variable.kind == "date" and isinstance(column.dtype, pl.Date | pl.Datetime):
        days = column.dt.date()
        return _faultless(days.set(~days.is_between(date.min, date.max), None))  # a database's "infinity"
    if column.dtype == _dtype(variable) == pl.Boolean and not codes:
        return _faultless(column)
    if variable.kind == "number":
        return _numbers(column, variable, codes, reading.decimal, census)
    texts = column if column.dtype == pl.Categorical else as_text(column)
    if variable.kind == "yes_no" and "1" not in codes:
        return _unless_coded_1_and_2(_parse_distinct(texts, variable, codes), texts, census)
    if variable.kind != "date":
        return _parse_distinct(texts, variable, codes)
    texts = _parse_distinct(texts, Variable(variable.name, "", "text"), codes).values.alias(column.name)
    return _with_lost_as_unreadable(
        parse_dates(texts, reading.date_order, census), Cells(texts, _faultless(texts).faults)
    )


def in_row_units(cells: Cells, units: pl.Series, variable: Variable, reading: Reading) -> Cells:
    """Numbers whose unit stands in a column of its own. A blank there means the usual unit."""
    words = read_cells(units, Variable(units.name, "", "text"), reading).values
    factors = {word: variable.factor(fold(word)) for word in distinct(words)}
    by_row = translate(words, factors, pl.Float64()).set(words.is_null(), 1)
    return _with_lost_as_unreadable((cells.values * by_row).round(9), cells)


def with_blanks(patients: pl.DataFrame, variables: Iterable[Variable]) -> pl.DataFrame:
    """The table with an empty column for each of these variables that it lacks."""
    return patients.with_columns(pl.lit(None, _dtype(v)).alias(v.name) for v in variables if v.name not in patients)


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise InputError(f"Column '{column.name}' holds {column.dtype} values. Give it as numbers or text.")
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def _dtype(variable: Variable) -> pl.DataType:
    if variable.kind == "levels":
        return pl.Enum(variable.choices)
    return {"number": pl.Float64(), "yes_no": pl.Boolean(), "date": pl.Date()}.get(variable.kind, pl.String())


def _faultless(values: pl.Series) -> Cells:
    return Cells(values, _no_faults(len(values)).clone())


@lru_cache(maxsize=4)
def _no_faults(rows: int) -> pl.Series:
    return pl.repeat(None, rows, dtype=pl.Int8, eager=True)


def _with_lost_as_unreadable(values: pl.Series, before: Cells) -> Cells:
    return Cells(values, before.faults.set(before.values.is_not_null() & values.is_null(), Fault.unreadable.value))


def _numbers(column: pl.Series, variable: Variable, codes: Codes, decimal: str | None, census: Census) -> Cells:
    if variable.clock and column.dtype == pl.Duration:
        return _faultless(column.dt.total_milliseconds() / 60_000)
    if not column.dtype.is_numeric() or column.dtype == pl.Float32:  # through text, 89.9 stays 89.9
        column = as_text(column)
    factor = unit_factor(variable, column.name)
    if column.dtype == pl.String and variable.maximum >= 1000 * factor:
        column = without_grouping(column, decimal, census)
    if factor == 1 and not codes and (whole := _whole_numbers(column)):
        return whole
    numbers = column.cast(pl.Float64, strict=False).fill_nan(None)
    if coded := [number for code in codes if (number := _as_number(code)) is not None]:
        numbers = numbers.set(numbers.is_in(coded).fill_null(False), None)
    numbers = numbers if factor == 1 else (numbers * factor).round(9)
    if numbers.null_count() == column.null_count():
        return _faultless(numbers)
    failed = (numbers.is_null() & column.is_not_null()).arg_true()
    parsed = _parse_distinct(as_text(column.gather(failed)), variable, codes, factor)
    return Cells(numbers.scatter(failed, parsed.values), _faultless(numbers).faults.scatter(failed, parsed.faults))


def _whole_numbers(column: pl.Series) -> Cells | None:
    """The usual case, which is quicker to parse and to check."""
    if column.dtype == pl.String and column.head(20).cast(pl.Int32, strict=False).count() == column.head(20).count():
        numbers = column.cast(pl.Int32, strict=False)
        column = numbers if numbers.null_count() == column.null_count() else column
    if not column.dtype.is_integer():
        return None
    span = range(cast(int, column.min() or 0), cast(int, column.max() or 0) + 1)
    return replace(_faultless(column.cast(pl.Float64)), span=span)


def _parse_distinct(texts: pl.Series, variable: Variable, codes: Codes, factor: float = 1) -> Cells:
    meanings: dict[str, Value | None] = {}
    faults: dict[str, int] = {}
    for text in distinct(texts):
        try:
            code = code_key(text)
            value = codes[code] if code in codes else variable.parse(text, factor)
            with_unit = code not in codes and isinstance(value, float) and factor == 1  # 99% is still the code 99
            meanings[text] = codes.get(code_key(str(value)), value) if with_unit else value
        except ValueError:
            faults[text] = Fault.unreadable.value
        if fold(text) in variable.untestable:
            faults[text] = Fault.not_testable.value
        elif variable.bound(text) is not None and code not in codes:
            faults[text] = Fault.open_ended.value
    values = translate(texts, meanings, _dtype(variable))
    return Cells(values, translate(texts, faults, pl.Int8())) if faults else _faultless(values)


def _unless_coded_1_and_2(cells: Cells, texts: pl.Series, census: Census) -> Cells:
    """In a column with more 2s than noes, either code could mean yes, so a 1 is unreadable too."""

    def is_code(code: str, among: pl.Series) -> pl.Series:
        return texts.is_in([text for text in texts.filter(among).unique() if code_key(text) == code]).fill_null(False)

    twos = int(is_code("2", cells.faults.is_not_null()).sum()) if cells.faults.count() else 0
    surplus = twos - int((~cells.values).sum())
    if not census.decide((texts.name, "coded 1 and 2"), surplus, lambda batches: sum(batches) > 0, False):
        return cells
    return _with_lost_as_unreadable(cells.values.set(is_code("1", cells.values), None), cells)


def distinct(texts: pl.Series) -> pl.Series:
    return texts.unique(maintain_order=True).drop_nulls()  # of a categorical, twice as fast as in any order


def translate(texts: pl.Series, meanings: Mapping[str, Any], dtype: pl.DataType) -> pl.Series:
    """Each text's meaning, or null if it has none."""
    new = pl.Series(list(meanings.values()), dtype=dtype)
    if texts.dtype != pl.Categorical:
        old = pl.Series(list(meanings), dtype=pl.String)
        return new.gather(texts.cast(pl.Enum(old), strict=False).to_physical())
    old, numbers = pl.Series(list(meanings), dtype=texts.dtype).to_physical(), texts.to_physical()
    return new.gather(placed(old, cast(int, numbers.max() or 0) + 1)).gather(numbers)


def placed(places: pl.Series, length: int) -> pl.Series:
    """For each place up to `length`, the position in `places` that names it, or null."""
    positions = places.is_not_null().arg_true()
    return pl.repeat(None, length, dtype=pl.UInt32, eager=True).scatter(places.drop_nulls(), positions)


def _codes(variable: Variable, header: str, reading: Reading) -> Codes:
    """What the user said that this column's codes mean."""
    codes: dict[str, Value | None] = dict.fromkeys(map(code_key, reading.missing))
    for code, meaning in (reading.codes.get(header, {}) | reading.codes.get(variable.name, {})).items():
        try:
            codes[code_key(code)] = variable.parse(str(meaning))
        except ValueError:
            raise InputError(
                f"Code {code} of {variable.name} cannot mean '{meaning}'. Give {variable.expected}, or unknown."
            ) from None
    return codes


def _as_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def code_key(text: str) -> str:
    """The same for `5`, `5.0`, `5,0` and ` 05`."""
    number = _as_number(re.sub(r",(?=0+\s*$)(?!000\s*$)", ".", text))
    return fold(text) if number is None else f"{number:.15g}"
