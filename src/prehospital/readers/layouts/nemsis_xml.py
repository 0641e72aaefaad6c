"""NEMSIS v3 XML, streamed: one patient care report is in memory at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import polars as pl

from prehospital.errors import InputError
from prehospital.notices import notify
from prehospital.readers.files import File
from prehospital.readers.layouts import nemsis
from prehospital.readers.layouts.tables import KEY, Part
from prehospital.readers.settings import Reading

_NAMESPACE = "{http://www.nemsis.org}"
_ROOT, _HEADER, _REPORT, _AGENCY, _VITAL_GROUP, _NUMBER = (
    _NAMESPACE + name
    for name in ("EMSDataSet", "Header", "PatientCareReport", nemsis.AGENCY, "eVitals.VitalGroup", "eRecord.01")
)
_NAMES = {_NAMESPACE + name: name for name in (*nemsis.ELEMENTS, *nemsis.VITAL_ELEMENTS)}
_SAFELY: dict[str, Any] = {"resolve_entities": False, "no_network": True, "load_dtd": False, "huge_tree": False}
_BATCH = 2000


@dataclass(frozen=True)
class _Report:
    number: str | None
    values: list[tuple[str, str]]
    vitals: list[dict[str, str]]


def is_xml(file: File) -> bool:
    if file.piped is None:
        return file.plain_name.suffix == ".xml"
    with file.open() as stream:
        return bool(re.match(rb"(\xef\xbb\xbf)?<(\?xml|EMSDataSet)", stream.read(20)))


def read(files: Sequence[File], reading: Reading) -> Iterator[Part]:
    reports = (report for file in files for report in _reports(file))
    identities = pl.Series(dtype=pl.UInt64)
    while batch := list(islice(reports, _BATCH)):
        table = _decoded(batch, reading)
        identities.extend(table.select(KEY, "site", "date").cast(pl.String).hash_rows())
        yield Part(str(files[0]), "NEMSIS v3 XML", table, files)
    if identities.is_empty():
        raise InputError(f"{files[0]} holds no PatientCareReport. Give a NEMSIS v3 EMSDataSet.")
    if repeats := len(identities) - identities.n_unique():
        notify(f"{repeats:,} report(s) have the number, agency and time of an earlier one. Each is kept as a row.")


def _reports(file: File) -> Iterator[_Report]:
    from lxml import etree

    try:
        with file.open() as stream:
            _, root = next(iter(etree.iterparse(stream, events=("start",), **_SAFELY)))
        if root.getroottree().docinfo.doctype:
            raise InputError(f"{file} has a DOCTYPE, which NEMSIS never uses and which is not read. Remove it.")
        if root.tag in (_NAMESPACE + "DEMDataSet", _NAMESPACE + "StateDataSet"):
            notify(f"{file} describes agencies, and holds no patients.")
            return
        if root.tag != _ROOT:
            raise InputError(f"{file} is XML, but not a NEMSIS v3 EMSDataSet: it starts with {root.tag}.")
        with file.open() as stream:
            agency = None
            tags = (_AGENCY, _REPORT, _HEADER)
            for _, element in etree.iterparse(stream, tag=tags, remove_comments=True, remove_pis=True, **_SAFELY):
                if element.tag == _REPORT:
                    yield _report(element, agency)
                else:
                    agency = element.text if element.tag == _AGENCY else None
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
    except etree.XMLSyntaxError as error:
        raise InputError(f"{file} cannot be read as XML: {error.msg}. If it was cut short, export it again.") from None


def _report(report: Any, agency: str | None) -> _Report:
    values = [(nemsis.AGENCY, agency)] if agency else []
    vitals: list[dict[str, str]] = []
    number = None
    for element in report.iter(_NUMBER, _VITAL_GROUP, *_NAMES):
        name, text = _NAMES.get(tag := element.tag), element.text
        if tag == _NUMBER:
            number = text
        elif name is None:
            vitals.append({})
        elif element.get("PN") and name == nemsis.MEDICATION:
            values.append((name, nemsis.NOT_GIVEN))
        elif text and name not in nemsis.VITAL_ELEMENTS:
            values.append((name, text.strip()))
        elif text and vitals:
            vitals[-1][name] = text
    return _Report(number, values, vitals)


def _decoded(reports: list[_Report], reading: Reading) -> pl.DataFrame:
    found = pl.DataFrame(
        [(row, *pair) for row, report in enumerate(reports) for pair in report.values],
        {"row": pl.UInt32, "element": pl.String, "value": pl.String},
        orient="row",
    )
    vitals = pl.DataFrame(
        [{"row": row, **group} for row, report in enumerate(reports) for group in report.vitals],
        {"row": pl.UInt32, **dict.fromkeys(nemsis.VITAL_ELEMENTS, pl.String)},
    )
    elements = {element: found.filter(element=element) for element in nemsis.ELEMENTS}
    variables = nemsis.decode(nemsis.Records(len(reports), elements, vitals), reading)
    table = pl.DataFrame({KEY: pl.Series([report.number for report in reports], dtype=pl.String), **variables})
    return table.with_columns((pl.selectors.string() - pl.selectors.by_name(KEY, "date")).cast(pl.Categorical))
