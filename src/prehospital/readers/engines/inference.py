"""An engine's columns in miniature, from which their kinds and levels can be inferred."""

from collections.abc import Sequence

import narwhals as nw
import polars as pl

from prehospital.readers.engines.queries import PLACE, VALUE, fetched, stacked
from prehospital.readers.inference import MOST_LEVELS
from prehospital.variables.steps import LazyFrame

_PEEK, _MINIATURE = 2_000, 10_000


def miniatures(rows: LazyFrame, columns: Sequence[str]) -> dict[str, pl.Series]:
    """A column with few values has them all, however rare, and in proportion. Of any other, the first rows will do."""
    found = fetched(rows.select(columns).head(_PEEK)).to_dict()
    plain = (pl.String, pl.Categorical, pl.Enum, pl.Boolean)
    few = [
        name
        for name, cells in found.items()
        if (cells.dtype.is_numeric() or isinstance(cells.dtype, plain)) and cells.n_unique() <= 4 * MOST_LEVELS
    ]
    if few:
        texts = stacked(rows, [nw.col(name).cast(nw.String) for name in few]).drop_nulls()
        counts = texts.group_by(PLACE, VALUE).agg(nw.len())
        rank = nw.col(VALUE).cum_count().over(PLACE, order_by=["rarity", VALUE])
        commonest = counts.with_columns(rarity=nw.col("len") * -1).with_columns(rank=rank)
        for (place,), own in fetched(commonest.filter(nw.col("rank") <= _PEEK)).sort("rank").group_by(PLACE):
            repeats = (own["len"] * min(1, _MINIATURE / float(own["len"].sum()))).ceil().cast(pl.Int64)
            found[few[place]] = own[VALUE].repeat_by(repeats).explode()
    return found
