"""Which models an interface offers."""

from collections.abc import Sequence

from prehospital.models import Model, ModelSource, published_models
from prehospital.scoring.columns import check_distinct
from prehospital.verbs.tables import load_models

_FIRST = "capso"
_SECOND_OPINIONS = ("capso_logistic",)
"""These put some patients in another group than a default model does."""


def verified_models() -> list[Model]:
    return [model for model in published_models() if model.evidence == "verified"]


def scene_models() -> list[Model]:
    """The verified models that need nothing from the hospital, the trauma scores first."""
    usable = [
        model
        for model in verified_models()
        if model.name not in _SECOND_OPINIONS
        and all(model.variables[name].role != "hospital" for name in model.input_names)
    ]
    return sorted(usable, key=lambda model: (model.name != _FIRST, model.population.setting != "trauma"))


def named_models(sources: Sequence[ModelSource]) -> list[Model]:
    models = load_models(sources) if sources else []
    check_distinct([model.name for model in models])
    return models
