"""The rows that a network is trained and checked on, drawn by outcome and with inputs hidden if it is masked."""

import numpy as np

from prehospital.models.network import Array, Encoder
from prehospital.stats.arrays import Floats, Integers, Mask

MASK_RATE = 0.15

Weighted = tuple[Array, Floats, Floats]
"""Features, and for each row the events and the patients that it stands for."""


class Sampler:
    def __init__(self, encoder: Encoder, numbers: Array, event: Mask, random: np.random.Generator) -> None:
        self.encoder, self.numbers, self.event, self.random = encoder, numbers, event, random

    def by_outcome(self, rows: Mask) -> tuple[Integers, Integers]:
        return np.flatnonzero(rows & self.event), np.flatnonzero(rows & ~self.event)

    def draw(self, rows: tuple[Integers, Integers], count: int, share: float) -> tuple[Array, Array]:
        """Rows in random order, of which `share` have the event."""
        counts = round(count * share), count - round(count * share)
        drawn = [self.random.choice(own, n, replace=n > len(own)) for own, n in zip(rows, counts, strict=True)]
        shuffled = self.random.permutation(np.concatenate(drawn))
        return self._features(shuffled), self.event[shuffled].astype(np.float32)

    def weighted(self, rows: tuple[Integers, Integers], most: int, share: float) -> Weighted:
        """At most `most` rows of each outcome, weighted to stand for as many patients with an event rate of `share`."""
        cases, others = (self.random.choice(own, min(len(own), most), replace=False) for own in rows)
        event = np.arange(len(cases) + len(others)) < len(cases)
        sizes = np.where(event, share / len(cases), (1 - share) / len(others)) * len(event)
        return self._features(np.concatenate([cases, others])), sizes * event, sizes

    def _features(self, rows: Integers) -> Array:
        numbers = self.numbers[rows]
        if self.encoder.masked:
            # Most rows lose an input or none, and some lose many, so that every pattern is learned.
            rates = np.where(self.random.random((len(rows), 1)) < 0.8, MASK_RATE, 0.5)
            numbers[self.random.random(numbers.shape) < rates] = np.nan
        return self.encoder.features(numbers)
