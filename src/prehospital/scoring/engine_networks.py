"""A network's totals inside an engine."""

import json
from collections.abc import Iterator
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from prehospital.models import Model
from prehospital.models.network import DECIMALS, Predictor, predictor_of
from prehospital.models.network_format import Scale
from prehospital.models.table import NETWORK_TOTAL, number_of
from prehospital.variables.steps import LazyFrame, rounded


def with_network_totals(model: Model, patients: LazyFrame) -> LazyFrame:
    predictor = predictor_of(model)
    numbers = {f":input{at}": number_of(variable) for at, variable in enumerate(predictor.encoder.variables)}
    frame = patients.with_columns(**numbers)
    return (_in_sql if frame.implementation.is_duckdb() else _in_arrow_batches)(predictor, frame, list(numbers))


def _in_arrow_batches(predictor: Predictor, frame: LazyFrame, inputs: list[str]) -> LazyFrame:
    from pyspark.sql.types import DoubleType, StructField, StructType

    def with_totals(batches: Iterator[Any]) -> Iterator[Any]:
        for batch in batches:
            totals = predictor.totals(np.column_stack([batch[name].to_numpy(zero_copy_only=False) for name in inputs]))
            yield batch.append_column(NETWORK_TOTAL, pa.array(totals, mask=np.isnan(totals)))

    native = frame.to_native()
    schema = StructType([*native.schema, StructField(NETWORK_TOTAL, DoubleType())])
    return nw.from_native(native.mapInArrow(with_totals, schema))  # type: ignore[no-any-return]


def _in_sql(predictor: Predictor, frame: LazyFrame, inputs: list[str]) -> LazyFrame:
    """A relation does not give out its connection, on which a Python function would have to be registered."""
    encoder, features, known = predictor.encoder, [], []
    for variable, encoding, name in zip(encoder.variables, encoder.encodings, inputs, strict=True):
        number = nw.col(name)
        if isinstance(encoding, Scale):
            own, has = (
                [(number.clip(encoding.low, encoding.high) - encoding.centre) / encoding.spread],
                ~number.is_null(),
            )
        else:
            positions = [float(variable.choices.index(level)) for level in encoding]
            own, has = [number == position for position in positions], number.is_in(positions).fill_null(False)
        features += [*own, *[~has] * encoder.masked]
        known.append(~number.is_null() if encoder.masked else has)
    columns = {f":feature{at}": feature.cast(nw.Float64).fill_null(0) for at, feature in enumerate(features)}
    scored = (nw.any_horizontal if encoder.masked else nw.all_horizontal)(known, ignore_nulls=False)
    native = frame.with_columns(**columns).to_native()
    units = "[" + ", ".join(f'"{name}"' for name in columns) + "]"
    for depth, (weights, biases) in enumerate(predictor.layers):
        native = native.select(f'*, list_append({units}, 1) AS ":layer{depth}"')
        rows = f"""from_json('{json.dumps(np.vstack([weights, biases]).T.tolist())}', '[["double"]]')"""
        unit = f'list_dot_product(w, ":layer{depth}")'
        activation = unit if depth == len(predictor.layers) - 1 else f"greatest({unit}, 0)"
        units = f"list_transform({rows}, lambda w: {activation})"
    run: LazyFrame = nw.from_native(native.select(f'*, {units}[1] AS ":output"'))
    return run.with_columns(nw.when(scored).then(rounded(nw.col(":output"), DECIMALS)).alias(NETWORK_TOTAL))
