"""A row of units under the header is not a patient."""

import polars as pl

from prehospital.notices import notify
from prehospital.readers.mapping import number_in
from prehospital.variables.variable import BLANKS, fold


def without_units_row(table: pl.DataFrame, source: object) -> pl.DataFrame:
    """A unit other than the usual one moves into its header, where it is applied or else stops the column's use."""
    first = table.row(0, named=True) if table.height else {}
    cells = {header: fold(cell).strip("()[] ") for header, cell in first.items() if isinstance(cell, str)}
    measures = {header: number_in(header) for header, cell in cells.items() if cell not in BLANKS}
    factors = {header: v.factor(cells[header]) for header, v in measures.items() if v and v.unit}
    if not any(factors.values()) or any(cells[header][0].isdigit() for header in factors if not factors[header]):
        return table
    notify(f"{source}: the row under the header holds units, and is not a patient.")
    return table.slice(1).rename({h: f"{h} ({cells[h]})" for h, factor in factors.items() if factor != 1})
