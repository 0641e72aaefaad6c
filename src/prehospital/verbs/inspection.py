"""The verbs for a first look at a file: how it is read, and a study file to start from."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import tomlkit

from prehospital.errors import InputError
from prehospital.models import Model, published_models
from prehospital.notices import notify
from prehospital.outputs import write_text
from prehospital.readers import Data, Registry
from prehospital.readers.cells import with_blanks
from prehospital.readers.layouts import KEY
from prehospital.readers.sources import path_of
from prehospital.scoring.table import apply
from prehospital.variables import VARIABLES, gcs
from prehospital.verbs.tables import ReadingOptions, Target, reading_from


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


def init(
    data: Data,
    *,
    start_from: Target | None = None,
    outcome: str | None = None,
    out: Target = "study.toml",
    **options: Unpack[ReadingOptions],
) -> Path:
    """Write a commented study file for this data. It holds headers and settings, and never a cell."""
    from prehospital.study.definition import built_in_studies, make_study, overlay, read_study, study_path

    target = Path(out)
    if target.exists():
        raise InputError(f"{target} exists already. Remove it, or name another file with --out.")
    base = {} if start_from is None else read_study(study_path(start_from))
    settings: Any = overlay({key: value for key, value in base.pop("data", {}).items() if key != "file"}, dict(options))
    found = inspect(data, **settings)
    usable = [column.variable for column in found.columns if column.known]
    outcome = outcome or base.get("outcome") or next((name for name in ("died", "rosc") if name in usable), "died")
    if outcome not in [*usable, *found.other_headers]:
        notify(f"{found.name} has no usable column for the outcome, {outcome}. Set `outcome` in {target}.")

    top: dict[str, Any] = {"title": "My study"}
    if str(start_from) in built_in_studies():
        top, base = {"extends": str(start_from)}, {}
    if models := base.get("compare", {}).get("models"):
        base["compare"]["models"] = [_seen_from(target, Path(m)) if Path(m).suffix else m for m in models]
    study = tomlkit.document().add(tomlkit.comment("Run it with: prehospital study THIS_FILE --out results"))
    study.update(top | base | {"outcome": tomlkit.item(outcome).comment("a yes/no variable or column")})
    study["data"] = _data_table(data, found, reading_from(settings).model_dump(exclude_defaults=True), target)
    text = tomlkit.dumps(study) + (_suggestions(found, outcome) if start_from is None else "")
    make_study({key: value for key, value in tomlkit.loads(text).unwrap().items() if key != "extends"})
    write_text(text, target)
    return target


def _data_table(data: Data, found: Inspection, settings: dict[str, Any], target: Path) -> Any:
    table, columns = tomlkit.table(), tomlkit.table()
    paths = [path_of(each) for each in (data if isinstance(data, list | tuple) else [data])]
    files = [_seen_from(target, path) for path in paths if path and (path.is_file() or path.is_dir())]
    if len(files) == len(paths):
        table["file"] = files if len(files) > 1 else files[0]
    else:
        table.add(tomlkit.comment("Name the data on the command line."))
    for key, example in (("missing", '["-1"]'), ("date_order", '"dmy"'), ("codes", '{ sex = { 1 = "male" } }')):
        if key not in settings:
            table.add(tomlkit.comment(f"{key} = {example}"))
    columns.comment("variable = header")
    columns.update(settings.pop("columns", {}))
    for column in found.columns:
        if column.problem:
            columns[column.variable] = ""
            columns[column.variable].comment("left unread: `prehospital inspect` says why, and how to mend it")
            notify(f"{target} leaves {column.variable} unread: {column.problem}")
        elif not found.layout and column.variable not in {*columns, *settings.get("computed", ())}:
            columns[column.variable] = column.header
    columns.add(tomlkit.comment(f"Not found: {', '.join(found.absent) or 'none'}"))
    table.update(settings | {"columns": columns})
    return table


def _suggestions(found: Inspection, outcome: str) -> str:
    models = [m.model for m in found.models if m.scored and m.outcome == outcome]
    predictors = [c.variable for c in found.columns if c.known and VARIABLES[c.variable].role == "arrival"]
    return f"""
# [[exclude]]
# reason = "Under 16"
# where = "age < 16"  # SQL

[split]
method = "random"  # or "temporal", "site" or "none"
test = 0.2

[[derive]]  # remove this table to test only published models
name = "card"
method = "autoscore"  # or "gam" or "network"
{"# " * (not predictors)}predictors = {tomlkit.item(predictors).as_string()}

[compare]  # the published models of this outcome that the data supports
models = {tomlkit.item(models).as_string()}
"""


def _seen_from(study_file: Path, path: Path) -> str:
    return Path(os.path.relpath(path, study_file.parent)).as_posix()
