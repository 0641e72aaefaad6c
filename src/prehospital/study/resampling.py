"""A card's whole search, repeated on parts of the patients: how well it really does, and how often it agrees."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.sampling import shuffled_within
from prehospital.learn.learned import CannotLearn, Material
from prehospital.learn.methods import AnyDerivation, learn
from prehospital.models import Model
from prehospital.models.terms import Banded
from prehospital.stats.arrays import Integers
from prehospital.stats.calibration import calibration
from prehospital.stats.estimate import flatten, wald
from prehospital.stats.roc import auroc
from prehospital.study.results import Row

FOLDS = 5


def try_to_learn(derivation: AnyDerivation, patients: Cohort, seed: int) -> Model | None:
    try:
        return learn(derivation, Material(patients, patients, None, seed, brief=True)).model
    except CannotLearn:
        return None


def cross_validate(derivation: AnyDerivation, cohort: Cohort, final: Model, seed: int) -> Iterator[Row]:
    """The mean AUROC over the folds, and the calibration of all out-of-fold risks together."""
    folds, risks, areas = _parts(cohort, FOLDS, seed), np.full(len(cohort), np.nan), []
    for fold in range(FOLDS):
        if model := try_to_learn(derivation, cohort.take(folds != fold), seed):
            unseen = cohort.take(folds == fold)
            risks[folds == fold] = unseen.risks(model)
            areas.append(auroc(unseen.by_total(model)))
    values = [area.value for area in areas if area.value is not None]
    errors = [area.error for area in areas if area.error is not None]
    if len(values) == FOLDS and errors:
        # Folds share training patients, so their AUROCs are not independent (Nadeau and Bengio 2003).
        variance = float(np.mean(np.square(errors))) * (1 / FOLDS + 1 / (FOLDS - 1))
        yield flatten(
            calibration(cohort.tally(risks)),
            auroc=wald(float(np.mean(values)), variance, 0, 1),
            apparent_auroc=auroc(cohort.by_total(final)).value,
        )


def stability(derivation: AnyDerivation, cohort: Cohort, final: Model, resamples: int, seed: int) -> Iterator[Row]:
    """How often each variable and cut is chosen on a random half, which varies as a bootstrap sample would."""
    halves = (cohort.take(_parts(cohort, 2, seed + 1 + number // 2) == number % 2) for number in range(resamples))
    models = [model for half in halves if (model := try_to_learn(derivation, half, seed))]
    on_card, counts = _choices(final), Counter(choice for model in models for choice in _choices(model))
    order = sorted({*on_card, *counts}, key=lambda c: (-counts[c[0], None], c[0], -np.inf if c[1] is None else c[1]))
    for variable, cut in order * bool(models):
        chosen = {"resamples": len(models), "share": counts[variable, cut] / len(models), "n": len(cohort) // 2}
        yield {"variable": variable, "cut": cut, "on_card": (variable, cut) in on_card} | chosen


def _choices(card: Model) -> Sequence[tuple[str, float | None]]:
    """Each variable, with no cut, and each of its cuts."""
    bands = [(term.input, band.low) for term in card.terms if isinstance(term, Banded) for band in term.bands]
    return list(dict.fromkeys(bands))


def _parts(cohort: Cohort, count: int, seed: int) -> Integers:
    """Each patient's part, at random and with the same event rate in each."""
    parts = np.empty(len(cohort), dtype=np.int64)
    parts[shuffled_within(cohort.event, np.random.default_rng(seed))] = np.arange(len(cohort)) % count
    return parts
