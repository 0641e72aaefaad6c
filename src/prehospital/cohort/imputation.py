"""Filling in missing values for a study. Donors live only as long as the run: none is ever saved."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, cast

import narwhals as nw
import numpy as np
import polars as pl
from pydantic import Field

from prehospital.cohort.chained import Block, Chain
from prehospital.cohort.cohort import Cohort
from prehospital.cohort.matching import row_keys
from prehospital.cohort.settings import Settings
from prehospital.stats.arrays import Floats, Integers
from prehospital.variables import gcs
from prehospital.variables.checks import reconcile_gcs

ONE_DRAW_FROM = 500_000
"""Training patients. From here on, the variation between draws no longer shows in a model."""
DRAWS = 5
MOST_PER_CLASS = 50_000
"""The equations are learned on a seeded sample of at most this many patients with each outcome."""
FEWEST_RECORDED = 20


class Imputation(Settings):
    """A study file's [imputation] table."""

    method: Literal["none", "scene", "paper"] = "none"
    draws: int | None = Field(None, ge=1, le=50)
    """How often the training patients are imputed. If unset: five times, or once where they are very many."""
    rounds: int = Field(5, ge=1, le=50)
    hospital_columns: tuple[str, ...] = ()
    """What the paper's method imputes from as well, where the file has it."""

    def draws_for(self, patients: int) -> int:
        return self.draws or (1 if self.method == "paper" or patients >= ONE_DRAW_FROM else DRAWS)


@dataclass(frozen=True, eq=False)
class Filled:
    """Patients as recorded, and several completions of those who have blanks."""

    recorded: Cohort
    rows: Integers
    draws: Sequence[pl.DataFrame]

    @classmethod
    def as_recorded(cls, cohort: Cohort) -> "Filled":
        return cls(cohort, np.empty(0, dtype=np.int64), [cohort.patients.clear()])

    def completed(self, draw: int) -> Cohort:
        patients = self.recorded.patients
        order = np.arange(len(patients))
        order[self.rows] = len(patients) + np.arange(len(self.rows))
        changed = [
            name
            for name in patients.columns
            if self.draws[draw][name].count() > patients[name].gather(self.rows).count()
        ]
        whole = (pl.concat([patients[name], self.draws[draw][name]]).gather(order) for name in changed)
        return replace(self.recorded, patients=patients.with_columns(whole))

    def stacked(self) -> Cohort:
        """All completions, one after another, as one cohort to learn from."""
        patients = pl.concat([self.completed(draw).patients for draw in range(len(self.draws))])
        event = np.tile(self.recorded.event, len(self.draws))
        return replace(self.recorded, patients=patients, event=event, draws=len(self.draws))

    def with_event(self) -> "Filled":
        """Those of the patients who have the event."""
        event = self.recorded.event
        kept = event[self.rows]
        rows = np.searchsorted(np.flatnonzero(event), self.rows[kept])
        return Filled(self.recorded.take(event), rows, [draw.filter(kept) for draw in self.draws])


class Imputer:
    """Fills `names` from one another. Those in `not_from` are filled, but nothing is filled from them."""

    def __init__(self, cohort: Cohort, names: Sequence[str], rounds: int, seed: int, not_from: Collection[str] = ()):
        self.rounds, self.seed = rounds, seed
        groups = _groups(cohort, names)
        self.names = [name for group in groups for name in group]
        self.blocks = [
            Block(tuple(map(self.names.index, group)), _levels(cohort, group), group[0] not in not_from)
            for group in groups
        ]

    def from_own_data(self, cohort: Cohort, draws: int, with_outcome: bool) -> Filled:
        """Multiple imputation. For several draws, each learns from its own bootstrap sample."""
        random = np.random.default_rng(self.seed)
        classes = cohort.event.astype(np.int64) * with_outcome
        rows, matrix = self._incomplete(cohort)
        completions = []
        for _ in range(draws if len(rows) else 0):
            members = (np.flatnonzero(classes == label) for label in np.unique(classes))
            sample = np.concatenate([random.choice(m, min(len(m), MOST_PER_CLASS), replace=draws > 1) for m in members])
            chain = Chain(cohort.take(sample).matrix(self.names), classes[sample], self.blocks, self.rounds, random)
            keys = random.integers(2**63, size=len(rows), dtype=np.uint64)
            completions.append(chain.fill(matrix, classes[rows], keys))
        return self._filled(cohort, rows, completions)

    def learn(self, completed: Cohort) -> Chain:
        """Equations with no outcome in them, for patients yet to come."""
        random = np.random.default_rng(self.seed)
        sample = completed.take(random.permutation(len(completed))[: 2 * MOST_PER_CLASS]).matrix(self.names)
        return Chain(sample, np.zeros(len(sample), dtype=np.int64), self.blocks, self.rounds, random)

    def as_in_use(self, cohort: Cohort, chain: Chain) -> Filled:
        """Each patient filled from their own record alone, whoever else is in `cohort`."""
        rows, matrix = self._incomplete(cohort)
        predictors = matrix[:, [column for block in self.blocks if block.predicts for column in block.columns]]
        keys, alike = row_keys(predictors, self.seed), np.zeros(len(rows), dtype=np.int64)
        return self._filled(cohort, rows, (chain.fill(matrix, alike, keys + np.uint64(n)) for n in range(DRAWS)))

    def _incomplete(self, cohort: Cohort) -> tuple[Integers, Floats]:
        blank = cohort.patients.with_columns(pl.any_horizontal(False, pl.col(self.names).is_null()).alias(":blank"))
        rows = np.flatnonzero(blank[":blank"].to_numpy())
        return rows, cohort.take(rows).matrix(self.names)

    def _filled(self, cohort: Cohort, rows: Integers, completions: Iterable[Floats]) -> Filled:
        recorded = cohort.patients[rows]
        draws = []
        for matrix in completions:
            columns = (_typed(numbers, recorded[name]) for name, numbers in zip(self.names, matrix.T, strict=True))
            draw = cast(pl.DataFrame, reconcile_gcs(nw.from_native(recorded.with_columns(columns))).to_native())
            draws.append(draw[recorded.columns])
        return Filled(cohort, rows, draws) if draws else Filled.as_recorded(cohort)


def _groups(cohort: Cohort, names: Sequence[str]) -> list[list[str]]:
    """The variables recorded often enough to learn from, with the GCS examination as one."""
    patients = cohort.patients
    groups = [[name] for name in names if name not in gcs.NAMES]
    if set(names) & set(gcs.NAMES):
        # A total of 15 or under 8 implies the rest, so only the totals between show what is really recorded.
        telling = patients.select(gcs.NAMES).filter(pl.col("gcs").is_between(8, 14))
        telling = telling if telling.height else patients
        exam = ("gcs", "follows_commands", "gcs_motor", "gcs_eye", "gcs_verbal")
        groups.append([name for name in exam if telling[name].count() >= telling.height / 5])
    fewest = _fewest_recorded(cohort)
    return [kept for group in groups if (kept := [name for name in group if patients[name].count() >= fewest])]


def _fewest_recorded(cohort: Cohort) -> float:
    """So many that even the samples that the equations are learned on hold some."""
    return FEWEST_RECORDED * max(1, len(cohort) / MOST_PER_CLASS)


def _levels(cohort: Cohort, group: Sequence[str]) -> int:
    return len(cohort.variables[group[0]].choices) if len(group) == 1 else 0


def _typed(numbers: Floats, like: pl.Series) -> pl.Series:
    column = pl.Series(like.name, numbers, nan_to_null=True)
    if isinstance(like.dtype, pl.Enum):
        return like.dtype.categories.cast(like.dtype).gather(column.cast(pl.UInt32)).alias(like.name)
    return column.cast(like.dtype)
