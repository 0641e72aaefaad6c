"""From log-odds to whole points: a search on the AUROC itself, on the smallest scale that keeps it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from prehospital.learn.band_fit import Cells
from prehospital.learn.cards import scale_to
from prehospital.learn.joint.bins import Binned, has_shape
from prehospital.stats.arrays import Floats, Integers

SCALES = (3, 5, 7, 10, 14, 20, 26, 33, 40, 50, 60, 75, 100)
NO_REAL_LOSS = 0.0003
"""Of AUROC, against the best card of 100 points."""
_WORTH_A_MOVE = 1e-5


@dataclass(frozen=True, eq=False)
class _Card:
    points: list[Integers]
    auroc: float


def whole_points(cells: Cells, log_odds: Sequence[Floats], binned: Sequence[Binned]) -> list[Floats]:
    finest = _climb(cells, log_odds, binned, SCALES[-1])
    smaller = (_climb(cells, log_odds, binned, scale, finest.auroc) for scale in SCALES[:-1])
    card = next((card for card in smaller if card.auroc >= finest.auroc - NO_REAL_LOSS), finest)
    divisor = max(int(np.gcd.reduce(np.concatenate(card.points))), 1)
    return [by_band / divisor for by_band in card.points]


def _climb(cells: Cells, log_odds: Sequence[Floats], binned: Sequence[Binned], most: int, aim: float = 0) -> _Card:
    """Round to this scale, then move a band, or all bands from it on, by a point for as long as that helps."""
    points = [by_band.astype(np.int64) for by_band in scale_to(most, log_odds)]
    forced = [at for at, variable in enumerate(binned) if variable.forced]
    if not all(points[at].any() for at in forced):
        if aim:
            return _Card(points, 0)
        points = [by_band.astype(np.int64) for by_band in scale_to(most - len(forced), log_odds)]
        for at in forced:  # however weak, it must have a point to stay on the card
            points[at] = np.maximum(points[at], log_odds[at] == log_odds[at].max())
    bands, others = np.ascontiguousarray(cells.bands.T, dtype=np.intp), cells.sizes - cells.events
    pairs = max(cells.events.sum() * others.sum(), 1e-12)

    def auroc(totals: Integers) -> float:
        below = np.bincount(totals, others)
        return float(np.bincount(totals, cells.events) @ (below.cumsum() - below / 2) / pairs)

    totals = np.sum([by_band[own] for by_band, own in zip(points, bands, strict=True)], axis=0)
    best, before = auroc(totals), aim - 0.005  # a scale that starts further behind will not catch up
    while best > before:
        before = best
        for at, (variable, banding) in enumerate(zip(binned, cells.bandings, strict=True)):
            rest, room = totals - points[at][bands[at]], most - sum(p.max() for p in points) + points[at].max()
            for moved in _moves(points[at], banding.measured):
                fits = variable.forced <= moved.max() <= room
                if fits and has_shape(np.diff(moved[: banding.measured]).tolist(), variable.shape):
                    area = auroc(tried := rest + moved[bands[at]])
                    if area > best + _WORTH_A_MOVE:
                        best, totals, points[at] = area, tried, moved
    return _Card(points, best)


def _moves(points: Integers, measured: int) -> Iterator[Integers]:
    for start in range(len(points)):
        for end in {start + 1, max(measured, start + 1)}:
            for change in (1, -1):
                moved = points.copy()
                moved[start:end] += change
                yield moved - moved.min()
