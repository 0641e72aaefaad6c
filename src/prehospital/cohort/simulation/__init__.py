"""Made-up registries that resemble the CAPSO and P-ROSC cohorts, for demonstrations, tests and benchmarks.

The constants were tuned until margins and AUROCs lay near the papers'. Agreement between a simulated
cohort and a paper is therefore built in, and is no evidence for any score.
"""

from typing import Literal

import numpy as np
import polars as pl

from prehospital.cohort.simulation import arrest, trauma
from prehospital.cohort.simulation.draws import Draws
from prehospital.errors import InputError, suggest

__all__ = ["MAX_ROWS", "simulate"]

MAX_ROWS = 50_000_000
_BLOCK_ROWS = 100_000  # Bounds the working memory. Changing it changes what a seed gives.
_REGISTRIES = {"trauma": trauma.registry, "arrest": arrest.registry}


def simulate(kind: Literal["trauma", "arrest"], rows: int, seed: int = 1) -> pl.DataFrame:
    """A registry of `rows` simulated patients, with missing values and some whom a study would exclude.

    The first column is `id`. The last is `simulated`, always true, so that the fact travels with the data.
    """
    if kind not in _REGISTRIES:
        raise InputError(f"There is no simulated cohort called '{kind}'. {suggest(str(kind), _REGISTRIES)}")
    if not isinstance(rows, int | np.integer) or not 1 <= rows <= MAX_ROWS:
        raise InputError(f"The number of rows must be a whole number from 1 to {MAX_ROWS:,}, not {rows!r}.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")

    generator = np.random.default_rng(seed)
    sizes = [min(_BLOCK_ROWS, rows - start) for start in range(0, rows, _BLOCK_ROWS)]
    patients = pl.concat([_REGISTRIES[kind](Draws(generator, size)) for size in sizes], rechunk=True)
    return patients.select(pl.int_range(1, pl.len() + 1, dtype=pl.Int32).alias("id"), pl.all(), simulated=True)
