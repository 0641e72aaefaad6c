"""Registry exports. Each is recognised, joined and decoded into a record's key and the variables by name.

A layout only translates. What it cannot is left unreadable, for the checks that every table goes through.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import polars as pl

from prehospital.errors import InputError
from prehospital.readers.delimited import cells_of
from prehospital.readers.files import File
from prehospital.readers.formats import is_table
from prehospital.readers.layouts import cares, nemsis_report, nemsis_tables, nemsis_xml, ntdb, tqp
from prehospital.readers.layouts.nemsis_xml import is_xml
from prehospital.readers.layouts.tables import KEY, Part, Release, Table, release_folder
from prehospital.readers.settings import Reading

__all__ = ["KEY", "Part", "is_export_file", "is_xml", "read_exports", "recognise"]

_TRAUMA_TABLES = r"(?:rds|puf)_(demo|vitals|ed|discharge|(?:icd10_)?ecode(?:des)?|trauma|ecode_lookup)"
_FOLDER_LAYOUTS = (
    (re.compile(_TRAUMA_TABLES), lambda release: (tqp if "trauma" in release else ntdb).read(release)),
    (re.compile(r"(pub_pcrevents|computedelements|factpcr\w+)"), nemsis_tables.read),
)


def is_export_file(file: File) -> bool:
    """Whether a file's name makes it part of a registry's export."""
    named = any(pattern.fullmatch(file.plain_name.stem) for pattern, _ in _FOLDER_LAYOUTS)
    return is_xml(file) or (named and (is_table(file) or file.plain_name.suffix == ".txt"))


def read_exports(files: Sequence[File], reading: Reading) -> Iterator[Part]:
    """The records in those of `files` that belong to an export."""
    if documents := list(filter(is_xml, files)):
        yield from nemsis_xml.read(documents, reading)
    tables = [file for file in files if is_export_file(file) and not is_xml(file)]
    for pattern, read in _FOLDER_LAYOUTS:
        releases: dict[Path, Release] = {}
        for file in tables:
            if name := pattern.fullmatch(file.plain_name.stem):
                folder = release_folder(file)
                releases.setdefault(folder, Release(folder, reading)).add(name[1], file)
        for release in releases.values():
            yield replace(read(release), files=sorted(release.used, key=lambda file: file.path))


def recognise(tables: Mapping[str, Iterator[pl.DataFrame]], reading: Reading) -> Iterator[Part]:
    """Each table decoded, if its headers are a registry's, or else its batches as they are."""
    reports = []
    for name, rest in tables.items():
        table = Table(name, next(rest))
        if not any(layout.fits(table) for layout in (tqp, cares, nemsis_report)):
            yield from (_plain(name, cells) for cells in chain([table.cells], rest))
            continue
        table = Table(name, pl.concat(cells_of(batch, table.cells.columns) for batch in chain([table.cells], rest)))
        if tqp.fits(table):
            yield tqp.decode(table, Release(Path(name).parent, reading))
        elif cares.fits(table):
            yield cares.decode(table, reading)
        else:
            reports.append(table)
    if reports:
        yield nemsis_report.decode(reports, reading)


def _plain(name: str, cells: pl.DataFrame) -> Part:
    if ntdb.PLACE in (table := Table(name, cells)) and ntdb.is_from(table, "ED").any():
        raise InputError(
            f"{name} has rows whose VSTYPE is ED, and those vitals were not taken in the field. Give the NTDB"
            " folder as it came, or keep only the EMS rows."
        )
    return Part(name, None, cells)
