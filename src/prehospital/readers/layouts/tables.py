"""An export's tables: found by name, with columns matched whatever their case, and joined on a key."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
import polars as pl

from prehospital.errors import InputError
from prehospital.notices import notify
from prehospital.readers.cells import as_text, placed
from prehospital.readers.files import File
from prehospital.readers.formats import read_batches
from prehospital.readers.settings import Reading
from prehospital.readers.sql import named_columns

KEY = "record_id"
_FORMAT_FOLDERS = ("csv", "sas", "stata", "ascii")
_SPARSEST = 8


@dataclass(frozen=True)
class Part:
    """The records of one year, or of one file, or a batch of those."""

    name: str
    layout: str | None
    table: pl.DataFrame
    files: Sequence[File] = ()
    """Those of an export that were read for it."""


def bare(header: str) -> str:
    """The same for `INC_KEY`, `Inc Key` and `~'inc_key'`."""
    return re.sub(r"[\W_]", "", header.casefold())


@dataclass(frozen=True)
class Table:
    name: str
    cells: pl.DataFrame

    def __contains__(self, header: str) -> bool:
        return bare(header) in self._headers

    def __getitem__(self, header: str) -> pl.Series:
        if header not in self:
            raise InputError(f"{self.name} has no column {header}, which this layout needs. Export it unchanged.")
        first, *others = self._headers[bare(header)]
        if others:
            raise InputError(f"{self.name}: both '{first}' and '{others[0]}' could be {header}. Remove one.")
        return self.cells[first]

    def first(self, *headers: str) -> pl.Series:
        """The first of these columns that the table has, or else an empty one."""
        found = next((header for header in headers if header in self), None)
        return self[found] if found else pl.repeat(None, self.cells.height, dtype=pl.String, eager=True)

    def among(self, headers: Iterable[str]) -> dict[str, pl.Series]:
        return {self[header].name: self[header] for header in headers if header in self}

    @property
    def row_numbers(self) -> pl.Series:
        return pl.int_range(1, self.cells.height + 1, eager=True)

    @cached_property
    def _headers(self) -> dict[str, list[str]]:
        headers: dict[str, list[str]] = {}
        for header in self.cells.columns:
            headers.setdefault(bare(header), []).append(header)
        return headers


@dataclass
class Release:
    """The tables of one year, in one folder."""

    folder: Path
    reading: Reading
    files: dict[str, File] = field(default_factory=dict)
    used: list[File] = field(default_factory=list)

    def __contains__(self, name: str) -> bool:
        return name in self.files

    def add(self, name: str, file: File) -> None:
        """A release often holds each table in two formats. Text is preferred."""
        known = self.files.setdefault(name, file)
        if known != file and known.plain_name.suffix == file.plain_name.suffix:
            raise InputError(f"{known} and {file} are the same table. Keep one, or give each year its own folder.")
        if file.plain_name.suffix in (".csv", ".txt"):
            self.files[name] = file

    def table(
        self, name: str, texts: Iterable[str] = (), labels: Iterable[str] = (), numbers: Iterable[str] = ()
    ) -> Table:
        """Only these columns are parsed, and any that the user's settings name. `labels` have few values."""
        groups = {pl.String(): [*self.asked, *texts], pl.Categorical(): labels, pl.Int32(): numbers}
        types = {bare(header): dtype for dtype, headers in groups.items() for header in headers}
        self.used.append(file := self.files[name])
        batches = read_batches(file, self.reading, lambda header: types.get(bare(header)))
        return Table(str(file), pl.concat(batches, how="vertical_relaxed"))

    @property
    def asked(self) -> list[str]:
        computed_from = [name for sql in self.reading.computed.values() for name in named_columns(sql)]
        return [*filter(None, self.reading.columns.values()), *computed_from, "simulated"]


def release_folder(file: File) -> Path:
    folder = Path(os.path.abspath(file.path)).parent  # noqa: PTH100 (a link keeps its own folder)
    return folder.parent if folder.name.lower() in _FORMAT_FOLDERS else folder


class Keys:
    """The records of an export's main table, to which the rows of its other tables belong."""

    def __init__(self, table: Table, header: str) -> None:
        self.header, self.name, self.typed = header, table.name, as_text(table[header]).str.strip_chars()
        if self.typed.null_count():
            raise InputError(f"{table.name}: row {self.typed.is_null().arg_true()[0] + 1:,} has no {header}.")
        self._keys = _comparable(self.typed)
        _require_unique(self._keys, table.name, header)

    def rows_of(self, table: Table) -> pl.Series:
        """For each row of another table, the position of its record, or null."""
        ours, theirs = self._keys, _comparable(table[self.header])
        if not (ours.dtype.is_integer() and theirs.dtype.is_integer()):
            ranks = pl.concat([as_text(ours), as_text(theirs)]).rank("dense").cast(pl.Int64)
            ours, theirs = ranks[: len(ours)], ranks[len(ours) :]
        rows = _positions(ours, theirs)
        if rows.null_count():
            notify(
                f"{table.name}: {rows.null_count():,} row(s) are left out: {self.name} lacks their {self.header}."
                " If that file was cut short, copy it again."
            )
        return rows

    def aligned(self, table: Table, rows: pl.Series | None = None) -> Table:
        """A table with at most one row for a record, put in the records' order. `rows` is null for any to skip."""
        whole = rows is None
        rows = self.rows_of(table) if rows is None else rows
        cells = table.cells.filter(rows.is_not_null()) if rows.has_nulls() else table.cells
        rows = rows.drop_nulls()
        if len(rows) == len(self._keys) and _is_rising(rows):
            return Table(table.name, cells)
        order = placed(rows, len(self._keys))
        if order.count() < len(rows):
            _require_unique(self.typed.gather(rows), table.name, self.header)
        if whole and order.null_count():
            notify(f"{table.name} has no row for {order.null_count():,} of the {len(order):,} records.")
        return Table(table.name, cells.rechunk().select(pl.all().gather(order)))


def assemble(name: str, layout: str, variables: Mapping[str, pl.Series], others: Mapping[str, pl.Series]) -> Part:
    """The decoded variables, then the export's own columns that go along with them."""
    # A raw age has lost its unit and its codes, so `--column age=AGE` must find the decoded one.
    kept = {h: c for h, c in others.items() if h not in variables and not (bare(h) == "age" and "age" in variables)}
    return Part(name, layout, pl.DataFrame({**variables, **kept}))


def _comparable(keys: pl.Series) -> pl.Series:
    """Whole numbers if they all are, however they were written."""
    if keys.dtype == pl.Int32:
        return keys
    if keys.dtype == pl.String and (numbers := keys.cast(pl.Int32, strict=False)).count() == keys.count():
        return numbers
    numbers = keys.cast(pl.Int64, strict=False)
    if numbers.null_count() > keys.null_count() or (keys.dtype.is_float() and (numbers != keys).any()):
        keys = as_text(keys).str.strip_chars().str.strip_suffix(".0")
        numbers = keys.cast(pl.Int64, strict=False)
    return keys if numbers.null_count() > keys.null_count() else numbers


def _positions(keys: pl.Series, sought: pl.Series) -> pl.Series:
    """A binary search, which is several times as fast as a join on the sorted tables that registries give."""
    if keys.equals(sought):
        return pl.int_range(len(keys), dtype=pl.UInt32, eager=True)
    low, high = cast(int, keys.min() or 0), cast(int, keys.max() or 0)
    if high - low < _SPARSEST * len(keys):  # serial numbers index a table directly
        offsets = (sought.cast(pl.Int64) - low).cast(pl.UInt32, strict=False)
        return placed(keys - low, high - low + 1).gather(offsets, null_on_oob=True)
    order = keys.arg_sort()
    near = pl.Series(np.searchsorted(keys.gather(order).to_numpy(), sought.fill_null(0).to_numpy()))
    rows = order.gather(near, null_on_oob=True)
    return pl.select(pl.when(keys.gather(rows) == sought).then(rows)).to_series()


def _is_rising(keys: pl.Series) -> bool:
    return (keys[1:] > keys[:-1]).all()


def _require_unique(keys: pl.Series, source: str, header: str) -> None:
    if not _is_rising(keys) and (twice := keys.filter(keys.is_duplicated())).len():
        raise InputError(
            f"{source}: {len(twice):,} rows share their {header} with another, such as {twice[0]}, where a record"
            " should have one row. Remove the repeats, and give each year its own folder."
        )
