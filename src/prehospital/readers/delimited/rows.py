"""Delimited text read row by row, which is slow but can name the line at fault."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import polars as pl

from prehospital.notices import notify
from prehospital.readers import limits
from prehospital.readers.delimited.text import Text
from prehospital.readers.files import File

PADDING = '\ufeff" \t'
"""Around a name in a second header. Behind a BOM, quotes are not taken off."""


@dataclass(frozen=True)
class Header:
    file: File
    line: int
    names: list[str]
    separator: str
    titles: list[str]
    fit: float  # the share of the sampled rows, from here down, that are as wide

    @cached_property
    def bare_names(self) -> Counter[str]:
        return Counter(map(_bare, self.names))

    @property
    def schema(self) -> pl.Schema:
        """Columns go by position until the end, since names may be empty."""
        return pl.Schema({str(i): pl.String for i in range(len(self.names))})


def take_rows(text: Text, header: Header) -> list[list[str]]:
    """The rows that begin in the text's first piece."""
    width, next_piece = len(header.names), text.line + len(text.front().splitlines())
    rows: list[list[str]] = []
    gap = 0  # in one column, an empty line between patients is a patient whose value is missing
    for line, row in split_rows(text, header.separator, text.line):
        if line >= next_piece and not gap:
            text.skip_to(line)
            return rows
        if width == 1 and not row:
            gap += 1
        elif len(row) == width == 1 or not is_blank(row):
            if len(row) != width:
                remedy = (
                    f"Put double quotes around any cell that holds {header.separator!r}, "
                    "and check that the header names every column and has no title above it."
                    if len(row) > width
                    else "If the file was cut short, export it again; if not, complete or delete the line."
                )
                cells = f"{len(row)} cell{'s' * (len(row) != 1)}"
                raise text.fault(line, f"{cells}, but the header on line {header.line} has {width}. {remedy}")
            if repeats(row, header):
                raise text.fault(line, "the header appears again, as when files are joined. Delete this line.")
            rows += [[""]] * gap + [row]
            gap = 0
    text.skip_to(None)
    if gap:
        notify(f"{text.file}: ignored {gap} empty line{'s' * (gap != 1)} at the end of its only column.")
    return rows


def split_rows(text: Text, separator: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_LENGTH))
    last = ""
    lines = islice(text.lines(), first_line - text.line, None)
    reader = csv.reader(((last := raw) for raw in lines), delimiter=separator, strict=True)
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


def is_blank(row: list[str]) -> bool:
    return not any(map(str.strip, row))


def repeats(row: list[str], header: Header) -> bool:
    """Whether the row is the header again, in any order or case."""
    return _bare(row[0]) in header.bare_names and Counter(map(_bare, row)) == header.bare_names


def _bare(cell: str) -> str:
    return cell.strip(PADDING).lower()
