"""The rows under a header become batches of cells, under their columns' positions.

Polars reads what is regular. The rest goes through the csv module, which reads it or names the faulty line.
"""

from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from prehospital.notices import notify
from prehospital.outputs.csv import AS_TYPED, harmless_rows
from prehospital.readers.delimited.regularity import Regular, survey
from prehospital.readers.delimited.rows import PADDING, Header, repeats, take_rows
from prehospital.readers.delimited.text import Text
from prehospital.readers.threads import ahead

Types = Mapping[str, pl.DataType]
_BATCH_BYTES = 1 << 23


@dataclass
class _Stretch:
    """Regular pieces that follow one another."""

    line: int
    pieces: list[bytes] = field(default_factory=list)
    surveys: list[Regular] = field(default_factory=list)

    @cached_property
    def data(self) -> bytes:
        """After an empty line, so that Polars takes no first cell for the mark of a compressed file."""
        return b"".join([b"\n", *self.pieces])


def parse(text: Text, header: Header, kept: Types, enough: Types | None = None) -> Iterator[pl.DataFrame]:
    """No batch is empty. Columns have the `kept` types as far as their cells allow.

    A batch after the first may have just `enough` columns, beside its rows `AS_TYPED`.
    """
    later = None
    for stretch, following in ahead(_stretches(text, header, kept)):
        typed = _read_as_typed(stretch, header, later) if later else None
        for frame in (*(_read_stretch(stretch, header, kept) if typed is None else [typed]), *following):
            if frame.height:
                later = enough
                yield frame


def cells_of(batch: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Every column of a batch, even if it has its rows `AS_TYPED`."""
    if AS_TYPED not in batch:
        return batch
    text = "\n".join(["", *batch[AS_TYPED], ""]).encode()
    return _empty_to_null(pl.read_csv(text, has_header=False, skip_lines=1, schema=dict.fromkeys(names, pl.String)))


def _stretches(text: Text, header: Header, kept: Types) -> Iterator[tuple[_Stretch, list[pl.DataFrame]]]:
    """Each with the rows of the irregular piece that ended it, if one did."""
    width = len(header.names)
    while text.front():
        stretch, size = _Stretch(text.line), 0
        while size < _BATCH_BYTES and width > 1 and (regular := survey(text.front(), header.separator, width)):
            stretch.pieces.append(text.take(regular.size, regular.lines))
            stretch.surveys.append(regular)
            size += regular.size
        yield stretch, [_read_carefully(text, header, kept)] if size < _BATCH_BYTES and text.front() else []


def _read_as_typed(stretch: _Stretch, header: Header, enough: Types) -> pl.DataFrame | None:
    """None unless each line is one patient, and can be written out again as it is."""
    if not stretch.pieces or any(found.line_breaks for found in stretch.surveys):
        return None
    rows = harmless_rows(stretch.data)
    if rows is None or (frame := _read_quickly(stretch, header, enough)) is None:
        return None
    return frame.with_columns(rows[1:]) if len(rows) - 1 == frame.height else None


def _read_stretch(stretch: _Stretch, header: Header, kept: Types) -> Iterator[pl.DataFrame]:
    if stretch.pieces and (frame := _read_quickly(stretch, header, kept)) is not None:
        yield frame
        return
    again = Text(header.file, iter(stretch.pieces), stretch.line)
    while again.front():
        yield _read_carefully(again, header, kept)


def _read_quickly(stretch: _Stretch, header: Header, kept: Types) -> pl.DataFrame | None:
    """The rows as Polars reads them, or None unless they are certainly right."""
    if stretch.pieces[0].startswith(BOM_UTF8) or (frame := _parse(stretch.data, header, kept)) is None:
        return None
    frame = _empty_to_null(frame) if any(found.empty_cells for found in stretch.surveys) else frame
    if _may_repeat_header(frame, header):
        return None
    frame = _drop_blank_rows(frame)
    if any(found.line_breaks for found in stretch.surveys):
        _report_swallowed_rows(frame, header)
    return frame


def _may_repeat_header(frame: pl.DataFrame, header: Header) -> bool:
    named = next((column for column in frame if header.names[int(column.name)].strip()), frame.to_series())
    if named.dtype.is_numeric():
        return False
    cells = named.cast(pl.String)
    if not any(name[:1].isdigit() for name in header.bare_names) and _all_start_with_a_digit(cells):
        return False
    bare = cells.str.strip_chars(PADDING).str.to_lowercase()
    suspects = frame[bare.is_in(list(header.bare_names)).arg_true()].iter_rows()
    return any(frame.width < len(header.names) or repeats([cell or "" for cell in row], header) for row in suspects)


def _all_start_with_a_digit(cells: pl.Series) -> bool:
    return str(cells.min())[:1].isdigit() and str(cells.max()) < ":"


def _parse(data: bytes, header: Header, kept: Types) -> pl.DataFrame | None:
    for types in (kept, {i: pl.String() if dtype.is_numeric() else dtype for i, dtype in kept.items()}):
        with suppress(pl.exceptions.PolarsError, OSError):
            return pl.read_csv(
                data, separator=header.separator, has_header=False, skip_lines=1,
                schema={**header.schema, **types}, columns=list(map(int, kept)),
            )  # fmt: skip
    return None


def _read_carefully(text: Text, header: Header, kept: Types) -> pl.DataFrame:
    rows = take_rows(text, header)
    columns = {i: pl.Series([row[at] for row in rows], dtype=pl.String) for i in kept for at in [int(i)]}
    frame = _empty_to_null(pl.DataFrame(columns))
    _report_swallowed_rows(frame, header)
    return frame


def _empty_to_null(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.when(pl.col(c.name) != "").then(c.name) for c in frame if not c.dtype.is_numeric())


def _drop_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    if any(column.dtype.is_numeric() and not column.has_nulls() for column in frame):
        return frame
    blank = pl.repeat(True, frame.height, eager=True)
    for column in frame:  # a quick sieve: what starts with a space or a tab sorts before "!"
        blank &= column.is_null() if column.dtype.is_numeric() else (column < "!").fill_null(True)
        if not blank.any():
            return frame
    rows = blank.arg_true()
    spaces = frame[rows].select(pl.all_horizontal(pl.all().cast(pl.String).fill_null("").str.strip_chars() == ""))
    return frame.filter(~blank.scatter(rows, spaces.to_series()))


def _report_swallowed_rows(frame: pl.DataFrame, header: Header) -> None:
    """Two stray quotes in a column, such as ditto marks, make valid CSV with the rows between in one cell."""
    width = len(header.names)
    for column in frame.cast(pl.String):
        cells = column.filter(column.str.len_bytes() >= width)
        breaks = cells.str.count_matches(r"[\r\n]+")
        separators = cells.str.count_matches(header.separator, literal=True)
        cells = cells.filter((breaks > 0) & (separators == breaks * (width - 1)))
        if len(cells):
            notify(
                f"{header.file}: {len(cells)} quoted cell(s) of {header.names[int(column.name)]!r} seem to hold whole"
                f" rows, such as {cells[0][:80]!r}. If so, those patients are left out: remove the stray quotes."
            )
