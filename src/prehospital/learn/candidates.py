"""Predictors that could add nothing to a model, found before any search."""

from collections.abc import Sequence

import numpy as np

from prehospital.cohort.cohort import Cohort
from prehospital.learn.learned import CannotLearn
from prehospital.stats.arrays import Floats

_SAMPLE = 20_000
_OVERLAPS = (
    {"gcs", "gcs_eye"}, {"gcs", "gcs_verbal"}, {"gcs", "gcs_motor"}, {"gcs", "follows_commands"},
    {"gcs_motor", "follows_commands"},
)  # fmt: skip


def distinct_predictors(names: Sequence[str], cohort: Cohort, notes: list[str]) -> list[str]:
    """Without the constant ones, and without those that repeat an earlier one in other units or words."""
    first_with: dict[bytes, str] = {}
    for name in names:
        numbers = cohort.numbers(name)
        if cohort.patients[name].drop_nulls().n_unique() < 2:
            notes.append(f"{name} was dropped: it is constant.")
            continue
        pattern = _pattern(numbers, ordered=cohort.variables[name].kind == "number")
        if (first := first_with.setdefault(pattern, name)) != name:
            notes.append(f"{name} was dropped: it duplicates {first}.")
    if not first_with:
        raise CannotLearn("no predictor varies")
    return list(first_with.values())


def without_overlaps(names: Sequence[str]) -> list[str]:
    """Without any variable that holds, or is held in, an earlier one, as the GCS holds its parts."""
    kept: list[str] = []
    for name in names:
        if set(overlapping(name)).isdisjoint(kept):
            kept.append(name)
    return kept


def overlapping(name: str) -> tuple[str, ...]:
    return tuple(other for pair in _OVERLAPS if name in pair for other in pair - {name})


def _pattern(numbers: Floats, ordered: bool) -> bytes:
    """The same for two columns that sort, or for levels group, the patients in the same way."""
    sample = numbers[:: len(numbers) // _SAMPLE + 1]
    if np.nanmin(sample, initial=np.inf) >= np.nanmax(sample, initial=-np.inf):
        sample = numbers
    _, first_seen, ranks = np.unique(sample, return_index=True, return_inverse=True)
    if not ordered or len(first_seen) <= 2:
        return bytes(first_seen[ranks].tobytes())
    return min(np.unique(sign * sample, return_inverse=True)[1].tobytes() for sign in (1, -1))
