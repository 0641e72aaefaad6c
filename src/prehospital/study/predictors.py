"""Which columns a model may learn from when the user names none: those known on arrival."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from prehospital.cohort.cohort import Cohort
from prehospital.models import published_names
from prehospital.notices import notify
from prehospital.readers import Registry
from prehospital.stats.roc import auroc
from prehospital.stats.tally import tally
from prehospital.variables import VARIABLES, Variable, gcs

MOST_MISSING = 1 / 3
GIVEAWAY_AUROC = 0.97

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


def unfit(name: str, training: Cohort, may_be_missing: bool) -> str | None:
    """Why a column's values rule it out, if they do."""
    column, numbers = training.patients[name], training.numbers(name)
    missing = np.isnan(numbers)
    if _gives_away(numbers, training, training.variables[name].kind == "number"):
        return "it all but gives the outcome away"
    if name not in VARIABLES and _marks_the_outcome(numbers, training):
        return "one of its values all but gives the outcome away"
    if missing.mean() > MOST_MISSING and not may_be_missing:
        return f"missing for {missing.mean():.0%} of patients"
    if name not in VARIABLES and _counts_rows(column):
        return "an identifier"
    return None


def _gives_away(numbers: np.ndarray, training: Cohort, ordered: bool) -> bool:
    """By its values, or by where it is blank."""
    missing = np.isnan(numbers)
    if ordered:
        readings = [missing.astype(float), *(np.where(missing, end, numbers) for end in (-1e300, 1e300))]
    else:
        readings = [training.event_rates(numbers)]
    for reading in readings[:: 1 if missing.any() else 2]:
        area = auroc(tally(reading, training.event))
        if area.value is not None and abs(area.value - 0.5) >= GIVEAWAY_AUROC - 0.5:
            return True
    return False


def _marks_the_outcome(numbers: np.ndarray, training: Cohort) -> bool:
    """A value that a good part of the rarer outcome has, and next to nobody else, as "died by day 14" would."""
    rarer = training.event if 2 * training.events <= len(training) else ~training.event
    counts = tally(np.nan_to_num(numbers, nan=-65_000), rarer)
    return bool(((counts.events >= max(30, counts.n_events / 5)) & (counts.others <= counts.sizes / 50)).any())


def _counts_rows(column: pl.Series) -> bool:
    """Whole numbers that never repeat among many patients."""
    whole = column.dtype.is_float() and bool((column % 1 == 0).all())
    return whole and column.count() >= 50 and column.drop_nulls().n_unique() == column.count()
