"""What the card learners share: their settings, and the step from fitted bands to a model."""

from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from prehospital.cohort.cohort import Cohort
from prehospital.learn.band_fit import BandFit
from prehospital.learn.banding import Banding, as_given, by_level
from prehospital.learn.learned import derived_model
from prehospital.learn.recalibration import recalibrate
from prehospital.learn.tidying import tidy_alone
from prehospital.models import Model
from prehospital.models.format import NAME_PATTERN
from prehospital.stats.arrays import Floats
from prehospital.stats.estimate import two_sided_p, wald
from prehospital.variables import Variable

FiniteFloat = Annotated[float, Field(allow_inf_nan=False)]


class Derivation(BaseModel):
    """What every [[derive]] table of a study file has."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = Field("card", pattern=NAME_PATTERN)
    predictors: tuple[str, ...] = ()
    """If none are named: whatever is known on arrival."""


class CardSettings(Derivation):
    max_variables: int = Field(5, ge=1)
    max_rows: int = Field(20, ge=2)
    variables: tuple[str, ...] = ()
    """Put exactly these on the card, with no selection."""
    cuts: dict[str, tuple[FiniteFloat, ...] | tuple[tuple[str, ...], ...]] = Field(default_factory=dict)
    """For a number its cuts; otherwise its groups of levels."""
    not_measured: tuple[str, ...] = ()
    """The variables that may have a "not measured" row."""


def first_banding(
    name: str,
    settings: CardSettings,
    training: Cohort,
    cut: Callable[[Variable, Floats], Banding],
    notes: list[str],
) -> Banding:
    """The user's bands if there are any, or else the learner's `cut` of a number, or a band for each level."""
    variable, numbers = training.variables[name], training.numbers(name)
    if name in settings.cuts:
        banding = as_given(variable, settings.cuts[name])
    elif variable.kind == "number":
        banding = cut(variable, numbers)
    else:
        banding = by_level(variable, numbers, broad=name == "rhythm")
    if name in settings.not_measured and np.isnan(numbers).any():
        banding = banding.with_not_measured()
    return tidy_alone(banding, training, notes)


def above_lowest(log_odds: Sequence[Floats]) -> list[Floats]:
    return [by_band - by_band.min() for by_band in log_odds]


def scale_to(total: int, effects: Sequence[Floats]) -> list[Floats]:
    """Whole points in proportion to `effects`, rounded once, so that the top bands add up to `total`."""
    tops = np.array([by_band.max() for by_band in effects])
    if not tops.any():
        return list(effects)
    exact = tops * total / tops.sum()
    rounded = np.floor(exact)
    rounded[np.argsort(rounded - exact, kind="stable")[: total - int(rounded.sum())]] += 1
    return [
        np.where(by_band == top, most, np.minimum(np.round(by_band * total / tops.sum()), most))
        for by_band, top, most in zip(effects, tops, rounded, strict=True)
    ]


def card_model(name: str, title: str, bandings: Sequence[Banding], points: Sequence[Floats], training: Cohort) -> Model:
    """The card, with the risk at each total. A variable that earned no points stays off it."""
    pairs = list(zip(bandings, points, strict=True))
    terms = tuple(b.term(p.tolist()) for b, p in [pair for pair in pairs if pair[1].any()] or pairs)
    return recalibrate(derived_model(name, title, [term.input for term in terms], training, terms=terms), training)


def coefficient_table(fit: BandFit, points: Sequence[Floats]) -> pl.DataFrame:
    """Each band's log-odds against its variable's lowest-risk band."""
    rows = []
    for position, banding in enumerate(fit.cells.bandings):
        reference = int(fit.log_odds[position].argmin())
        events, sizes = fit.cells.margins(position)
        for band, label in enumerate(banding.labels):
            beta, variance = fit.contrast(position, band, reference)
            interval = wald(beta, variance)
            rows.append(
                {
                    "variable": banding.name,
                    "band": label,
                    "n": round(sizes[band]),
                    "events": round(events[band]),
                }
                | {"beta": beta, "beta_low": interval.low, "beta_high": interval.high}
                | {"p": two_sided_p(beta / variance**0.5) if variance else None}
                | {"points": int(points[position][band])}
            )
    return pl.DataFrame(rows)
