"""The one pipeline: read, exclude, split, learn, evaluate."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from prehospital.cohort.cohort import Cohort, Patients
from prehospital.cohort.engine_split import split_in_engine
from prehospital.cohort.splits import split_cohort
from prehospital.errors import InputError
from prehospital.learn.learned import Material
from prehospital.learn.methods import AnyDerivation
from prehospital.models import Model, published_names
from prehospital.notices import step
from prehospital.readers import Data, Registry
from prehospital.readers.engine import is_engine_frame
from prehospital.readers.engine_registry import EngineRegistry
from prehospital.scoring.columns import check_distinct
from prehospital.study.appraisal import appraise
from prehospital.study.assembly import Assembly, assemble, outcome_variable
from prehospital.study.baseline import add_baseline, describe_sets
from prehospital.study.definition import Study
from prehospital.study.filling import Filling
from prehospital.study.fitting import derive_all, refit, take_comparators, with_predictors
from prehospital.study.judging import judge
from prehospital.study.results import Results
from prehospital.study.support import nothing_to_run

MAX_SAMPLE = 200_000


def run(study: Study, data: Data, comparators: Sequence[Model] | None, max_sample: int = MAX_SAMPLE) -> Results:
    """Of patients in an engine, at most `max_sample` are brought here, to be searched."""
    names = [name for derivation in study.derive for name in derivation.model_names] + [
        model.name for model in comparators or ()
    ]
    check_distinct([name.lower() for name in names])
    step("Reading the patients")
    assembly, results = _read(study, data, comparators)
    with _split(assembly, max_sample, results) as (everyone, sets):
        derivations = _learn_and_judge(assembly, everyone, sets, results)
    published = tuple(name for name in results.given if name in published_names())
    compare = study.compare.model_copy(update={"models": study.compare.models or published})
    results.study = study.model_copy(update={"split": assembly.split, "derive": tuple(derivations), "compare": compare})
    return results


def _read(study: Study, data: Data, comparators: Sequence[Model] | None) -> tuple[Assembly, Results]:
    """The table as typed is large, and is let go when this returns."""
    in_engine = is_engine_frame(data)
    registry = EngineRegistry(data, study.data) if in_engine else Registry(data, study.data)
    outcome = outcome_variable(registry, study.outcome)
    origin = {
        "file": Path(registry.name).name if registry.paths else None,
        "sha256": None if in_engine else registry.sha256(),
        "simulated": registry.is_simulated(),
    }
    results = Results(study, outcome.name, origin | ({"engine": registry.name} if in_engine else {}), registry.paths)
    assembly = assemble(registry, outcome, comparators, results)
    results.data["rows"] = results.rows("flow")[0]["remaining"]
    return assembly, results


@contextmanager
def _split(assembly: Assembly, max_sample: int, results: Results) -> Iterator[tuple[Patients, Mapping[str, Patients]]]:
    """All the patients, and their sets."""
    cohort, split, seed = assembly.cohort, assembly.split, results.study.seed
    if isinstance(cohort, Cohort):
        sets = split_cohort(cohort, split, seed)
        if split.per_site and (untested := _sites_in(cohort) - _sites_in(sets["test"])):
            results.notes.append(f"Sites with no test patients, as they have too few cases or dates: {untested:,}.")
        yield cohort, sets
    elif split.method == "none":
        yield cohort, {"test": cohort}
    else:
        step("Splitting the patients, and drawing a sample")
        with split_in_engine(cohort, float(split.test), seed, max_sample) as (everyone, parts):
            sizes = {name: len(patients.sample) for name, patients in ({"all": everyone} | parts).items()}
            results.data["sample"] = {"max_sample": max_sample} | sizes
            yield everyone, parts


def _sites_in(cohort: Cohort) -> int:
    return cohort.patients["site"].n_unique()


def _learn_and_judge(
    assembly: Assembly, everyone: Patients, sets: Mapping[str, Patients], results: Results
) -> list[AnyDerivation]:
    """Returns the derivations that succeeded, with their predictors."""
    study, training = results.study, sets.get("train") or sets["test"]
    results.add("sets", describe_sets(sets))
    derivations = [with_predictors(d, assembly.unnamed, training, results) for d in assembly.derivations]
    for name, patients in {"all": everyone, **(sets if len(sets) > 1 else {})}.items():
        add_baseline("baseline", name, patients, results)

    inputs = [name for model in assembly.comparators for name in model.input_names]
    if study.imputation.method != "none":
        step("Imputing missing values")
    filling = Filling(study, training, inputs + [name for d in derivations for name in d.mentioned(but=["forbid"])])
    if filling.imputes:
        add_baseline("baseline_imputed", "train", filling.training.sample.draw(0), results)

    if derivations:
        material = Material.of(filling.training, training, sets.get("validation"), study.seed)
        derivations = derive_all(derivations, material, results)
    local = "train" in sets and study.compare.recalibrate
    take_comparators(assembly.comparators, filling.training if local else None, results)
    if not results.tested:
        raise InputError(nothing_to_run(results))
    judge(sets, filling, results)

    for derivation in derivations * study.refit:
        step(f"Refitting {derivation.name} on all patients")
        refit(derivation, Material.of(filling.to_learn_from(everyone), everyone, None, study.seed), results)
    for derivation in derivations * bool(study.resamples):
        appraise(derivation, everyone, sets, results)
    return derivations
