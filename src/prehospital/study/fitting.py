"""The models that a study learns from its training patients."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import polars as pl

from prehospital.cohort.cohort import Patients
from prehospital.errors import InputError
from prehospital.learn.learned import CannotLearn, Learned, Material
from prehospital.learn.methods import AnyDerivation, learn
from prehospital.learn.recalibration import recalibrate, with_risk_groups
from prehospital.learn.settings import CardSettings
from prehospital.models import Model
from prehospital.models.card import card_rows
from prehospital.notices import step
from prehospital.study.results import Results
from prehospital.study.tuning import gain_by_editing


def derive_all(derivations: Sequence[AnyDerivation], material: Material, results: Results) -> list[AnyDerivation]:
    """Learn the models side by side, and return the derivations that succeeded."""
    done = []
    pool = ThreadPoolExecutor(pl.thread_pool_size())
    try:
        for derivation, job in [(d, pool.submit(_derive, d, material, results)) for d in derivations]:
            step(f"Deriving {derivation.name}")
            try:
                learned = job.result()
            except CannotLearn as why:
                if not results.study.skip_unsupported:
                    sampled = material.sampled_from and material.sampled_from.size > len(material.training)
                    hint = " The search saw only a sample: a larger max_sample may help." * bool(sampled)
                    raise InputError(f"{derivation.name} cannot be derived: {why}.{hint}") from None
                results.leave_out(derivation.name, "model", why)
                continue
            done.append(derivation)
            results.tested |= {model.name: model for model in (learned.model, *learned.companions)}
            for table, rows in learned.tables.items():
                results.add(table, rows, model=derivation.name)
            _keep(learned, "train", results)
    finally:
        pool.shutdown(cancel_futures=True)
    return done


def refit(derivation: AnyDerivation, everyone: Material, results: Results) -> None:
    learned = _derive(derivation, everyone, results)
    for card in (f"card_{model.name}" for model in (learned.model, *learned.companions)):
        if card in results.tables:
            results.tables[f"tested_{card}"] = results.tables.pop(card)
    _keep(learned, "all", results)


def _derive(derivation: AnyDerivation, material: Material, results: Results) -> Learned:
    learned = learn(derivation, material)
    if isinstance(derivation, CardSettings) and derivation.variables and derivation.predictors and material.tuning:
        automatic = learn(derivation.model_copy(update={"variables": (), "cuts": {}}), material)
        gain = pl.DataFrame([gain_by_editing(learned.model, automatic.model, material.tuning)])
        choice = {name: table for name, table in automatic.tables.items() if name in ("ranking", "parsimony")}
        learned.tables.update(choice, tuning=gain)

    def finished(model: Model) -> Model:
        settings = results.study.evaluation
        grouped = results.outcome == "died" or "risk_groups" in settings.model_fields_set
        if grouped and not (model.network and model.network.masked):  # age alone must never make a patient "low"
            model = with_risk_groups(model, settings.risk_groups)
        return _stamped(model, derivation.method, results)

    companions, by_products = (list(map(finished, models)) for models in (learned.companions, learned.by_products))
    return replace(learned, model=finished(learned.model), companions=companions, by_products=by_products)


def take_comparators(models: Sequence[Model], training: Patients | None, results: Results) -> None:
    """Test these models too: as they are, or with the risks that they have among the `training` patients."""
    results.given |= {model.name: model for model in models}
    results.tested |= results.given
    if training and models:
        for model, cells in zip(models, training.cells_for_each(models), strict=True):
            results.tested[model.name] = _recalibrated(model, cells, results)


def _recalibrated(model: Model, training: Patients, results: Results) -> Model:
    """The model with this registry's risks, or as it was if they cannot be fitted."""
    try:
        local = _stamped(recalibrate(model, training), "recalibration", results, model.simulated)
    except CannotLearn as why:
        results.notes.append(f"{model.name} was not recalibrated: {why}.")
        return model
    results.written[model.name] = local
    return local


def _keep(learned: Learned, fitted_on: str, results: Results) -> None:
    notes = [{"note": note} for note in dict.fromkeys(learned.notes)]
    results.add("adjustments", notes, model=learned.model.name, fitted_on=fitted_on)
    results.by_products |= {model.name: model for model in learned.by_products}
    for model in (learned.model, *learned.companions):
        results.written[model.name] = model
        if model.link == "identity":
            rows = [{"variable": row.variable, "band": row.band, "points": int(row.points)} for row in card_rows(model)]
            results.add(f"card_{model.name}", rows)


def _stamped(model: Model, method: str, results: Results, simulated: bool = False) -> Model:
    assert model.provenance
    origin = {
        "method": method,
        "simulated": simulated or results.data["simulated"],
        "data_sha256": results.data["sha256"] or "",
        "software": f"prehospital {results.versions['prehospital']}",
    }
    return model.changed(provenance=model.provenance.model_copy(update=origin))
