"""The conversion table: from a card's total to its risk, and to how a cut-off there performs."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from prehospital.cohort.cohort import Cohort, Patients
from prehospital.models import Model
from prehospital.models.card import risk_by_total
from prehospital.models.compiler import plan_of
from prehospital.stats.arrays import Floats
from prehospital.stats.cutoffs import at_cutoff
from prehospital.stats.estimate import Estimate, flatten, wald
from prehospital.stats.monotone import fit_risk_line
from prehospital.stats.tally import Tally
from prehospital.study.results import Row
from prehospital.study.scores import Scored


def conversion_rows(scored: Scored, test: Cohort, training: Patients, validation: Patients | None) -> Iterator[Row]:
    """Risks come from the training patients, and the rest from the test patients."""
    model, risks = scored.model, risk_by_total(scored.model)
    cells = training.cells([model])
    fitted = cells.by_total(model)
    balanced = validation.cells([model]).by_total(model) if validation else fitted
    if not (risks and plan_of(model).whole and fitted.n_events and balanced.n_events and balanced.n_others):
        return
    totals = [total for total in risks if len(risks) <= 30 or (total % 10 == 0 and total > min(risks))]
    weight = balanced.n_others / balanced.n_events
    line = fit_risk_line(Tally(balanced.values, balanced.events * weight, balanced.others))  # type: ignore[arg-type]
    tested = test.tally(scored.rank)
    for total, risk in zip(totals, _with_intervals(model, fitted, np.array(totals), cells.draws), strict=True):
        found = at_cutoff(tested, model.sign * total)
        yield flatten(
            rule=">=" if model.sign > 0 else "<=", cutoff=total, risk=risk,
            class_weighted_probability=float(expit(line.intercept + line.slope * total)),
            flagged=found.flagged, sensitivity=found.sensitivity, specificity=found.specificity, ppv=found.ppv,
        )  # fmt: skip


def _with_intervals(model: Model, fitted: Tally, totals: Floats, draws: int) -> Iterator[Estimate]:
    """The model's own risks, with Wald intervals from the information in the training patients."""
    link = plan_of(model).risk
    assert link
    ramps = [(slope, span) for slope, span in link.ramps if slope]
    coefficients = np.array([link.base, *(slope for slope, _ in ramps)])
    design, wanted = (
        np.array([np.ones(len(at)), *(at.clip(*span) for _, span in ramps)]).T for at in (fitted.values, totals)
    )
    risks = expit(design @ coefficients)
    covariance = np.linalg.pinv((design.T * (fitted.sizes / draws * risks * (1 - risks))) @ design, hermitian=True)
    for row in wanted:
        log_odds = wald(row @ coefficients, max(row @ covariance @ row, 0))
        yield Estimate(*(float(expit(end)) for end in (log_odds.value, log_odds.low, log_odds.high)))
