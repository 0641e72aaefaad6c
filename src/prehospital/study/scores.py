"""A model's results for each patient, or cell of patients, of a held-out set."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from prehospital.cohort.imputation import Filled
from prehospital.models import Model
from prehospital.scoring.table import apply
from prehospital.stats.arrays import Floats, Mask
from prehospital.stats.cutoffs import cutoff_for_sensitivity
from prehospital.study.definition import Evaluation


@dataclass(frozen=True, eq=False)
class Scored:
    """NaN stands where the model could not score."""

    model: Model
    rank: Floats
    """The value, negated if need be so that higher means the event."""
    risk: Floats | None
    complete: Mask
    """The patients whom it scored from recorded values alone."""
    outside: int
    """How many of those are outside the model's population."""

    def complete_cases(self) -> "Scored":
        risk = None if self.risk is None else np.where(self.complete, self.risk, np.nan)
        return replace(self, rank=np.where(self.complete, self.rank, np.nan), risk=risk)


def score_set(model: Model, filled: Filled) -> Scored:
    """A patient who lacks an input gets the mean risk over the draws, and of points the middle draw's."""
    cohort, wanted = filled.recorded, ["value", *["risk"] * model.has_risk]
    found = cohort.results(model, [*wanted, "outside"])
    value, *risk = (found[name].cast(pl.Float64).to_numpy(writable=True) for name in wanted)
    complete = ~np.isnan(value)
    if model.network:
        known = pl.all_horizontal(pl.col(model.input_names).is_not_null())
        complete &= cohort.patients.select(known).to_series().to_numpy()
    if (lacking := np.isnan(value[filled.rows])).any():
        draws = pl.concat(draw.filter(lacking) for draw in filled.draws)
        drawn = apply(model, draws, wanted, rough=True).cast(pl.Float64)
        values, *risks = (drawn[name].to_numpy().reshape(len(filled.draws), -1) for name in wanted)
        rows = filled.rows[lacking]
        value[rows] = values.mean(axis=0) if model.link == "logistic" else np.median(values, axis=0)
        for column, by_draw in zip(risk, risks, strict=True):
            column[rows] = by_draw.mean(axis=0)
    outside = cohort.count(found["outside"].to_numpy())
    return Scored(model, model.sign * value, next(iter(risk), None), complete, outside)


def choose_cutoff(model: Model, patients: Filled, settings: Evaluation) -> float | None:
    """The rank at which these patients give the wanted sensitivity."""
    counts = patients.recorded.tally(score_set(model, patients).rank)
    return cutoff_for_sensitivity(counts, settings.sensitivity, settings.cutoff_rule)
