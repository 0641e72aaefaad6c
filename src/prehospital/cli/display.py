"""Models and one patient's result as plain text."""

import textwrap
from collections.abc import Iterator, Sequence

from prehospital.models import Model
from prehospital.models.card import (
    card_rows,
    describe_evidence,
    describe_formula,
    describe_groups,
    label_with_unit,
    outcome_label,
)
from prehospital.models.terms import plain
from prehospital.scoring.patient import Result
from prehospital.scoring.red_vital_signs import GUIDELINE

_STATUS = {"met": "MET", "not_met": "not met", "unchecked": "unchecked"}


def catalogue(models: Sequence[Model]) -> Iterator[str]:
    rows = [[m.name, m.title, m.outcome, m.evidence, ", ".join(m.input_names)] for m in models]
    yield from _aligned([["NAME", "TITLE", "OUTCOME", "EVIDENCE", "INPUTS"], *rows], indent="")


def card(model: Model) -> Iterator[str]:
    yield f"{model.title} ({model.name})"
    yield f"{model.population.description}.\n"
    rows = card_rows(model)
    names = [row.label + f" [{row.variable}]" * (row.label != row.variable) for row in rows]
    yield from _aligned(
        [
            [name * (name not in names[:n]), row.band, plain(row.points)]
            for n, (name, row) in enumerate(zip(names, rows, strict=True))
        ]
    )
    yield ""
    yield from map(_wrapped, describe_formula(model))
    yield from (f"Group {group}" for group in describe_groups(model))
    yield from map(_wrapped, (*model.notes, f"Evidence: {describe_evidence(model)}.", model.citation))


def result(model: Model, found: Result) -> Iterator[str]:
    yield f"{model.title}: {_headline(found)}"
    if met := [sign.label for sign in found.red_vital_signs if sign.status == "met"]:
        yield f"RED VITAL SIGNS: {'; '.join(met)}"
    if found.risk is not None:
        yield f"Risk of {outcome_label(model.outcome)}: {100 * found.risk:.3g}%"
    if found.group or (model.groups and found.min is not None):
        yield f"Group: {found.group or 'not settled'}"
    if cutoff := found.published_cutoff:
        yield (
            f"Published for {plain(cutoff['at_least'])} points or more: sensitivity {cutoff['sensitivity']:.1%},"
            f" specificity {cutoff['specificity']:.1%}"
        )
    if found.measure_next:
        yield f"Measure next: {found.measure_next}"
    if found.flags:
        yield f"Flags: {'; '.join(found.flags)}"
    if found.items and model.network:
        yield "\nReasons (Shapley values), in percentage points of risk"
        yield from _aligned([[item.variable, item.band or "", f"{100 * item.min:+6.1f}"] for item in found.items])
    elif found.items:
        yield ""
        labels = {name: label_with_unit(variable) for name, variable in model.variables.items()}
        rows = [[labels.get(i.variable, i.variable), i.band or "?", _range(i.min, i.max)] for i in found.items]
        yield from _aligned(rows + [["Everyone", "", plain(model.constant)]] * bool(model.constant))
    if found.red_vital_signs:
        yield "\nRed vital signs"
        yield from _aligned([[_STATUS[sign.status], sign.label] for sign in found.red_vital_signs])
        yield _wrapped(f"{GUIDELINE['caution']} Source: {GUIDELINE['source']}.")
    yield ""
    yield from map(_wrapped, (*model.notes, f"Evidence: {describe_evidence(model)}."))


def _headline(found: Result) -> str:
    if found.value is not None:
        return _range(found.value, found.value)
    return "not scored" if found.min is None or found.max is None else f"no value; range {_range(found.min, found.max)}"


def _range(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys(plain(round(end, 4)) for end in (low, high)))


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)


def _aligned(rows: Sequence[Sequence[str]], indent: str = "  ") -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield (indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))).rstrip()
