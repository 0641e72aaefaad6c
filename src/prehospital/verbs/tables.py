"""The verbs that take or give a table of patients."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import IO, Any, Literal, TypedDict, Unpack

import polars as pl
from pydantic import ValidationError

from prehospital.errors import InputError, explain
from prehospital.models import Model, ModelSource, load_model
from prehospital.outputs import check_table_target, write_table
from prehospital.outputs.csv import AS_TYPED
from prehospital.readers import Data, Reading, Registry
from prehospital.readers.batches import in_batches
from prehospital.readers.engines import is_engine_frame
from prehospital.readers.frames import is_pandas
from prehospital.readers.layouts import KEY
from prehospital.readers.sources import Origin, path_of
from prehospital.scoring.columns import variables_read
from prehospital.scoring.engine import score_lazily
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
    reading = reading_from(options)
    registry = Registry(Origin(data, reading).whole_for(()), reading)
    chosen = [name for name, header in registry.reading.columns.items() if header and name in VARIABLES]
    patients = registry.patients(VARIABLES.values(), chosen)
    registry.finish()
    if not patients.width:
        headers = ", ".join(registry.headers[:40])
        raise InputError(f"{registry.name} has no known variable that can be read. Its columns are: {headers}")
    key = [registry.table[KEY]] if registry.layout else []
    return pl.DataFrame([*key, *(patients[name] for name in VARIABLES if name in patients)])


def score(
    data: Data, models: Models, *, out: Target | IO[bytes] | None = None, **options: Unpack[ReadingOptions]
) -> Any:
    """The table with each model's results added, as the kind of frame that was given, or else a Polars frame.

    A Spark DataFrame or DuckDB relation is scored lazily, in its engine.

    With `out`, it is written to that file, or as CSV to that binary stream. Files are then streamed, and nothing is
    returned. A registry's export gives each record's key and variables as read, in place of its own columns.
    """
    loaded, reading = load_models(models), reading_from(options)
    if is_engine_frame(data):
        return _lazily(data, loaded, reading, out)
    target = Path(out) if isinstance(out, str | PathLike) else out
    origin = Origin(data, reading)
    if isinstance(target, Path):
        check_table_target(target, [*(file.path for file in origin.files), *model_files(models)])
    if target is not None and origin.files:
        return _streamed(origin, loaded, target)
    registry = Registry(origin.whole(), reading)
    scored, added, replaced = _scored(registry, loaded)
    if target is not None:
        write_table([scored], target)
    if is_pandas(data) and registry.layout:
        return scored.to_pandas()
    if is_pandas(data):
        frame: Any = data
        results = added.to_pandas()
        return frame.drop(columns=replaced).assign(**{name: results[name].array for name in added.columns})
    return scored.lazy() if isinstance(data, pl.LazyFrame) else scored


def _lazily(data: Any, models: Sequence[Model], reading: Reading, out: object) -> Any:
    if out is not None:
        raise InputError(
            "A Spark or DuckDB table is scored lazily. Leave out `out`, and write the result with its engine."
        )
    return score_lazily(data, models, reading)


def _streamed(origin: Origin, models: Sequence[Model], target: Path | IO[bytes]) -> None:
    is_csv = not isinstance(target, Path) or target.suffix.lower() == ".csv"
    batches = partial(origin.batches, variables_read(models) if is_csv else ())
    in_batches(batches, origin.reading, lambda batch: _scored(batch, models)[0], partial(write_table, target=target))


def _scored(registry: Registry, models: Sequence[Model]) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """The whole result, the columns added, and the names of those that they replace."""
    kept = registry.as_read() if registry.layout else registry.table
    added, replaced = score_columns(registry, models)
    if registry.source.narrowed:
        kept = registry.in_full() if replaced else kept[[AS_TYPED]]
    return kept.drop(replaced, strict=False).hstack(added), added, replaced


def simulate(kind: Literal["trauma", "arrest"], rows: int, seed: int = 1, *, out: Target | None = None) -> pl.DataFrame:
    """Simulated patients like those of the CAPSO or the P-ROSC paper. They are no clinical evidence."""
    from prehospital.cohort import simulation

    if out is not None:
        check_table_target(Path(out))
    patients = simulation.simulate(kind, rows, seed)
    if out is not None:
        write_table([patients], Path(out))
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
