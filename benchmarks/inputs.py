"""The files of simulated patients that the jobs read, each written once."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import prehospital
from benchmarks.calls import OUTCOMES

_BLOCK_ROWS = 2_000_000
_MEASURED = pl.selectors.by_name("age", "sbp", "pulse", "resp_rate", "spo2", "response_time", require_all=False)
_OFTEN_BLANK = _MEASURED | pl.selectors.matches("^(gcs.*|follows_commands|iss|rhythm|witness|bystander_.*|drug)$")

Change = Callable[[pl.DataFrame, str, np.random.Generator], pl.DataFrame]


def _fractional(patients: pl.DataFrame, _: str, random: np.random.Generator) -> pl.DataFrame:
    return patients.with_columns(
        (column - pl.Series(random.random(len(column))) * (column > 2)).round(4)
        for column in patients.select(_MEASURED)
    )


def _markers(count: int, rows: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    return {f"marker_{number}": random.lognormal(size=rows).round(2) for number in range(count)}


def _wide(patients: pl.DataFrame, _: str, random: np.random.Generator) -> pl.DataFrame:
    """Noise: 100 yes/no columns, 50 of levels, and numbers for the rest."""
    rows = patients.height
    flags = {f"history_{number}": random.random(rows) < 0.1 for number in range(100)}
    levels = {
        f"class_{number}": pl.Series(list("abcdef")).gather(random.integers(6, size=rows)) for number in range(50)
    }
    return patients.with_columns(**flags, **levels, **_markers(150 - patients.width, rows, random))


def _many_sites(patients: pl.DataFrame, _: str, random: np.random.Generator) -> pl.DataFrame:
    shares = 1 / np.arange(5, 505)  # the largest is a hundred times the smallest
    return patients.with_columns(
        site="Agency " + pl.Series(random.choice(500, patients.height, p=shares / shares.sum())).cast(pl.String)
    )


def _sparse(patients: pl.DataFrame, _: str, random: np.random.Generator) -> pl.DataFrame:
    return patients.with_columns(
        column.set(pl.Series(random.random(len(column)) < 0.6), None) for column in patients.select(_OFTEN_BLANK)
    )


def _rare(patients: pl.DataFrame, outcome: str, random: np.random.Generator) -> pl.DataFrame:
    kept = random.random(patients.height) < 0.002 * patients.height / patients[outcome].sum()
    return patients.with_columns(pl.col(outcome) & pl.Series(kept))


def _fifteen_candidates(patients: pl.DataFrame, outcome: str, random: np.random.Generator) -> pl.DataFrame:
    known = patients.select("age", "sex", "mechanism", "sbp", "pulse", "resp_rate", "spo2", "^gcs.*$")
    return known.with_columns(*patients[outcome, "simulated"], **_markers(15 - known.width, known.height, random))


UNTUNED: dict[str, Change] = {
    "fractional vitals": _fractional,
    "300 columns": _wide,
    "500 sites": _many_sites,
    "60% missing": _sparse,
    "0.2% events": _rare,
}
_CHANGES = UNTUNED | {"15 candidates": _fifteen_candidates}


def made_once(path: Path, write: Callable[[Path], object]) -> Path:
    """A file or folder, which is never left half written."""
    if not path.exists():
        write(draft := path.with_name(f"draft-{path.name}"))
        draft.replace(path)
    return path


def cohort_file(folder: Path, kind: str, rows: int, change: str = "") -> Path:
    """A CSV file, written in blocks so that its size costs no memory."""

    def write(path: Path) -> None:
        with path.open("wb") as file:
            for seed, start in enumerate(range(0, rows, _BLOCK_ROWS), 1):
                block = prehospital.simulate(kind, min(_BLOCK_ROWS, rows - start), seed)
                block = block.with_columns(pl.col("id") + start)
                if change:
                    block = _CHANGES[change](block, OUTCOMES[kind], np.random.default_rng([seed, rows]))
                block.write_csv(file, include_header=not start)

    return made_once(folder / f"{kind}-{rows}-{change.replace(' ', '-') or 'plain'}.csv", write)


def as_parquet(file: Path) -> Path:
    typed = pl.scan_csv(file, infer_schema_length=100_000, try_parse_dates=True)
    return made_once(file.with_suffix(".parquet"), typed.sink_parquet)
