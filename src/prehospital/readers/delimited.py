"""A delimited text file becomes a table of cells, exactly as typed.

Polars reads a regular file. Any other goes through the csv module, which reads it or names the faulty line.
"""

import math
import re
from codecs import BOM_UTF8
from collections import Counter, deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from mmap import mmap

import polars as pl

from prehospital.errors import InputError
from prehospital.notices import notify
from prehospital.readers import limits
from prehospital.readers.encoding import read_utf8
from prehospital.readers.files import File
from prehospital.readers.header import find_header
from prehospital.readers.regularity import Irregular, survey
from prehospital.readers.rows import BOM, Header, Text, checked_rows, is_blank, repeats, split_rows

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 200
_BATCH_ROWS = 20_000
_SUSPECT_ROWS = 200_000

Keep = Callable[[str], pl.DataType | None]
"""For a header, the type that its cells are likely to have, or None to skip the column."""


def read_delimited(file: File, encoding: str | None = None, keep: Keep | None = None) -> pl.DataFrame:
    """Read a comma, semicolon, tab or pipe separated file. Every column is text; an empty cell is null.

    With `keep`, columns have its types if every cell allows, which is faster.
    """
    text = Text(file, read_utf8(file, encoding))
    header = _choose_header(text)
    if repeated := [name for name, count in Counter(header.names).items() if count > 1 and name.strip()]:
        raise text.fault(
            header.line,
            f"the header has {', '.join(map(repr, repeated))} more than once. Give each column its own name.",
        )
    if header.titles:
        shown = ", ".join(repr(title[:80]) for title in header.titles[:5])
        more = f" and {len(header.titles) - 5} more" if len(header.titles) > 5 else ""
        notify(f"{file}: the header is on line {header.line}. Skipped above it: {shown}{more}.")
    types = {str(i): keep(name) if keep else pl.String() for i, name in enumerate(header.names)}
    kept = {position: dtype for position, dtype in types.items() if dtype} or {"0": pl.String()}
    frame = _read_quickly(text, header, kept)
    if frame is None:
        frame = _read_carefully(text, header, list(kept))
    return _name_columns(text, header, _drop_total(file, frame))


def _choose_header(text: Text) -> Header:
    declared = re.fullmatch(r'"?sep=([^\w"])"?[,;\t|]*\s*', next(text.lines(), ""), re.IGNORECASE)
    separators = declared[1] if declared and declared[1].isascii() else _SEPARATORS
    headers: list[Header] = []
    fault = InputError(f"{text.file} is empty. It needs a header line, then a line for each patient.")
    for separator in separators:
        sample: dict[int, list[str]] = {}
        try:
            filled = (row for row in split_rows(text, separator, 2 if declared else 1) if not is_blank(row[1]))
            sample.update(islice(filled, _SAMPLE_ROWS))
        except InputError as error:  # perhaps only the wrong separator; if not, the full read meets it again
            fault = error
        if not sample:
            continue
        rows = list(sample.values())
        limits.require_width(text.file, min(map(len, rows[-3:])))
        index = find_header(rows)
        titles = [separator.join(row).strip(separator) for row in rows[:index]]
        fit = sum(len(row) == len(rows[index]) for row in rows[index:]) / len(rows[index:])
        headers.append(Header(list(sample)[index], rows[index], separator, titles, fit))
    best = max(headers, key=_plausibility, default=None)
    # One column needs every separator's consent: under another, the header may be blank or misquoted.
    if best is None or (len(best.names) == 1 and len(headers) < len(separators)):
        raise fault
    return best


def _plausibility(header: Header) -> tuple[float, ...]:
    if len(header.names) == 1:
        return 0, header.fit <= 0.5  # if a separator splits most rows, the header is at fault
    # Decimal commas can cut a row into one piece more than its real separator does.
    return 1, header.fit, -header.line, len(header.names) - 1.5 * (header.separator == ",")


def _read_quickly(text: Text, header: Header, kept: Mapping[str, pl.DataType]) -> pl.DataFrame | None:
    """The rows as Polars reads them, or None unless they are certainly right."""
    width = len(header.names)
    above = "".join(islice(text.lines(), header.line - 1))
    if width == 1 or re.search("\r(?!\n)", above):
        return None
    start = len(above.encode()) + (len(BOM_UTF8) if text.data[:3] == BOM_UTF8 else 0)
    with ThreadPoolExecutor(1) as pool:
        surveying = pool.submit(survey, text.data, start, header.separator, width)
        frame = _parse(text, header, kept)
    if isinstance(regular := surveying.result(), Irregular):
        if regular.sound_until > start:  # a faulty line is named without reading all the rows above it
            deque(islice(checked_rows(text, header, regular.sound_until), _SUSPECT_ROWS), 0)
        return None
    if frame is None and set(kept.values()) != {pl.String()}:
        frame = _parse(text, header, dict.fromkeys(kept, pl.String()))
    if frame is None:
        return None
    frame = _empty_to_null(frame) if regular.empty_cells else frame
    named = frame[next((i for i in kept if header.names[int(i)].strip()), next(iter(kept)))]
    if not named.dtype.is_numeric():
        suspects = frame.filter(named.is_in([*header.names, BOM + header.names[0]])).iter_rows()
        if any(len(kept) < width or repeats([cell or "" for cell in row], header) for row in suspects):
            return None
    frame = _drop_blank_rows(frame)
    if regular.line_breaks:
        _report_swallowed_rows(text, header, frame.cast(pl.String))
    return frame


def _parse(text: Text, header: Header, kept: Mapping[str, pl.DataType]) -> pl.DataFrame | None:
    try:
        return pl.read_csv(
            text.file.path.absolute() if isinstance(text.data, mmap) else text.data,
            separator=header.separator,
            skip_lines=header.line + sum(name.count("\n") for name in header.names),
            has_header=False,
            schema={**header.schema, **kept},
            columns=list(map(int, kept)),
            glob=False,
        )
    except (pl.exceptions.PolarsError, OSError):
        return None


def _empty_to_null(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.when(pl.col(c.name) != "").then(c.name) for c in frame if not c.dtype.is_numeric())


def _drop_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    blank = pl.repeat(True, frame.height, eager=True)
    for column in frame:  # a quick sieve: what starts with a space or a tab sorts before "!"
        blank &= column.is_null() if column.dtype.is_numeric() else (column < "!").fill_null(True)
        if not blank.any():
            return frame
    rows = blank.arg_true()
    spaces = frame[rows].select(pl.all_horizontal(pl.all().cast(pl.String).fill_null("").str.strip_chars() == ""))
    return frame.filter(~blank.scatter(rows, spaces.to_series()))


def _read_carefully(text: Text, header: Header, kept: list[str]) -> pl.DataFrame:
    rows = checked_rows(text, header)
    batches = [pl.DataFrame(schema=header.schema).select(kept)]
    while batch := list(islice(rows, _BATCH_ROWS)):
        columns = {i: pl.Series([row[at] for row in batch], dtype=pl.String) for i in kept for at in [int(i)]}
        batches.append(_empty_to_null(pl.DataFrame(columns)))
    frame = pl.concat(batches)
    _report_swallowed_rows(text, header, frame)
    return frame


def _report_swallowed_rows(text: Text, header: Header, frame: pl.DataFrame) -> None:
    """Two stray quotes in a column, such as ditto marks, make valid CSV with the rows between in one cell."""
    width = len(header.names)
    for column, name in _with_names(frame, header):
        cells = column.filter(column.str.len_bytes() >= width)
        breaks = cells.str.count_matches(r"[\r\n]+")
        separators = cells.str.count_matches(header.separator, literal=True)
        cells = cells.filter((breaks > 0) & (separators == breaks * (width - 1)))
        if len(cells):
            notify(
                f"{text.file}: {len(cells)} quoted cell(s) of {name!r} seem to hold whole rows, such as "
                f"{cells[0][:80]!r}. If so, those patients are left out: remove the stray quotes."
            )


def _drop_total(file: File, frame: pl.DataFrame) -> pl.DataFrame:
    """A spreadsheet's last row of sums is not a patient."""
    last = " ".join(cell for row in frame.tail(1).cast(pl.String).rows() for cell in row if cell)
    if not re.fullmatch(r"\s*(grand )?(totals?|sum):? [\d\s.,%-]+", last, re.IGNORECASE):
        return frame
    numbers = [column.cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False) for column in frame]
    if not any(n[:-1].count() > 1 and n[-1] and math.isclose(n[:-1].sum(), n[-1]) for n in numbers):
        return frame
    notify(f"{file}: skipped the last row, which holds totals: {last[:80]!r}.")
    return frame.head(-1)


def _with_names(frame: pl.DataFrame, header: Header) -> list[tuple[pl.Series, str]]:
    return [(column, header.names[int(column.name)]) for column in frame]


def _name_columns(text: Text, header: Header, frame: pl.DataFrame) -> pl.DataFrame:
    """Give the columns their names, and drop those with neither a name nor a value."""
    kept = {
        column.name: name
        for column, name in _with_names(frame, header)
        if name.strip() or column.null_count() < frame.height
    }
    unnamed = [str(int(position) + 1) for position, name in kept.items() if not name.strip()]
    if len(unnamed) > 1:
        raise text.fault(
            header.line,
            f"columns {', '.join(unnamed)} have values but no name. Name them, or delete any lines above the header.",
        )
    return frame.select(list(kept)).rename(kept)
