"""Which predictors the training patients' values allow: none that is seldom recorded, or gives the outcome away."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from prehospital.cohort.cohort import Cohort, Patients
from prehospital.cohort.sampling import seeded_sample
from prehospital.errors import InputError
from prehospital.learn.methods import AnyDerivation
from prehospital.stats.roc import auroc
from prehospital.stats.tally import tally
from prehospital.study.results import Results
from prehospital.variables import VARIABLES

MOST_MISSING = 1 / 3
GIVEAWAY_AUROC = 0.97
_MOST_JUDGED = 100_000


def with_predictors(
    derivation: AnyDerivation, unnamed: Sequence[str], training: Patients, results: Results
) -> AnyDerivation:
    """A derivation that names no predictors takes those that the training patients allow.

    A lenient study that does not impute also drops the named ones that are seldom recorded.
    """
    study = results.study
    if not derivation.candidates:
        predictors = _allowed(derivation, unnamed, seeded_sample(training.sample, _MOST_JUDGED, study.seed), results)
    elif study.skip_unsupported and study.imputation.method == "none" and not derivation.required:
        predictors = _often_recorded(derivation, training.sample, results)
    else:
        return derivation
    return derivation.model_copy(update={"predictors": tuple(predictors)})


def _allowed(derivation: AnyDerivation, unnamed: Sequence[str], sample: Cohort, results: Results) -> list[str]:
    predictors = []
    for name in unnamed:
        if why := "forbidden" if name in derivation.forbid else _unfit(name, sample, name in derivation.left_blank):
            results.leave_out(name, "column", why)
        else:
            predictors.append(name)
    if not predictors:
        raise InputError("No column can serve as a predictor by default. Name some with --predictors.")
    results.unvetted.add(derivation.name)
    return predictors


def _often_recorded(derivation: AnyDerivation, sample: Cohort, results: Results) -> list[str]:
    predictors = []
    for name in derivation.predictors:
        missing = sample.patients[name].null_count() / len(sample)
        if missing > MOST_MISSING and name not in derivation.left_blank:
            results.notes.append(
                f"{derivation.name} was derived without {name}: it is missing for {missing:.0%} of patients."
            )
        else:
            predictors.append(name)
    return predictors


def _unfit(name: str, training: Cohort, may_be_missing: bool) -> str | None:
    """Why a column's values rule it out, if they do."""
    column, numbers = training.patients[name], training.numbers(name)
    missing = np.isnan(numbers)
    if _gives_away(numbers, training, training.variables[name].kind == "number"):
        return "it all but gives the outcome away"
    if name not in VARIABLES and _marks_the_outcome(numbers, training):
        return "one of its values all but gives the outcome away"
    if missing.mean() > MOST_MISSING and not may_be_missing:
        return f"missing for {missing.mean():.0%} of patients"
    if name not in VARIABLES and _counts_rows(column):
        return "an identifier"
    return None


def _gives_away(numbers: np.ndarray, training: Cohort, ordered: bool) -> bool:
    """By its values, or by where it is blank."""
    missing = np.isnan(numbers)
    if ordered:
        readings = [missing.astype(float), *(np.where(missing, end, numbers) for end in (-1e300, 1e300))]
    else:
        readings = [training.event_rates(numbers)]
    for reading in readings[:: 1 if missing.any() else 2]:
        area = auroc(tally(reading, training.event))
        if area.value is not None and abs(area.value - 0.5) >= GIVEAWAY_AUROC - 0.5:
            return True
    return False


def _marks_the_outcome(numbers: np.ndarray, training: Cohort) -> bool:
    """A value that a good part of the rarer outcome has, and next to nobody else, as "died by day 14" would."""
    rarer = training.event if 2 * training.events <= len(training) else ~training.event
    counts = tally(np.nan_to_num(numbers, nan=-65_000), rarer)
    return bool(((counts.events >= max(30, counts.n_events / 5)) & (counts.others <= counts.sizes / 50)).any())


def _counts_rows(column: pl.Series) -> bool:
    """Whole numbers that never repeat among many patients."""
    whole = column.dtype.is_float() and bool((column % 1 == 0).all())
    return whole and column.count() >= 50 and column.drop_nulls().n_unique() == column.count()
