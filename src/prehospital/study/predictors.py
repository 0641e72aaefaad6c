"""Which columns a model may learn from when the user names none: those known on arrival."""

import re
from collections.abc import Iterator

from prehospital.models import published_names
from prehospital.notices import notify
from prehospital.readers import Registry
from prehospital.variables import VARIABLES, Variable, gcs

_BY_ROLE = {
    "treatment": "a treatment",
    "hospital": "a hospital finding",
    "outcome": "another outcome",
    "context": "describes the record, not the patient",
}
_BY_HEADER = {
    "an identifier": r"\b(id|key|uuid|mrn|pcr|serial|index|unnamed|simulated|rownames?)\b|\b(first|last|sur) ?name"
    r"|^name$|\b(record|patient|case|incident|row) (no|nr|num|number)\b|(entry|outcome|box|patient|record)id\b",
    "describes the record, not the patient": r"^(country|cent(re|er)|hospital|facility|hospnum|source|fold|split)$",
    "a date": r"\b(date|datetime|timestamp|dob|year)$|^date\b",
    "another outcome": r"outcome|death|died|dead|mortal|surviv|alive|expired|\b(rosc|cpc|gos\w?|mrs)\b",
    "a hospital finding": r"^(ed|er|hosp|hospital) |icu\b|\b(los|ais)\b|discharge|disposition|length of stay"
    r"|(hospital|vent\w*) ?days|complication|diagnosis",
    "a treatment": r"transf|surgery|operation|intubat|ventilat|epinephrine|adrenaline|\b(treatment|rx\w*|txa)\b",
}


def on_arrival(registry: Registry, outcome: Variable, left_out: dict[str, str]) -> Iterator[Variable]:
    """The columns that their names do not rule out. `left_out` gets the others, with the reason."""
    for header in registry.headers:
        if header in registry.candidates(outcome):
            continue
        variable = registry.variable_in(header)
        if variable.name in VARIABLES and variable.role == "arrival":
            variable = readable(registry, variable)
        if why := _ruled_out(variable, registry):
            left_out[header] = why
        else:
            yield variable
    if all(registry.candidates(VARIABLES[part]) for part in gcs.NAMES[:3]):
        yield VARIABLES["gcs"]


def readable(registry: Registry, variable: Variable) -> Variable:
    """A column of levels in a coding of its own, such as `sex` as 0 and 1, is taken as it is."""
    headers = registry.candidates(variable)
    if (
        variable.name not in VARIABLES
        or variable.kind == "number"
        or len(headers) != 1
        or registry.is_readable(variable)
    ):
        return variable
    notify(f"{registry.name}: column '{headers[0]}' is mostly not {variable.expected}, so it is taken as coded.")
    registry.choose(variable.name, "")
    return registry.as_it_is(headers[0], headers[0])


def _ruled_out(variable: Variable, registry: Registry) -> str | None:
    if variable.kind == "date":
        return "a date"
    if variable.name in VARIABLES:
        return _BY_ROLE.get(variable.role)
    name = variable.name
    stem = re.sub("_(min|max|risk|group|flags)$", "", name)
    if stem in published_names() or f"{stem}_flags" in registry.headers:
        return "a score"
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()
    for why, pattern in _BY_HEADER.items():
        if re.search(pattern, words or "index"):
            return why
    return "an identifier, free text or empty" if variable.kind == "text" else None
