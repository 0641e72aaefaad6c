"""The models that a study learns from its training patients."""

from collections.abc import Sequence

from prehospital.cohort.cohort import Cohort
from prehospital.errors import InputError
from prehospital.learn.autoscore import learn_autoscore
from prehospital.learn.learned import CannotLearn, Learned
from prehospital.learn.recalibration import recalibrate, with_risk_groups
from prehospital.models import Model
from prehospital.study.definition import AnyDerivation
from prehospital.study.predictors import unfit
from prehospital.study.results import Results
from prehospital.variables import VARIABLES


def with_predictors(
    derivation: AnyDerivation, unnamed: Sequence[str], training: Cohort, results: Results
) -> AnyDerivation:
    """A derivation that names no predictors takes those candidates that the training patients allow."""
    if derivation.predictors or derivation.variables:
        return derivation
    predictors = []
    for name in unnamed:
        if why := unfit(name, training, name in derivation.not_measured):
            results.leave_out(name, "column", why)
        else:
            predictors.append(name)
    if not predictors:
        raise InputError("No column can serve as a predictor by default. Name some with --predictors.")
    if unknown := [name for name in predictors if name not in VARIABLES]:
        results.notes.append(
            f"{derivation.name}: these candidates are not variables that the product knows, so check that each"
            f" is known on arrival: {', '.join(unknown)}."
        )
    return derivation.model_copy(update={"predictors": tuple(predictors)})


def derive(derivation: AnyDerivation, training: Cohort, results: Results) -> Learned:
    learned = learn_autoscore(derivation, training, results.study.seed)
    model = learned.model
    if training.outcome == "died" or "risk_groups" in results.study.evaluation.model_fields_set:
        model = with_risk_groups(model, results.study.evaluation.risk_groups)
    return Learned(_stamped(model, derivation.method, results), learned.tables, learned.notes)


def recalibrated(model: Model, training: Cohort, results: Results) -> Model:
    """The model with this registry's risks, or as it was if they cannot be fitted."""
    try:
        local = _stamped(recalibrate(model, training), "recalibration", results, model.simulated)
    except CannotLearn as why:
        results.notes.append(f"{model.name} was not recalibrated: {why}.")
        return model
    results.written[model.name] = local
    return local


def _stamped(model: Model, method: str, results: Results, simulated: bool = False) -> Model:
    assert model.provenance
    origin = {
        "method": method,
        "simulated": simulated or results.data["simulated"],
        "data_sha256": results.data["sha256"],
        "software": f"prehospital {results.versions['prehospital']}",
    }
    return model.changed(provenance=model.provenance.model_copy(update=origin))
