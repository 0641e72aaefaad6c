"""Delimited text read row by row, which is slow but can name the line at fault."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from mmap import mmap

import polars as pl

from prehospital.errors import InputError
from prehospital.notices import notify
from prehospital.readers import limits
from prehospital.readers.files import File

BOM = "\ufeff"
_BLOCK = 1 << 24


@dataclass(frozen=True)
class Text:
    file: File
    data: bytes | mmap  # UTF-8

    def lines(self, start: int = 0) -> Iterator[str]:
        stream = self.file.path.open("rb") if isinstance(self.data, mmap) else io.BytesIO(self.data)
        stream.seek(start)
        with io.TextIOWrapper(stream, "utf-8-sig", newline="") as file:
            while line := file.readline(limits.LINE_LENGTH + 1):
                if len(line) > limits.LINE_LENGTH:
                    limits.require(self.file, len(line), limits.LINE_LENGTH, "characters in a line", "Is it a table?")
                yield line

    def fault(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.file}, line {line}: {problem}")


@dataclass(frozen=True)
class Header:
    line: int
    names: list[str]
    separator: str
    titles: list[str]
    fit: float  # the share of the sampled rows, from here down, that are as wide

    @property
    def schema(self) -> pl.Schema:
        """Columns go by position until the end, since names may be empty."""
        return pl.Schema({str(i): pl.String for i in range(len(self.names))})


def checked_rows(text: Text, header: Header, start: int = 0) -> Iterator[list[str]]:
    """The rows under the header, or those from the byte `start`."""
    width = len(header.names)
    gap = 0  # in one column, an empty line between patients is a patient whose value is missing
    for line, row in split_rows(text, header.separator, header.line, start):
        if line == header.line:
            continue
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
            if gap:
                yield from [[""]] * gap
                gap = 0
            yield row
    if gap:
        notify(f"{text.file}: ignored {gap} empty line{'s' * (gap != 1)} at the end of its only column.")


def split_rows(text: Text, separator: str, first_line: int, start: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line that it starts on."""
    last = ""
    lines = text.lines(start) if start else islice(text.lines(), first_line - 1, None)
    if start:
        first_line = 1 + sum(text.data[at : min(at + _BLOCK, start)].count(b"\n") for at in range(0, start, _BLOCK))
    reader = csv.reader(
        ((last := raw) for raw in lines),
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


def is_blank(row: list[str]) -> bool:
    return not any(map(str.strip, row))


def repeats(row: list[str], header: Header) -> bool:
    """Whether the row is the header again, in any order."""
    first = row[0].removeprefix(BOM)
    return first in header.names and sorted([first, *row[1:]]) == sorted(header.names)
