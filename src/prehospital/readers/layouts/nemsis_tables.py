"""The NEMSIS public-release research data set: a folder of tables for each year, joined on PcrKey."""

import re

import polars as pl

from prehospital.errors import InputError
from prehospital.readers.layouts import nemsis
from prehospital.readers.layouts.codebook import map_distinct
from prehospital.readers.layouts.tables import KEY, Keys, Part, Release, Table, assemble

_KEY, _EVENTS, _COMPUTED, _VITALS = "PcrKey", "pub_pcrevents", "computedelements", "factpcrvital"
_REPEATED = re.compile(r"factpcr(arrest(witness|rosc|resuscitation)|medication|\w*injury\w*)")


def read(release: Release) -> Part:
    if _EVENTS not in release:
        raise InputError(f"{release.folder}: there is no Pub_PCRevents table. Give the year's whole folder.")
    events = _table(release, _EVENTS, *nemsis.ELEMENTS)
    keys = Keys(events, _KEY)
    elements: dict[str, pl.DataFrame] = {}
    for table in [events, *(_table(release, n, *nemsis.ELEMENTS) for n in release.files if _REPEATED.fullmatch(n))]:
        rows = keys.rows_of(table)
        elements |= {element: nemsis.values(rows, table[element]) for element in nemsis.ELEMENTS if element in table}
    vitals = pl.DataFrame(schema={"row": pl.UInt32})
    if _VITALS in release:
        table = _table(release, _VITALS, *nemsis.VITAL_ELEMENTS)
        vitals = pl.DataFrame(
            {"row": keys.rows_of(table), **{e: table[e] for e in nemsis.VITAL_ELEMENTS if e in table}}
        )
    variables = {KEY: keys.typed, **nemsis.decode(nemsis.Records(len(keys.typed), elements, vitals), release.reading)}
    others = events.among(release.asked)
    if _COMPUTED in release:
        computed = keys.aligned(_table(release, _COMPUTED, "ageinyear", "USCensusDivision"))
        stand_ins = {"age": "ageinyear", "site": "USCensusDivision"}
        for name, header in stand_ins.items():
            if header in computed:
                stand_in = map_distinct(computed[header], nemsis.single)
                variables[name] = variables[name].fill_null(stand_in) if name in variables else stand_in
        others |= computed.among(release.asked)
    others = {header: map_distinct(cells, nemsis.single) for header, cells in others.items()}
    return assemble(str(release.folder), "NEMSIS research tables", variables, others)


def _table(release: Release, name: str, *headers: str) -> Table:
    """The separator is `~|~`. The file is split at the bar, so the tildes go with the padding."""
    table = release.table(name, [_KEY, *headers])
    cells = table.cells.with_columns(pl.col(pl.String).str.strip_chars("~ ").replace("", None))
    return Table(table.name, cells.rename(lambda header: header.strip("~' ")))
