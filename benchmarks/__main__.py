"""Time the product beside its peers on simulated patients, and print Markdown tables."""

import argparse
import compileall
import os
import platform
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import prehospital
from benchmarks import cards, engines, everyday, field, reading, studies, trauma, verbs
from benchmarks.bench import Bench
from benchmarks.measure import failures

SECTIONS = {
    "everyday": ("Everyday commands", everyday.section),
    "trauma": ("The trauma study, stage by stage", trauma.section),
    "studies": ("The arrest study, and `derive`", studies.section),
    "growth": ("Growth to ten times the papers' sizes", studies.growth_section),
    "reading": ("Reading exports", reading.section),
    "field": ("The API and the casualty board", field.section),
    "engines": ("DuckDB and Spark", engines.section),
    "untuned": ("Awkward inputs", verbs.untuned_section),
    "verbs": ("Every verb through every interface", verbs.section),
    "cards": ("Cards on real patients", cards.section),
}


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}. Default: all, and cards with --cards")
    add("--keep", type=Path, metavar="DIR", help="keep the generated inputs here, and use those already there")
    add("--scale", type=float, default=1, help="multiply the sizes: 0.01 is a smoke run, whose targets mean nothing")
    add("--every-cell", action="store_true", help="also run the slowest cells of the verbs section")
    add("--cards", type=Path, metavar="DIR", help="holds crash2.csv, gusto.csv and ist.csv")
    add("--folds", type=int, choices=range(1, 6), default=1, help="on how many folds FasterRisk runs")
    given = parser.parse_args()
    given.sections = given.sections or [name for name in SECTIONS if name != "cards" or given.cards]
    if unknown := [name for name in given.sections if name not in SECTIONS]:
        parser.error(f"no section is called {unknown[0]}. Choose from: {', '.join(SECTIONS)}")
    if "cards" in given.sections and not given.cards:
        parser.error("the cards section needs --cards DIR")
    return given


def hardware() -> str:
    described = Path("/proc/cpuinfo").read_text().splitlines() if sys.platform == "linux" else []
    processor = next((line.split(": ")[1] for line in described if line.startswith("model name")), platform.machine())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    software = ", ".join(f"{name} {version(name)}" for name in ("polars", "numpy", "jax"))
    return (
        f"{processor}, {os.cpu_count()} cores, {memory:.0f} GiB, {platform.system()}."
        f" Python {platform.python_version()}, {software}."
    )


def main() -> None:
    given = options()
    compileall.compile_dir(prehospital.__path__[0], quiet=1)  # as pip does, but not for an editable install
    print(hardware() + f" Sizes are scaled by {given.scale:g}." * (given.scale != 1), flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        (inputs := given.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        bench = Bench(inputs, given.scale, given.every_cell, given.cards, given.folds)
        for name in given.sections:
            (title, section), started = SECTIONS[name], time.monotonic()
            print(f"\n## {title}", flush=True)
            for text in section(bench):
                print(f"\n{text}", flush=True)
            print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    sys.exit(f"Failed: {'; '.join(failures)}" if failures else 0)


if __name__ == "__main__":
    main()
