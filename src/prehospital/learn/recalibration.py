"""Giving a score the risks that it has in this registry."""

from itertools import pairwise

from prehospital.cohort.cohort import Cohort
from prehospital.learn.learned import CannotLearn, require_events
from prehospital.models import Model
from prehospital.models.card import risk_by_total
from prehospital.models.format import Group, Provenance, RiskCurve, RiskLine
from prehospital.scoring.table import apply
from prehospital.stats.monotone import fit_risk_curve, fit_risk_line
from prehospital.stats.tally import tally

REJECT_LINE_BELOW = 0.01
GROUPS = ("low", "intermediate", "high")


def recalibrate(model: Model, training: Cohort) -> Model:
    """The model with a new link from its total to the risk: a line, or a curve if the data reject the line."""
    totals = apply(model, training.patients, ["total"])["total"].to_numpy()
    counts = tally(model.sign * totals, training.event)
    require_events(counts.n_events, counts.n)
    line = fit_risk_line(counts)
    if line.slope < 0 and model.evidence != "derived":
        raise CannotLearn("among the training patients it runs the opposite way to its declared direction")
    curve = fit_risk_curve(counts)
    risk: RiskLine | RiskCurve = RiskLine(intercept=_tidy(line.intercept), slope=_tidy(model.sign * line.slope))
    if curve.p_against_line < REJECT_LINE_BELOW:
        knots, log_odds = (model.sign * curve.knots)[:: model.sign], curve.log_odds[:: model.sign]
        risk = RiskCurve(totals=tuple(knots.tolist()), log_odds=tuple(map(_tidy, log_odds)))
    provenance = Provenance(method="recalibration", patients=counts.n, events=counts.n_events)
    return model.changed(risk=risk, outcome=training.outcome, provenance=provenance)


def with_risk_groups(card: Model, thresholds: tuple[float, float]) -> Model:
    """A card with groups that begin at the first total whose risk reaches each threshold."""
    risks = risk_by_total(card)
    names = [GROUPS[sum(risk >= threshold for threshold in thresholds)] for risk in risks.values()]
    if names != sorted(names, key=GROUPS.index):
        return card
    starts = {name: total for total, name in reversed(list(zip(risks, names, strict=True)))}
    low, high = (f"{100 * threshold:g}%" for threshold in thresholds)
    notes = dict(zip(GROUPS, (f"risk under {low}", f"risk {low} to under {high}", f"risk {high} or more"), strict=True))
    found = list(dict.fromkeys(names))
    edges = pairwise([None, *(starts[name] for name in found[1:]), None])
    groups = [Group(name=n, low=a, below=b, note=notes[n]) for n, (a, b) in zip(found, edges, strict=True)]
    caution = "A group is a risk of the outcome, not a treatment priority."
    return card.changed(groups=tuple(groups), notes=(*card.notes, caution))


def _tidy(number: float) -> float:
    return float(f"{number:.10g}")
