"""Of very many candidates, those worth a search: every learner's cost grows faster than their number."""

from collections.abc import Collection, Sequence

import numpy as np

from prehospital.cohort.cohort import Cohort

MOST_CANDIDATES = 30
_CUT_AT = np.r_[0.01, 0.02, np.arange(0.05, 0.951, 0.05), 0.98, 0.99]


def weaker_candidates(names: Sequence[str], cohort: Cohort, blank_counts: Collection[str]) -> list[str]:
    """All but the strongest on their own. Equals take one place, so copies of a column cannot crowd out the rest."""
    if len(names) <= MOST_CANDIDATES:
        return []
    strengths = {name: round(_strength(name, cohort, name in blank_counts), 6) for name in names}
    least = sorted(set(strengths.values()))[-MOST_CANDIDATES:][0]
    return [name for name in names if strengths[name] < least]


def _strength(name: str, cohort: Cohort, blank_counts: bool) -> float:
    """The largest chi-square of any one cut, or for levels of all of them beyond their number."""
    numbers = cohort.numbers(name)
    known = ~np.isnan(numbers)
    everyone, cases = np.sort(numbers[known]), np.sort(numbers[known & cohort.event])
    strength = 0.0
    if len(everyone):
        ordered = cohort.variables[name].kind == "number"
        tops = np.unique(everyone[(_CUT_AT * len(everyone)).astype(np.intp)] if ordered else everyone)
        sizes, events = (np.searchsorted(values, tops, "right") for values in (everyone, cases))
        if ordered:
            strength = _chi_squares(events, sizes, len(cases), len(everyone)).max()
        else:
            sizes, events = np.diff(sizes, prepend=0), np.diff(events, prepend=0)
            each = _chi_squares(events, sizes, len(cases), len(everyone))
            strength = each @ (1 - sizes / len(everyone)) - len(tops) + 1
    by_blank = _chi_squares(len(cases), len(everyone), int(cohort.event.sum()), len(cohort))
    return max(float(strength), float(by_blank)) if blank_counts else float(strength)


def _chi_squares(events: np.ndarray | int, sizes: np.ndarray | int, all_events: int, patients: int) -> np.ndarray:
    """Of each group against the rest."""
    rate = all_events / patients
    return np.asarray(
        (events - rate * sizes) ** 2 / np.maximum(rate * (1 - rate) * sizes * (1 - sizes / patients), 1e-9)
    )
