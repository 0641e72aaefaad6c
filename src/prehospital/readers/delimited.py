"""A delimited text file becomes batches of cells, exactly as typed."""

import math
import re
from collections.abc import Callable, Iterator, Mapping

import polars as pl

from prehospital.errors import InputError
from prehospital.notices import holding, notify
from prehospital.readers.dialect import take_header
from prehospital.readers.encoding import utf8_pieces
from prehospital.readers.files import File
from prehospital.readers.parsing import Types, parse
from prehospital.readers.rows import Header
from prehospital.readers.text import Text

Keep = Callable[[str], pl.DataType | None]
"""For a header, the type that its cells are likely to have, or None to skip the column."""
_Again = Callable[[Types], Iterator[pl.DataFrame]]


def read_delimited(file: File, encoding: str | None = None, keep: Keep | None = None) -> Iterator[pl.DataFrame]:
    """Read a comma, semicolon, tab or pipe separated file. Every column is text; an empty cell is null.

    With `keep`, a batch's columns have its types if every cell allows, which is faster.
    """

    def again(columns: Types) -> Iterator[pl.DataFrame]:
        text = Text(file, utf8_pieces(file, encoding))
        return parse(text, take_header(text), columns)

    text = Text(file, utf8_pieces(file, encoding))
    header = take_header(text)
    types = {str(i): keep(name) if keep else pl.String() for i, name in enumerate(header.names)}
    kept = {position: dtype for position, dtype in types.items() if dtype} or {"0": pl.String()}
    names = _names(header, kept, again)
    batches = parse(text, header, {position: kept[position] for position in names})
    last = next(batches, pl.DataFrame(schema=dict.fromkeys(names, pl.String)))
    for batch in batches:
        yield _named(last, names)
        last = batch
    yield _named(last.head(-1) if _ends_with_totals(file, last, again) else last, names)


def _names(header: Header, kept: Types, again: _Again) -> dict[str, str]:
    """The name at each position, but for columns with neither a name nor a value."""
    names = {position: header.names[int(position)] for position in kept}
    unnamed = {position: pl.String() for position, name in names.items() if not name.strip()}
    empty = set(unnamed)
    with holding():
        for batch in again(unnamed) if unnamed else ():
            if not (empty := {position for position in empty if not batch[position].count()}):
                break
    if len(filled := [str(int(position) + 1) for position in unnamed if position not in empty]) > 1:
        raise InputError(
            f"{header.file}, line {header.line}: columns {', '.join(filled)} have values but no name. Name them, or"
            " delete any lines above the header."
        )
    return {position: name for position, name in names.items() if position not in empty} or names


def _named(batch: pl.DataFrame, names: Mapping[str, str]) -> pl.DataFrame:
    batch = batch.clone()
    batch.columns = list(names.values())
    return batch


def _ends_with_totals(file: File, last: pl.DataFrame, again: _Again) -> bool:
    """A spreadsheet's last row of sums is not a patient."""
    words = " ".join(cell for row in last.tail(1).cast(pl.String).rows() for cell in row if cell)
    if not re.fullmatch(r"\s*(grand )?(totals?|sum):? [\d\s.,%-]+", words, re.IGNORECASE):
        return False
    number = pl.all().cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
    with holding():
        batches = again(dict.fromkeys(last.columns, pl.String()))
        sums, counts = zip(
            *((batch.select(number.sum()), batch.select(number.count())) for batch in batches), strict=True
        )
    columns = zip(last.tail(1).select(number).row(0), pl.concat(sums), pl.concat(counts), strict=True)
    if not any(total and n.sum() > 2 and math.isclose(whole.sum(), 2 * total) for total, whole, n in columns):
        return False
    notify(f"{file}: skipped the last row, which holds totals: {words[:80]!r}.")
    return True
