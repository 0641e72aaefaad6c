"""Merging the bands that the data cannot support, or that the card has no room for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.sites import site_numbers
from prehospital.learn.band_fit import BandFit, Cells, count_cells, fit_bands
from prehospital.learn.banding import Banding
from prehospital.learn.learned import CannotLearn, require_events
from prehospital.stats.arrays import Floats

_LEAST_INFORMATION = 5
_SAME_PATIENTS = 0.95
_MOST_GROUPS = 12


def tidy_alone(banding: Banding, cohort: Cohort, notes: list[str], merge_tiny: bool = True) -> Banding:
    """Merge one variable's tiny bands, and any band that only marks out one site."""
    if banding.fixed and banding.not_measured is not None:  # the user's cuts stand, but say nothing of blanks
        said: list[str] = []
        tidied = tidy_alone(replace(banding, fixed=False), cohort, said, merge_tiny)
        if tidied.measured == banding.measured:
            notes += said
            return replace(tidied, fixed=True)
    while banding.size > 1 and not banding.fixed and (merge_tiny or "site" in cohort.variables):
        events, sizes = count_cells([banding], cohort).margins(0)
        if merge_tiny and (band := _tiny_band(events, sizes)) is not None:
            why, pair = f"has only {sizes[band]:,.0f} patients", _most_alike(banding, band, events, sizes)
        elif merge_tiny and len(banding.groups) > _MOST_GROUPS:
            band = int(sizes[: banding.measured].argmin())
            why, pair = "is the smallest of many levels", _most_alike(banding, band, events, sizes)
        elif (band := _band_of_one_site(banding, cohort)) is not None:
            why, pair = (
                "coincides with one site",
                max(banding.merges_of(band), key=lambda pair: sizes[list(pair)].sum()),
            )
        else:
            break
        other = banding.labels[sum(pair) - band]
        notes.append(f"{banding.name}: '{banding.labels[band]}' {why}, so it was merged with '{other}'.")
        banding = banding.merged(*pair)
    return banding


def fit_within(bandings: Sequence[Banding], cohort: Cohort, max_rows: int, notes: list[str]) -> BandFit:
    """Fit the bands together, merging until each has patients and an effect of its own and the card fits."""
    bandings = list(bandings)
    while bandings:
        cells = count_cells(bandings, cohort)
        require_events(cells.n_events, cells.n)
        fit = fit_bands(cells)
        if unsupported := _empty_band(cells) or next(iter(fit.aliased), None):
            position, band = unsupported
            pair = _most_alike(bandings[position], band, *cells.margins(position))
            notes.append(
                f"{bandings[position].name}: '{bandings[position].labels[band]}' has no patients or repeats other"
                " bands, so it has no points of its own."
            )
        elif sum(banding.card_rows for banding in bandings) > max_rows and (
            merge := _cheapest_merge(fit, any(b.fixed for b in bandings))
        ):
            position, pair = merge
        else:
            return fit
        bandings[position] = bandings[position].merged(*pair)
        if bandings[position].size == 1:
            notes.append(f"{bandings.pop(position).name} was dropped: it was left with one band.")
    raise CannotLearn("no predictor varies enough to be given points")


def _tiny_band(events: Floats, sizes: Floats) -> int | None:
    """The smallest band that is too small to expect a few of each outcome, and does not have them."""
    rate = events.sum() / max(sizes.sum(), 1)
    tiny = np.maximum(sizes * rate * (1 - rate), np.minimum(events, sizes - events)) < _LEAST_INFORMATION
    return int(np.where(tiny, sizes, np.inf).argmin()) if tiny.any() else None


def _most_alike(banding: Banding, band: int, events: Floats, sizes: Floats) -> tuple[int, int]:
    """The merge that joins `band` to the nearest event rate, with small bands' rates shrunk to the mean."""
    rates = (events + 10 * events.sum() / max(sizes.sum(), 1)) / (sizes + 10)
    pairs = banding.merges_of(band)
    measured = [pair for pair in pairs if pair[1] < banding.measured]
    return min(measured or pairs, key=lambda pair: abs(rates[pair[0]] - rates[pair[1]]))


def _band_of_one_site(banding: Banding, cohort: Cohort) -> int | None:
    if "site" not in cohort.variables or (sites := site_numbers(cohort)).min() == sites.max():
        return None
    width = banding.size + 1
    bands = banding.bands(cohort.numbers(banding.name)) + 1
    both = np.bincount(sites * width + bands, minlength=(sites.max() + 1) * width).reshape(-1, width)[:, 1:]
    either = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
    # A site that holds nearly everyone overlaps any common band, so the rest must agree as well.
    differing = either - both
    rest = both.sum() - both
    same = (differing <= (1 - _SAME_PATIENTS) * np.minimum(either, rest)) & (both > 0) & (rest > 0)
    return int(same.any(axis=0).argmax()) if same.any() else None


def _empty_band(cells: Cells) -> tuple[int, int] | None:
    for position in range(len(cells.bandings)):
        if not (sizes := cells.margins(position)[1]).all():
            return position, int(sizes.argmin())
    return None


def _cheapest_merge(fit: BandFit, keep_variables: bool) -> tuple[int, tuple[int, int]] | None:
    """The two bands whose log-odds differ least, in standard errors. The user's own bands stand, whatever the room."""

    def cost(merge: tuple[int, tuple[int, int]]) -> float:
        difference, variance, _ = fit.contrast(merge[0], *merge[1])
        return difference**2 / max(variance, 1e-12)

    merges = [
        (position, pair)
        for position, banding in enumerate(fit.cells.bandings)
        for pair in banding.mergeable()
        if not banding.fixed
        and (pair[1] < banding.measured or banding.size == 2)
        and (banding.size > 2 or not keep_variables)
    ]
    return min(merges, key=cost, default=None)
