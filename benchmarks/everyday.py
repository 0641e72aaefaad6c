"""`score` and `calc`, on simulated patients, beside the least that they could take."""

import sys
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path

import polars as pl

import prehospital
from benchmarks.bench import Bench
from benchmarks.calls import PATIENT, Call, command_words
from benchmarks.measure import fresh, quickest
from benchmarks.tables import Line, faster, growth, targets, within

COPY = "import sys, polars; polars.read_csv(sys.argv[1]).write_csv(sys.argv[2])"
ROWS = 2_000_000


def score(bench: Bench) -> Iterator[Line]:
    file = bench.file("trauma", rows := bench.rows(ROWS))
    with tempfile.TemporaryDirectory() as scratch:
        copying = quickest(3, sys.executable, "-c", COPY, file, Path(scratch, "copy.csv"))
        small = quickest(3, *command_words(Call("score"), file, Path(scratch, "scored")))
    yield within(f"`score`, {rows:,} rows, CSV to CSV", small.seconds, "Polars copying the file", copying.seconds, 2)
    large = bench.usage(Call("score", rows=10 * rows))
    yield growth(f"Its peak memory, and at {10 * rows:,}", small.megabytes, large.megabytes, "MB", 1.25, "flat")
    yield growth(f"Its time, and at {10 * rows:,}", small.seconds, large.seconds, "s", 12, "about n")


def calc() -> Iterator[Line]:
    importing = quickest(10, sys.executable, "-c", "import polars")
    calculating = quickest(10, *command_words(Call("calc"), None, Path("unused")))
    yield within("`calc` as a command", calculating.seconds, "importing Polars", importing.seconds, 3)
    ours, query = fresh(warm).result
    yield faster("`prehospital.calc`, warm", ours, "a one-row Polars query", query, 5)


def warm() -> list[float]:
    """The query is built beforehand, and gives only the total: no checks, range, risk or flags."""
    terms = []
    for term in prehospital.load_model("capso").terms:
        column, chain = pl.col(term.input), pl
        for band in term.bands[:-1]:
            chain = chain.when(column == band.levels[0] if band.levels else column < band.below).then(band.points)
        terms.append(chain.otherwise(term.bands[-1].points))
    total = pl.sum_horizontal(terms)
    jobs = lambda: prehospital.calc("capso", PATIENT).value, lambda: pl.DataFrame(PATIENT).select(total).item()
    assert jobs[0]() == jobs[1]()
    return [min(timeit.repeat(job, number=200, repeat=10)) / 200 for job in jobs]


def section(bench: Bench) -> Iterator[str]:
    yield targets({"`score`": lambda: score(bench), "`calc`": calc})
