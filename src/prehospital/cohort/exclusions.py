"""Who is left out of a study, step by step."""

from dataclasses import asdict, dataclass

import numpy as np
import polars as pl

from prehospital.stats.arrays import Integers, Mask


@dataclass(frozen=True)
class Step:
    reason: str
    excluded: int | None
    """None for a rule that could not be applied."""
    remaining: int
    note: str = ""
    for_missing_value: bool = False
    """Whether it is for a missing value, which can bias a study, and not for who the patient is."""


class Flow:
    """Each patient is counted under the first rule that excludes them."""

    def __init__(self, rows: int, counts: Integers | None = None) -> None:
        """A row is one patient, or as many as its `counts`."""
        self._counts = counts
        self.kept: Mask = np.ones(rows, dtype=bool)
        self.steps = [Step("Records read", 0, self._left())]

    @property
    def remaining(self) -> int:
        return self.steps[-1].remaining

    def exclude(self, reason: str, where: pl.Series, for_missing_value: bool = False) -> None:
        """As in SQL, a patient for whom the rule cannot be decided is kept."""
        self.kept &= ~where.fill_null(False).to_numpy()
        left = self._left()
        self.steps.append(Step(reason, self.remaining - left, left, for_missing_value=for_missing_value))

    def skip(self, reason: str, why: str) -> None:
        self.steps.append(Step(reason, None, self.remaining, why))

    def table(self) -> pl.DataFrame:
        return pl.DataFrame([asdict(step) for step in self.steps])

    def _left(self) -> int:
        return int(self.kept.sum() if self._counts is None else self._counts[self.kept].sum())
