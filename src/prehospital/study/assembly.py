"""From a table and a study to the patients, comparators and predictors that the run will use."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.exclusions import Flow
from prehospital.cohort.splits import Split
from prehospital.errors import InputError
from prehospital.learn.cards import CardSettings
from prehospital.models import Model, published_models
from prehospital.readers import Registry
from prehospital.readers.mapping import fitting_headers
from prehospital.study.definition import AnyDerivation, Study
from prehospital.study.predictors import on_arrival, readable
from prehospital.study.results import Results, flatten
from prehospital.variables import VARIABLES, Variable

_DESCRIBED = ("age", "sex", "site", "date", "arrest", "mechanism")
_OUTCOME_WORDS = {"died": "death|died|dead|mortal", "rosc": "rosc"}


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
    if name in VARIABLES and name not in registry.headers:
        variable = VARIABLES[name]
    else:
        header = registry.find(name)
        known = [v for v in VARIABLES.values() if header in registry.candidates(v) or fitting_headers(v, [header])]
        variable = next(iter(known), None) or Variable(header, header, "yes_no", "outcome")
        if variable.name not in registry.reading.columns:
            registry.choose(variable.name, header)
    if variable.kind != "yes_no":
        raise InputError(f"The outcome must be yes or no, and {variable.name} is {variable.expected}.")
    return variable


def assemble(registry: Registry, outcome: Variable, named: Sequence[Model] | None, results: Results) -> Assembly:
    study = results.study
    split = _possible_split(study, registry, results)
    left_out: dict[str, str] = {}
    learns_freely = any(not derivation.predictors and not _fixed(derivation) for derivation in study.derive)
    unnamed = list(on_arrival(registry, outcome, left_out)) if learns_freely else []
    for header, why in left_out.items():
        results.leave_out(header, "column", why)
    derivations, predictors = _supported_derivations(study, registry, outcome, results)
    comparators = _supported_models(named, registry, outcome, results)
    if not comparators and not derivations:
        raise InputError(_nothing_to_run(registry, outcome, results))

    needed = [outcome, *unnamed, *predictors, *(VARIABLES[name] for name in split.needs)]
    needed += [model.variables[name] for model in comparators for name in model.input_names]
    context = [variable for model in comparators for variable in model.variables.values()]
    variables = _by_name([*needed, *context, *(VARIABLES[name] for name in _DESCRIBED)])
    chosen = [name for name, header in study.data.columns.items() if header and name in variables]
    patients = registry.patients(variables.values(), [*(variable.name for variable in needed), *chosen])
    flow = _exclude(study, registry, patients, outcome, split)
    registry.say_mapping()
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
    return Assembly(cohort, _with_enough_years(split, cohort, results), comparators, derivations, names)


def _fixed(derivation: AnyDerivation) -> tuple[str, ...]:
    return derivation.variables if isinstance(derivation, CardSettings) else ()


def _possible_split(study: Study, registry: Registry, results: Results) -> Split:
    split = study.split
    if study.skip_unsupported and split.per_site and not registry.has(VARIABLES["site"]):
        split = split.model_copy(update={"per_site": False})
    if study.skip_unsupported and split.method == "temporal" and not registry.has(VARIABLES["date"]):
        results.notes.append("The file has no date, so the test set is drawn at random, not from the latest patients.")
        share = split.test if isinstance(split.test, float) else Split().test
        split = Split(test=share, validation=split.validation, per_site=split.per_site)
    return split


def _with_enough_years(split: Split, cohort: Cohort, results: Results) -> Split:
    if split.test == "latest_year":
        years = cohort.patients["date"].dt.year()
        share = (years == years.max()).sum() / len(years)
        if not 0.05 <= share <= 0.6:
            results.notes.append(f"The latest year holds {share:.0%} of patients, so the latest 20% are the test set.")
            return split.model_copy(update={"test": 0.2})
    return split


def _supported_derivations(
    study: Study, registry: Registry, outcome: Variable, results: Results
) -> tuple[list[AnyDerivation], list[Variable]]:
    derivations, used = [], []
    for derivation in study.derive:
        fields = derivation.model_dump()
        lists = [key for key in ("predictors", "variables", "not_measured", "cuts") if key in fields]
        meant = {name: readable(registry, registry.variable(name)) for key in lists for name in fields[key]}
        for name, variable in meant.items():
            if variable.name == outcome.name or variable.kind in ("text", "date"):
                kind = "the outcome" if variable.name == outcome.name else "a date, a site, free text or empty"
                raise InputError(f"'{name}' cannot be a predictor: it is {kind}.")
        absent = [name for name, variable in meant.items() if not registry.has(variable)] * study.skip_unsupported
        if absent and (set(absent) & set(_fixed(derivation)) or set(derivation.predictors) <= set(absent)):
            results.leave_out(derivation.name, "model", f"the file has no {', '.join(absent)}")
            continue
        for name in absent:
            results.leave_out(name, "column", "not in the file")
        for key in lists:
            kept = {meant[name].name: name for name in fields[key] if name not in absent}
            fields[key] = {new: fields[key][old] for new, old in kept.items()} if key == "cuts" else tuple(kept)
        derivations.append(type(derivation)(**fields))
        used += [variable for name, variable in meant.items() if name not in absent]
    return derivations, used


def _supported_models(
    named: Sequence[Model] | None, registry: Registry, outcome: Variable, results: Results
) -> list[Model]:
    if named is not None and not results.study.skip_unsupported:
        return list(named)
    if named is None:
        named = [m for m in published_models() if m.evidence == "verified" and _fits(m, outcome)]
    supported = []
    for model in named:
        absent = [name for name in model.input_names if not registry.has(model.variables[name])]
        if absent:
            results.leave_out(model.name, "model", f"the file has no {', '.join(absent)}")
        else:
            supported.append(model)
    return supported


def _fits(model: Model, outcome: Variable) -> bool:
    return bool(re.search(_OUTCOME_WORDS[model.outcome], outcome.name, re.IGNORECASE))


def _nothing_to_run(registry: Registry, outcome: Variable, results: Results) -> str:
    reasons = "".join(f"\n  {row['name']}: {row['reason']}" for row in results.rows("left_out", kind="model"))
    if reasons:
        return f"{registry.name} supports no model. If it has these columns, use --column VARIABLE=HEADER.{reasons}"
    return (
        f"No published model predicts '{outcome.name}'. Name the models with -m, or, if it is death or ROSC,"
        f" say so with --column died={outcome.name} or --column rosc={outcome.name}."
    )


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
    flow.exclude("Outcome unknown", patients[outcome.name].is_null())
    for name in split.needs:
        if (unknown := patients[name].is_null()).filter(flow.kept).any():
            flow.exclude(f"{VARIABLES[name].label} unknown, and the split needs it", unknown)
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
