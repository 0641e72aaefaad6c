"""One run of the benchmark: its settings, its inputs, and the calls that it has measured."""

import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.calls import COMMAND, HTTP, Call, command_words, from_python, over_http
from benchmarks.inputs import as_parquet, cohort_file
from benchmarks.measure import Usage, fresh, process
from benchmarks.tables import cost

PAPER_ROWS = {"trauma": 1_816_723, "arrest": 170_678}


@dataclass(frozen=True)
class Bench:
    inputs: Path
    scale: float
    every_cell: bool
    cards: Path | None
    folds: int
    _measured: dict[Call, Usage] = field(default_factory=dict)

    def rows(self, full: int) -> int:
        return round(full * self.scale)

    def paper_rows(self, kind: str, times: int = 1) -> int:
        return times * self.rows(PAPER_ROWS[kind])

    def file(self, kind: str, rows: int, change: str = "") -> Path:
        return cohort_file(self.inputs, kind, rows, change)

    def usage(self, call: Call) -> Usage:
        """A call that two sections show is measured once."""
        if call not in self._measured:
            with tempfile.TemporaryDirectory() as scratch:
                self._measured[call] = self._measure(call, Path(scratch, "out"))
            print(f"{call}: {cost(self._measured[call])}", file=sys.stderr)
        return self._measured[call]

    def _measure(self, call: Call, out: Path) -> Usage:
        file = self.file(call.kind, call.rows, call.change) if call.rows and call.verb != "simulate" else None
        if call.interface == COMMAND:
            return process(*command_words(call, file, out))
        if call.interface == HTTP:
            usage = fresh(over_http, call, file, out)
        else:
            usage = fresh(from_python, call, file and as_parquet(file), out)
        seconds, result = usage.result
        return Usage(seconds, usage.megabytes, result)
