"""The part of a model file that holds a neural network."""

from collections.abc import Mapping, Sequence
from typing import Self

from pydantic import Field, model_validator

from prehospital.models.terms import Part
from prehospital.variables import Variable

FEWEST_IN_CENTROID = 20


class Scale(Part):
    """A number is clipped to `low` and `high`, less `centre`, over `spread`."""

    centre: float
    spread: float = Field(gt=0)
    low: float
    high: float

    @model_validator(mode="after")
    def _ascends(self) -> Self:
        if self.low > self.high:
            raise ValueError("a scale's low cannot be above its high")
        return self


class Layer(Part):
    weights: tuple[tuple[float, ...], ...] = Field(min_length=1, description="A row for each unit of the layer before.")
    biases: tuple[float, ...] = Field(min_length=1)


class Centroid(Part):
    """The average of a cluster of patients, who cannot be told from it."""

    patients: int = Field(ge=FEWEST_IN_CENTROID)
    values: tuple[float | str, ...] = Field(description="One for each input.")


class Network(Part):
    """Dense layers with ReLU between them. The last has one unit: the total.

    Input by input, its features are the scaled number, or a 0 or 1 for each listed level. A masked network has one
    more for each input, which is 1 if the input is missing; the input's other features are then 0.
    """

    encodings: tuple[Scale | tuple[str, ...], ...] = Field(description="For each input, its scale or its levels.")
    masked: bool = False
    layers: tuple[Layer, ...] = Field(min_length=1)
    background: tuple[Centroid, ...] = Field(min_length=1, description="What Shapley values compare a patient with.")

    @property
    def widths(self) -> list[int]:
        """How many features each input has."""
        return [(1 if isinstance(encoding, Scale) else len(encoding)) + self.masked for encoding in self.encodings]

    @model_validator(mode="after")
    def _layers_connect(self) -> Self:
        units = sum(self.widths)
        for layer in self.layers:
            if len(layer.weights) != units or {len(row) for row in layer.weights} != {len(layer.biases)}:
                raise ValueError("a layer needs a row of weights for each unit before it, and a bias for each column")
            units = len(layer.biases)
        if units != 1:
            raise ValueError("the last layer must have one unit")
        return self

    def check(self, inputs: Sequence[str], variables: Mapping[str, Variable]) -> None:
        if {len(self.encodings), *(len(centroid.values) for centroid in self.background)} != {len(inputs)}:
            raise ValueError("a network needs an encoding, and each centroid a value, for each input")
        for at, (name, encoding) in enumerate(zip(inputs, self.encodings, strict=True)):
            variable, values = variables[name], {centroid.values[at] for centroid in self.background}
            if isinstance(encoding, Scale):
                fits = variable.kind == "number" and not any(isinstance(value, str) for value in values)
            else:
                fits = values <= set(encoding) <= set(variable.choices)
            if not fits:
                raise ValueError(f"the encoding or the centroids of {name} do not fit: it is {variable.expected}")
