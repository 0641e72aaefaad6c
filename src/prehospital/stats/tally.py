"""Patients counted by score and outcome: all that most statistics need."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from prehospital.stats.arrays import Floats, Integers, Mask

_SMALL = 2**16


@dataclass(frozen=True, eq=False)
class Tally:
    """A score's distinct values, ascending, and the patients at each with and without the event."""

    values: Floats
    events: Integers
    others: Integers

    @property
    def sizes(self) -> Integers:
        return self.events + self.others

    @property
    def n_events(self) -> int:
        return int(self.events.sum())

    @property
    def n_others(self) -> int:
        return int(self.others.sum())

    @property
    def n(self) -> int:
        return self.n_events + self.n_others

    def at_or_above(self, thresholds: ArrayLike) -> tuple[Integers, Integers]:
        """For each threshold, the events and the others whose score is `>=` it."""
        thresholds = np.asarray(thresholds, dtype=np.float64)
        if np.isnan(thresholds).any():
            raise ValueError("A threshold cannot be NaN.")
        first = np.searchsorted(self.values, thresholds)
        events, others = (np.append(0, counts.cumsum())[first] for counts in (self.events, self.others))
        return self.n_events - events, self.n_others - others


def tally(score: ArrayLike, event: ArrayLike, counts: Integers | None = None) -> Tally:
    """Count patients by score. A NaN score is left out, and only equal scores are tied.

    A row is one patient, or as many as its `counts`.
    """
    score, event = checked(score, event)
    if not (scored := ~np.isnan(score)).all():
        score, event, counts = score[scored], event[scored], counts_of(counts, scored)
    if counts is not None:
        values, places = np.unique(score, return_inverse=True)
        sizes, events = (np.bincount(places, weights).astype(np.int64) for weights in (counts, counts * event))
    elif (steps := _small_steps(score)) is not None:
        sizes = np.bincount(steps)
        attained = np.flatnonzero(sizes)
        values, sizes = attained + score.min(), sizes[attained]
        events = np.bincount(steps[event], minlength=attained[-1] + 1)[attained]
    else:
        values, sizes = np.unique(score, return_counts=True)
        events = np.bincount(np.searchsorted(values, np.sort(score[event])), minlength=len(values))
    return Tally(values, events, sizes - events)


def equal_shares(weights: Floats, groups: int) -> Integers:
    """Where each of at most so many groups of neighbouring values starts, if they hold equal shares of the weight."""
    group = np.floor((weights.cumsum() - weights / 2) / weights.sum() * groups)
    return np.flatnonzero(np.diff(group, prepend=-1))


def counts_of(counts: Integers | None, rows: Mask | Integers) -> Integers | None:
    return None if counts is None else counts[rows]


def checked(score: ArrayLike, event: ArrayLike) -> tuple[Floats, Mask]:
    """One score and one outcome a patient. Outcomes are not cast: NaN would become an event."""
    score, event = np.asarray(score, dtype=np.float64), np.asarray(event)
    if event.size and event.dtype != np.bool_:
        raise TypeError(f"Outcomes must be booleans, not {event.dtype}.")
    if score.ndim != 1 or score.shape != event.shape:
        raise ValueError(f"Scores of shape {score.shape} do not pair with outcomes of shape {event.shape}.")
    return score, event.astype(np.bool_, copy=False)


def _small_steps(score: Floats) -> Integers | None:
    """Each score less the lowest, if all are small whole numbers and so can be counted without a sort."""
    if not score.size or not -_SMALL < (lowest := score.min()) <= score.max() < _SMALL:
        return None
    whole = score.astype(np.int64)
    return whole - int(lowest) if (whole == score).all() else None
