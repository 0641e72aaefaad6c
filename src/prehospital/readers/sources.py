"""Whatever a user gives becomes one table: paths, folders, standard input or a frame."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, filterfalse, groupby
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from prehospital.errors import InputError
from prehospital.notices import holding, notify
from prehospital.outputs.csv import AS_TYPED
from prehospital.readers.delimited import Enough, cells_of
from prehospital.readers.files import File
from prehospital.readers.formats import is_delimited, read_batches
from prehospital.readers.frames import is_frame, table_of
from prehospital.readers.layouts import KEY, Part, is_export_file, is_xml, ntdb, read_exports, recognise
from prehospital.readers.listing import files_meant
from prehospital.readers.mapping import likely_headers
from prehospital.readers.settings import Reading
from prehospital.readers.units import without_units_row
from prehospital.variables import VARIABLES, Variable

Data = str | PathLike[str] | Sequence[str | PathLike[str]] | Any
"""A file, a folder, a list of them, `-` for standard input, or a pandas or Polars frame."""
_FEW_COLUMNS, _FEW_ROWS = 20, 1_000


@dataclass(frozen=True)
class Narrowed:
    """A table of which only some columns are held."""

    headers: list[str]
    read_in_full: Callable[[], pl.DataFrame]


@dataclass(frozen=True)
class Source:
    name: str
    table: pl.DataFrame
    """A plain table's cells as typed, or a registry export's key and variables."""
    files: list[File]
    layout: str | None
    narrowed: Narrowed | None = None

    def sha256(self) -> str:
        """Of the one file; of several files' digests, a line each; or of a frame."""
        digests = [file.sha256() for file in self.files]
        if len(digests) == 1:
            return digests[0]
        return hashlib.sha256("\n".join(digests).encode() or self.table.rechunk().serialize()).hexdigest()


def path_of(data: Data) -> Path | None:
    return Path(data) if isinstance(data, str | PathLike) else None


class Origin:
    """What a user gave. It can be read more than once."""

    def __init__(self, data: Data, reading: Reading) -> None:
        self.reading = reading
        self._frame = data if is_frame(data) else None
        self._paths = [] if is_frame(data) else _paths(data)
        self.files = files_meant(self._paths)
        more = f" and {len(self._paths) - 1} more" * (len(self._paths) > 1)
        self.name = f"{File(self._paths[0])}{more}" if self._paths else "The table"

    def whole(self) -> Source:
        return self._joined(list(self._parts()))

    def whole_for(self, names: Sequence[str]) -> Source:
        """Of a wide file, only the columns that could be these or known variables are held at first."""
        parts = self._parts()
        first = next(parts)
        headers = first.table.columns
        likely = likely_headers(VARIABLES.values(), [*names, *self.reading.columns.values(), "simulated"], headers)
        if first.layout or not self.files or not likely or len(headers) - len(likely) < _FEW_COLUMNS:
            return self._joined([first, *parts])
        narrow = Part(
            first.name, None, pl.concat((t[:, likely] for t in _aligned(chain([first], parts))), how="vertical_relaxed")
        )
        return replace(self._joined([narrow]), narrowed=Narrowed(headers, self._silently_again))

    def _silently_again(self) -> pl.DataFrame:
        with holding():
            return self.whole().table

    def batches(self, variables: Sequence[Variable] = ()) -> Iterator[Source]:
        """The table in order. One that must be joined, or whose columns must all be seen first, is one batch.

        Given the `variables` that will be read, a later batch may hold only those, beside its rows `AS_TYPED`.
        """
        names = [*self.reading.columns.values(), ntdb.PLACE]
        is_one_stream = variables and len(self.files) == 1 and not self.reading.computed
        parts = self._parts(partial(likely_headers, variables, names) if is_one_stream else None)
        first = next(parts)
        plain = not first.layout and (len(self.files) == 1 or all(map(is_delimited, self.files)))
        if self.reading.computed or not self.files or not (plain or all(map(is_xml, self.files))):
            yield self._joined([first, *parts])
            return
        headers, layout, rows = first.table.columns, first.layout, 0
        for table in _gathered(_aligned(chain([first], parts))):
            narrowed = Narrowed(headers, partial(cells_of, table, headers)) if AS_TYPED in table else None
            yield Source(self.name, table, self.files, layout, narrowed)
            rows += table.height
        self._announce(rows, layout)

    def _parts(self, enough: Enough | None = None) -> Iterator[Part]:
        if self._frame is not None:
            return recognise({self.name: iter([table_of(self._frame)])}, self.reading)
        loose = {
            str(f): _loose_batches(f, self.reading, self._paths, enough) for f in self.files if not is_export_file(f)
        }
        return chain(read_exports(self.files, self.reading), recognise(loose, self.reading))

    def _joined(self, parts: list[Part]) -> Source:
        first, *others = parts
        for part in others:
            _require_same_columns(first, part)
        table = pl.concat([part.table for part in parts], how="diagonal_relaxed") if others else first.table
        if first.layout and KEY in table and any(part.name != first.name for part in others):
            identity = table.select(name for name in (KEY, "site", "date") if name in table).drop_nulls(KEY)
            if repeats := identity.height - identity.n_unique():
                notify(
                    f"{repeats:,} record(s) have the key, site and date of an earlier one. Was an export given twice?"
                )
        layout = " and ".join(dict.fromkeys(part.layout for part in parts if part.layout)) or None
        self._announce(table.height, layout)
        files = [*dict.fromkeys(f for part in parts for f in part.files), *filterfalse(is_export_file, self.files)]
        return Source(self.name, table, files, layout)

    def _announce(self, rows: int, layout: str | None) -> None:
        if layout:
            notify(f"{self.name}: read {rows:,} record{'s' * (rows != 1)} as {layout}.")


def _paths(data: Data) -> list[Path]:
    given: Sequence[Any] = data if isinstance(data, list | tuple) and data else [data]
    if not all(isinstance(path, str | PathLike) for path in given):
        raise InputError(f"Give a path, a list of paths or a pandas or Polars DataFrame, not a {type(data).__name__}.")
    return list(map(Path, given))


def _loose_batches(file: File, reading: Reading, named: list[Path], enough: Enough | None) -> Iterator[pl.DataFrame]:
    rows = 0
    try:
        for batch in without_units_row(read_batches(file, reading, enough=enough), file):
            yield batch
            rows += batch.height
    except InputError as error:
        raise InputError(f"{error}{' Every table in a folder is read.' * (file.path not in named)}") from None
    if file.path not in named:
        notify(f"{file}: {rows:,} rows.")


def _aligned(parts: Iterator[Part]) -> Iterator[pl.DataFrame]:
    """Their tables, with columns in the order of the first."""
    first = next(parts)
    for part in chain([first], parts):
        if AS_TYPED not in part.table:
            _require_same_columns(first, part)
        yield part.table if AS_TYPED in part.table else part.table[:, first.table.columns]


def _gathered(tables: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Small ones are joined, as from a folder with a file for each day: a batch has a fixed cost."""
    for _, alike in groupby(tables, lambda table: table.columns):
        waiting: list[pl.DataFrame] = []
        for table in alike:
            waiting.append(table)
            if sum(map(len, waiting)) >= _FEW_ROWS:
                yield pl.concat(waiting, how="vertical_relaxed")
                waiting = []
        if waiting:
            yield pl.concat(waiting, how="vertical_relaxed")


def _require_same_columns(first: Part, other: Part) -> None:
    if not (first.layout and other.layout) and (odd := set(first.table.columns) ^ set(other.table.columns)):
        raise InputError(
            f"{first.name} and {other.name} cannot be read together: only one has the column '{min(odd)}'."
            " Give tables with the same headers, or one at a time."
        )
