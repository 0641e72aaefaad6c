"""The verbs that take or give a table of patients."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import polars as pl
from pydantic import ValidationError

from prehospital.errors import InputError, explain
from prehospital.models import Model, ModelSource, load_model
from prehospital.outputs import check_table_target, write_table
from prehospital.readers import Data, Reading, Registry
from prehospital.readers.layouts import KEY
from prehospital.readers.sources import is_pandas, path_of
from prehospital.scoring.table import score_columns
from prehospital.variables import VARIABLES

Models = ModelSource | Sequence[ModelSource]
Target = str | PathLike[str]


class ReadingOptions(TypedDict, total=False):
    """How a table is read. These are the settings of a study file's [data] table."""

    columns: Mapping[str, str]
    missing: Sequence[str | float]
    codes: Mapping[str, Mapping[Any, Any]]
    computed: Mapping[str, str]
    encoding: str | None
    date_order: str | None
    decimal: str | None
    sheet: str | None


def read(data: Data, **options: Unpack[ReadingOptions]) -> pl.DataFrame:
    """The known variables in a table, typed and checked, with a null for each missing or faulty cell.

    For a registry's export, `record_id` comes first.
    """
    registry = Registry(data, reading_from(options))
    chosen = [name for name, header in registry.reading.columns.items() if header and name in VARIABLES]
    patients = registry.patients(VARIABLES.values(), chosen)
    registry.finish()
    if not patients.width:
        headers = ", ".join(registry.headers[:40])
        raise InputError(f"{registry.name} has no known variable that can be read. Its columns are: {headers}")
    patients = patients.select(name for name in VARIABLES if name in patients)
    return registry.table.select(KEY).hstack(patients) if registry.layout else patients


def score(data: Data, models: Models, *, out: Target | None = None, **options: Unpack[ReadingOptions]) -> Any:
    """The table with each model's results added, also written to `out` if that is given.

    A registry's export gives each record's key and variables as read, in place of its own columns.
    A pandas frame gives a pandas frame, a lazy Polars frame a lazy one, and anything else a Polars frame.
    """
    loaded = load_models(models)
    if out is not None:
        check_table_target(Path(out), [path_of(data), *model_files(models)])
    registry = Registry(data, reading_from(options))
    if out is not None:
        check_table_target(Path(out), registry.paths)
    kept = registry.as_read() if registry.layout else registry.table
    added, replaced = score_columns(registry, loaded)
    scored = kept.drop(replaced, strict=False).hstack(added)
    if out is not None:
        write_table(scored, Path(out))
    if is_pandas(data) and registry.layout:
        return scored.to_pandas()
    if is_pandas(data):
        frame: Any = data
        results = added.to_pandas()
        return frame.drop(columns=replaced).assign(**{name: results[name].array for name in added.columns})
    return scored.lazy() if isinstance(data, pl.LazyFrame) else scored


def simulate(kind: Literal["trauma", "arrest"], rows: int, seed: int = 1, *, out: Target | None = None) -> pl.DataFrame:
    """Simulated patients like those of the CAPSO or the P-ROSC paper. They are no clinical evidence."""
    from prehospital.cohort import simulation

    if out is not None:
        check_table_target(Path(out))
    patients = simulation.simulate(kind, rows, seed)
    if out is not None:
        write_table(patients, Path(out))
    return patients


def load_models(models: Models) -> list[Model]:
    """Each model once, in the order given."""
    if not (loaded := [load_model(source) for source in _listed(models)]):
        raise InputError("Name at least one model.")
    return [model for position, model in enumerate(loaded) if model not in loaded[:position]]


def model_files(models: Models) -> list[Path | None]:
    return [path_of(source) for source in _listed(models)]


def _listed(models: Models) -> Sequence[ModelSource]:
    return [models] if isinstance(models, Model | str | PathLike) else models


def reading_from(options: ReadingOptions) -> Reading:
    try:
        return Reading.model_validate(options)
    except ValidationError as error:
        raise InputError(f"These reading options are not valid:\n{explain(error.errors())}") from None
