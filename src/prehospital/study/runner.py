"""The one pipeline: read, exclude, split, learn, evaluate."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from prehospital.cohort.cohort import Cohort, Patients
from prehospital.cohort.engine import EngineCohort
from prehospital.cohort.engine_split import split_in_engine
from prehospital.cohort.splits import split_cohort
from prehospital.errors import InputError
from prehospital.learn.learned import Material
from prehospital.learn.methods import AnyDerivation
from prehospital.models import Model, published_names
from prehospital.notices import step
from prehospital.readers import Data, Registry
from prehospital.readers.engines import is_engine_frame
from prehospital.readers.engines.queries import tuned
from prehospital.readers.engines.registry import EngineRegistry
from prehospital.readers.sources import Origin
from prehospital.scoring.columns import check_distinct
from prehospital.study.appraisal import appraise
from prehospital.study.assembly import Assembly, assemble, outcome_variable
from prehospital.study.baseline import add_baseline, describe_sets
from prehospital.study.definition import Study
from prehospital.study.filling import Filling
from prehospital.study.fitting import derive_all, refit, take_comparators
from prehospital.study.judging import judge
from prehospital.study.results import Results
from prehospital.study.support import nothing_to_run
from prehospital.study.vetting import with_predictors

MAX_SAMPLE = 200_000


def run(study: Study, data: Data, comparators: Sequence[Model] | None, max_sample: int = MAX_SAMPLE) -> Results:
    """Of patients in an engine, at most `max_sample` are brought here, to be searched."""
    names = [name for derivation in study.derive for name in derivation.model_names]
    names += [model.name for model in comparators or ()]
    check_distinct([name.lower() for name in names])
    step("Reading the patients")
    with ExitStack() as in_engine:
        if is_engine_frame(data):
            in_engine.enter_context(tuned(data))
        assembly, cohort, results = _read(study, data, comparators)
        everyone, sets = _split(cohort, assembly, max_sample, results, in_engine)
        derivations = _describe(assembly, everyone, sets, results)
        fitted_on = everyone if study.refit else _training(sets)
        del cohort, everyone  # in memory they are a second copy of the sets
        derivations = _learn_and_judge(derivations, assembly.comparators, sets, fitted_on, results)
    published = tuple(name for name in results.given if name in published_names())
    compare = study.compare.model_copy(update={"models": study.compare.models or published})
    results.study = study.model_copy(update={"split": assembly.split, "derive": tuple(derivations), "compare": compare})
    return results


def _read(
    study: Study, data: Data, comparators: Sequence[Model] | None
) -> tuple[Assembly, Cohort | EngineCohort, Results]:
    """The table as typed is large, and is let go when this returns."""
    in_engine = is_engine_frame(data)
    registry = EngineRegistry(data, study.data) if in_engine else _in_memory(study, data, comparators or ())
    outcome = outcome_variable(registry, study.outcome)
    origin = {
        "file": Path(registry.name).name if registry.paths else None,
        "sha256": None if in_engine else registry.sha256(),
        "simulated": registry.is_simulated(),
    }
    results = Results(study, outcome.name, origin | ({"engine": registry.name} if in_engine else {}), registry.paths)
    assembly, cohort = assemble(registry, outcome, comparators, results)
    results.data["rows"] = results.rows("flow")[0]["remaining"]
    return assembly, cohort, results


def _in_memory(study: Study, data: Data, comparators: Sequence[Model]) -> Registry:
    """Of a wide file, only the columns that the study names are held, unless it is to choose among them all."""
    if not all(derivation.candidates for derivation in study.derive):
        return Registry(data, study.data)
    names = [study.outcome, *study.imputation.hospital_columns]
    names += [name for derivation in study.derive for name in derivation.mentioned()]
    names += [name for model in comparators for name in model.variables]
    return Registry(Origin(data, study.data).whole_for(names), study.data)


def _split(
    cohort: Cohort | EngineCohort, assembly: Assembly, max_sample: int, results: Results, in_engine: ExitStack
) -> tuple[Patients, Mapping[str, Patients]]:
    """All the patients, and their sets. An engine holds them until `in_engine` closes."""
    split, models, seed = assembly.split, assembly.comparators, results.study.seed
    if isinstance(cohort, Cohort):
        sets = split_cohort(cohort, split, seed)
        if split.per_site and (untested := _sites_in(cohort) - _sites_in(sets["test"])):
            results.notes.append(f"Sites with no test patients, as they have too few cases or dates: {untested:,}.")
        return cohort, sets
    if split.method == "none":
        in_engine.enter_context(cohort.rows.kept(models))
        return cohort, {"test": cohort}
    step("Splitting the patients, and drawing a sample")
    everyone, parts = in_engine.enter_context(split_in_engine(cohort, float(split.test), seed, max_sample, models))
    sizes = {name: len(patients.sample) for name, patients in ({"all": everyone} | parts).items()}
    results.data["sample"] = {"max_sample": max_sample} | sizes
    return everyone, parts


def _training(sets: Mapping[str, Patients]) -> Patients:
    return sets.get("train") or sets["test"]


def _sites_in(cohort: Cohort) -> int:
    return cohort.patients["site"].n_unique()


def _describe(
    assembly: Assembly, everyone: Patients, sets: Mapping[str, Patients], results: Results
) -> list[AnyDerivation]:
    """Returns the derivations with their predictors: a column that is unfit to be one is not described either."""
    results.add("sets", describe_sets(sets))
    derivations = [with_predictors(d, assembly.unnamed, _training(sets), results) for d in assembly.derivations]
    for name, patients in {"all": everyone, **(sets if len(sets) > 1 else {})}.items():
        add_baseline("baseline", name, patients, results)
    return derivations


def _learn_and_judge(
    derivations: list[AnyDerivation],
    comparators: Sequence[Model],
    sets: Mapping[str, Patients],
    fitted_on: Patients,
    results: Results,
) -> list[AnyDerivation]:
    """Returns the derivations that succeeded. Their saved models are `fitted_on` these patients."""
    study, training = results.study, _training(sets)
    inputs = [name for model in comparators for name in model.input_names]
    if study.imputation.method != "none":
        step("Imputing missing values")
    filling = Filling(study, training, inputs + [name for d in derivations for name in d.mentioned(but=["forbid"])])
    if filling.imputes:
        add_baseline("baseline_imputed", "train", filling.training.sample.draw(0), results)

    if derivations:
        material = Material.of(filling.training, training, sets.get("validation"), study.seed)
        derivations = derive_all(derivations, material, results)
    local = "train" in sets and study.compare.recalibrate
    take_comparators(comparators, filling.training if local else None, results)
    if not results.tested:
        raise InputError(nothing_to_run(results))
    judge(sets, filling, results)

    for derivation in derivations * study.refit:
        step(f"Refitting {derivation.name} on all patients")
        refit(derivation, Material.of(filling.to_learn_from(fitted_on), fitted_on, None, study.seed), results)
    for derivation in derivations * bool(study.resamples):
        appraise(derivation, fitted_on, sets, results)
    return derivations
