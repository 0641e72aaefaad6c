"""Reports from ePCR software, whose headers end with a NEMSIS element: `Heart Rate (eVitals.10)`.

A record may take several rows, as for each set of vitals, and may be spread over several reports.
"""

import re
from collections.abc import Sequence

import polars as pl

from prehospital.errors import InputError
from prehospital.notices import notify
from prehospital.readers.cells import as_text
from prehospital.readers.layouts import nemsis
from prehospital.readers.layouts.codebook import map_distinct
from prehospital.readers.layouts.tables import KEY, Part, Table, assemble, bare
from prehospital.readers.settings import Reading

_NUMBER = "eRecord.01"
_KNOWN = {bare(element): element for element in (_NUMBER, *nemsis.ELEMENTS, *nemsis.VITAL_ELEMENTS)}
_ELEMENT = re.compile(r"(?<![a-z])[de][a-z]+[._ ]\d\d(?=$|\)\s*$|/[^(]*\)\s*$)", re.IGNORECASE)
_REASON_NOT_GIVEN = re.compile(r"pertinent.?negative|\bPN\b", re.IGNORECASE)


def fits(table: Table) -> bool:
    return any(_element(header) not in (None, _NUMBER) for header in table.cells.columns)


def decode(tables: Sequence[Table], reading: Reading) -> Part:
    name = tables[0].name
    cells = pl.concat([table.cells for table in tables], how="diagonal_relaxed")
    headers = _headers(cells.columns, name, reading)
    rows = _record_of_each_row(Table(name, cells), headers, tables)
    firsts = _merged(cells, rows)
    if firsts.height < cells.height:
        notify(f"{name}: {cells.height:,} rows belong to {firsts.height:,} records, by their report numbers.")
    cells = _without_withheld_drugs(cells, headers.get(nemsis.MEDICATION, []))
    elements = {
        element: pl.concat(nemsis.values(rows, cells[header]) for header in headers[element])
        for element in nemsis.ELEMENTS
        if element in headers
    }
    vitals = pl.DataFrame({"row": rows, **{e: cells[headers[e][0]] for e in nemsis.VITAL_ELEMENTS if e in headers}})
    key = firsts[headers[_NUMBER][0]] if _NUMBER in headers else rows + 1
    variables = {KEY: key, **nemsis.decode(nemsis.Records(firsts.height, elements, vitals), reading)}
    # A header that the user chose for a variable holds that variable, decoded.
    chosen = {h: variables.pop(n) for n, h in reading.columns.items() if n in variables and _element(h) and h in cells}
    others = {column.name: column for column in firsts if not _element(column.name)}
    return assemble(name, "ePCR report export", variables, others | chosen)


def _element(header: str) -> str | None:
    """Of `(3.4=itArrest.008/3.5=eArrest.20)`, the one that is known."""
    if bare(header) == "pcrkey":  # a research table that was saved under another name
        return _NUMBER
    return next((_KNOWN[bare(found)] for found in _ELEMENT.findall(header) if bare(found) in _KNOWN), None)


def _headers(columns: list[str], name: str, reading: Reading) -> dict[str, list[str]]:
    """Each element's columns. A coded one can have several, which must then agree."""
    headers: dict[str, list[str]] = {}
    for header in columns:
        if (element := _element(header)) and not _REASON_NOT_GIVEN.search(header):
            headers.setdefault(element, []).append(header)
    for element, found in headers.items():
        first, *others = headers[element] = [h for h in found if h in reading.columns.values()] or found
        if others and element in nemsis.VITAL_ELEMENTS:
            raise InputError(
                f"{name}: both '{first}' and '{others[0]}' hold {element}. Choose with --column VARIABLE=HEADER,"
                " or remove one."
            )
        if others:
            notify(
                f"{name}: '{first}' and '{others[0]}' are read together. Where they conflict, {element} is unreadable."
            )
    if nemsis.AGE in headers and "ePatient.16" not in headers:
        notify(f"{name} has no age units (ePatient.16), so ages are read as years.")
    return headers


def _record_of_each_row(table: Table, headers: dict[str, list[str]], tables: Sequence[Table]) -> pl.Series:
    """Report numbers are unique only within an agency, and some start again each year."""
    position = pl.int_range(table.cells.height, dtype=pl.UInt32)
    if _NUMBER not in headers:
        return pl.select(position).to_series()
    number = map_distinct(table.cells[headers[_NUMBER][0]], nemsis.single)
    scope = [*headers.get(nemsis.AGENCY, []), "Incident Date"]
    scope = [header for header in scope if all(header in each for each in tables)]
    identity = pl.DataFrame({_NUMBER: number, **table.among(scope)})
    first_row = pl.when(pl.col(_NUMBER).is_null()).then(position).otherwise("first")
    positions = identity.with_columns(first=position).with_columns(pl.col("first").min().over(identity.columns))
    return positions.select(first_row.rank("dense") - 1).to_series()


def _merged(cells: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """A row for each record. Where its rows differ in a column with no element, no one of them is believed."""
    others = [column.name for column in cells if not _element(column.name)]
    records = cells.group_by(rows.alias(":row"), maintain_order=True)
    merged = records.agg(pl.all().drop_nulls().first()).drop(":row")
    if merged.height == cells.height:
        return merged
    listed = records.agg(pl.col(others).drop_nulls().unique(maintain_order=True)).select(others)
    return merged.with_columns(
        map_distinct(column.list.eval(pl.element().cast(pl.String)).list.join("\n"), nemsis.single).alias(column.name)
        for column in listed
        if (column.list.len() > 1).any()
    )


def _without_withheld_drugs(cells: pl.DataFrame, drugs: list[str]) -> pl.DataFrame:
    """A pertinent negative beside a drug is the reason that it was not given."""
    for header in cells.columns:
        if _element(header) == nemsis.MEDICATION and _REASON_NOT_GIVEN.search(header):
            withheld = map_distinct(cells[header], nemsis.is_reason).is_not_null()
            cells = cells.with_columns(as_text(cells[drug]).set(withheld, nemsis.NOT_GIVEN) for drug in drugs)
    return cells
