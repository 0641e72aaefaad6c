"""A table that comes in batches of rows, written in the format that its file's name asks for."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import polars as pl

from prehospital.errors import InputError
from prehospital.outputs.csv import write_csv
from prehospital.outputs.excel import write_excel
from prehospital.outputs.files import refuse_to_overwrite, replacing

_SPOOL_FROM = 1 << 25


def check_table_target(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    if path.suffix.lower() not in _WRITERS or path.is_dir():
        raise InputError(f"Cannot write a table to {path}. Name a file ending in {', '.join(_WRITERS)}.")
    refuse_to_overwrite([path], inputs)


def write_table(batches: Iterable[pl.DataFrame], target: Path | IO[bytes]) -> None:
    """A stream gets CSV, once all of it is ready."""
    if isinstance(target, Path):
        with replacing(target) as file:
            _WRITERS[target.suffix.lower()](iter(batches), file)
        return
    with tempfile.SpooledTemporaryFile(_SPOOL_FROM) as spool:  # it has no name, so it cannot outlive the run
        _as_csv(iter(batches), spool)
        spool.seek(0)
        shutil.copyfileobj(spool, target)


def _as_csv(batches: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    for number, batch in enumerate(batches):
        write_csv(_simple(batch), file, header=not number)


def _as_excel(batches: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    write_excel(map(_simple, batches), file)


def _as_parquet(batches: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    from pyarrow.parquet import ParquetWriter

    tables = (batch.to_arrow() for batch in batches)
    with ParquetWriter(file, (first := next(tables)).schema, compression="zstd") as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _simple(table: pl.DataFrame) -> pl.DataFrame:
    for name, dtype in table.schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Duration, pl.Object):
            raise InputError(f"Column '{name}' holds {dtype} values, which only a .parquet file can take.")
    return table


_WRITERS: dict[str, Callable[[Iterator[pl.DataFrame], IO[bytes]], None]] = {
    ".csv": _as_csv,
    ".parquet": _as_parquet,
    ".xlsx": _as_excel,
}
