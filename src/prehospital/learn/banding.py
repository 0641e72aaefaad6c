"""One variable's bands, before they have points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np

from prehospital.errors import InputError, suggest
from prehospital.models.compiler import NOT_MEASURED
from prehospital.models.terms import Band, Banded, Condition
from prehospital.stats.arrays import Floats, Integers
from prehospital.variables import Variable

NO_BAND = -1


@dataclass(frozen=True)
class Banding:
    variable: Variable
    cuts: tuple[float, ...] = ()
    """For a number: where each band but the first begins."""
    groups: tuple[tuple[str, ...], ...] = ()
    """Otherwise: the levels of each band."""
    not_measured: int | None = None
    """The band that a missing value counts in, if any: another's, or one of its own after the last."""
    fixed: bool = False
    """Set by the user, so not ours to merge."""

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def conditions(self) -> list[Condition]:
        if self.variable.kind == "number":
            return [Condition(low=low, below=below) for low, below in pairwise([None, *self.cuts, None])]
        return [Condition(levels=group) for group in self.groups]

    @property
    def measured(self) -> int:
        return len(self.groups) or len(self.cuts) + 1

    @property
    def size(self) -> int:
        return self.measured + (self.not_measured == self.measured)

    @property
    def card_rows(self) -> int:
        return self.measured + (self.not_measured is not None)

    @property
    def labels(self) -> list[str]:
        return [*(band.describe(self.variable) for band in self.conditions), NOT_MEASURED][: self.size]

    def bands(self, numbers: Floats) -> Integers:
        """Each patient's band, or NO_BAND, from `Cohort.numbers`."""
        missing = np.isnan(numbers)
        if self.variable.kind == "number":
            found = np.zeros(len(numbers), dtype=np.int16)
            for cut in self.cuts:
                found += numbers >= cut
        else:
            by_choice = np.array([self._band_of(level) for level in self.variable.choices], dtype=np.int16)
            found = by_choice[np.where(missing, 0, numbers).astype(np.intp)]
        found[missing] = NO_BAND if self.not_measured is None else self.not_measured
        return found  # type: ignore[return-value]

    def _band_of(self, level: str) -> int:
        refine = self.variable.refine
        covered = ({fine for listed in group for fine in refine(listed)} for group in self.groups)
        return next((band for band, fine in enumerate(covered) if fine.issuperset(refine(level))), NO_BAND)

    def mergeable(self) -> list[tuple[int, int]]:
        """The pairs of bands that could become one."""
        pairs = combinations(range(self.size), 2)
        return [(a, b) for a, b in pairs if self.groups or b == a + 1 or b == self.measured]

    def merges_of(self, band: int) -> list[tuple[int, int]]:
        return [pair for pair in self.mergeable() if band in pair]

    def merged(self, first: int, second: int) -> "Banding":
        first, second = sorted((first, second))
        missing = self.not_measured
        if missing is not None and missing >= second:
            missing = first if missing == second else missing - 1
        if second == self.measured:
            return replace(self, not_measured=missing)
        groups = [group + self.groups[second] * (band == first) for band, group in enumerate(self.groups)]
        return replace(
            self,
            cuts=self.cuts[:first] + self.cuts[second:],
            groups=(*groups[:second], *groups[second + 1 :]),
            not_measured=missing,
        )

    def term(self, points: Sequence[float]) -> Banded:
        bands = zip(self.conditions, points, strict=False)
        return Banded(
            input=self.name,
            bands=tuple(Band(low=c.low, below=c.below, levels=c.levels, points=p) for c, p in bands),
            not_measured=None if self.not_measured is None else points[self.not_measured],
            unlisted=tuple(level for level in self.variable.finest if self._band_of(level) == NO_BAND),
        )

    def with_not_measured(self) -> "Banding":
        return replace(self, not_measured=self.measured)


def by_level(variable: Variable, numbers: Floats, broad: bool = False) -> Banding:
    """A band for each level seen. Where a broad level is seen, or `broad` is set, it takes in its finer ones."""
    seen = [variable.choices[int(index)] for index in np.unique(numbers[~np.isnan(numbers)])]
    wider = {fine: level for level, finer in variable.broad_levels.items() if broad or level in seen for fine in finer}
    return Banding(variable, groups=tuple((level,) for level in dict.fromkeys(wider.get(s, s) for s in seen)))


def by_cuts(variable: Variable, cuts: Sequence[float], numbers: Floats) -> Banding:
    """Bands at those cuts that have patients on both sides."""
    lowest, highest = np.nanmin(numbers), np.nanmax(numbers)
    return Banding(variable, cuts=tuple(sorted({float(cut) for cut in cuts if lowest < cut <= highest})))


def as_given(variable: Variable, given: Sequence[float] | Sequence[Sequence[str]]) -> Banding:
    """The user's own cuts, in any order, or groups of levels."""
    cuts = sorted({float(cut) for cut in given if isinstance(cut, int | float)})
    groups = [tuple(group) for group in given if not isinstance(group, int | float)]
    if not (cuts if variable.kind == "number" else groups):
        example = "numbers, as in [50, 90]" if variable.kind == "number" else 'groups, as in [["a"], ["b", "c"]]'
        raise InputError(f"The bands of {variable.name} must be given as {example}.")
    levels = [level for group in groups for level in group]
    for level in levels:
        if level not in variable.choices:
            raise InputError(f"{variable.name} has no level '{level}'. {suggest(level, variable.choices)}")
    finest = [fine for level in levels for fine in variable.refine(level)]
    if len(set(finest)) < len(finest) or not all(groups):
        raise InputError(f"The groups of {variable.name} overlap, or one is empty.")
    return Banding(variable, tuple(cuts), tuple(groups), fixed=True)
