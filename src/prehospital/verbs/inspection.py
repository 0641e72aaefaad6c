"""The verb for a first look at a file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Unpack

from prehospital.models import Model, published_models
from prehospital.readers import Data, Registry
from prehospital.readers.cells import with_blanks
from prehospital.readers.layouts import KEY
from prehospital.scoring.table import apply
from prehospital.variables import VARIABLES, gcs
from prehospital.verbs.tables import ReadingOptions, reading_from


@dataclass(frozen=True)
class Column:
    variable: str
    header: str
    known: int = 0
    missing: int = 0
    faulty: int = 0
    """Unreadable, impossible or contradictory."""
    problem: str | None = None
    """Why the column cannot be used at all. It can quote cells."""


@dataclass(frozen=True)
class Support:
    model: str
    outcome: str
    lacks: list[str]
    """The variables that it needs and that are absent or empty, and those whose columns would stop it."""
    scored: int
    """The patients who get a value."""


@dataclass(frozen=True)
class Inspection:
    name: str
    layout: str | None
    rows: int
    columns: list[Column]
    absent: list[str]
    other_headers: list[str]
    models: list[Support]

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield f"{self.name}: {self.layout or 'a table'}, {self.rows:,} row{'s' * (self.rows != 1)}\n"
        width = max([6, *(len(column.header) for column in self.columns)])
        yield f"{'VARIABLE':24} {'COLUMN':{width}} {'KNOWN':>10} {'MISSING':>10} {'FAULTY':>10}"
        for c in self.columns:
            counts = "  cannot be used" if c.problem else f"{c.known:10,} {c.missing:10,} {c.faulty:10,}"
            yield f"{c.variable:24} {c.header:{width}} {counts}"
        yield from (f"\n{c.variable}: {c.problem}" for c in self.columns if c.problem)
        yield f"\nNot found: {', '.join(self.absent) or 'none'}"
        yield f"Other columns: {', '.join(self.other_headers) or 'none'}\n"
        yield f"{'MODEL':24} SUPPORT"
        for m in self.models:
            support = f"needs {', '.join(m.lacks)}" if m.lacks else f"scores {m.scored:,} of {self.rows:,}"
            yield f"{m.model:24} {support}"


def inspect(data: Data, **options: Unpack[ReadingOptions]) -> Inspection:
    """How a table is read: every variable found, all that is wrong with each, and the models that it supports."""
    registry = Registry(data, reading_from(options))
    found = {name: headers for name, variable in VARIABLES.items() if (headers := registry.candidates(variable))}
    problems = {name: problem for name in found if (problem := registry.problem_with(VARIABLES[name]))}
    for name in problems:
        registry.choose(name, "")
    patients = registry.patients(VARIABLES.values())
    filled = {
        name for name in VARIABLES if name in patients and patients[name].count() and registry.has(VARIABLES[name])
    }

    def column(name: str) -> Column:
        column = Column(name, " or ".join(found[name]), problem=problems.get(name))
        if column.problem:
            return column
        report = registry.reports[name]
        faulty = report.unreadable + report.impossible + report.contradictory
        return replace(column, known=report.known, missing=patients.height - report.known - faulty, faulty=faulty)

    def support(model: Model) -> Support:
        stopped_by = [name for name in gcs.with_relatives([*model.input_names, "age", "arrest"]) if name in problems]
        lacks = list(dict.fromkeys([*stopped_by, *(name for name in model.needs if name not in filled)]))
        scored = (
            0 if lacks else apply(model, with_blanks(patients, model.variables.values()), ["value"])["value"].count()
        )
        return Support(model.name, model.outcome, lacks, scored)

    taken = {KEY, *(header for headers in found.values() for header in headers)}
    return Inspection(
        name=registry.name,
        layout=registry.layout,
        rows=registry.table.height,
        columns=list(map(column, found)),
        absent=[name for name in VARIABLES if name not in found and name not in filled],
        other_headers=[header for header in registry.headers if header not in taken],
        models=list(map(support, published_models())),
    )
