"""What the NTDB and its successor, the TQP file, have in common."""

import re
from collections.abc import Mapping

import polars as pl

from prehospital.notices import notify
from prehospital.readers.cells import as_text
from prehospital.readers.layouts.codebook import Codes, map_distinct, unreadable
from prehospital.readers.layouts.tables import Release, Table

YEAR_COLUMN = "YOADMIT"
NOT_APPLICABLE, _NOT_KNOWN = -1, -2
_OVER_89 = r"\s*-99(\.0*)?\s*"


def measure(cells: pl.Series) -> pl.Series:
    """Numbers without the missing codes. A column with other text in it stays text, for that to be reported."""
    numbers = cells if cells.dtype.is_numeric() else as_text(cells).cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        return map_distinct(cells, _unless_missing)
    number = pl.lit(numbers)
    return pl.select(pl.when((number != NOT_APPLICABLE) & (number != _NOT_KNOWN)).then(number)).to_series()


def _unless_missing(text: str) -> str | None:
    return None if re.search(r"^\s*-[12](\.0*)?\s*$|BIU [12]\s*$", text) else text


def without_missing_codes(columns: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
    return {header: map_distinct(cells, _unless_missing) for header, cells in columns.items()}


def measures(table: Table, columns: Mapping[str, list[str]], prefix: str = "") -> dict[str, pl.Series]:
    """Those of the variables in `columns` that the table has, each under any of its headers."""
    return {
        prefix + name: measure(table.first(*headers))
        for name, headers in columns.items()
        if any(header in table for header in headers)
    }


def age(cells: pl.Series) -> pl.Series:
    return map_distinct(cells, lambda text: "90+" if re.fullmatch(_OVER_89, text) else _unless_missing(text))


def ems_attended(field_vitals: Mapping[str, pl.Series], not_applicable: pl.Series) -> pl.Series:
    """Yes with any field vital. With none: no if the registry says that none applies, and otherwise unknown."""
    recorded = pl.any_horizontal(pl.lit(vital.is_not_null()) for vital in field_vitals.values())
    return pl.select(pl.when(recorded).then(True).when(not_applicable).then(False)).to_series()


def mechanism(ecodes: pl.Series, listed: pl.Series, types: pl.Series, codes: Codes) -> pl.Series:
    """The type of each external cause code, by the registry's own look-up table."""

    def plain(ecode: str) -> str:
        return re.sub(r"^(\d+\.\d*?)0*$", r"\1", ecode.strip().upper()).removesuffix(".")  # 812.10 is 812.1

    known = {plain(ecode): kind for ecode, kind in zip(as_text(listed), codes.decode(types), strict=True) if ecode}
    return map_distinct(
        ecodes, lambda ecode: known.get(plain(ecode), None if codes.meaning(ecode) else unreadable(ecode)), compact=True
    )


def admission_date(table: Table, release: Release, years: range) -> dict[str, pl.Series]:
    """These registries give only a year, which is read as its first day."""
    named = [int(year) for year in re.findall(r"(?<!\d)20\d\d(?!\d)", release.folder.name) if int(year) in years]
    year = named[0] if len(named) == 1 else None
    if YEAR_COLUMN in table:
        return {"date": map_distinct(table[YEAR_COLUMN], _unless_missing)}
    if year is None:
        notify(f"{release.folder}: the year is not known. For a split by year, name the folder as in 'PUF AY 2016'.")
        return {}
    notify(f"{release.folder}: the records are dated {year}, from the folder's name.")
    return {"date": pl.select(pl.repeat(pl.date(year, 1, 1), table.cells.height)).to_series()}
