"""A path or a frame becomes a Polars table, with its cells as they were typed."""

from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from prehospital.errors import InputError
from prehospital.readers.delimited import read_delimited

Data = str | PathLike[str] | Any
"""A path, or a pandas or Polars frame."""


def path_of(data: Data) -> Path | None:
    return Path(data) if isinstance(data, str | PathLike) else None


def is_pandas(data: Data) -> bool:
    return any(kind.__module__.startswith("pandas") and kind.__name__ == "DataFrame" for kind in type(data).__mro__)


def load(data: Data, encoding: str | None = None) -> pl.DataFrame:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.lazy().collect()
    if is_pandas(data):
        return _from_pandas(data)
    path = path_of(data)
    if path is None:
        raise InputError(f"Give a path or a pandas or Polars DataFrame, not a {type(data).__name__}.")
    if path.suffix.lower() in (".parquet", ".pq") and path.is_file():
        try:
            return pl.read_parquet(path, glob=False)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{path} cannot be read as Parquet: {error}") from None
    return read_delimited(path, encoding)


def _from_pandas(frame: Any) -> pl.DataFrame:
    names = [str(name) for name in frame.columns]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The table has more than one column named '{twice[0]}'. Rename one.")
    # A column of objects can mix numbers and text, so it is read as a file's would be.
    mixed = [name for name, dtype in frame.dtypes.items() if str(dtype).startswith(("object", "category", "Sparse"))]
    texts = {name: frame[name].astype(object).map(str, na_action="ignore").astype("string") for name in mixed}
    return pl.DataFrame({str(name): pl.from_pandas(texts.get(name, frame[name])) for name in frame.columns})
