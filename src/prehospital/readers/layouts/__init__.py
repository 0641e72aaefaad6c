"""Registry exports. Each is recognised, joined and decoded into a record's key and the variables by name.

A layout only translates. What it cannot is left unreadable, for the checks that every table goes through.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from prehospital.errors import InputError
from prehospital.readers.files import File
from prehospital.readers.formats import is_table
from prehospital.readers.layouts import cares, nemsis_report, nemsis_tables, nemsis_xml, ntdb, tqp
from prehospital.readers.layouts.tables import KEY, Part, Release, Table, release_folder
from prehospital.readers.settings import Reading

__all__ = ["KEY", "Part", "is_export_file", "read_exports", "recognise"]

_TRAUMA_TABLES = r"(?:rds|puf)_(demo|vitals|ed|discharge|(?:icd10_)?ecode(?:des)?|trauma|ecode_lookup)"
_FOLDER_LAYOUTS = (
    (re.compile(_TRAUMA_TABLES), lambda release: (tqp if "trauma" in release else ntdb).read(release)),
    (re.compile(r"(pub_pcrevents|computedelements|factpcr\w+)"), nemsis_tables.read),
)


def is_export_file(file: File) -> bool:
    """Whether a file's name makes it part of a registry's export."""
    named = any(pattern.fullmatch(file.plain_name.stem) for pattern, _ in _FOLDER_LAYOUTS)
    return nemsis_xml.is_xml(file) or (named and (is_table(file) or file.plain_name.suffix == ".txt"))


def read_exports(files: Sequence[File], reading: Reading) -> tuple[list[Part], list[File]]:
    """The records in those of `files` that belong to an export, and the files that were read for them."""
    used = list(filter(nemsis_xml.is_xml, files))
    parts = [nemsis_xml.read(used, reading)] if used else []
    tables = [file for file in files if is_export_file(file) and not nemsis_xml.is_xml(file)]
    for pattern, read in _FOLDER_LAYOUTS:
        releases: dict[Path, Release] = {}
        for file in tables:
            if name := pattern.fullmatch(file.plain_name.stem):
                folder = release_folder(file)
                releases.setdefault(folder, Release(folder, reading)).add(name[1], file)
        for release in releases.values():
            parts.append(read(release))
            used += sorted(release.used, key=lambda file: file.path)
    return parts, used


def recognise(tables: Mapping[str, pl.DataFrame], reading: Reading) -> list[Part]:
    """Each table decoded, if its headers are a registry's, or else as it is."""
    parts, reports = [], []
    for name, cells in tables.items():
        table = Table(name, cells)
        if tqp.fits(table):
            parts.append(tqp.decode(table, Release(Path(name).parent, reading)))
        elif cares.fits(table):
            parts.append(cares.decode(table, reading))
        elif nemsis_report.fits(table):
            reports.append(table)
        elif "VSTYPE" in table and ntdb.is_from(table, "ED").any():
            raise InputError(
                f"{name} has rows whose VSTYPE is ED, and those vitals were not taken in the field. Give the NTDB"
                " folder as it came, or keep only the EMS rows."
            )
        else:
            parts.append(Part(name, None, cells))
    return parts + ([nemsis_report.decode(reports, reading)] if reports else [])
