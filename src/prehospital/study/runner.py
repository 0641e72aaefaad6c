"""The one pipeline: read, exclude, split, learn, evaluate."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.splits import split_cohort
from prehospital.errors import InputError
from prehospital.learn.learned import Material
from prehospital.models import Model, published_names
from prehospital.notices import step
from prehospital.readers import Data, Registry
from prehospital.scoring.table import check_distinct
from prehospital.study.appraisal import appraise
from prehospital.study.assembly import Assembly, assemble, outcome_variable
from prehospital.study.baseline import baseline, describe_sets
from prehospital.study.case_mix import case_mix_model
from prehospital.study.conversion import conversion_rows
from prehospital.study.definition import Study
from prehospital.study.evaluation import evaluate_complete_cases, evaluate_set
from prehospital.study.filling import Filling
from prehospital.study.fitting import derive_all, recalibrated, refit, with_predictors
from prehospital.study.networks import examine_network
from prehospital.study.quality import compare_sites
from prehospital.study.reclassification import reclassify
from prehospital.study.results import Results
from prehospital.study.scores import choose_cutoff, score_set
from prehospital.study.subgroups import roc_by_site, subgroup_rows
from prehospital.study.support import nothing_to_run


def run(study: Study, data: Data, comparators: Sequence[Model] | None) -> Results:
    names = [name for derivation in study.derive for name in derivation.model_names] + [
        model.name for model in comparators or ()
    ]
    check_distinct([name.lower() for name in names])
    step("Reading the patients")
    assembly, results = _read(study, data, comparators)
    sets = split_cohort(assembly.cohort, assembly.split, study.seed)
    results.add("sets", describe_sets(sets))
    if assembly.split.per_site and (
        untested := set(assembly.cohort.patients["site"].unique()) - set(sets["test"].patients["site"].unique())
    ):
        results.notes.append(f"Sites with no test patients, as they have too few cases or dates: {len(untested):,}.")

    training = sets.get("train") or sets["test"]
    derivations = [with_predictors(d, assembly.unnamed, training, results) for d in assembly.derivations]
    for name, cohort in ({"all": assembly.cohort} | (sets if len(sets) > 1 else {})).items():
        results.add("baseline", baseline(cohort, results), set=name)
    inputs = [name for model in assembly.comparators for name in model.input_names]
    if study.imputation.method != "none":
        step("Imputing missing values")
    filling = Filling(study, training, inputs + [name for d in derivations for name in d.mentioned(but=["forbid"])])
    material = Material(filling.training, training, sets.get("validation"), study.seed)
    derivations = derive_all(derivations, material, results)
    local = "train" in sets and study.compare.recalibrate
    for model in assembly.comparators:
        results.given[model.name] = model
        results.tested[model.name] = recalibrated(model, filling.training, results) if local else model
    if not results.tested:
        raise InputError(nothing_to_run(results))

    _evaluate_all(sets, training, filling, results)
    for derivation in derivations * study.refit:
        step(f"Refitting {derivation.name} on all patients")
        refit(derivation, Material(filling.to_learn_from(assembly.cohort), assembly.cohort, None, study.seed), results)
    for derivation in derivations * bool(study.resamples):
        appraise(derivation, assembly.cohort, sets, results)
    published = tuple(name for name in results.given if name in published_names())
    compare = study.compare.model_copy(update={"models": study.compare.models or published})
    results.study = study.model_copy(update={"split": assembly.split, "derive": tuple(derivations), "compare": compare})
    return results


def _read(study: Study, data: Data, comparators: Sequence[Model] | None) -> tuple[Assembly, Results]:
    """The table as typed is large, and is let go when this returns."""
    registry = Registry(data, study.data)
    outcome = outcome_variable(registry, study.outcome)
    results = Results(study, outcome.name, _describe_data(registry), registry.paths)
    return assemble(registry, outcome, comparators, results), results


def _describe_data(registry: Registry) -> dict[str, Any]:
    return {
        "file": Path(registry.name).name if registry.paths else None,
        "sha256": registry.sha256(),
        "rows": registry.table.height,
        "simulated": registry.is_simulated(),
    }


def _evaluate_all(sets: Mapping[str, Cohort], training: Cohort, filling: Filling, results: Results) -> None:
    study = results.study
    imputed = study.imputation.method != "none"
    # A cut-off for a sensitivity depends only on the patients with the event.
    cases = filling.to_judge_on(training.take(training.event))
    cutoffs = {name: choose_cutoff(model, cases, study.evaluation) for name, model in results.tested.items()}
    if imputed:
        results.add("baseline_imputed", baseline(filling.training.draw(0), results), set="train")
    judged = {}
    for name, cohort in sets.items():
        if name == "train":
            continue
        step(f"Evaluating on the {name} set")
        filled = judged[name] = filling.to_judge_on(cohort)
        scores = {model.name: score_set(model, filled) for model in results.tested.values()}
        evaluate_set(name, cohort, scores, cutoffs, results)
        if imputed:
            results.add("baseline_imputed", baseline(filled.completed(0), results), set=name)
            evaluate_complete_cases(name, cohort, scores, results)
    test = sets["test"]
    results.add("subgroups", list(subgroup_rows(test, scores, study.evaluation)))
    reclassify(scores, test.event, results)
    if "site" in test.variables:
        first = next(iter(scores.values()))
        for site, curve in roc_by_site(test, first):
            results.add("roc_by_site", curve, model=first.model.name, set="test", site=site)
        if case_mix := case_mix_model(filling.training, results):
            step("Comparing the sites")
            compare_sites(case_mix, [judged.get(name) or filling.to_judge_on(sets[name]) for name in sets], results)
    for name, scored in scores.items():
        if study.evaluation.conversion_table and name in results.written:
            results.add("conversion", list(conversion_rows(scored, filling.training, sets)), model=name)
    for model in results.tested.values():
        if model.network:
            step(f"Explaining {model.name}")
            examine_network(model, test, results)
