"""An engine's typed column becomes a variable's values.

No cell is parsed in the engine. `read_cells` reads each word and code that the variable could hold, here, and the
engine looks its cells up among those. So both read alike.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import product
from typing import Any

import narwhals as nw
import polars as pl

from prehospital.errors import InputError
from prehospital.readers.cells import code_key, read_cells
from prehospital.readers.engines.dialects import DuckDB, Spark
from prehospital.readers.mapping import unit_factor
from prehospital.readers.settings import Reading
from prehospital.variables import Value, Variable, fold
from prehospital.variables.checks import Fault, fault_column
from prehospital.variables.steps import Lookup, Step, column_of, rounded

_BLANKS = "".join(filter(str.isspace, map(chr, range(0x3001))))
"""To an engine, `\\s` is only those of ASCII."""
_SPACES = f"[{_BLANKS}_]+"
_PADDING = f"^[{_BLANKS}]+|[{_BLANKS}]+$"
_NEEDS_FOLDING = f"[{_BLANKS.replace(' ', '')}_-]|^ | $|  "
_INNER_HYPHEN = "([a-z])-([a-z])"


@dataclass(frozen=True)
class TypedColumn:
    variable: Variable
    header: str
    cell: nw.Expr
    dtype: nw.dtypes.DType
    reading: Reading
    dialect: type[DuckDB | Spark]

    @property
    def name(self) -> str:
        return column_of(self.variable.name)

    @property
    def can_be_faulty(self) -> bool:
        plain = self.variable.kind == "yes_no" and self.dtype == nw.Boolean and not self._codes()
        return not plain and self.variable.kind != "date"

    def steps(self) -> list[Step]:
        """To the values in the variable's `column_of`, beside their faults. Ranges are not yet checked."""
        kind = self.variable.kind
        if kind == "number" and (self.dtype.is_numeric() or self.dtype == nw.Unknown):
            return self._numbers()
        if kind == "date" and self.dtype in (nw.Date, nw.Datetime):
            day = self.cell.cast(nw.Date)
            return [[nw.when(day.dt.year().is_between(date.min.year, date.max.year)).then(day).alias(self.name)]]
        if kind == "yes_no" and not self.can_be_faulty:
            return [[self.cell.alias(self.name)]]
        if kind in ("number", "date") or self.dtype.is_nested() or self.dtype in (nw.Binary, nw.Duration):
            raise InputError(
                f"Column '{self.header}' holds {self.dtype} values, and {self.variable.name} must be"
                f" {self.variable.expected}. DuckDB and Spark take typed columns: cast it, or leave it unread with"
                f" columns={{'{self.variable.name}': ''}}."
            )
        return self._words()

    def surplus_of_twos(self) -> nw.Expr | None:
        """For a yes/no column that could be coded 1 and 2: 1 for each 2 that has no meaning, and -1 for each no."""
        if self.variable.kind != "yes_no" or self.dtype == nw.Boolean or "1" in map(code_key, self._codes()):
            return None
        two = nw.col(f":{self.name}:cell").is_in([2.0] if self.dtype.is_numeric() else _ways_to_write("2"))
        unread = two & ~nw.col(fault_column(self.name)).is_null()
        return nw.when(unread).then(1).otherwise((~nw.col(self.name)).cast(nw.Int32).fill_null(0) * -1)

    def _codes(self) -> list[str]:
        explained = (self.reading.codes.get(name, {}) for name in (self.header, self.variable.name))
        return [*self.reading.missing, *(code for codes in explained for code in codes)]

    def _number(self) -> nw.Expr:
        """Through text, a 32-bit 89.9 stays 89.9, and a decimal becomes the nearest float."""
        if self.dtype.is_integer():
            return self.cell.cast(nw.Float64)
        number = self.cell if self.dtype == nw.Float64 else self.cell.cast(nw.String).cast(nw.Float64)
        return nw.when(~self.dialect.is_nan(self.cell)).then(number) if self.dtype.is_float() else number

    def _numbers(self) -> list[Step]:
        cell, factor = nw.col(f":{self.name}:cell"), unit_factor(self.variable, self.header)
        value = cell if factor == 1 else rounded(cell * factor, 9)
        for (meaning, _), codes in self._meanings(_numbers_among(self._codes())).items():
            value = nw.when(cell.is_in(codes)).then(nw.lit(meaning, nw.Float64())).otherwise(value)
        return [[self._number().alias(f":{self.name}:cell")], [value.alias(self.name)]]

    def _words(self) -> list[Step]:
        cell, index = nw.col(f":{self.name}:cell"), f":{self.name}:meaning"
        words = [*self.variable.words, *self.variable.choices, *self._codes()]
        if self.dtype.is_numeric():
            key, text = self._number(), self.cell.cast(nw.String)
            if self.dtype.is_float():  # Spark would write a site's number as 1.2345678E7
                whole = cell.is_between(-1e15, 1e15) & (cell % 1 == 0)
                text = nw.when(whole).then(cell.cast(nw.Int64).cast(nw.String)).otherwise(text)
            meanings = self._meanings(_numbers_among(words))
        else:
            text = self.cell.cast(nw.String)
            key = self._folded(text)
            written = self._meanings(sorted({way for word in words for way in _ways_to_write(word)}))
            meanings = {meaning: sorted({*map(fold, ways), *map(_lowered, ways)}) for meaning, ways in written.items()}
        unlisted = (None, None if self.variable.kind == "text" else Fault.unreadable.value)
        found = [nw.when(cell.is_in(keys)).then(position) for position, keys in enumerate(meanings.values(), 1)]
        values, faults = zip(unlisted, *meanings, strict=True)
        value = nw.col(f"{index}:value")
        if self.variable.kind == "text":
            value = nw.when(nw.col(index) == 0).then(text.str.replace_all(_PADDING, "")).otherwise(value)
        return [
            [key.alias(f":{self.name}:cell")],
            [nw.coalesce(*found, nw.when(~cell.is_null()).then(0)).alias(index)],
            [
                Lookup(f"{index}:value", index, values, bool if self.variable.kind == "yes_no" else str),
                Lookup(fault_column(self.name), index, faults, int),
            ],
            [value.alias(self.name)],
        ]

    def _meanings(self, cells: list[Any]) -> dict[tuple[Value | None, int | None], list[Any]]:
        """These cells by their value and fault, without those that are unreadable."""
        meanings = defaultdict(list)
        if cells:
            read = read_cells(pl.Series(self.header, cells), self.variable, self.reading)
            for cell, value, fault in zip(cells, read.values, read.faults, strict=True):
                if fault != Fault.unreadable and not (self.variable.kind == "text" and value == str(cell).strip()):
                    meanings[value, fault].append(cell)
        return meanings

    def _folded(self, text: nw.Expr) -> nw.Expr:
        """`fold`, but for Unicode's equivalences. Hyphens go twice, as the matches in `a-b-c` overlap."""
        if self.dialect is DuckDB:  # it alone would drop the dot
            text = text.str.replace_all("İ", "İ".lower(), literal=True)
        lower = text.str.to_lowercase()
        folded = lower.str.replace_all(_SPACES, " ").str.strip_chars(" ")
        for _ in range(2):
            folded = folded.str.replace_all(_INNER_HYPHEN, self.dialect.joined_words)
        if self.dialect is DuckDB:  # it folds each distinct text of a Parquet file once, unless under a condition
            return folded
        return nw.when(text.str.contains(_NEEDS_FOLDING)).then(folded).otherwise(lower)


def _lowered(text: str) -> str:
    """As an engine folds it: `ß` stays."""
    return re.sub(f"{_SPACES}|(?<=[a-z])-(?=[a-z])", " ", text.lower()).strip()


def _ways_to_write(word: str) -> list[str]:
    if (key := code_key(word)).isdigit():
        return [word, *map("".join, product(("", "0"), [key], ("", ".", ".0", ".00", ".000", ",0")))]
    return [word, f"{word}."]


def _numbers_among(words: Iterable[str]) -> list[float]:
    numbers = set()
    for word in words:
        with suppress(ValueError):
            numbers.add(float(code_key(word)))
    return sorted(number for number in numbers if not math.isnan(number))
