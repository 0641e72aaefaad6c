"""An export of the Cardiac Arrest Registry to Enhance Survival: one table, with labels in its cells."""

import polars as pl

from prehospital.readers.cells import as_text
from prehospital.readers.dates import parse_dates
from prehospital.readers.layouts.codebook import age_with_unit, code_file, codes
from prehospital.readers.layouts.tables import KEY, Part, Table, assemble
from prehospital.readers.settings import Reading

_KEYS = ("cares_id", "run_id", "record_id", "incident_number", "id")
_SIGNS = (
    "arrest_witness_status", "presumed_cardiac_arrest_etiology", "age_modifier", "initiated_cpr", "date_of_arrest",
    "ems_agency",
)  # fmt: skip


def fits(table: Table) -> bool:
    return "first_monitored_rhythm" in table and sum(header in table for header in _SIGNS) >= 2


def decode(table: Table, reading: Reading) -> Part:
    coded = code_file("cares")["columns"]
    key = next((header for header in _KEYS if header in table), None)
    variables = {KEY: table[key] if key else table.row_numbers}
    if "age" in table:
        variables["age"] = age_with_unit(table["age"], codes("cares", "age_unit").decode(table.first("age_modifier")))
    variables |= {name: codes("cares", name).decode(table[header]) for name, header in coded.items() if header in table}
    if "ems_agency" in table:
        variables["site"] = table["ems_agency"]
    if "date_of_arrest" in table:
        typed = as_text(table["date_of_arrest"])
        variables["date"] = parse_dates(typed, reading.date_order or "mdy").cast(pl.String).fill_null(typed)
    used = table.among([*coded.values(), "age", "age_modifier", "ems_agency", "date_of_arrest", *_KEYS])
    asked = reading.columns.values()
    others = {c.name: c for c in table.cells if c.name not in used or c.name in asked}
    return assemble(table.name, "CARES", variables, others)
