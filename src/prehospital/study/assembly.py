"""From a table and a study to the patients, comparators and predictors that the run will use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.exclusions import Flow
from prehospital.cohort.splits import Split
from prehospital.errors import InputError
from prehospital.models import Model
from prehospital.readers import Registry
from prehospital.readers.mapping import fitting_headers
from prehospital.study.definition import AnyDerivation, Study
from prehospital.study.predictors import on_arrival
from prehospital.study.results import Results, flatten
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
    cohort: Cohort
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


def assemble(registry: Registry, outcome: Variable, named: Sequence[Model] | None, results: Results) -> Assembly:
    study = results.study
    split = possible_split(study, registry, results)
    if named is not None:  # before a column in a coding of its own can be taken as it is
        comparators = supported_models(named, registry, outcome, results)
    left_out: dict[str, str] = {}
    learns_freely = any(not derivation.candidates for derivation in study.derive)
    unnamed = list(on_arrival(registry, outcome, left_out)) if learns_freely else []
    for header, why in left_out.items():
        results.leave_out(header, "column", why)
    derivations, predictors = supported_derivations(registry, outcome, results)
    if named is None:
        comparators = supported_models(named, registry, outcome, results)
    if not comparators and not derivations:
        raise InputError(nothing_to_run(results))

    needed = [outcome, *unnamed, *predictors, *(VARIABLES[name] for name in split.needs)]
    needed += [model.variables[name] for model in comparators for name in model.input_names]
    context = [variable for model in comparators for variable in model.variables.values()]
    if study.imputation.method == "paper":
        columns = [name for name in study.imputation.hospital_columns if name in VARIABLES or name in registry.headers]
        context += [VARIABLES.get(name) or replace(registry.variable(name), role="hospital") for name in columns]
    variables = _by_name([*needed, *context, *(VARIABLES[name] for name in _DESCRIBED)])
    chosen = [name for name, header in study.data.columns.items() if header and name in variables]
    patients = registry.patients(variables.values(), [*(variable.name for variable in needed), *chosen])
    flow = _exclude(study, registry, patients, outcome, split)
    registry.finish()
    results.add("flow", flow.table())
    results.add("columns", [flatten(report) for report in registry.reports.values()])

    present = {
        name: variables.get(name) or VARIABLES[name]
        for name in patients.columns
        if ":" not in name or name in variables
    }
    patients = patients.select(pl.selectors.by_name(present)).filter(flow.kept)
    cohort = Cohort(patients, patients[outcome.name].to_numpy(), present, outcome.name)
    _require_both_outcomes(cohort, registry, flow)
    names = list(dict.fromkeys(variable.name for variable in unnamed))
    return Assembly(cohort, with_enough_years(split, cohort, results), comparators, derivations, names)


def _by_name(variables: Iterable[Variable]) -> dict[str, Variable]:
    found: dict[str, Variable] = {}
    for variable in variables:
        first = found.setdefault(variable.name, variable)
        if any(getattr(first, key) != getattr(variable, key) for key in ("kind", "levels", "minimum", "maximum")):
            raise InputError(f"The models of this study define '{variable.name}' differently. Run them apart.")
    return found


def _exclude(study: Study, registry: Registry, patients: pl.DataFrame, outcome: Variable, split: Split) -> Flow:
    flow = Flow(patients.height)
    for exclusion in study.exclude:
        if study.skip_unsupported and (absent := registry.absent_from(exclusion.where)):
            flow.skip(exclusion.reason, f"not applied: the file has no {', '.join(absent)}")
            continue
        excluded = registry.evaluate(exclusion.where)
        if excluded.dtype != pl.Boolean:
            raise InputError(f'The exclusion "{exclusion.where}" must be true or false for each patient.')
        flow.exclude(exclusion.reason, excluded)
    flow.exclude("Outcome unknown", patients[outcome.name].is_null(), automatic=True)
    for name in split.needs:
        if (unknown := patients[name].is_null()).filter(flow.kept).any():
            flow.exclude(f"{VARIABLES[name].label} unknown, and the split needs it", unknown, automatic=True)
    return flow


def _require_both_outcomes(cohort: Cohort, registry: Registry, flow: Flow) -> None:
    if not len(cohort):
        steps = "".join(f"\n  {step.reason}: {step.excluded:,}" for step in flow.steps if step.excluded)
        raise InputError(f"{registry.name} has {flow.steps[0].remaining:,} rows, and none is left to study.{steps}")
    if cohort.events in (0, len(cohort)):
        raise InputError(
            f"{registry.name}: {cohort.outcome} is '{'yes' if cohort.events else 'no'}' for all {len(cohort):,}"
            " patients with a known outcome, so nothing can be told apart. A blank counts as unknown, not as no."
        )
