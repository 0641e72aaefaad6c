"""The CAPSO paper's card: bands cut from an additive model's curves, with a point for each step of log-odds."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.sampling import sample_by_outcome
from prehospital.learn.band_fit import BandFit, pool_over_draws
from prehospital.learn.banding import Banding, by_cuts
from prehospital.learn.candidates import distinct_predictors, without_overlaps
from prehospital.learn.cards import above_lowest, card_model, coefficient_table, first_bandings
from prehospital.learn.curves import Curve, fit_curves
from prehospital.learn.learned import CannotLearn, Learned, Material, require_events
from prehospital.learn.rounding import significant
from prehospital.learn.settings import CardSettings
from prehospital.learn.tidying import fit_within
from prehospital.stats.arrays import Floats, Integers
from prehospital.stats.estimate import Z95
from prehospital.variables import Variable

FEWEST_EVENTS = 30
MOST_RARE, COMMON_PER_RARE = 8_000, 4
"""The sample on which predictors are chosen."""
_SAFEST_SHARE = 0.2
"""Heights are measured from the level that this share of patients lie under, which is steadier than the minimum."""
_DISTINCT_FROM = 1.5
"""Standard errors between neighbouring bands of a number."""


class Gam(CardSettings):
    method: Literal["gam"]
    step: float = Field(0.5, gt=0, allow_inf_nan=False)
    """The log-odds that one point stands for."""


def learn_gam(settings: Gam, material: Material) -> Learned:
    training = material.training
    require_events(training.events, training.size, FEWEST_EVENTS)
    notes: list[str] = []
    names = distinct_predictors(settings.candidates, training, notes)
    if not settings.variables:
        rare = [n for n in names if n not in settings.not_measured and _events_with(n, training) < FEWEST_EVENTS]
        if rare != names:  # if all are rare, the fit says so
            notes += [f"{name} was dropped: too few patients with the outcome have it." for name in rare]
            names = [name for name in names if name not in rare]
        names = _strongest(names, settings, material)
    curves = fit_curves(names, training, settings.not_measured)
    for step in (settings.step / 2**halvings for halvings in range(4)):
        attempt = [f"No effect reached {settings.step:g} log-odds, so a point is {step:g}."] * (step < settings.step)
        if fit := _fit_card(curves, step, settings, training, attempt):
            if material.sampled_from:
                training = material.in_bands(fit.cells.bandings)
                fit = fit_within(fit.cells.bandings, training, settings.max_rows, attempt)
            points = _points(fit, step)
            model = card_model(settings.name, "Additive-model card", fit.cells.bandings, points, training)
            tables = {"coefficients": coefficient_table(fit, points), "curves": _curve_table(curves, fit)}
            return Learned(model, tables, notes + attempt)
    raise CannotLearn("no predictor has an effect large enough for a point")


def _events_with(name: str, training: Cohort) -> int:
    return training.patients[name].filter(training.event).count() // training.draws


def _strongest(names: list[str], settings: Gam, material: Material) -> list[str]:
    """The predictors with the most chi-square beyond their degrees of freedom, in the user's order."""
    if len(names) <= settings.max_variables and names == without_overlaps(names):
        return names
    everyone = material.training.draw(0)
    rare = int(np.clip(min(everyone.events, everyone.size - everyone.events), MOST_RARE / 8, MOST_RARE))
    sample = sample_by_outcome(everyone, rare, COMMON_PER_RARE * rare, material.seed)
    while True:
        effects = {name: curve.effect for name, curve in fit_curves(names, sample, names, rough=True).items()}
        ranked = sorted(effects, key=lambda name: effects[name].degrees_of_freedom - effects[name].chi_square)
        kept = without_overlaps(ranked)
        # Related predictors hide one another, so the weakest go a few at a time.
        size = max(settings.max_variables, len(kept) * 2 // 3) if len(kept) == len(ranked) else len(kept)
        names = [name for name in names if name in kept[:size]]
        if len(names) <= settings.max_variables:
            return names


def _fit_card(
    curves: Mapping[str, Curve], step: float, settings: Gam, training: Cohort, notes: list[str]
) -> BandFit | None:
    """Cut the curves, then merge neighbours that are alike and fit again until there are none."""

    def cut(variable: Variable, numbers: Floats) -> Banding:
        return by_cuts(variable, cuts_from_curve(curves[variable.name], step), numbers)

    bandings = [_settled(b, curves[b.name]) for b in first_bandings(list(curves), settings, training, cut, notes)]
    while bandings:
        fit = pool_over_draws(fit_within(bandings, training, settings.max_rows, notes), training)
        bandings = list(fit.cells.bandings)
        merged = [_without_like_neighbours(fit, at, points) for at, points in enumerate(_points(fit, step))]
        if merged == bandings:
            return fit if any(points.any() for points in _points(fit, step)) else None
        notes += [f"{banding.name} was dropped: it earned no points." for banding in merged if banding.size == 1]
        bandings = [b if b in bandings else _settled(b, curves[b.name]) for b in merged if b.size > 1]
    return None


def cuts_from_curve(curve: Curve, step: float) -> list[float]:
    """Divide the range at round numbers, and cut wherever the curve's height, in whole steps, changes."""
    starts, slot_of = _slots(curve)
    heights = np.bincount(slot_of, curve.patients * _heights(curve)) / np.bincount(slot_of, curve.patients)
    cuts: list[float] = starts[1:][np.diff(np.round(heights / step).clip(0)) != 0].tolist()
    return cuts


def _slots(curve: Curve) -> tuple[Floats, Integers]:
    """The round numbers at which a band may begin, and the one under each of the curve's values."""
    mean = np.average(curve.values, weights=curve.patients)
    finest = math.sqrt(np.average((curve.values - mean) ** 2, weights=curve.patients)) / 3
    power = 10.0 ** math.floor(math.log10(finest))
    unit = max(5 * power if 4 * power <= finest else power, float(np.all(curve.values % 1 == 0)))
    slots, slot_of = np.unique(np.floor(curve.values / unit + 1e-9), return_inverse=True)
    return np.array([significant(slot * unit, 12) for slot in slots]), slot_of


def _settled(banding: Banding, curve: Curve) -> Banding:
    """Each cut moved to the round number that best parts its two bands. Smoothing blurs where a step lies."""
    if banding.fixed or not banding.cuts:
        return banding
    starts, slot_of = _slots(curve)
    precisions = curve.effect.precisions.clip(1e-9)
    weights, sums = (np.append(0, np.bincount(slot_of, precisions * y).cumsum()) for y in (1, curve.effect.unsmoothed))
    edges = np.array([0, *np.searchsorted(starts, banding.cuts), len(starts)])
    for at in [*range(1, len(edges) - 1)] * 3:
        near = edges[at - 1 : at + 2]
        below, above = np.diff(sums[near]) / np.diff(weights[near])
        trials = np.arange(near[0] + 1, near[2])
        edges[at] = trials[((below - above) * (sums[trials] - weights[trials] * (below + above) / 2)).argmax()]
    return replace(banding, cuts=tuple(starts[edges[1:-1]].tolist()))


def _heights(curve: Curve) -> Floats:
    log_odds = curve.effect.log_odds
    heights: Floats = log_odds - np.quantile(log_odds, _SAFEST_SHARE, weights=curve.patients, method="inverted_cdf")
    return heights


def _points(fit: BandFit, step: float) -> list[Floats]:
    return [np.round(effects / step) for effects in above_lowest(fit.log_odds)]


def _without_like_neighbours(fit: BandFit, at: int, points: Floats) -> Banding:
    """One variable's bands, less one that has its neighbour's points or may differ from it by chance."""
    banding = fit.cells.bandings[at]
    pairs = [pair for pair in banding.mergeable() if pair[1] < banding.measured or not points.any()]
    alike = [(a, b) for a, b in pairs if points[a] == points[b]]
    if not alike and len(banding.cuts) > 1:
        contrasts = {pair: fit.contrast(at, *pair) for pair in pairs}
        z = {pair: abs(gap) / math.sqrt(variance + 1e-12) for pair, (gap, variance, _) in contrasts.items()}
        alike = [pair for pair in sorted(z, key=z.__getitem__) if z[pair] < _DISTINCT_FROM]
    return banding.merged(*alike[0]) if alike and not banding.fixed else banding


def _curve_table(curves: Mapping[str, Curve], fit: BandFit) -> pl.DataFrame:
    """Each number's curve on an even grid, with its band's log-odds shifted to the same average."""
    tables = [pl.DataFrame()]
    for banding, by_band in zip(fit.cells.bandings, above_lowest(fit.log_odds), strict=True):
        if banding.variable.kind == "number":
            curve = curves[banding.name]
            shift = np.average(by_band[banding.bands(curve.values)], weights=curve.patients)
            shown = np.quantile(curve.values, (0.001, 0.999), weights=curve.patients, method="inverted_cdf")
            grid = np.union1d(
                np.linspace(shown[0], shown[1], 61), [cut for cut in banding.cuts if shown[0] < cut < shown[1]]
            )
            height, error = (
                np.interp(grid, curve.values, y) for y in (curve.effect.log_odds + shift, curve.effect.errors)
            )
            limits = {"log_odds_low": height - Z95 * error, "log_odds_high": height + Z95 * error}
            columns = {"variable": banding.name, "value": grid, "log_odds": height} | limits
            tables.append(pl.DataFrame(columns | {"band_log_odds": by_band[banding.bands(grid)]}))
    return pl.concat(tables, how="diagonal")
