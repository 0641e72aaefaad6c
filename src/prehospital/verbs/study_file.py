"""The verb that writes a study file to start from."""

import os
from pathlib import Path
from typing import Any, Unpack

import tomlkit

from prehospital.errors import InputError
from prehospital.notices import notify
from prehospital.outputs import write_text
from prehospital.readers import Data
from prehospital.readers.sources import path_of
from prehospital.study.definition import built_in_studies, make_study, overlay, read_study, study_path
from prehospital.variables import VARIABLES
from prehospital.verbs.inspection import Inspection, inspect
from prehospital.verbs.tables import ReadingOptions, Target, reading_from


def init(
    data: Data,
    *,
    start_from: Target | None = None,
    outcome: str | None = None,
    out: Target = "study.toml",
    **options: Unpack[ReadingOptions],
) -> Path:
    """Write a commented study file for this data. It holds headers and settings, and never a cell."""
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
method = "joint"  # or "autoscore", "gam" or "network"
{"# " * (not predictors)}predictors = {tomlkit.item(predictors).as_string()}

[compare]  # the published models of this outcome that the data supports
models = {tomlkit.item(models).as_string()}
"""


def _seen_from(study_file: Path, path: Path) -> str:
    return Path(os.path.relpath(path, study_file.parent)).as_posix()
