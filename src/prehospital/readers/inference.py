"""What kind of variable a column holds, when the vocabulary does not say."""

import polars as pl

from prehospital.errors import InputError
from prehospital.readers.cells import as_text, read_cells
from prehospital.readers.settings import Reading
from prehospital.variables import Kind, Variable, fold

MOST_LEVELS = 50
_SAMPLE = 20_000


def infer_variable(column: pl.Series, name: str, reading: Reading) -> Variable:
    def variable(kind: Kind, levels: tuple[str, ...] = ()) -> Variable:
        return Variable(name, header, kind, levels=levels, headers=(header,) * (name != header))

    def share_readable(cells: pl.Series, kind: Kind) -> float:
        read = read_cells(cells, variable(kind), reading)
        return read.values.count() / max(read.values.count() + read.faults.count(), 1)

    header, column = column.name, column.alias(name)
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return variable("text")
    if column.dtype.is_temporal():
        return variable("date")
    filled = column.drop_nulls()
    sample = filled.gather_every(len(filled) // _SAMPLE + 1)
    few = sample.n_unique() <= 4 * MOST_LEVELS
    if few and share_readable(sample, "yes_no") == 1 == share_readable(filled.unique(), "yes_no"):
        return variable("yes_no")
    for kind in ("number", "date"):
        try:
            if share_readable(sample, kind) >= 0.9:
                return variable(kind)
        except InputError:  # of that kind still, though the decimal mark or the order is in doubt
            return variable(kind)
    if few:
        texts = read_cells(as_text(filled), variable("text"), reading).values.drop_nulls()
        counted = texts.alias("text").value_counts().sort("count", "text")
        commonest_spelling = {fold(text): text for text in counted["text"]}
        if 0 < len(commonest_spelling) <= min(MOST_LEVELS, max(len(texts) / 3, 4)):  # names hardly repeat
            return variable("levels", tuple(sorted(commonest_spelling.values())))
    return variable("text")
