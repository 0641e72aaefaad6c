"""A score used as a yes/no test: a patient is flagged when the score is `>=` the threshold."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from prehospital.stats.estimate import Estimate, proportion
from prehospital.stats.tally import Tally


@dataclass(frozen=True)
class Cutoff:
    """The two-by-two table at a threshold, and its shares with Wilson intervals."""

    threshold: float
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    flagged: Estimate
    """The share of all patients at or above the threshold."""
    sensitivity: Estimate
    specificity: Estimate
    accuracy: Estimate
    ppv: Estimate
    npv: Estimate
    undertriage: Estimate
    """The share of patients with the event who are not flagged: 1 - sensitivity."""
    overtriage: Estimate
    """The share of flagged patients who do not have the event: 1 - PPV."""


def at_cutoff(t: Tally, threshold: float) -> Cutoff:
    """How well "at or above `threshold`" finds the event. Intervals take the threshold as given."""
    true_positives, false_positives = map(int, t.at_or_above(threshold))
    false_negatives, true_negatives = t.n_events - true_positives, t.n_others - false_positives
    flagged = true_positives + false_positives
    return Cutoff(
        threshold=float(threshold),
        true_positives=true_positives,
        false_positives=false_positives,
        false_negatives=false_negatives,
        true_negatives=true_negatives,
        flagged=proportion(flagged, t.n),
        sensitivity=proportion(true_positives, t.n_events),
        specificity=proportion(true_negatives, t.n_others),
        accuracy=proportion(true_positives + true_negatives, t.n),
        ppv=proportion(true_positives, flagged),
        npv=proportion(true_negatives, t.n - flagged),
        undertriage=proportion(false_negatives, t.n_events),
        overtriage=proportion(false_positives, flagged),
    )


def cutoff_for_sensitivity(t: Tally, target: float, rule: Literal["at_least", "nearest"] = "at_least") -> float | None:
    """The attained value whose sensitivity is at least, or nearest to, `target`; None without events.

    Of thresholds with one sensitivity the highest is taken, and of two equally near the more sensitive.
    """
    if not 0 <= target <= 1:
        raise ValueError(f"A sensitivity lies between 0 and 1, and {target:g} does not.")
    if rule not in ("at_least", "nearest"):
        raise ValueError(f"The rule is 'at_least' or 'nearest', not {rule!r}.")
    if not t.n_events:
        return None
    candidates = t.values[t.events > 0]
    wanted = round(target * t.n_events, 6)  # In floats, 0.55 * 100 is above 55.
    surplus = t.at_or_above(candidates)[0] - wanted
    return float(candidates[surplus >= 0][-1] if rule == "at_least" else candidates[np.abs(surplus).argmin()])
