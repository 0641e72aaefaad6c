"""Each candidate in fine bins, whose edges are the only places where a card may cut."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from prehospital.learn.banding import NO_BAND, Banding, by_cuts
from prehospital.learn.rounding import significant
from prehospital.stats.arrays import Floats, Integers
from prehospital.variables import Variable

Shape = Literal["rising", "falling", "u", "free"]
"""How points may run along a variable. A U may lack either arm."""

_EVERY_VALUE_UP_TO = 16
_QUANTILES = np.r_[0.01, 0.02, 0.035, np.arange(0.05, 0.951, 0.025), 0.965, 0.98, 0.99]


@dataclass(frozen=True, eq=False)
class Binned:
    fine: Banding
    bins: Integers
    """Each patient's bin. The one after the last is for a blank."""
    shape: Shape
    may_be_missing: bool
    forced: bool
    rivals: tuple[str, ...] = ()
    """The variables that may not share a card with it."""

    @property
    def size(self) -> int:
        return self.fine.measured + 1

    def in_order_of(self, effects: Floats) -> "Binned":
        """Levels have no order of their own, so they are put in order of effect, and grouped as neighbours."""
        order = np.argsort(effects[:-1], kind="stable")
        fine = replace(self.fine, groups=tuple(self.fine.groups[at] for at in order))
        return replace(self, fine=fine, bins=np.append(np.argsort(order), len(order))[self.bins])

    def banding(self, starts: Sequence[int]) -> Banding:
        """The bands that begin at the first bin and at each of `starts`."""
        banding = self.fine
        for start in reversed(range(1, banding.measured)):
            banding = banding if start in starts else banding.merged(start - 1, start)
        return banding.with_not_measured() if self.may_be_missing else banding


def bins_of(fine: Banding, numbers: Floats) -> Integers:
    bands = fine.bands(numbers).astype(np.intp)
    return np.where(bands == NO_BAND, fine.measured, bands)


def cut_at_round_numbers(variable: Variable, numbers: Floats) -> Banding:
    """Quantiles, each rounded to 1 or 5 times a power of ten: more coarsely where the patients are spread thin."""
    known = numbers[~np.isnan(numbers)]
    distinct = np.unique(known)
    if len(distinct) <= _EVERY_VALUE_UP_TO:
        return by_cuts(variable, distinct.tolist(), numbers)
    reach = np.minimum(0.03, 0.3 * np.minimum(_QUANTILES, 1 - _QUANTILES))
    lows, places, highs = np.quantile(known, [_QUANTILES - reach, _QUANTILES, _QUANTILES + reach])
    spread = np.ptp(np.quantile(known, (0.25, 0.75))) or np.ptp(distinct) / 20
    usual = _unit_within(spread / 2.5)
    usual /= 2 if f"{usual:e}"[0] == "1" and usual >= 10 else 1  # fives are as round as tens
    cuts = []
    for low, place, high in zip(lows, places, highs, strict=True):
        near_zero = _unit_within(abs(place) / 4) if distinct[0] >= 0 and place else usual
        unit = max(_unit_within(high - low), min(usual, near_zero), float(np.all(distinct % 1 == 0)))
        # Where many patients share a value, a cut is offered on each side of it.
        cuts += [significant(steps * unit, 12) for steps in (math.floor(place / unit), math.floor(place / unit) + 1)]
    # Of cuts with no patient between them, the roundest stands.
    by_split = {int(np.searchsorted(distinct, cut)): cut for cut in sorted(cuts, key=_roundness)}
    return by_cuts(variable, list(by_split.values()), numbers)


def _roundness(number: float) -> tuple[int, bool]:
    digits = f"{abs(number):.11e}".split("e")[0].replace(".", "").rstrip("0")
    return -len(digits), digits.endswith("5")


def _unit_within(width: float) -> float:
    """The largest 1 or 5 times a power of ten that is no more than `width`."""
    if width <= 0:
        return 0
    power = 10.0 ** math.floor(math.log10(width))
    return 5 * power if 5 * power <= width else power


def has_shape(steps: Iterable[float], shape: Shape) -> bool:
    """Whether points that change by these steps run in this shape."""
    rises = [step > 0 for step in steps if step]
    if shape == "u":
        return rises == sorted(rises)
    return shape == "free" or all(rise == (shape == "rising") for rise in rises)


def in_shape(effects: Floats, shape: Shape) -> Floats:
    """The effects, levelled wherever they run against this shape."""
    if has_shape(np.diff(effects), shape):
        return effects
    turn = {"rising": 0, "falling": len(effects)}.get(shape, int(effects.argmin()))
    return np.concatenate([-_rising(-effects[:turn]), _rising(effects[turn:])])


def _rising(effects: Floats) -> Floats:
    return np.asarray((np.maximum.accumulate(effects) + np.minimum.accumulate(effects[::-1])[::-1]) / 2)
