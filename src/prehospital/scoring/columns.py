"""What `score` reads of a table and what it adds, whichever engine holds the table."""

from collections import Counter
from collections.abc import Sequence

from prehospital.errors import InputError
from prehospital.models import Model
from prehospital.models.card import describe_evidence
from prehospital.models.plan import Rule
from prehospital.models.table import outputs
from prehospital.notices import notify
from prehospital.readers import Registry
from prehospital.variables import VARIABLES, Variable, gcs

_VITALS_APART = Rule("vitals_apart", "vitals taken more than 5 minutes apart", levels=(True,))
_VITALS = frozenset({"sbp", "pulse", "resp_rate", "spo2", *gcs.NAMES})
_EVERY_OUTPUT = ("value", "min", "max", "risk", "group", "flags")


def needed_inputs(model: Model, registry: Registry) -> list[str]:
    """The inputs that must be readable: those that the model needs or the table has, and at least one."""
    absent = [name for name in model.input_names if not registry.has(model.variables[name])]
    needed = [name for name in model.input_names if name in model.needs or name not in absent] or absent
    if absent and not set(absent) & set(needed):
        notify(f"{registry.name} has no column for {', '.join(absent)}, so {model.name} does without.")
    return needed


def cautions_for(model: Model, registry: Registry) -> tuple[Rule, ...]:
    """Flags for what the table says of how its values were recorded."""
    applies = _VITALS.intersection(model.input_names) and registry.has(VARIABLES[_VITALS_APART.name])
    return (_VITALS_APART,) if applies else ()


def variables_read(models: Sequence[Model]) -> list[Variable]:
    return [VARIABLES[_VITALS_APART.name], *(variable for model in models for variable in model.variables.values())]


def added_columns(models: Sequence[Model]) -> list[str]:
    names = [_column_name(model, output) for model in models for output in outputs(model)]
    check_distinct(names)
    return names


def check_distinct(names: Sequence[str]) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Two models are named '{twice[0]}'. Leave one out, or change the name in its file.")


def finish(registry: Registry, models: Sequence[Model]) -> list[str]:
    """Say what the user should know of this scoring. Gives the earlier score columns that it replaces."""
    for model in models:
        if model.evidence != "verified" or model.simulated:
            notify(f"{model.name}: {describe_evidence(model)}.")
    registry.finish()
    replaced = [name for model in models for name in _earlier_columns(model, registry)]
    if replaced:
        notify(f"Replaced the earlier score columns {', '.join(replaced)}.")
    return replaced


def _column_name(model: Model, output: str) -> str:
    return model.name if output == "value" else f"{model.name}_{output}"


def _earlier_columns(model: Model, registry: Registry) -> list[str]:
    """An earlier scoring's columns. A column of the user's own that has such a name is never replaced."""
    headers = set(registry.headers) - registry.reading.computed.keys()
    found = [name for output in _EVERY_OUTPUT if (name := _column_name(model, output)) in headers]
    if found and _column_name(model, "flags") not in found:
        raise InputError(
            f"{registry.name} has a column '{found[0]}' that `score` did not write, and scoring {model.name}"
            " would replace it. Rename that column."
        )
    return found
