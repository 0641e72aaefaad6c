"""Every row of a table: the columns that `score` adds."""

from collections import Counter
from collections.abc import Sequence
from typing import cast

import narwhals as nw
import polars as pl

from prehospital.errors import InputError
from prehospital.models import Model
from prehospital.models.card import describe_evidence
from prehospital.models.table import FLAG_SEPARATOR, NETWORK_TOTAL, evaluate, outputs
from prehospital.notices import notify
from prehospital.readers import Registry
from prehospital.readers.cells import with_blanks
from prehospital.variables import VARIABLES, gcs

VITALS_APART = "vitals taken more than 5 minutes apart"
_VITALS = frozenset({"sbp", "pulse", "resp_rate", "spo2", *gcs.NAMES})
_EVERY_OUTPUT = ("value", "min", "max", "risk", "group", "flags")


def apply(model: Model, patients: pl.DataFrame, wanted: list[str], rough: bool = False) -> pl.DataFrame:
    """A model's `wanted` results for checked patients. With `rough`, a network runs in single precision."""
    if model.network:
        patients = patients.with_columns(_network_totals(model, patients, rough).alias(NETWORK_TOTAL))
    return cast(pl.LazyFrame, evaluate(model, nw.from_native(patients.lazy()), wanted).to_native()).collect()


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
    """What a model looks at. The table must have the inputs that it needs, and at least one."""
    absent = [name for name in model.input_names if not registry.has(model.variables[name])]
    patients = registry.patients(
        model.variables.values(), [n for n in model.input_names if n in model.needs or n not in absent] or absent
    )
    if absent:
        notify(f"{registry.name} has no column for {', '.join(absent)}, so {model.name} does without.")
    return with_blanks(patients, (model.variables[name] for name in absent))


def score_columns(registry: Registry, models: Sequence[Model]) -> tuple[pl.DataFrame, list[str]]:
    """The columns to add, and the table's earlier score columns that they replace."""
    check_distinct([_column_name(model, output) for model in models for output in outputs(model)])
    added = []
    for model in models:
        results = apply(model, patients_for(model, registry), outputs(model))
        results = _with_reader_flags(results, model, registry)
        added += [column.alias(_column_name(model, column.name)) for column in results]
        if model.evidence != "verified" or model.simulated:
            notify(f"{model.name}: {describe_evidence(model)}.")
    registry.finish()
    replaced = [name for model in models for name in _earlier_columns(model, registry)]
    if replaced:
        notify(f"Replaced the earlier score columns {', '.join(replaced)}.")
    return pl.DataFrame(added), replaced


def _with_reader_flags(results: pl.DataFrame, model: Model, registry: Registry) -> pl.DataFrame:
    apart = VARIABLES["vitals_apart"]
    if not (_VITALS.intersection(model.input_names) and registry.has(apart)):
        return results
    flag = pl.when(registry.patients([apart], [apart.name])[apart.name]).then(pl.lit(VITALS_APART))
    flags = pl.concat_str(pl.col("flags").replace("", None), flag, separator=FLAG_SEPARATOR, ignore_nulls=True)
    return results.with_columns(pl.when(flag.is_null()).then("flags").otherwise(flags).alias("flags"))


def check_distinct(names: Sequence[str]) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Two models are named '{twice[0]}'. Leave one out, or change the name in its file.")


def _column_name(model: Model, output: str) -> str:
    return model.name if output == "value" else f"{model.name}_{output}"


def _earlier_columns(model: Model, registry: Registry) -> list[str]:
    """An earlier scoring's columns. A column of the user's own that has such a name is never replaced."""
    found = [name for output in _EVERY_OUTPUT if (name := _column_name(model, output)) in registry.table.columns]
    if found and _column_name(model, "flags") not in found:
        raise InputError(
            f"{registry.name} has a column '{found[0]}' that `score` did not write, and scoring {model.name}"
            " would replace it. Rename that column."
        )
    return found
