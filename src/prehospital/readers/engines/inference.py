"""An engine's columns in miniature, from which their kinds and levels can be inferred."""

from collections.abc import Sequence

import narwhals as nw
import polars as pl

from prehospital.readers.engines.queries import PLACE, VALUE, fetched, stacked
from prehospital.readers.inference import MOST_LEVELS
from prehospital.variables.steps import LazyFrame

_PEEK, _MINIATURE = 2_000, 10_000


def miniatures(rows: LazyFrame, columns: Sequence[str]) -> dict[str, pl.Series]:
    """A column with few values has them all, however rare, and in proportion. Of any other, the first rows will do.

    Only numbers, text and booleans are fetched, since Polars cannot hold all of an engine's other types.
    """
    dtypes, dates = rows.collect_schema(), (nw.Date, nw.Datetime, nw.Time)
    found = {name: pl.Series(dtype=pl.Date if dtypes[name] in dates else pl.String) for name in columns}
    plain = [name for name in columns if dtypes[name].is_numeric() or dtypes[name] in (nw.String, nw.Enum, nw.Boolean)]
    if plain:
        found |= fetched(rows.select(plain).head(_PEEK)).to_dict()
    if few := [name for name in plain if found[name].n_unique() <= 4 * MOST_LEVELS]:
        texts = stacked(rows, [nw.col(name).cast(nw.String) for name in few]).drop_nulls()
        counts = texts.group_by(PLACE, VALUE).agg(nw.len())
        rank = nw.col(VALUE).cum_count().over(PLACE, order_by=["rarity", VALUE])
        commonest = counts.with_columns(rarity=nw.col("len") * -1).with_columns(rank=rank)
        for (place,), own in fetched(commonest.filter(nw.col("rank") <= _PEEK)).sort("rank").group_by(PLACE):
            repeats = (own["len"] * min(1, _MINIATURE / float(own["len"].sum()))).ceil().cast(pl.Int64)
            found[few[place]] = own[VALUE].repeat_by(repeats).explode()
    return found
