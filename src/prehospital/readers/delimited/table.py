"""A delimited text file becomes batches of cells, exactly as typed."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

import polars as pl

from prehospital.errors import InputError
from prehospital.notices import holding, notify
from prehospital.readers.delimited.dialect import take_header
from prehospital.readers.delimited.parsing import Types, cells_of, parse
from prehospital.readers.delimited.rows import Header
from prehospital.readers.delimited.text import Text
from prehospital.readers.encoding import utf8_pieces
from prehospital.readers.files import File

Keep = Callable[[str], pl.DataType | None]
"""For a header, the type that its cells are likely to have, or None to skip the column."""
Enough = Callable[[Sequence[str]], Sequence[str]]
"""Of a file's headers, those that are likely to be looked at."""
_Again = Callable[[Types], Iterator[pl.DataFrame]]


def read_delimited(
    file: File, encoding: str | None = None, keep: Keep | None = None, enough: Enough | None = None
) -> Iterator[pl.DataFrame]:
    """Read a comma, semicolon, tab or pipe separated file. Every column is text; an empty cell is null.

    With `keep`, a batch's columns have its types if every cell allows, which is faster. With `enough`, a later batch of
    plain CSV may have only those columns, beside its rows `AS_TYPED`, which is faster to read and to write again.
    """

    def again(columns: Types) -> Iterator[pl.DataFrame]:
        text = Text(file, utf8_pieces(file, encoding))
        return parse(text, take_header(text), columns)

    text = Text(file, utf8_pieces(file, encoding))
    header = take_header(text)
    types = {str(i): keep(name) if keep else pl.String() for i, name in enumerate(header.names)}
    kept = {position: dtype for position, dtype in types.items() if dtype} or {"0": pl.String()}
    names = _names(header, kept, again)
    is_plain = header.separator == "," and len(names) == len(header.names)
    wanted = enough(header.names) if enough and is_plain else ()
    batches = parse(text, header, {p: kept[p] for p in names}, {p: kept[p] for p in names if names[p] in wanted})
    last = next(batches, pl.DataFrame(schema=dict.fromkeys(names, pl.String)))
    for batch in batches:
        yield _named(last, names)
        last = batch
    yield _named(last.head(-1) if _ends_with_totals(file, cells_of(last.tail(1), list(names)), again) else last, names)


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
    batch.columns = [names.get(position, position) for position in batch.columns]
    return batch


def _ends_with_totals(file: File, last: pl.DataFrame, again: _Again) -> bool:
    """A spreadsheet's last row of sums is not a patient."""
    words = " ".join(cell for row in last.cast(pl.String).rows() for cell in row if cell)
    if not re.fullmatch(r"\s*(grand )?(totals?|sum):? [\d\s.,%-]+", words, re.IGNORECASE):
        return False
    number = pl.all().cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
    with holding():
        batches = again(dict.fromkeys(last.columns, pl.String()))
        sums, counts = zip(
            *((batch.select(number.sum()), batch.select(number.count())) for batch in batches), strict=True
        )
    columns = zip(last.select(number).row(0), pl.concat(sums), pl.concat(counts), strict=True)
    if not any(total and n.sum() > 2 and math.isclose(whole.sum(), 2 * total) for total, whole, n in columns):
        return False
    notify(f"{file}: skipped the last row, which holds totals: {words[:80]!r}.")
    return True
