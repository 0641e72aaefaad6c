"""Whatever a user gives becomes one table: paths, folders, standard input or a frame."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from prehospital.errors import InputError
from prehospital.notices import notify
from prehospital.readers.files import File, files_in, named_file
from prehospital.readers.formats import is_table, read_table
from prehospital.readers.layouts import KEY, Part, is_export_file, read_exports, recognise
from prehospital.readers.settings import Reading
from prehospital.readers.units import without_units_row

Data = str | PathLike[str] | Sequence[str | PathLike[str]] | Any
"""A file, a folder, a list of them, `-` for standard input, or a pandas or Polars frame."""


@dataclass(frozen=True)
class Source:
    name: str
    table: pl.DataFrame
    """A plain table's cells as typed, or a registry export's key and variables."""
    files: list[File]
    layout: str | None

    def sha256(self) -> str:
        """Of the one file; of several files' digests, a line each; or of a frame."""
        digests = [file.sha256() for file in self.files]
        if len(digests) == 1:
            return digests[0]
        return hashlib.sha256("\n".join(digests).encode() or self.table.rechunk().serialize()).hexdigest()


def path_of(data: Data) -> Path | None:
    return Path(data) if isinstance(data, str | PathLike) else None


def is_pandas(data: Data) -> bool:
    return any(kind.__module__.startswith("pandas") and kind.__name__ == "DataFrame" for kind in type(data).__mro__)


def load(data: Data, reading: Reading) -> Source:
    files: list[File] = []
    if isinstance(data, pl.DataFrame | pl.LazyFrame) or is_pandas(data):
        name = "The table"
        parts = recognise(
            {name: data.lazy().collect() if isinstance(data, pl.DataFrame | pl.LazyFrame) else _from_pandas(data)},
            reading,
        )
    else:
        paths = _paths(data)
        name = str(File(paths[0])) + f" and {len(paths) - 1} more" * (len(paths) > 1)
        parts, files = read_exports(named := _files(paths), reading)
        loose = [file for file in named if not is_export_file(file)]
        parts += recognise({str(f): _loose_table(f, reading, paths) for f in loose}, reading)
        files += loose
    layout = " and ".join(dict.fromkeys(part.layout for part in parts if part.layout)) or None
    table = _joined(parts)
    if layout:
        notify(f"{name}: read {table.height:,} record{'s' * (table.height != 1)} as {layout}.")
    return Source(name, table, files, layout)


def _paths(data: Data) -> list[Path]:
    given: Sequence[Any] = data if isinstance(data, list | tuple) and data else [data]
    if not all(isinstance(path, str | PathLike) for path in given):
        raise InputError(f"Give a path, a list of paths or a pandas or Polars DataFrame, not a {type(data).__name__}.")
    return list(map(Path, given))


def _files(paths: list[Path]) -> list[File]:
    files = [file for path in paths for file in (_export_in(path) if path.is_dir() else [named_file(path)])]
    if twice := [path for path, count in Counter(file.path.resolve() for file in files).items() if count > 1]:
        raise InputError(f"{twice[0]} is given twice, and its patients would count twice. Name it once.")
    return files


def _export_in(folder: Path) -> list[File]:
    """A registry's own files, if the folder has any; or else all its tables."""
    found = files_in(folder)
    exports = list(filter(is_export_file, found))
    tables = [file for file in found if is_table(file) and not is_export_file(file)]
    if exports and tables:
        names = ", ".join(file.path.name for file in tables[:3])
        notify(f"{folder}: left out {len(tables):,} table(s) that are not part of the export, such as {names}.")
    if not (exports or tables):
        raise InputError(f"{folder} is a folder with no table or registry export in it. Name the file to read.")
    return exports or tables


def _loose_table(file: File, reading: Reading, named: list[Path]) -> pl.DataFrame:
    try:
        table = without_units_row(read_table(file, reading), file)
    except InputError as error:
        raise InputError(f"{error}{' Every table in a folder is read.' * (file.path not in named)}") from None
    if file.path not in named:
        notify(f"{file}: {table.height:,} rows.")
    return table


def _joined(parts: list[Part]) -> pl.DataFrame:
    first, *others = parts
    for part in others:
        odd = set() if first.layout and part.layout else set(first.table.columns) ^ set(part.table.columns)
        if odd:
            raise InputError(
                f"{first.name} and {part.name} cannot be read together: only one has the column '{min(odd)}'."
                " Give tables with the same headers, or one at a time."
            )
    table = pl.concat([part.table for part in parts], how="diagonal_relaxed") if others else first.table
    if others and first.layout and KEY in table:
        identity = table.select(name for name in (KEY, "site", "date") if name in table).drop_nulls(KEY)
        if repeats := identity.height - identity.n_unique():
            notify(f"{repeats:,} record(s) have the key, site and date of an earlier one. Was an export given twice?")
    return table


def _from_pandas(frame: Any) -> pl.DataFrame:
    names = [str(name) for name in frame.columns]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The table has more than one column named '{twice[0]}'. Rename one.")
    # A column of objects can mix numbers and text, so it is read as a file's would be.
    mixed = [name for name, dtype in frame.dtypes.items() if str(dtype).startswith(("object", "category", "Sparse"))]
    texts = {name: frame[name].astype(object).map(str, na_action="ignore").astype("string") for name in mixed}
    return pl.DataFrame({str(name): pl.from_pandas(texts.get(name, frame[name])) for name in frame.columns})
