"""The joint learner: variables, cuts, level groups and whole points, searched together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import expit

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.sampling import sample_by_outcome
from prehospital.errors import InputError
from prehospital.learn.band_fit import count_cells, fit_bands, pool_over_draws
from prehospital.learn.banding import Banding
from prehospital.learn.candidates import distinct_predictors, overlapping
from prehospital.learn.cards import card_model, coefficient_table, first_bandings
from prehospital.learn.joint.bins import Binned, Shape, bins_of, cut_at_round_numbers, in_shape
from prehospital.learn.joint.search import Budget, Choice, Search
from prehospital.learn.joint.teacher import teach
from prehospital.learn.joint.whole_points import whole_points
from prehospital.learn.learned import FEWEST_EVENTS, CannotLearn, Learned, Material, require_events
from prehospital.learn.settings import CardSettings
from prehospital.stats.arrays import Floats

MOST_RARE, MOST_COMMON = 40_000, 80_000
"""The search sees at most this many patients with each outcome."""
TEACHER_SHARE = 0.8
"""A patient's target is this much the teacher's risk, and for the rest their outcome."""
BALANCE = 0.5
"""The rarer outcome is weighted up by this power of its rarity: ranking depends on both outcomes alike."""
SMALLEST_BAND = 0.01
LEAST_SCORED = 0.25
"""The share of patients who must have every input that the card needs."""


class Joint(CardSettings):
    method: Literal["joint"]
    force: tuple[str, ...] = ()
    shapes: dict[str, Literal["rising", "falling", "u"]] = Field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _Sample:
    cohort: Cohort
    patients: Floats
    """How many training patients each row stands for."""


def learn_joint(settings: Joint, material: Material) -> Learned:
    training = material.training
    require_events(training.events, training.size)
    sample, notes = _sample(training, material.seed), list[str]()
    if len(sample.cohort) < training.size:
        notes.append(
            f"The search saw a seeded sample: {len(sample.cohort):,} rows, {sample.cohort.events:,} with the outcome."
        )
    binned = _bin(settings, sample.cohort, notes)
    each = min(1, training.size / len(sample.cohort))  # several draws of one patient are still one patient
    log_odds = teach(binned, sample.cohort.event, each)
    target = TEACHER_SHARE * expit(log_odds) + (1 - TEACHER_SHARE) * sample.cohort.event
    fewest = max(SMALLEST_BAND * training.size, min(30, training.size / 10))
    budget = Budget(max(settings.max_variables, sum(v.forced for v in binned)), settings.max_rows, fewest)
    binned, search, choice = _search(binned, sample, log_odds, target, each, budget)
    while (sparse := _too_often_blank(binned, sample, search, choice)) is not None:
        notes.append(
            f"{binned.pop(sparse).fine.name} was dropped: with its blanks the card would score too few patients."
            ' Allow it a "not measured" row, or force it.'
        )
        binned, search, choice = _search(binned, sample, log_odds, target, each, budget)
    effects = {
        at: _effects(binned[at], search.log_odds(choice, at), search.starts(choice, at)) for at in choice.variables
    }
    _require_effects(binned, effects)

    chosen = sorted(effects, key=lambda at: -np.ptp(effects[at]))
    bandings = [binned[at].banding(search.starts(choice, at)) for at in chosen]
    training = material.in_bands(bandings)
    if material.sampled_from:  # the teacher saw only the sample, so points are fitted to everyone's outcomes
        cells = count_cells(bandings, training)
        require_events(cells.n_events, cells.n)
        for at, banding, by_band in zip(chosen, bandings, fit_bands(cells).log_odds, strict=True):
            effects[at] = _effects(binned[at], by_band, range(1, banding.measured))
        _require_effects(binned, effects)
    else:
        cells = count_cells(bandings, sample.cohort, target)
    points = whole_points(cells, [effects[at] for at in chosen], [binned[at] for at in chosen])
    bandings, points = _merge_equal(bandings, points)
    model = card_model(settings.name, "Point score", bandings, points, training)
    fit = pool_over_draws(fit_bands(count_cells(bandings, training)), training)
    return Learned(model, {"coefficients": coefficient_table(fit, points)}, notes)


def _require_effects(binned: Sequence[Binned], effects: Mapping[int, Floats]) -> None:
    if lacking := [v.fine.name for at, v in enumerate(binned) if v.forced and not np.ptp(effects.get(at, 0))]:
        raise CannotLearn(f"{', '.join(lacking)} has no cut that fits its shape, the rows allowed and the patients")
    if not any(map(np.ptp, effects.values())):
        raise CannotLearn("no predictor divides the patients into bands large enough")


def _sample(training: Cohort, seed: int) -> _Sample:
    cohort = sample_by_outcome(training, MOST_RARE, MOST_COMMON, seed)
    everyone, drawn = (np.bincount(patients.event) for patients in (training, cohort))
    return _Sample(cohort, (everyone / drawn / training.draws)[cohort.event.astype(np.intp)])


def _bin(settings: Joint, cohort: Cohort, notes: list[str]) -> list[Binned]:
    forced = list(dict.fromkeys([*settings.variables, *settings.force, *settings.cuts]))
    names = distinct_predictors(list(dict.fromkeys([*forced, *settings.candidates])), cohort, notes)
    binned = []
    for fine in first_bandings(names, settings, cohort, cut_at_round_numbers, notes, merge_tiny=False):
        name, numeric = fine.name, fine.variable.kind == "number"
        if name in settings.shapes and not (numeric or fine.variable.kind == "yes_no"):
            raise InputError(f"{name} has levels with no order, so it cannot be given a shape.")
        may_be_missing, fine = fine.not_measured == fine.measured, replace(fine, not_measured=None)
        shape: Shape = settings.shapes.get(name, "free" if fine.fixed else "u")
        if fine.measured > 1:
            bins = bins_of(fine, cohort.numbers(name))
            binned.append(
                Binned(fine, bins, shape, may_be_missing, name in forced, tuple(set(overlapping(name)) - set(forced)))
            )
    if lacking := set(forced) - {variable.fine.name for variable in binned}:
        raise CannotLearn(f"{', '.join(sorted(lacking))} is constant, or repeats another variable")
    if not binned:
        raise CannotLearn("no predictor varies enough to be given points")
    return binned


def _search(
    binned: list[Binned], sample: _Sample, log_odds: Floats, target: Floats, each: float, budget: Budget
) -> tuple[list[Binned], Search, Choice]:
    """Search about the teacher's risks, then again about those of the card that this gave."""
    rate = sample.cohort.event.mean()
    boost = ((1 - rate) / rate) ** BALANCE
    events, sizes = boost * target, boost * target + 1 - target
    # Scaled to hold as much information as the patients do, so that chi-squares keep their meaning.
    scale = each * len(target) * rate * (1 - rate) / (events.sum() * (1 - events.sum() / sizes.sum()))
    events, sizes, log_odds = scale * events, scale * sizes, log_odds + np.log(boost)
    effects = [log_odds] * len(binned)
    for _ in range(2):
        risks = expit(log_odds)
        weights, residuals = sizes * risks * (1 - risks), events - sizes * risks
        binned = [_ordered(v, weights, residuals + weights * own) for v, own in zip(binned, effects, strict=True)]
        search = Search(binned, sample.patients, weights, residuals + weights * log_odds, budget)
        choice = search.best()
        effects = [search.log_odds(choice, at)[variable.bins] for at, variable in enumerate(binned)]
        log_odds = np.sum(effects, axis=0) + np.average(log_odds, weights=weights)
        for _ in range(3):
            risks = expit(log_odds)
            log_odds += np.clip((events - sizes * risks).sum() / (sizes @ (risks * (1 - risks))), -1, 1)
    return binned, search, choice


def _too_often_blank(binned: Sequence[Binned], sample: _Sample, search: Search, choice: Choice) -> int | None:
    """If the card would score too few patients, the variable that gives least for its blanks."""
    blanks = {at: binned[at].bins == binned[at].size - 1 for at in choice.variables if not binned[at].may_be_missing}
    optional = [at for at, blank in blanks.items() if blank.any() and not binned[at].forced]
    if not optional or len(choice.variables) == 1:
        return None
    scored = sample.patients * ~np.any(list(blanks.values()), axis=0)
    events = scored @ sample.cohort.event
    if scored.sum() >= LEAST_SCORED * sample.patients.sum() and min(events, scored.sum() - events) >= FEWEST_EVENTS:
        return None
    return min(optional, key=lambda at: search.log_odds(choice, at)[binned[at].bins].var() / blanks[at].mean())


def _effects(variable: Binned, by_bin: Floats, starts: Sequence[int]) -> Floats:
    """The log-odds of each band. The search keeps a shape only among its own cuts, so the user's are levelled here."""
    measured = in_shape(by_bin[[0, *starts]], variable.shape)
    return np.append(measured, by_bin[-1]) if variable.may_be_missing else measured


def _ordered(variable: Binned, weights: Floats, pulls: Floats) -> Binned:
    """Levels in order of their effects, shrunk so that a rare one sits among the rest and not at an end."""
    if variable.fine.variable.kind != "levels" or variable.fine.fixed:
        return variable
    centred = pulls - weights * pulls.sum() / weights.sum()
    sums = [np.bincount(variable.bins, own, variable.size) for own in (centred, weights)]
    return replace(variable.in_order_of(sums[0] / (sums[1] + 2)), shape="rising")


def _merge_equal(bandings: Sequence[Banding], points: Sequence[Floats]) -> tuple[list[Banding], list[Floats]]:
    """Neighbours with equal points become one band. A variable with no points leaves the card."""
    kept = []
    for banding, by_band in zip(bandings, points, strict=True):
        for band in reversed(range(1, banding.measured)):
            if by_band[band] == by_band[band - 1] and not banding.fixed:
                banding, by_band = banding.merged(band - 1, band), np.delete(by_band, band)
        if by_band.any() or banding.fixed:
            kept.append((banding, by_band))
    return [banding for banding, _ in kept], [by_band for _, by_band in kept]
