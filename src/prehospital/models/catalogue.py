"""Finding and loading models: the published scores that ship as data, and users' own files."""

import json
from collections import Counter
from functools import cache, lru_cache
from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from prehospital.errors import InputError, explain, suggest
from prehospital.models.format import Model

ModelSource = Model | str | PathLike[str]

_FOLDER = Path(__file__).with_name("published")


@cache
def published_names() -> tuple[str, ...]:
    return tuple(sorted(file.stem for file in _FOLDER.glob("*.json")))


def published_models() -> list[Model]:
    return [_published(name) for name in published_names()]


def load_model(source: ModelSource) -> Model:
    """A catalogue model by its name, or the model in a JSON file."""
    if isinstance(source, Model):
        return source
    if isinstance(source, str) and (name := source.lower().replace("-", "_")) in published_names():
        return _published(name)
    path = Path(source)
    if not path.is_file():
        raise InputError(f"'{path}' is neither a model's name nor a file. {suggest(path.name, published_names())}")
    return _parse(path.read_bytes(), path)


@cache
def _published(name: str) -> Model:
    path = _FOLDER / f"{name}.json"
    return _parse(path.read_bytes(), path)


def _each_key_once(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if twice := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise ValueError(f"'{twice[0]}' is given twice in one object")
    return dict(pairs)


@lru_cache(maxsize=16)
def _parse(content: bytes, path: Path) -> Model:
    """A file that has not changed gives the same model, which is compiled already."""
    try:
        fields = json.loads(content, object_pairs_hook=_each_key_once)
    except ValueError as error:
        raise InputError(f"{path} is not a JSON model file: {error}.") from None
    if isinstance(fields, dict) and isinstance(version := fields.get("format_version"), int) and version > 1:
        raise InputError(f"{path} has format version {version}. Upgrade prehospital to read it.")
    try:
        return Model.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{path} is not a valid model file:\n{explain(error.errors())}") from None
