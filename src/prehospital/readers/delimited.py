"""A delimited text file becomes a table of cells, exactly as typed.

Polars reads a regular file. Any other goes through the csv module, which reads it or names the faulty line.
"""

import csv
import io
import math
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from mmap import mmap
from pathlib import Path

import polars as pl

from prehospital.errors import InputError
from prehospital.notices import notify
from prehospital.readers.encoding import read_utf8
from prehospital.readers.header import find_header
from prehospital.readers.regularity import survey

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 200
_BATCH_ROWS = 20_000
_BOM = "\ufeff"


@dataclass(frozen=True)
class _Text:
    path: Path
    data: bytes | mmap  # UTF-8

    def lines(self) -> Iterator[str]:
        stream = self.path.open("rb") if isinstance(self.data, mmap) else io.BytesIO(self.data)
        with io.TextIOWrapper(stream, "utf-8-sig", newline="") as file:
            yield from file

    def fault(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {problem}")


@dataclass(frozen=True)
class _Header:
    line: int
    names: list[str]
    separator: str
    titles: list[str]
    fit: float  # the share of the sampled rows, from here down, that are as wide

    @property
    def schema(self) -> pl.Schema:
        """Columns go by position until the end, since names may be empty."""
        return pl.Schema({str(i): pl.String for i in range(len(self.names))})


def read_delimited(path: Path, encoding: str | None = None) -> pl.DataFrame:
    """Read a comma, semicolon, tab or pipe separated file. Every column is text; an empty cell is null."""
    text = _Text(path, read_utf8(path, encoding))
    header = _choose_header(text)
    if repeated := [name for name, count in Counter(header.names).items() if count > 1 and name.strip()]:
        raise text.fault(
            header.line,
            f"the header has {', '.join(map(repr, repeated))} more than once. Give each column its own name.",
        )
    if header.titles:
        shown = ", ".join(repr(title[:80]) for title in header.titles[:5])
        more = f" and {len(header.titles) - 5} more" if len(header.titles) > 5 else ""
        notify(f"{path}: the header is on line {header.line}. Skipped above it: {shown}{more}.")
    frame = _read_quickly(text, header)
    if frame is None:
        frame = _read_carefully(text, header)
    return _name_columns(text, header, _drop_total(path, frame))


def _choose_header(text: _Text) -> _Header:
    declared = re.fullmatch(r'"?sep=([^\w"])"?[,;\t|]*\s*', next(text.lines(), ""), re.IGNORECASE)
    separators = declared[1] if declared and declared[1].isascii() else _SEPARATORS
    headers: list[_Header] = []
    fault = InputError(f"{text.path} is empty. It needs a header line, then a line for each patient.")
    for separator in separators:
        sample: dict[int, list[str]] = {}
        try:
            filled = (row for row in _rows(text, separator, 2 if declared else 1) if not _is_blank(row[1]))
            sample.update(islice(filled, _SAMPLE_ROWS))
        except InputError as error:  # perhaps only the wrong separator; if not, the full read meets it again
            fault = error
        if not sample:
            continue
        rows = list(sample.values())
        index = find_header(rows)
        titles = [separator.join(row).strip(separator) for row in rows[:index]]
        fit = sum(len(row) == len(rows[index]) for row in rows[index:]) / len(rows[index:])
        headers.append(_Header(list(sample)[index], rows[index], separator, titles, fit))
    best = max(headers, key=_plausibility, default=None)
    # One column needs every separator's consent: under another, the header may be blank or misquoted.
    if best is None or (len(best.names) == 1 and len(headers) < len(separators)):
        raise fault
    return best


def _plausibility(header: _Header) -> tuple[float, ...]:
    if len(header.names) == 1:
        return 0, header.fit <= 0.5  # if a separator splits most rows, the header is at fault
    # Decimal commas can cut a row into one piece more than its real separator does.
    return 1, header.fit, -header.line, len(header.names) - 1.5 * (header.separator == ",")


def _read_quickly(text: _Text, header: _Header) -> pl.DataFrame | None:
    """The rows as Polars reads them, or None unless they are certainly right."""
    width = len(header.names)
    above = "".join(islice(text.lines(), header.line - 1))
    if width == 1 or re.search("\r(?!\n)", above):
        return None
    start = len(above.encode()) + (len(BOM_UTF8) if text.data[:3] == BOM_UTF8 else 0)
    with ThreadPoolExecutor(1) as pool:
        surveying = pool.submit(survey, text.data, start, header.separator, width)
        try:
            frame = pl.read_csv(
                text.path.absolute() if isinstance(text.data, mmap) else text.data,
                separator=header.separator,
                skip_lines=header.line - 1,
                has_header=False,
                schema=header.schema,
                glob=False,
            ).slice(1)
        except (pl.exceptions.PolarsError, OSError):
            return None
    if not (regular := surveying.result()):
        return None
    if regular.empty_cells:
        frame = _empty_to_null(frame)
    named = next(str(i) for i, name in enumerate(header.names) if name.strip())
    suspects = frame.filter(pl.col(named).is_in([*header.names, _BOM + header.names[0]]))
    if any(_repeats([cell or "" for cell in row], header) for row in suspects.iter_rows()):
        return None
    frame = _drop_blank_rows(frame)
    if regular.line_breaks:
        _report_swallowed_rows(text, header, frame)
    return frame


def _empty_to_null(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.select(pl.when(pl.col(name).str.len_bytes() > 0).then(name) for name in frame.columns)


def _drop_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    blank = pl.repeat(True, frame.height, eager=True)
    for column in frame:  # a quick sieve: what starts with a space or a tab sorts before "!"
        blank &= (column < "!").fill_null(True)
        if not blank.any():
            return frame
    rows = blank.arg_true()
    spaces = frame[rows].select(pl.all_horizontal(pl.all().fill_null("").str.strip_chars() == ""))
    return frame.filter(~blank.scatter(rows, spaces.to_series()))


def _read_carefully(text: _Text, header: _Header) -> pl.DataFrame:
    rows = _checked_rows(text, header)
    batches = [pl.DataFrame(schema=header.schema)]
    while batch := list(islice(rows, _BATCH_ROWS)):
        batches.append(_empty_to_null(pl.DataFrame(batch, header.schema, orient="row")))
    frame = pl.concat(batches)
    _report_swallowed_rows(text, header, frame)
    return frame


def _checked_rows(text: _Text, header: _Header) -> Iterator[list[str]]:
    width = len(header.names)
    gap = 0  # in one column, an empty line between patients is a patient whose value is missing
    for line, row in islice(_rows(text, header.separator, header.line), 1, None):
        if width == 1 and not row:
            gap += 1
        elif len(row) == width == 1 or not _is_blank(row):
            if len(row) != width:
                remedy = (
                    f"Put double quotes around any cell that holds {header.separator!r}, "
                    "and check that the header names every column and has no title above it."
                    if len(row) > width
                    else "If the file was cut short, export it again; if not, complete or delete the line."
                )
                cells = f"{len(row)} cell{'s' * (len(row) != 1)}"
                raise text.fault(line, f"{cells}, but the header on line {header.line} has {width}. {remedy}")
            if _repeats(row, header):
                raise text.fault(line, "the header appears again, as when files are joined. Delete this line.")
            if gap:
                yield from [[""]] * gap
                gap = 0
            yield row
    if gap:
        notify(f"{text.path}: ignored {gap} empty line{'s' * (gap != 1)} at the end of its only column.")


def _rows(text: _Text, separator: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line that it starts on."""
    last = ""
    reader = csv.reader(
        ((last := raw) for raw in islice(text.lines(), first_line - 1, None)),
        delimiter=separator,
        strict=True,
    )
    while True:
        line = first_line + reader.line_num
        try:
            row: list[str] | None = next(reader)
        except StopIteration:
            return
        except csv.Error:
            row = _split_misquoted(last, separator) if first_line + reader.line_num == line + 1 else None
        if row is None:
            raise text.fault(
                line,
                'a quote (") opens a cell and is not closed. Close or remove it, and double any quote inside '
                "a quoted cell. If the file was cut short, export it again.",
            )
        yield line, row


def _split_misquoted(line: str, separator: str) -> list[str] | None:
    """Split a line with a cell such as `"Big" Jim`, which stays as typed. None if a quote is left open."""
    mark = re.escape(separator)
    cells = re.findall(rf'(?:"((?:[^"]|"")*)"|([^{mark}]*)){mark}', line.rstrip("\r\n") + separator)
    if any(bare.startswith('"') and bare.count('"') == 1 for _, bare in cells):
        return None
    return [quoted.replace('""', '"') or bare for quoted, bare in cells]


def _is_blank(row: list[str]) -> bool:
    return not any(map(str.strip, row))


def _repeats(row: list[str], header: _Header) -> bool:
    """Whether the row is the header again, in any order."""
    first = row[0].removeprefix(_BOM)
    return first in header.names and sorted([first, *row[1:]]) == sorted(header.names)


def _report_swallowed_rows(text: _Text, header: _Header, frame: pl.DataFrame) -> None:
    """Two stray quotes in a column, such as ditto marks, make valid CSV with the rows between in one cell."""
    for column, name in zip(frame, header.names, strict=True):
        cells = column.filter(column.str.len_bytes() >= frame.width)
        breaks = cells.str.count_matches(r"[\r\n]+")
        separators = cells.str.count_matches(header.separator, literal=True)
        cells = cells.filter((breaks > 0) & (separators == breaks * (frame.width - 1)))
        if len(cells):
            notify(
                f"{text.path}: {len(cells)} quoted cell(s) of {name!r} seem to hold whole rows, such as "
                f"{cells[0][:80]!r}. If so, those patients are left out: remove the stray quotes."
            )


def _drop_total(path: Path, frame: pl.DataFrame) -> pl.DataFrame:
    """A spreadsheet's last row of sums is not a patient."""
    last = " ".join(cell for row in frame.tail(1).rows() for cell in row if cell)
    if not re.fullmatch(r"\s*(grand )?(totals?|sum):? [\d\s.,%-]+", last, re.IGNORECASE):
        return frame
    numbers = [column.str.replace(",", ".").cast(pl.Float64, strict=False) for column in frame]
    if not any(n[:-1].count() > 1 and n[-1] and math.isclose(n[:-1].sum(), n[-1]) for n in numbers):
        return frame
    notify(f"{path}: skipped the last row, which holds totals: {last[:80]!r}.")
    return frame.head(-1)


def _name_columns(text: _Text, header: _Header, frame: pl.DataFrame) -> pl.DataFrame:
    """Give the columns their names, and drop those with neither a name nor a value."""
    kept = {
        column.name: name
        for column, name in zip(frame, header.names, strict=True)
        if name.strip() or column.null_count() < frame.height
    }
    unnamed = [str(int(position) + 1) for position, name in kept.items() if not name.strip()]
    if len(unnamed) > 1:
        raise text.fault(
            header.line,
            f"columns {', '.join(unnamed)} have values but no name. Name them, or delete any lines above the header.",
        )
    return frame.select(list(kept)).rename(kept)
