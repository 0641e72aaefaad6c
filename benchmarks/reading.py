"""Reading registry exports of simulated patients."""

import runpy
from collections.abc import Iterator
from pathlib import Path

import polars as pl

import prehospital
from benchmarks.bench import Bench
from benchmarks.inputs import made_once
from benchmarks.measure import PRODUCT, fresh, process, timed
from benchmarks.tables import Line, duration, growth, targets, under, within

PATIENTS, REPORTS = 2_000_000, 10_000
EXPORTS = runpy.run_path(str(Path(__file__).parents[1] / "tests/readers/simulated_exports.py"))


def read_both_ways(folder: Path) -> tuple[float, float]:
    """Ours joins, decodes and checks every variable. The best of three runs each."""
    jobs = lambda: prehospital.read(folder), lambda: [pl.read_csv(file) for file in folder.iterdir()]
    ours, polars = (min(timed(job)[0] for _ in range(3)) for job in jobs)
    return ours, polars


def refuse(file: Path) -> None:
    try:
        prehospital.read(file)
    except prehospital.InputError:
        return
    raise AssertionError("The file was not refused.")


def ntdb(bench: Bench) -> Iterator[Line]:
    rows = bench.rows(PATIENTS)
    folder = made_once(
        bench.inputs / f"{rows} PUF AY 2016", lambda path: EXPORTS["ntdb"](EXPORTS["cohort"](rows), path)
    )
    ours, polars = fresh(read_both_ways, folder).result
    yield within(f"Read NTDB tables, {rows:,} patients", ours, "Polars read_csv", polars, 2)


def xml(bench: Bench) -> Iterator[Line]:
    def export(rows: int) -> Path:
        return made_once(
            bench.inputs / f"{rows}.xml", lambda path: EXPORTS["nemsis_xml"](EXPORTS["cohort"](rows), path)
        )

    files = [export(times * bench.rows(REPORTS)) for times in (1, 10)]
    small, large = (process(*PRODUCT, "score", file, "-m", "capso") for file in files)
    sizes = " to ".join(f"{file.stat().st_size / 1e6:,.0f}" for file in files)
    job = f"Peak memory to score XML of {sizes} MB, the larger in {duration(large.seconds)}"
    yield growth(job, small.megabytes, large.megabytes, "MB", 1.5, "nearly flat")


def short_last_row(bench: Bench) -> Iterator[Line]:
    rows = bench.rows(PATIENTS)
    file = made_once(
        bench.inputs / f"{rows}-cut.csv", lambda path: path.write_text(EXPORTS["cohort"](rows).write_csv()[:-20])
    )
    yield under(f"Name a short last row in {rows:,}", fresh(refuse, file).seconds, 3)


def section(bench: Bench) -> Iterator[str]:
    yield targets(
        {"NTDB": lambda: ntdb(bench), "XML": lambda: xml(bench), "A short row": lambda: short_last_row(bench)}
    )
