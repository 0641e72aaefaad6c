"""Models applied to every row of a Polars table."""

from collections.abc import Sequence

import narwhals as nw
import polars as pl

from prehospital.models import Model
from prehospital.models.plan import Rule
from prehospital.models.table import NETWORK_TOTAL, evaluate, outputs
from prehospital.readers import Registry
from prehospital.readers.cells import with_blanks
from prehospital.scoring.columns import added_columns, cautions_for, finish, needed_inputs
from prehospital.variables import VARIABLES
from prehospital.variables.checks import fault_column
from prehospital.variables.steps import collect, column_of


def apply(
    model: Model, patients: pl.DataFrame, wanted: list[str], rough: bool = False, cautions: tuple[Rule, ...] = ()
) -> pl.DataFrame:
    """A model's `wanted` results for checked patients. With `rough`, a network runs in single precision."""
    if model.network:
        patients = patients.with_columns(_network_totals(model, patients, rough).alias(NETWORK_TOTAL))
    names = {name: column_of(name) for name in model.variables}
    names |= {fault_column(name): fault_column(column) for name, column in names.items()}
    read = patients.select(pl.selectors.by_name(*names, NETWORK_TOTAL, *(r.name for r in cautions), require_all=False))
    frame = nw.from_native(read.rename(names, strict=False).rechunk().lazy())
    return collect(evaluate(model, frame, wanted, cautions=cautions).to_native())


def _network_totals(model: Model, patients: pl.DataFrame, rough: bool) -> pl.Series:
    """Each distinct patient is run once."""
    from prehospital.models.network import predictor_of

    predictor = predictor_of(model).rough if rough else predictor_of(model)
    inputs = patients.select(pl.selectors.by_name(model.input_names).to_physical().cast(pl.Float64))
    distinct = inputs.unique(maintain_order=True)
    totals = pl.Series(NETWORK_TOTAL, predictor.totals(distinct.to_numpy()), nan_to_null=True)
    joined = inputs.join(distinct.with_columns(totals), inputs.columns, "left", nulls_equal=True, maintain_order="left")
    return joined[NETWORK_TOTAL]


def patients_for(model: Model, registry: Registry) -> pl.DataFrame:
    """What a model looks at, with a blank column for an input that it can do without."""
    patients = registry.patients(model.variables.values(), needed_inputs(model, registry))
    return with_blanks(patients, (model.variables[name] for name in model.input_names))


def score_columns(registry: Registry, models: Sequence[Model]) -> tuple[pl.DataFrame, list[str]]:
    """The columns to add, and the table's earlier score columns that they replace."""
    names = added_columns(models)
    added: list[pl.Series] = []
    for model in models:
        patients, cautions = patients_for(model, registry), cautions_for(model, registry)
        for name in (rule.name for rule in cautions):
            patients = patients.with_columns(registry.patients([VARIABLES[name]], [name])[name])
        added.extend(apply(model, patients, outputs(model), cautions=cautions))
    return pl.DataFrame(dict(zip(names, added, strict=True))), finish(registry, models)
