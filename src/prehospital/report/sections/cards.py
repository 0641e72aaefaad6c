"""Each point score as a printable card."""

from collections.abc import Iterator
from itertools import groupby

from prehospital.models import Model
from prehospital.models.card import (
    card_rows,
    describe_evidence,
    describe_formula,
    describe_groups,
    risk_by_total,
)
from prehospital.models.terms import plain
from prehospital.report.blocks import Block, Card
from prehospital.report.wording import count, percent
from prehospital.study.results import Results

_MOST_RISKS = 34


def blocks(results: Results) -> Iterator[Block]:
    for model in (results.tested | results.written).values():
        if not model.network:
            yield _card(model)


def _card(model: Model) -> Card:
    rows = groupby(card_rows(model), key=lambda row: row.label)
    risks = list(risk_by_total(model).items())
    step = next(step for step in (1, 2, 5, 10, 20, 50) if len(risks) <= _MOST_RISKS * step)
    shown = [(total, risk) for total, risk in risks if total % step == 0 or total in (risks[0][0], risks[-1][0])]
    origin = model.provenance
    fitted = (
        [f"Fitted on {count(origin.patients)} patients, {count(origin.events)} with the outcome."] if origin else []
    )
    groups = [f"Groups: {'; '.join(describe_groups(model))}."] * bool(model.groups)
    return Card(
        model,
        [(label, [(row.band, plain(row.points)) for row in bands]) for label, bands in rows],
        [(str(total), percent(risk)) for total, risk in shown],
        [
            *describe_formula(model),
            *groups,
            *model.notes,
            "If an input is missing there is no score: unknown is never normal.",
            f"Evidence: {describe_evidence(model)}.",
            *fitted,
            *filter(None, [model.citation]),
        ],
    )
