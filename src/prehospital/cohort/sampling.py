"""Seeded samples and shuffles of patients."""

import numpy as np

from prehospital.cohort.cohort import Cohort
from prehospital.stats.arrays import Integers, Mask


def seeded_sample(cohort: Cohort, most: int, seed: int) -> Cohort:
    if len(cohort) <= most:
        return cohort
    return cohort.take(np.sort(np.random.default_rng(seed).choice(len(cohort), most, replace=False)))


def sample_by_outcome(cohort: Cohort, most_rare: int, most_common: int, seed: int) -> Cohort:
    """Most of what can be learned lies in the rarer outcome, and such a sample changes only a model's intercept."""
    random, rarer, parts = np.random.default_rng(seed), 2 * cohort.events <= cohort.size, []
    for outcome, most in ((rarer, most_rare), (not rarer, most_common)):
        rows = np.flatnonzero(cohort.event == outcome)
        parts.append(rows if len(rows) <= most else random.choice(rows, most, replace=False))
    return cohort.take(np.sort(np.concatenate(parts)))


def shuffled_within(strata: Integers | Mask, random: np.random.Generator) -> Integers:
    """The rows stratum by stratum, and within each in random order."""
    shuffled = random.permutation(len(strata))
    return shuffled[np.argsort(strata[shuffled].astype(np.min_scalar_type(strata.max(initial=0))), kind="stable")]
