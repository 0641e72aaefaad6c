"""Models applied, lazily, to every row of a Spark DataFrame or DuckDB relation."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from prehospital.errors import InputError
from prehospital.models import Model
from prehospital.models.plan import Rule
from prehospital.models.table import evaluate, outputs
from prehospital.readers import Reading
from prehospital.readers.engine import EngineTable
from prehospital.scoring.columns import added_columns, cautions_for, finish, needed_inputs
from prehospital.variables import VARIABLES
from prehospital.variables.steps import LazyFrame


def score_lazily(data: Any, models: Sequence[Model], reading: Reading) -> Any:
    """The same kind of frame, with each model's results added."""
    added = added_columns(models)
    table = EngineTable(data, reading)
    needed = {model.name: needed_inputs(model, table.registry) for model in models}
    cautions = {model.name: cautions_for(model, table.registry) for model in models}
    cautioned = [rule.name for rules in cautions.values() for rule in rules]
    shared = [name for name in (*(n for model in models for n in model.variables), *cautioned) if name in VARIABLES]
    frame = table.patients(
        map(VARIABLES.__getitem__, shared),
        [*(name for names in needed.values() for name in names if name in VARIABLES), *cautioned],
    )
    results: list[str] = []
    for model in models:
        own = {name: variable for name, variable in model.variables.items() if name not in VARIABLES}
        patients = table.patients(own.values(), own.keys() & needed[model.name], onto=frame)
        names = {output: f":result{len(results) + at}" for at, output in enumerate(outputs(model))}
        frame = apply_lazily(model, patients, list(names), frame.columns, cautions[model.name]).rename(names)
        results += names.values()
    replaced = finish(table.registry, models)
    kept = {header: column for header, column in table.columns.items() if header not in replaced}
    _check_case([*kept, *added], added)
    scored = table.dialect.fenced(frame.select(*kept.values(), *results), results)
    return table.dialect.renamed(scored.to_native(), [*kept, *added])


def apply_lazily(
    model: Model, patients: LazyFrame, wanted: Sequence[str], keep: Sequence[str] = (), cautions: tuple[Rule, ...] = ()
) -> LazyFrame:
    """`evaluate`, for any model."""
    if model.network:
        from prehospital.scoring.engine_networks import with_network_totals

        patients = with_network_totals(model, patients)
    return evaluate(model, patients, wanted, keep, cautions)


def _check_case(headers: Sequence[str], added: Sequence[str]) -> None:
    counts = Counter(map(str.lower, headers))
    for name in added:
        if counts[name.lower()] > 1:
            other = next(header for header in headers if header.lower() == name.lower() and header != name)
            raise InputError(f"To DuckDB and Spark, '{other}' and the score column '{name}' are one name. Rename it.")
