"""A network's prediction, in NumPy alone."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prehospital.models.compiler import compiled
from prehospital.models.format import Model
from prehospital.models.network_format import Scale
from prehospital.variables import Value, Variable

Array = NDArray[np.floating[Any]]

DECIMALS = 4
"""Totals are rounded, so that a row's result does not hang on how a matrix product was batched."""
_BATCH = 512
"""Rows at a time: a batch's activations stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Encoder:
    """From a row of numbers, in which a level is its position among the choices and a blank is NaN, to features."""

    variables: Sequence[Variable]
    encodings: Sequence[Scale | tuple[str, ...]]
    masked: bool

    def columns(self, numbers: Array) -> list[Array]:
        """Each input's features. For a plain network, those of an input that it lacks are NaN."""
        found = []
        for variable, encoding, column in zip(self.variables, self.encodings, numbers.T, strict=True):
            if isinstance(encoding, Scale):
                features = ((column.clip(encoding.low, encoding.high) - encoding.centre) / encoding.spread)[:, None]
                lacking = np.isnan(features)
            else:
                features = column[:, None] == [variable.choices.index(level) for level in encoding]
                lacking = ~features.any(axis=1, keepdims=True)
            features = np.where(lacking, 0 if self.masked else np.nan, features)
            found.append(np.hstack([features, lacking]) if self.masked else features)
        return found

    def features(self, numbers: Array) -> Array:
        return np.hstack(self.columns(numbers))

    def numbers(self, values: Sequence[Value | None]) -> list[float]:
        return [
            np.nan if value is None else variable.choices.index(value) if isinstance(value, str) else float(value)
            for variable, value in zip(self.variables, values, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class Predictor:
    encoder: Encoder
    layers: Sequence[tuple[Array, Array]]

    @cached_property
    def rough(self) -> "Predictor":
        """In single precision: twice as fast, and enough for statistics over many patients."""
        return Predictor(self.encoder, [(w.astype(np.float32), b.astype(np.float32)) for w, b in self.layers])

    def totals(self, numbers: Array) -> Array:
        """The log-odds for each row. NaN if it lacks an input, or for a masked network all of them."""
        totals = np.round(self.run(self.encoder.features(numbers)).astype(float), DECIMALS)
        return np.where(np.isnan(numbers).all(axis=1), np.nan, totals)

    def run(self, features: Array) -> Array:
        features = features.astype(self.layers[0][0].dtype)
        if len(features) <= 8 * _BATCH:
            return self._run_batches(features)
        from threadpoolctl import threadpool_limits

        # NumPy's own threads would share only the matrix products. These share everything.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(workers := _workers()) as pool:
            return np.concatenate(list(pool.map(self._run_batches, np.array_split(features, workers))))

    def _run_batches(self, features: Array) -> Array:
        totals = np.empty(len(features), dtype=features.dtype)
        for start in range(0, len(features), _BATCH):
            units = features[start : start + _BATCH]
            for depth, (weights, biases) in enumerate(self.layers):
                units = (np.maximum(units, 0, out=units) if depth else units) @ weights
                units += biases
            totals[start : start + _BATCH] = units[:, 0]
        return totals


@compiled
def predictor_of(model: Model) -> Predictor:
    assert model.network
    variables = [model.variables[name] for name in model.input_names]
    layers = [(np.array(layer.weights), np.array(layer.biases)) for layer in model.network.layers]
    return Predictor(Encoder(variables, model.network.encodings, model.network.masked), layers)


def _workers() -> int:
    import polars as pl

    return pl.thread_pool_size()
