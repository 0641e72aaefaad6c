"""Dates as people and programs write them."""

import re
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from typing import Literal

import polars as pl

from prehospital.errors import InputError
from prehospital.notices import notify
from prehospital.readers.census import WHOLE, Census

DateOrder = Literal["dmy", "mdy"]

# Two-digit years and Excel's day numbers fall in the century from here. It leaves out the day numbers of SAS
# and Stata, which count from 1960 and would pass for Excel's dates of 60 years earlier.
_FIRST_YEAR = 1970
_EXCEL_EPOCH = date(1899, 12, 30)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: i for i, name in enumerate(_MONTH_NAMES.split(), 1) for n in range(3, len(name) + 1)}

# A time of day, in Polars' regex syntax. The second form has no colon, so it must end the cell.
_ZONE = r"(?:\s*(?:z|utc|[a-z]{1,3}t)\b)?(?:\s*[+-]\d\d(?::?\d\d)?\b)?"
_CLOCK = rf"(?:^|t|[\s,:_]+(?:at\s+)?)\d\d?[:h]\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[ap]\.?m\.?)?{_ZONE}"
_BARE_CLOCK = rf"^(\d{{8}}|\d+[-/.]\w+[-/.]\d+)[t\s]+\d\d?(?:\.?\d\d){{0,2}}(?:\s*[ap]m)?{_ZONE}$"
_TIME_OF_DAY = (
    r"(?:[t\s,_]|\d{4}:)(?<hour>[01]?\d|2[0-3]):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d(?:\.\d+)?))?"
    r"\s*(?:(?<half>[ap])\.?m\.?)?\s*(?:z|utc|(?<sign>[+-])(?<zone_hours>\d\d):?(?<zone_minutes>\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s*")


def parse_dates(texts: pl.Series, order: DateOrder | None = None, census: Census = WHOLE) -> pl.Series:
    """The calendar date written in each cell, or null. Times and time zones are ignored.

    Whether 3/4/2020 has its day or its month first is decided once for the column: by `order`, else by the
    cells that can be read only one way.
    """
    # Distinct timestamps share few days, so the time goes before anything is parsed.
    cell = pl.first()
    iso = cell.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9][^?]*$")
    cells = texts.to_frame().select(pl.when(iso).then(cell.str.head(10)).otherwise(cell)).to_series()
    distinct = cells.drop_nulls().unique()
    days = (
        distinct.str.to_lowercase()
        .str.replace(_CLOCK, "")
        .str.strip_chars()
        .str.replace(_BARE_CLOCK, "${1}")
        .str.replace(r"^(\d{5})[.,]\d+$", "${1}")
    )
    readings = {day: _readings(day) for day in days.unique().sort()}
    side = 1 if _order(texts.name, readings, order, census) == "mdy" else 0
    dates = days.replace_strict({day: both[side] for day, both in readings.items()}, return_dtype=pl.Date)
    return cells.replace_strict(distinct, dates, default=None, return_dtype=pl.Date).cast(pl.Date)


def parse_moments(texts: pl.Series, order: DateOrder | None = None) -> pl.Series:
    """The seconds since 1970 of each date and time, or null. With an offset, such as -04:00, they are in UTC."""
    clock = texts.str.to_lowercase().str.extract_groups(_TIME_OF_DAY).struct.unnest()
    hour, minute, second, zone_hours, zone_minutes = (
        pl.col(name).cast(pl.Float64, strict=False)
        for name in ("hour", "minute", "second", "zone_hours", "zone_minutes")
    )
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "p"))
    offset = (zone_hours * 60 + zone_minutes.fill_null(0)) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    days = pl.lit(parse_dates(texts, order).cast(pl.Float64))
    moments = clock.select(((days * 24 + hour) * 60 + minute - offset.fill_null(0)) * 60 + second.fill_null(0))
    if lost := texts.count() - moments.to_series().count():
        example = texts.filter(moments.to_series().is_null()).drop_nulls()[0]
        notify(f"Column '{texts.name}': {lost:,} cell(s) are not a date and a time, such as {example[:40]!r}.")
    return moments.to_series()


def _order(
    column: str, readings: Mapping[str, tuple[date | None, date | None]], order: DateOrder | None, census: Census
) -> DateOrder:
    examples: dict[str, str] = {}
    for text, (dmy, mdy) in readings.items():
        if dmy != mdy:
            examples.setdefault("either" if dmy and mdy else "dmy" if dmy else "mdy", text)
    if order is None:
        return census.decide((column, "date order"), examples, partial(_order_shown, column), "dmy")
    if misfit := examples.get("mdy" if order == "dmy" else "dmy"):
        notify(f"Column '{column}' has dates such as '{misfit}' that do not fit the date order {order}.")
    return order


def _order_shown(column: str, batches: Sequence[Mapping[str, str]]) -> DateOrder:
    """From a date that can be read only day first, only month first, or either way, as far as there are any."""
    found = {fits: text for examples in reversed(batches) for fits, text in examples.items()}
    setting = "--date-order dmy|mdy, or date_order under [data] in a study file"
    if "dmy" in found and "mdy" in found:
        raise InputError(
            f"Column '{column}' has dates with the day first ('{found['dmy']}') and with the month first "
            f"('{found['mdy']}'). Write them one way, or set {setting}, which leaves the others unread."
        )
    if list(found) == ["either"]:
        dmy, mdy = _readings(found["either"])
        raise InputError(
            f"Column '{column}' has dates such as '{found['either']}', which could be {dmy:%d %B} or "
            f"{mdy:%d %B}. Set {setting}."
        )
    return "mdy" if "mdy" in found else "dmy"


def _readings(text: str) -> tuple[date | None, date | None]:
    """The date in lower-case text with no time, read day first and month first."""
    if found := re.fullmatch(r"(\d\d?)(?: ?[-/.] ?| )(\d\d?)(?: ?[-/.] ?| )(\d{4}|\d\d)\.?", text):
        first, second, year = found.groups()
        return _date(year, second, first), _date(year, first, second)
    day = _with_month_name(text) if re.search("[a-z]{3}", text) else _year_first(text)
    return day, day


def _year_first(text: str) -> date | None:
    if found := (
        re.fullmatch(r"(\d{4})[-/. ](\d\d?)[-/. ](\d\d?)(?:\.|z|[+-]\d\d:\d\d)?", text)
        or re.fullmatch(r"(\d{4})(\d\d)(\d\d)(?:\.0+|(?:\d{4}|\d{6})(?:[+-]\d{4})?)?", text)
        or re.fullmatch(r"(\d{4})(?:\.0+)?", text)
        or re.fullmatch(r"(\d{4})[-/](\d\d?)", text)
    ):
        return _date(*found.groups())
    if found := re.fullmatch(r"(\d\d?)[-/.](\d{4})", text):
        return _date(found[2], found[1])
    if re.fullmatch(r"\d{5}", text):
        day = _EXCEL_EPOCH + timedelta(int(text))
        return day if _FIRST_YEAR <= day.year < _FIRST_YEAR + 100 else None
    return None


def _with_month_name(text: str) -> date | None:
    text = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b(?: of\b)?", "", _WEEKDAY.sub("", text))
    words, numbers = re.findall(r"[^\W\d_]+", text), re.findall(r"\d+", text)
    if len(words) != 1 or words[0] not in _MONTHS:
        return None
    month = _MONTHS[words[0]]
    match numbers:
        case [year] if len(year) == 4:  # Apr-20 could be a day or a year
            return _date(year, month)
        case [year, day] if len(year) == 4 and len(day) <= 2:
            return _date(year, month, day)
        case [day, year] if len(day) <= 2 and len(year) in (2, 4):
            return _date(year, month, day)
    return None


def _date(year: str, month: str | int = 1, day: str | int = 1) -> date | None:
    number = _FIRST_YEAR + (int(year) - _FIRST_YEAR) % 100 if len(year) == 2 else int(year)
    try:
        return date(number, int(month), int(day)) if 1900 <= number < 2100 else None
    except ValueError:
        return None
