"""`score` and `calc` as commands, on simulated patients, beside the least that such a command could take."""

import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Line, show, speed, timed

import prehospital

ROWS = 2_000_000


def quickest(runs: int, *arguments: object) -> float:
    words = [sys.executable, *map(str, arguments)]
    return min(timed(lambda: subprocess.run(words, check=True, capture_output=True))[0] for _ in range(runs))


def run(folder: Path) -> list[Line]:
    patients, scored = folder / "patients.csv", folder / "scored.csv"
    prehospital.simulate("trauma", ROWS, out=patients)
    copying = quickest(
        3, "-c", "import sys, polars; polars.read_csv(sys.argv[1]).write_csv(sys.argv[2])", patients, scored
    )
    scoring = quickest(3, "-m", "prehospital", "score", patients, "-m", "capso", "-o", scored)
    importing = quickest(10, "-c", "import polars")
    calculating = quickest(10, "-m", "prehospital", "calc", "capso", "age=80", "sbp=85", "gcs=15")
    return [
        speed("`score`, 2 million rows, CSV to CSV", scoring, "Polars copying the file", copying, 1 / 2),
        speed("`calc` as a command", calculating, "importing Polars", importing, 1 / 3),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        show(run(Path(scratch)))
