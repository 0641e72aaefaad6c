"""A plain logistic model on a card's variables, with numbers uncut and levels as recorded."""

from collections.abc import Sequence

import numpy as np

from prehospital.cohort.cohort import Cohort
from prehospital.learn.banding import NO_BAND, Banding, by_level
from prehospital.learn.derived import derived_model
from prehospital.learn.learned import require_events
from prehospital.learn.rounding import significant
from prehospital.learn.tidying import tidy_alone
from prehospital.models import Model
from prehospital.models.format import Provenance, RiskLine
from prehospital.models.terms import Banded, Linear
from prehospital.stats.arrays import Floats
from prehospital.stats.logistic import fit_logistic


def learn_uncategorised(name: str, card: Sequence[Banding], training: Cohort) -> Model:
    bandings = [None if on_card.variable.kind == "number" else _as_recorded(on_card, training) for on_card in card]
    columns = [_columns(own, training.numbers(on_card.name)) for on_card, own in zip(card, bandings, strict=True)]
    design = np.hstack([np.ones((len(training), 1)), *columns])
    complete = ~np.isnan(design).any(axis=1)
    design, event, each = design[complete], training.event[complete], 1 / training.draws
    require_events(events := round(event.sum() * each), patients := round(len(event) * each))
    ridge = np.diag(1e-6 * design.var(axis=0))  # keeps a perfect predictor's coefficient finite
    betas = fit_logistic(design, event * each, np.full(len(event), each), penalty=ridge).coefficients
    betas = np.array([significant(beta, 8) for beta in betas])

    terms: list[Banded | Linear] = []
    by_variable = np.split(betas[1:], np.cumsum([block.shape[1] for block in columns])[:-1])
    for on_card, bands_of, own in zip(card, bandings, by_variable, strict=True):
        terms.append(bands_of.term([0, *own]) if bands_of else Linear(input=on_card.name, per_unit=own[0]))
    return derived_model(
        name, "Uncategorised logistic model", [on_card.name for on_card in card], training,
        constant=betas[0], terms=tuple(terms), link="logistic", risk=RiskLine(intercept=0, slope=1),
        provenance=Provenance(method="logistic", patients=patients, events=events),
    )  # fmt: skip


def _as_recorded(on_card: Banding, training: Cohort) -> Banding:
    banding = by_level(on_card.variable, training.numbers(on_card.name))
    return tidy_alone(banding if on_card.not_measured is None else banding.with_not_measured(), training, [])


def _columns(banding: Banding | None, numbers: Floats) -> Floats:
    """A number as it is, or an indicator of each band but the first."""
    if banding is None:
        return numbers[:, None]
    bands = banding.bands(numbers)[:, None]
    return np.where(bands == NO_BAND, np.nan, bands == np.arange(1, banding.size))
