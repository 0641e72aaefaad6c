"""A row of units, or a rule of dashes, under the header is not a patient."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain

import polars as pl

from prehospital.notices import notify
from prehospital.readers.mapping import number_in
from prehospital.variables.variable import BLANKS, fold


def without_units_row(batches: Iterator[pl.DataFrame], source: object) -> Iterator[pl.DataFrame]:
    """A unit other than the usual one moves into its header, where it is applied or else stops the column's use."""
    table = next(batches)
    first = table.row(0, named=True) if table.height else {}
    renamed = _headers_with_units(first)
    if renamed is not None or _is_rule(first):
        notify(f"{source}: the row under the header holds units or dashes, and is not a patient.")
        table = table.slice(1)
    for batch in chain([table], batches):
        yield batch.rename(renamed, strict=False) if renamed else batch


def _is_rule(first: Mapping[str, object]) -> bool:
    """As a database's console prints one. One or two dashes in a cell mean a missing value."""
    cells = [str(cell).strip() for cell in first.values()]
    return all(re.fullmatch("-+", cell) for cell in cells) and any(len(cell) > 2 for cell in cells)


def _headers_with_units(first: Mapping[str, object]) -> dict[str, str] | None:
    """The headers that change, or None if the first row is a patient."""
    cells = {header: fold(cell).strip("()[] ") for header, cell in first.items() if isinstance(cell, str)}
    measures = {header: number_in(header) for header, cell in cells.items() if cell not in BLANKS}
    factors = {header: v.factor(cells[header]) for header, v in measures.items() if v and v.unit}
    if not any(factors.values()) or any(cells[header][0].isdigit() for header in factors if not factors[header]):
        return None
    return {header: f"{header} ({cells[header]})" for header, factor in factors.items() if factor != 1}
