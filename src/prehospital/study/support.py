"""How much of a study a file can support. What it cannot is an error, or is left out and listed."""

import re
from collections.abc import Sequence

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.splits import Split
from prehospital.errors import InputError
from prehospital.learn.methods import AnyDerivation
from prehospital.models import Model, published_models
from prehospital.readers import Registry
from prehospital.scoring.table import patients_for
from prehospital.study.assumptions import assuming
from prehospital.study.definition import Study
from prehospital.study.predictors import readable
from prehospital.study.results import Results
from prehospital.variables import VARIABLES, Variable

_OUTCOME_WORDS = {"died": "death|died|dead|mortal", "rosc": "rosc"}


def possible_split(study: Study, registry: Registry, results: Results) -> Split:
    split = study.split
    if study.skip_unsupported and split.per_site and _lacks(registry, VARIABLES["site"]):
        split = split.model_copy(update={"per_site": False})
    if study.skip_unsupported and split.method == "temporal" and _lacks(registry, VARIABLES["date"]):
        results.notes.append("The file has no date, so the test set is drawn at random, not from the latest patients.")
        share = split.test if isinstance(split.test, float) else Split().test
        split = Split(test=share, validation=split.validation, per_site=split.per_site)
    return split


def with_enough_years(split: Split, cohort: Cohort, results: Results) -> Split:
    if split.test == "latest_year":
        years = cohort.patients["date"].dt.year()
        share = (years == years.max()).sum() / len(years)
        if not 0.05 <= share <= 0.6:
            results.notes.append(f"The latest year holds {share:.0%} of patients, so the latest 20% are the test set.")
            return split.model_copy(update={"test": 0.2})
    return split


def supported_derivations(
    registry: Registry, outcome: Variable, results: Results
) -> tuple[list[AnyDerivation], list[Variable]]:
    """The derivations with every column under its variable's name, and those variables."""
    derivations, used = [], []
    for given in results.study.derive:
        derivation, variables = with_variable_names(given, registry)
        variables = [variable for variable in variables if variable.name not in derivation.forbid]
        for variable in variables:
            ranked_only = (
                variable.name == "site" and derivation.method == "autoscore" and "site" not in derivation.required
            )
            if variable.name == outcome.name or not (variable.is_measure or ranked_only):
                kind = "the outcome" if variable.name == outcome.name else "a date, a site, free text or empty"
                raise InputError(f"'{variable.name}' cannot be a predictor: it is {kind}.")
        absent = [v.name for v in variables if results.study.skip_unsupported and _lacks(registry, v)]
        if absent and (set(absent) & set(derivation.required) or set(derivation.candidates) <= set(absent)):
            results.leave_out(derivation.name, "model", f"the file has no {', '.join(absent)}")
            continue
        if lacking := ", ".join(name for name in absent if name != "site"):
            results.notes.append(f"{derivation.name} was derived without {lacking}, which the file lacks.")
        derivations.append(derivation.renamed(dict.fromkeys(absent)))
        used += [variable for variable in variables if variable.name not in absent]
    return derivations, used


def with_variable_names(derivation: AnyDerivation, registry: Registry) -> tuple[AnyDerivation, list[Variable]]:
    """The derivation with each header replaced by its variable's name, and those variables."""
    meant = {name: readable(registry, registry.variable(name)) for name in derivation.mentioned()}
    derivation = derivation.renamed({name: variable.name for name, variable in meant.items()})
    if clash := set(derivation.forbid) & set(derivation.mentioned(but=("forbid", "predictors"))):
        raise InputError(f"{', '.join(sorted(clash))} is forbidden, and yet has other settings.")
    offered = {*derivation.candidates, *derivation.predictors, *getattr(derivation, "force", ())}
    if derivation.candidates and (idle := set(getattr(derivation, "cuts", ())) - offered):
        raise InputError(
            f"{derivation.name} has cuts for {', '.join(sorted(idle))}, which is not among its predictors."
        )
    allowed = tuple(name for name in derivation.predictors if name not in derivation.forbid)
    if derivation.predictors and not allowed:
        raise InputError(f"Every predictor of {derivation.name} is forbidden.")
    return derivation.model_copy(update={"predictors": allowed}), list({v.name: v for v in meant.values()}.values())


def supported_models(
    named: Sequence[Model] | None, registry: Registry, outcome: Variable, results: Results
) -> list[Model]:
    named = named and [assuming(model, results.study.compare.assume.get(model.name, {})) for model in named]
    if named is not None and not results.study.skip_unsupported:
        for model in named:
            patients_for(model, registry)  # stops here if it cannot be read
        return list(named)
    if named is None:
        named = [m for m in published_models() if m.evidence == "verified" and _fits(m, outcome)]
    supported = []
    for model in named:
        if absent := [name for name in model.needs if _lacks(registry, model.variables[name])]:
            results.leave_out(model.name, "model", f"the file has no {', '.join(absent)}")
        else:
            supported.append(model)
    return supported


def _lacks(registry: Registry, variable: Variable) -> bool:
    """Whether the file has no column for a variable, or an empty one."""
    return not (registry.has(variable) and registry.known(variable))


def _fits(model: Model, outcome: Variable) -> bool:
    words = re.sub(r"[\W_]+", " ", outcome.name.lower())
    negated = re.search(r"\b(no|not|non|free|without)\b", words)
    return bool(re.search(_OUTCOME_WORDS[model.outcome], words)) and not negated


def nothing_to_run(results: Results) -> str:
    if reasons := "".join(f"\n  {row['name']}: {row['reason']}" for row in results.rows("left_out", kind="model")):
        return f"The file supports no model. If it has these columns, use --column VARIABLE=HEADER.{reasons}"
    return (
        f"No published model predicts '{results.outcome}'. Name the models with -m, or, if it is death or ROSC,"
        f" say so with --column died={results.outcome} or --column rosc={results.outcome}."
    )
