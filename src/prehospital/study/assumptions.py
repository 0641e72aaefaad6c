"""A published model as a study's `assume` setting changes it."""

from collections.abc import Mapping

from prehospital.errors import InputError
from prehospital.models import Model
from prehospital.models.terms import Banded


def assuming(model: Model, levels: Mapping[str, str]) -> Model:
    """The model with a "not measured" row for each of these inputs, worth the points of the given level."""
    terms = list(model.terms)
    for name, level in levels.items():
        found = [
            (at, term.model_copy(update={"not_measured": band.points}))
            for at, term in enumerate(terms)
            if isinstance(term, Banded) and term.input == name
            for band in term.bands
            if band.holds(level, model.variables[name])
        ]
        if len(found) != 1:
            raise InputError(f"{model.name} cannot assume {name} = '{level}': its card has no single row for that.")
        terms[found[0][0]] = found[0][1]
    said = tuple(f"Here an unknown {name} counts as {level}." for name, level in levels.items())
    return model.changed(terms=tuple(terms), notes=model.notes + said) if levels else model
