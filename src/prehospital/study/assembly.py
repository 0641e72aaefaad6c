"""From a table and a study to the patients, comparators and predictors that the run will use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.engine import COUNT, EngineCohort, take_census
from prehospital.cohort.splits import Split
from prehospital.errors import InputError
from prehospital.learn.methods import AnyDerivation
from prehospital.models import Model
from prehospital.readers import Registry
from prehospital.readers.cells import with_blanks
from prehospital.readers.engines.registry import EngineRegistry
from prehospital.readers.mapping import fitting_headers
from prehospital.stats.estimate import flatten
from prehospital.study.definition import Study
from prehospital.study.eligibility import eligible
from prehospital.study.predictors import on_arrival
from prehospital.study.results import Results
from prehospital.study.support import (
    nothing_to_run,
    possible_split,
    supported_derivations,
    supported_models,
    with_enough_years,
)
from prehospital.variables import VARIABLES, Variable

_DESCRIBED = ("age", "sex", "site", "date", "arrest", "mechanism")


@dataclass(frozen=True)
class Assembly:
    split: Split
    comparators: list[Model]
    derivations: list[AnyDerivation]
    """With every column under its variable's name."""
    unnamed: list[str]
    """The candidates for derivations that name no predictors."""


def outcome_variable(registry: Registry, name: str) -> Variable:
    mapped = registry.reading.columns
    if name in VARIABLES and (name in mapped or name not in registry.headers):
        variable = VARIABLES[name]
    else:
        header = registry.find(name)
        known = [
            variable
            for variable in VARIABLES.values()
            if header in registry.candidates(variable)
            or (variable.name not in mapped and fitting_headers(variable, [header]))
        ]
        variable = next(iter(known), None) or Variable(header, header, "yes_no", "outcome")
        registry.choose(variable.name, header)
    if variable.kind != "yes_no":
        raise InputError(f"The outcome must be yes or no, and {variable.name} is {variable.expected}.")
    return variable


def assemble(
    registry: Registry, outcome: Variable, named: Sequence[Model] | None, results: Results
) -> tuple[Assembly, Cohort | EngineCohort]:
    study = results.study
    split = possible_split(study, registry, results)
    if named is not None:  # before a column in a coding of its own can be taken as it is
        comparators = supported_models(named, registry, outcome, results)
    unnamed = _default_candidates(registry, outcome, results)
    derivations, predictors = supported_derivations(registry, outcome, results)
    if named is None:
        comparators = supported_models(None, registry, outcome, results)
    if not comparators and not derivations:
        raise InputError(nothing_to_run(results))

    needed = [outcome, *unnamed, *predictors, *(VARIABLES[name] for name in split.needs)]
    needed += [model.variables[name] for model in comparators for name in model.needs]
    patients, variables = _read(registry, needed, comparators, study)
    cohort: Cohort | EngineCohort
    if isinstance(registry, EngineRegistry):
        frame = registry.lazily(variables.values(), comparators)
        cells = take_census(frame, variables, outcome.name)
        census = eligible(cells, variables, split, registry, results, cells[COUNT].to_numpy())
        cohort = EngineCohort.with_known_outcome(frame, census)
    else:
        cohort = eligible(patients, variables, split, registry, results)
    _say_how_it_was_read(registry, needed, results)
    names = list(dict.fromkeys(variable.name for variable in unnamed))
    return Assembly(with_enough_years(split, cohort.census, results), comparators, derivations, names), cohort


def _default_candidates(registry: Registry, outcome: Variable, results: Results) -> list[Variable]:
    if all(derivation.candidates for derivation in results.study.derive):
        return []
    left_out: dict[str, str] = {}
    candidates = list(on_arrival(registry, outcome, left_out))
    for header, why in left_out.items():
        results.leave_out(header, "column", why)
    return candidates


def _read(
    registry: Registry, needed: Sequence[Variable], comparators: Sequence[Model], study: Study
) -> tuple[pl.DataFrame, dict[str, Variable]]:
    """The checked values of all that the run can use, and their variables."""
    context = [variable for model in comparators for variable in model.variables.values()]
    if study.imputation.method == "paper":
        columns = [name for name in study.imputation.hospital_columns if name in VARIABLES or name in registry.headers]
        context += [VARIABLES.get(name) or replace(registry.variable(name), role="hospital") for name in columns]
    wanted = _by_name([*needed, *context, *(VARIABLES[name] for name in _DESCRIBED)])
    chosen = [name for name, header in study.data.columns.items() if header and name in wanted]
    read = registry.patients(wanted.values(), [*(variable.name for variable in needed), *chosen])
    patients = with_blanks(read, (model.variables[name] for model in comparators for name in model.input_names))
    variables = {n: wanted.get(n) or VARIABLES[n] for n in patients.columns if ":" not in n or n in wanted}
    return patients.select(pl.selectors.by_name(variables)), variables


def _say_how_it_was_read(registry: Registry, needed: Sequence[Variable], results: Results) -> None:
    commands = VARIABLES["follows_commands"]
    if commands in needed and not registry.has_in_full(commands):
        results.notes.append(
            "The file has no GCS motor score, so follows_commands is unknown at totals of 8 to 14. Models that need it"
            " are judged without those harder patients, which flatters them: go by the paired differences."
        )
    results.add("columns", [flatten(report) for report in registry.reports.values()])


def _by_name(variables: Iterable[Variable]) -> dict[str, Variable]:
    found: dict[str, Variable] = {}
    for variable in variables:
        first = found.setdefault(variable.name, variable)
        if any(getattr(first, key) != getattr(variable, key) for key in ("kind", "levels", "minimum", "maximum")):
            raise InputError(f"The models of this study define '{variable.name}' differently. Run them apart.")
    return found
