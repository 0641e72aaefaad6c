"""Reading registry exports of simulated patients: python benchmarks/reading.py [FOLDER to keep the files in]"""

import runpy
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import polars as pl
from measure import Line, command, show, speed, timed

import prehospital
from prehospital.notices import Listener, listening

PATIENTS, REPORTS = 2_000_000, 10_000
EXPORTS = runpy.run_path(str(Path(__file__).parents[1] / "tests/readers/simulated_exports.py"))


class Quiet(Listener):
    def notice(self, text: str) -> None:
        pass


def write_files(folder: Path) -> None:
    patients = EXPORTS["cohort"](PATIENTS)
    EXPORTS["ntdb"](patients, folder / "PUF AY 2016")
    for reports in (REPORTS, 10 * REPORTS):
        EXPORTS["nemsis_xml"](patients.head(reports), folder / f"{reports}.xml")
    (folder / "cut.csv").write_text(patients.write_csv()[:-20])


def ntdb(folder: Path) -> Line:
    """Ours joins, decodes and checks every variable. The best of three runs each."""
    polars = min(timed(lambda: [pl.read_csv(file) for file in folder.iterdir()])[0] for _ in range(3))
    ours = min(timed(lambda: prehospital.read(folder))[0] for _ in range(3))
    return speed(f"Read NTDB tables, {PATIENTS:,} patients", ours, "Polars read_csv", polars, 0.5)


def xml(folder: Path) -> Line:
    files = [folder / f"{reports}.xml" for reports in (REPORTS, 10 * REPORTS)]
    (_, small), (seconds, large) = (command("score", file, "-m", "capso") for file in files)
    sizes = " to ".join(f"{file.stat().st_size / 1e6:,.0f}" for file in files)
    ours = f"{small:,.0f} to {large:,.0f} MB, {seconds:.0f} s"
    return Line(f"Score XML of {sizes} MB", ours, "", f"{large / small:.2f}x", "under 1.5x", large < 1.5 * small)


def short_last_row(file: Path) -> Line:
    def refuse() -> None:
        with suppress(prehospital.InputError):
            prehospital.read(file)

    seconds, _ = timed(refuse)
    return Line(f"Name a short last row in {PATIENTS:,}", f"{seconds:.1f} s", "", "", "under 3 s", seconds < 3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, listening(Quiet()):
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        if not (folder / "cut.csv").exists():
            write_files(folder)
        show([ntdb(folder / "PUF AY 2016"), xml(folder), short_last_row(folder / "cut.csv")])
