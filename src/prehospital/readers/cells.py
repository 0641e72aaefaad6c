"""A column as typed becomes a variable's values: cast first, then parse each distinct cell that failed."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from prehospital.errors import InputError
from prehospital.readers.dates import parse_dates
from prehospital.readers.mapping import unit_factor
from prehospital.readers.settings import Reading
from prehospital.variables import Value, Variable, fold


@dataclass(frozen=True)
class Cells:
    values: pl.Series
    unreadable: pl.Series


def dtype_of(variable: Variable) -> pl.DataType:
    if variable.kind == "levels":
        return pl.Enum(variable.choices)
    return {"number": pl.Float64(), "yes_no": pl.Boolean(), "date": pl.Date()}.get(variable.kind, pl.String())


def read_cells(column: pl.Series, variable: Variable, reading: Reading) -> Cells:
    codes = _codes(variable, column.name, reading)
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if variable.kind == "date" and isinstance(column.dtype, pl.Date | pl.Datetime):
        return _all_readable(column.dt.date())
    if column.dtype == dtype_of(variable) == pl.Boolean and not codes:
        return _all_readable(column)
    if variable.kind == "number":
        return _numbers(column, variable, codes)
    texts = as_text(column)
    if variable.kind != "date":
        return _parse_distinct(texts, variable, codes)
    texts = _parse_distinct(texts, Variable(variable.name, "", "text"), codes).values.alias(column.name)
    dates = parse_dates(texts, reading.date_order)
    return Cells(dates, texts.is_not_null() & dates.is_null())


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise InputError(f"Column '{column.name}' holds {column.dtype} values. Give it as numbers or text.")
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def _all_readable(values: pl.Series) -> Cells:
    return Cells(values, pl.repeat(False, len(values), eager=True))


def _numbers(column: pl.Series, variable: Variable, codes: Mapping[str, Value | None]) -> Cells:
    if not column.dtype.is_numeric() or column.dtype == pl.Float32:  # through text, 89.9 stays 89.9
        column = as_text(column)
    numbers = column.cast(pl.Float64, strict=False).fill_nan(None)
    if coded := [number for code in codes if (number := _as_number(code)) is not None]:
        numbers = numbers.set(numbers.is_in(coded).fill_null(False), None)
    factor = unit_factor(variable, column.name)
    numbers = numbers if factor == 1 else (numbers * factor).round(9)
    if numbers.null_count() == column.null_count():
        return _all_readable(numbers)
    failed = (numbers.is_null() & column.is_not_null()).arg_true()
    parsed = _parse_distinct(as_text(column.gather(failed)), variable, codes, factor)
    unreadable = _all_readable(numbers).unreadable.scatter(failed, parsed.unreadable)
    return Cells(numbers.scatter(failed, parsed.values), unreadable)


def _parse_distinct(
    texts: pl.Series, variable: Variable, codes: Mapping[str, Value | None], factor: float = 1
) -> Cells:
    meanings: dict[str, Value] = {}
    unreadable = []
    for text in texts.unique().drop_nulls():
        try:
            code = _code_key(text)
            if (value := codes[code] if code in codes else variable.parse(text, factor)) is not None:
                meanings[text] = value
        except ValueError:
            unreadable.append(text)
    if variable.kind == "yes_no" and "2" in map(_code_key, unreadable) and False not in meanings.values():
        # Coded 1 and 2: either could be yes, so neither is read.
        unreadable += [text for text in meanings if _code_key(text) == "1" and "1" not in codes]
        meanings = {text: value for text, value in meanings.items() if text not in unreadable}
    dtype = dtype_of(variable)
    values = texts.replace_strict(
        pl.Series(list(meanings), dtype=pl.String),
        pl.Series(list(meanings.values()), dtype=dtype),
        default=None,
        return_dtype=dtype,
    )
    return Cells(values, texts.is_in(unreadable).fill_null(False)) if unreadable else _all_readable(values)


def _codes(variable: Variable, header: str, reading: Reading) -> dict[str, Value | None]:
    """What the user said that this column's codes mean."""
    codes: dict[str, Value | None] = dict.fromkeys(map(_code_key, reading.missing))
    for code, meaning in (reading.codes.get(header, {}) | reading.codes.get(variable.name, {})).items():
        try:
            codes[_code_key(code)] = variable.parse(str(meaning))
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


def _code_key(text: str) -> str:
    """The same for `5`, `5.0` and ` 05`."""
    number = _as_number(text)
    return fold(text) if number is None else f"{number:.15g}"
