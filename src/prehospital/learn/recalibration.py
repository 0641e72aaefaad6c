"""Giving a score the risks that it has in this registry."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from prehospital.cohort.cohort import Patients
from prehospital.learn.learned import CannotLearn, require_events
from prehospital.learn.rounding import significant
from prehospital.models import Model
from prehospital.models.card import outcome_label, risk_by_total
from prehospital.models.compiler import plan_of
from prehospital.models.format import Group, Provenance, RiskCurve, RiskLine
from prehospital.stats.calibration import finite_log_odds
from prehospital.stats.logistic import fit_logistic
from prehospital.stats.monotone import fit_risk_curve, fit_risk_line

GROUPS = ("low", "intermediate", "high")


def recalibrate(model: Model, patients: Patients) -> Model:
    """The model with a new link from its total to the risk: a line, or a curve if the data reject the line."""
    training = patients.cells([model])
    counts = training.tally(model.sign * training.totals(model))
    events, scored = (round(count / training.draws) for count in (counts.n_events, counts.n))
    require_events(events, scored)
    counts = replace(counts, events=counts.events / training.draws, others=counts.others / training.draws)  # type: ignore[arg-type]
    line, curve = fit_risk_line(counts), fit_risk_curve(counts)
    if line.slope < 0 and (model.provenance or model.evidence != "derived"):
        raise CannotLearn("among the training patients it runs the opposite way to its declared direction")
    risk: RiskLine | RiskCurve = RiskLine(intercept=_tidy(line.intercept), slope=_tidy(model.sign * max(line.slope, 0)))
    if curve.rejects_line or line.slope < 0:
        knots, log_odds = (model.sign * curve.knots)[:: model.sign], curve.log_odds[:: model.sign]
        risk = RiskCurve(totals=tuple(knots.tolist()), log_odds=tuple(map(_tidy, log_odds)))
    changes: dict[str, object] = {"risk": risk, "outcome": training.outcome}
    if training.outcome != model.outcome:  # what was said of the old outcome no longer holds
        title = f"{model.title}, recalibrated for {outcome_label(training.outcome)}"
        changes |= {"title": title, "groups": (), "notes": (), "published_cutoffs": ()}
    return model.changed(provenance=Provenance(method="recalibration", patients=scored, events=events), **changes)


def shrunk(card: Model, by: float, patients: Patients) -> Model:
    """The card with its log-odds multiplied `by` a factor under 1, and moved so that the mean risk stays right."""
    link = plan_of(card).risk
    assert link
    training = patients.cells([card])
    counts = training.by_total(card)
    offset = by * finite_log_odds([link.at(total) for total in counts.values])
    level = float(fit_logistic(np.ones((len(offset), 1)), counts.events, counts.sizes, offset=offset).coefficients[0])
    if isinstance(card.risk, RiskCurve):
        log_odds = tuple(_tidy(level + by * height) for height in card.risk.log_odds)
        return card.changed(risk=RiskCurve(totals=card.risk.totals, log_odds=log_odds))
    return card.changed(risk=RiskLine(intercept=_tidy(level + by * link.base), slope=_tidy(by * link.ramps[0][0])))


def with_risk_groups(model: Model, thresholds: tuple[float, float]) -> Model:
    """A derived model with groups that begin at the first value whose risk reaches each threshold."""
    risks: dict[float, float] = {**risk_by_total(model)} or {risk: risk for risk in (0, *thresholds)}  # type: ignore[dict-item]
    starts = {sum(risk >= threshold for threshold in thresholds): value for value, risk in reversed(risks.items())}
    low, high = (f"{100 * threshold:g}%" for threshold in thresholds)
    notes = f"risk under {low}", f"risk {low} to under {high}", f"risk {high} or more"
    found = sorted(starts)
    edges = pairwise([None, *(starts[group] for group in found[1:]), None])
    groups = [Group(name=GROUPS[g], low=a, below=b, note=notes[g]) for g, (a, b) in zip(found, edges, strict=True)]
    caution = "A group is a risk of the outcome, not a treatment priority."
    return model.changed(groups=tuple(groups), notes=tuple(dict.fromkeys((*model.notes, caution))))


def _tidy(number: float) -> float:
    return significant(number, 10)
