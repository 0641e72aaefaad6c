"""The verbs that need no table."""

from collections.abc import Mapping

from prehospital.models import Model, ModelSource, load_model, published_models
from prehospital.scoring.patient import Result, score_patient

__all__ = ["calc", "list_models", "load_model"]


def calc(model: ModelSource, patient: Mapping[str, object] | None = None, /, **values: object) -> Result:
    """Score one patient, given as a mapping or as keywords: `calc("capso", age=80, sbp=85)`.

    A value that is left out, None or NaN is missing, and the result is then a range.
    """
    return score_patient(load_model(model), values if patient is None else {**patient, **values})


def list_models() -> list[Model]:
    """The published scores in the catalogue."""
    return published_models()
