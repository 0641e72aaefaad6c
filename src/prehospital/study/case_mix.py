"""The risk model by which sites are compared. By default it knows nothing of the care that they gave."""

from prehospital.cohort.cohort import Patients
from prehospital.errors import InputError, suggest
from prehospital.learn.learned import CannotLearn
from prehospital.learn.recalibration import recalibrate
from prehospital.models import Model
from prehospital.study.results import Results
from prehospital.variables import VARIABLES


def treatments_in(model: Model) -> list[str]:
    return [name for name in model.input_names if name in VARIABLES and VARIABLES[name].role == "treatment"]


def case_mix_model(training: Patients, results: Results) -> Model | None:
    """The chosen model, or else the best of those that score nearly as many patients as any.

    A score without a risk, which is given one here, is taken only if it is chosen or there is no other.
    """
    settings = results.study.sites
    rows = [row for row in results.rows("discrimination", set="test") if row["auroc"]]
    if settings.model:
        names = [row["model"] for row in rows if row["model"] == settings.model]
        if not names:
            choices = suggest(settings.model, [row["model"] for row in rows])
            raise InputError(f"Sites cannot be compared by '{settings.model}': the run did not test it. {choices}")
    else:
        rows = [row for row in rows if row["auroc"] > 0.5]
        rows = [row for row in rows if results.tested[row["model"]].has_risk] or rows
        wide = [row for row in rows if row["n"] >= 0.9 * max(other["n"] for other in rows)]
        names = [row["model"] for row in sorted(wide, key=lambda row: -row["auroc"])]
    several = training.census.patients["site"].drop_nulls().n_unique() > 1
    if not names and several:
        results.notes.append("Sites were not compared: no model told the test patients apart.")
    for model in (results.tested[name] for name in names):
        whole = settings.adjust_for_treatment or not treatments_in(model)
        try:
            if whole and model.has_risk:
                return model
            return recalibrate(model if whole else _without_treatments(model), training)
        except CannotLearn as why:
            results.notes += [f"Sites were not compared by {model.name}: {why}."] * several
    return None


def _without_treatments(model: Model) -> Model:
    terms = tuple(term for term in model.terms if not set(term.inputs) & set(treatments_in(model)))
    if not terms or model.coefficient_rows:
        raise CannotLearn("it cannot do without the treatment that it includes")
    used = {name for term in terms for name in term.inputs}
    inputs = tuple(given for given, name in zip(model.inputs, model.input_names, strict=True) if name in used)
    return model.changed(terms=terms, inputs=inputs)
