"""Models applied, lazily, to every row of a Spark DataFrame or DuckDB relation."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from prehospital.errors import InputError
from prehospital.models import Model
from prehospital.models.table import column_for, computation, outputs, with_blanks
from prehospital.readers import Reading
from prehospital.readers.engines.table import EngineTable
from prehospital.scoring.columns import added_columns, cautions_for, finish, needed_inputs
from prehospital.variables import VARIABLES
from prehospital.variables.steps import Computation, LazyFrame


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
    for group in _in_groups(models):
        patients = frame
        for model in group:
            own = {name: variable for name, variable in model.variables.items() if name not in VARIABLES}
            patients = _prepared(model, table.patients(own.values(), own.keys() & needed[model.name], onto=patients))
        steps = Computation.side_by_side(computation(m, patients, outputs(m), cautions[m.name]) for m in group)
        frame = steps.run(patients).select(*frame.columns, *_results(group))
    results = _results(models)
    replaced = finish(table.registry, models)
    kept = {header: column for header, column in table.columns.items() if header not in replaced}
    _check_case([*kept, *added], added)
    scored = table.dialect.fenced(frame.select(*kept.values(), *results), results)
    return table.dialect.renamed(scored.to_native(), [*kept, *added])


def _prepared(model: Model, patients: LazyFrame) -> LazyFrame:
    patients = with_blanks(model, patients)
    if not model.network:
        return patients
    from prehospital.scoring.engine_networks import with_network_totals

    return with_network_totals(model, patients)


def _in_groups(models: Sequence[Model]) -> list[list[Model]]:
    """Models that need no column of their own share their steps, since planning slows with the square of the steps."""
    sharing = [model for model in models if not model.network and model.variables.keys() <= VARIABLES.keys()]
    return [sharing] * bool(sharing) + [[model] for model in models if model not in sharing]


def _results(models: Sequence[Model]) -> list[str]:
    return [column_for(model, output) for model in models for output in outputs(model)]


def _check_case(headers: Sequence[str], added: Sequence[str]) -> None:
    counts = Counter(map(str.lower, headers))
    for name in added:
        if counts[name.lower()] > 1:
            other = next(header for header in headers if header.lower() == name.lower() and header != name)
            raise InputError(f"To DuckDB and Spark, '{other}' and the score column '{name}' are one name. Rename it.")
