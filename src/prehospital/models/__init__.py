"""Models as data: the file format, the catalogue, the plan that a model compiles to, and its interpreters."""

from prehospital.models.catalogue import ModelSource, load_model, published_models, published_names
from prehospital.models.format import Model

__all__ = ["Model", "ModelSource", "load_model", "published_models", "published_names"]
