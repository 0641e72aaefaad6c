"""The steps that the card learners share: from variables to first bands, and from fitted bands to a model."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl
from scipy.special import stdtr, stdtrit

from prehospital.cohort.cohort import Cohort
from prehospital.learn.band_fit import BandFit
from prehospital.learn.banding import Banding, as_given, by_level
from prehospital.learn.derived import derived_model
from prehospital.learn.recalibration import recalibrate
from prehospital.learn.settings import CardSettings
from prehospital.learn.tidying import tidy_alone
from prehospital.models import Model
from prehospital.stats.arrays import Floats
from prehospital.variables import Variable


def first_bandings(
    names: Sequence[str],
    settings: CardSettings,
    training: Cohort,
    cut: Callable[[Variable, Floats], Banding],
    notes: list[str],
    merge_tiny: bool = True,
) -> Iterator[Banding]:
    """For each variable in turn: the user's bands, or else the learner's `cut` of a number, or a band a level."""
    for name in names:
        variable, numbers = training.variables[name], training.numbers(name)
        if name in settings.cuts:
            banding = as_given(variable, settings.cuts[name])
        elif variable.kind == "number":
            banding = cut(variable, numbers)
        else:
            banding = by_level(variable, numbers, broad=name == "rhythm")
        if name in settings.not_measured and np.isnan(numbers).any():
            banding = banding.with_not_measured()
        if (banding := tidy_alone(banding, training, notes, merge_tiny)).size > 1:
            yield banding
        else:
            notes.append(f"{name} was dropped: it was left with one band.")


def above_lowest(log_odds: Sequence[Floats]) -> list[Floats]:
    return [by_band - by_band.min() for by_band in log_odds]


def hundred_points(log_odds: Sequence[Floats]) -> list[Floats]:
    return scale_to(100, log_odds)


def scale_to(total: int, log_odds: Sequence[Floats]) -> list[Floats]:
    """Whole points above each variable's lowest band, rounded once, so that the top bands add up to `total`."""
    effects = above_lowest(log_odds)
    tops = np.array([by_band.max() for by_band in effects])
    if not tops.any():
        return effects
    scale = total / tops.sum()
    rounded = np.floor(tops * scale)
    rounded[np.argsort(rounded - tops * scale, kind="stable")[: total - int(rounded.sum())]] += 1
    return [
        np.where(by_band == top, most, np.minimum(np.round(by_band * scale), most))
        for by_band, top, most in zip(effects, tops, rounded, strict=True)
    ]


def card_model(name: str, title: str, bandings: Sequence[Banding], points: Sequence[Floats], training: Cohort) -> Model:
    """The card, with the risk at each total. A variable that earned no points stays off it."""
    pairs = list(zip(bandings, points, strict=True))
    earning = [(banding, by_band) for banding, by_band in pairs if by_band.any()]
    terms = tuple(banding.term(by_band.tolist()) for banding, by_band in earning or pairs)
    return recalibrate(derived_model(name, title, [term.input for term in terms], training, terms=terms), training)


def coefficient_table(fit: BandFit, points: Sequence[Floats]) -> pl.DataFrame:
    """The intercept, then each band's log-odds against its variable's lowest-risk band."""
    references = [int(log_odds.argmin()) for log_odds in fit.log_odds]
    totals = {"n": fit.cells.n, "events": fit.cells.n_events}
    rows = [{"variable": "intercept", "band": ""} | totals | _beta(*fit.log_odds_in(references)) | {"points": None}]
    for position, banding in enumerate(fit.cells.bandings):
        events, sizes = fit.cells.margins(position)
        rows += [
            {"variable": banding.name, "band": label, "n": round(sizes[band]), "events": round(events[band])}
            | _beta(*fit.contrast(position, band, references[position]))
            | {"points": int(points[position][band])}
            for band, label in enumerate(banding.labels)
        ]
    return pl.DataFrame(rows)


def _beta(beta: float, variance: float, freedom: float) -> dict[str, float | None]:
    margin = float(stdtrit(freedom, 0.975)) * variance**0.5
    p = float(2 * stdtr(freedom, -abs(beta) / variance**0.5)) if variance else None
    return {"beta": beta, "beta_low": beta - margin, "beta_high": beta + margin, "p": p}
