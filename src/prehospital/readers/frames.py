"""A pandas or Polars frame becomes a table."""

from typing import Any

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
    # A column of objects can mix numbers and text, so it is read as a file's would be.
    mixed = [name for name, dtype in frame.dtypes.items() if str(dtype).startswith(("object", "category", "Sparse"))]
    texts = {name: frame[name].astype(object).map(str, na_action="ignore").astype("string") for name in mixed}
    return pl.DataFrame({str(name): pl.from_pandas(texts.get(name, frame[name])) for name in frame.columns})
