"""A pandas or Polars frame becomes a table."""

from contextlib import suppress
from typing import Any, cast

import polars as pl

from prehospital.errors import InputError


def is_frame(data: object) -> bool:
    return isinstance(data, pl.DataFrame | pl.LazyFrame) or is_pandas(data)


def is_pandas(data: object) -> bool:
    return any(kind.__module__.startswith("pandas") and kind.__name__ == "DataFrame" for kind in type(data).__mro__)


def table_of(frame: Any) -> pl.DataFrame:
    return _from_pandas(frame) if is_pandas(frame) else frame.lazy().collect()


def _from_pandas(frame: Any) -> pl.DataFrame:
    names = [str(name) for name in frame.columns]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The table has more than one column named '{twice[0]}'. Rename one.")
    return pl.DataFrame({str(name): _column(frame[name]) for name in frame.columns})


def _column(cells: Any) -> pl.Series:
    """Objects can mix numbers and text, so unless they are all of one plain kind they are read as a file's would be."""
    from pandas.api.types import infer_dtype

    kind = str(cells.dtype)
    if kind == "category":
        codes = pl.Series(cells.cat.codes.to_numpy()).cast(pl.UInt32, strict=False)  # -1, for missing, becomes null
        return pl.Series(list(map(str, cells.cat.categories)), dtype=pl.String).gather(codes)
    if kind == "object" and infer_dtype(cells) in ("string", "boolean", "date"):
        with suppress(TypeError):  # as for dates among datetimes
            return cast(pl.Series, pl.from_pandas(cells))
    if kind.startswith(("object", "Sparse")):
        cells = cells.astype(object).map(str, na_action="ignore").astype("string")
    return cast(pl.Series, pl.from_pandas(cells))
