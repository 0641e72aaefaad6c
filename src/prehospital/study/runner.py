"""The one pipeline: read, exclude, split, learn, evaluate."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.splits import split_cohort
from prehospital.errors import InputError
from prehospital.learn.learned import CannotLearn
from prehospital.models import Model
from prehospital.models.card import card_rows
from prehospital.notices import step
from prehospital.readers import Data, Registry
from prehospital.scoring.table import check_distinct
from prehospital.study.assembly import Assembly, assemble, outcome_variable
from prehospital.study.baseline import baseline, describe_sets
from prehospital.study.definition import AnyDerivation, Study
from prehospital.study.evaluation import choose_cutoff, evaluate_set, score_set
from prehospital.study.fitting import derive, recalibrated, with_predictors
from prehospital.study.results import Results
from prehospital.study.subgroups import subgroup_rows


def run(study: Study, data: Data, comparators: Sequence[Model] | None) -> Results:
    names = [derivation.name for derivation in study.derive] + [model.name for model in comparators or ()]
    check_distinct([name.lower() for name in names])
    step("Reading the patients")
    assembly, results = _read(study, data, comparators)
    sets = split_cohort(assembly.cohort, assembly.split, study.seed)
    results.study = study.model_copy(update={"split": assembly.split})
    results.add("sets", describe_sets(sets))
    for name, cohort in ({"all": assembly.cohort} | (sets if len(sets) > 1 else {})).items():
        results.add("baseline", baseline(cohort), set=name)

    training = sets.get("train")
    derivations = _derive_all(assembly, training, results) if training else []
    step("Recalibrating the published scores")
    for model in assembly.comparators:
        results.built_for[model.name] = model.outcome
        local = training is not None and study.compare.recalibrate
        results.tested[model.name] = recalibrated(model, training, results) if local and training else model
    _evaluate_all(sets, results)
    for derivation in derivations * study.refit:
        _refit(derivation, assembly.cohort, results)
    resolved = {
        "derive": tuple(derivations),
        "compare": study.compare.model_copy(update={"models": tuple(m.name for m in assembly.comparators)}),
    }
    results.study = results.study.model_copy(update=resolved)
    return results


def _read(study: Study, data: Data, comparators: Sequence[Model] | None) -> tuple[Assembly, Results]:
    """The table as typed is large, and is let go when this returns."""
    registry = Registry(data, study.data)
    outcome = outcome_variable(registry, study.outcome)
    results = Results(study, outcome.name, _describe_data(registry))
    return assemble(registry, outcome, comparators, results), results


def _describe_data(registry: Registry) -> dict[str, Any]:
    if registry.path:
        with registry.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
    else:
        digest = hashlib.sha256(registry.table.rechunk().serialize())
    return {
        "file": registry.path.name if registry.path else None,
        "sha256": digest.hexdigest(),
        "rows": registry.table.height,
        "simulated": registry.is_simulated(),
    }


def _derive_all(assembly: Assembly, training: Cohort, results: Results) -> list[AnyDerivation]:
    done = []
    for derivation in assembly.derivations:
        name = derivation.name
        step(f"Deriving {name}")
        derivation = with_predictors(derivation, assembly.unnamed, training, results)
        try:
            learned = derive(derivation, training, results)
        except CannotLearn as why:
            if not results.study.skip_unsupported:
                raise InputError(f"{name} cannot be derived: {why}.") from None
            results.leave_out(name, "model", why)
            continue
        done.append(derivation)
        results.tested[name] = results.written[name] = learned.model
        results.add("adjustments", [{"note": note} for note in learned.notes], model=name, fitted_on="train")
        for table, rows in learned.tables.items():
            results.add(table, rows, model=name)
        _add_card(f"card_{name}", learned.model, results)
    return done


def _evaluate_all(sets: Mapping[str, Cohort], results: Results) -> None:
    settings = results.study.evaluation
    learning = sets.get("train") or sets["test"]
    cutoffs = {name: choose_cutoff(model, learning, settings) for name, model in results.tested.items()}
    for name, cohort in sets.items():
        if name != "train":
            step(f"Evaluating on the {name} set")
            scores = {model.name: score_set(model, cohort) for model in results.tested.values()}
            evaluate_set(name, cohort, scores, cutoffs, results)
    results.add("subgroups", list(subgroup_rows(sets["test"], scores, settings)))


def _refit(derivation: AnyDerivation, everyone: Cohort, results: Results) -> None:
    name = derivation.name
    step(f"Refitting {name} on all patients")
    learned = derive(derivation, everyone, results)
    results.written[name] = learned.model
    results.add("adjustments", [{"note": note} for note in learned.notes], model=name, fitted_on="all")
    results.tables[f"tested_card_{name}"] = results.tables.pop(f"card_{name}")
    _add_card(f"card_{name}", learned.model, results)


def _add_card(table: str, model: Model, results: Results) -> None:
    rows = [{"variable": row.variable, "band": row.band, "points": int(row.points)} for row in card_rows(model)]
    results.add(table, rows)
