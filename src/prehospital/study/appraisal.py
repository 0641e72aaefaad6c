"""How far a derived card can be trusted, and what its simplicity costs."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from prehospital.cohort.cohort import Cohort, Patients
from prehospital.cohort.sampling import seeded_sample
from prehospital.learn.methods import AnyDerivation
from prehospital.learn.recalibration import shrunk, with_risk_groups
from prehospital.learn.settings import CardSettings
from prehospital.models import Model
from prehospital.models.card import card_rows
from prehospital.notices import step
from prehospital.stats.arrays import Floats
from prehospital.stats.estimate import flatten
from prehospital.stats.roc import auroc, paired_tests
from prehospital.stats.sample_size import minimum_sample_size, r_squared_at
from prehospital.study.resampling import cross_validate, stability, try_to_learn
from prehospital.study.results import Results, Row

MOST_RESAMPLED = 50_000
"""Above this many patients the held-out set is precise enough by itself, and resampling uses a sample."""
SHRINK_BELOW = 0.9
MOST_BOOSTED = 100_000
ROWS_PER_VARIABLE, PARAMETERS_PER_NUMBER = 4, 3


def appraise(derivation: AnyDerivation, fitted_on: Patients, sets: Mapping[str, Patients], results: Results) -> None:
    if not isinstance(derivation, CardSettings):
        return
    name, seed = derivation.name, results.study.seed
    candidates = [n for n in dict.fromkeys([*derivation.candidates, *results.written[name].input_names]) if n != "site"]
    training, test = (seeded_sample(sets[part].sample, MOST_BOOSTED, seed) for part in ("train", "test"))
    with ThreadPoolExecutor(1) as beside:
        gaps = beside.submit(list, _against_boosting(results.tested[name], candidates, training, test, seed))
        _resample(derivation, fitted_on, results)
        step("Trying other card sizes, and gradient boosting")
        if not derivation.variables:
            sizes = _by_size(derivation, seeded_sample(sets["train"].sample, MOST_RESAMPLED, seed), test, seed)
            results.add("card_sizes", list(sizes), model=name)
    results.add("boosting", gaps.result(), model=name)
    results.add("sample_size", list(_sample_size(name, candidates, fitted_on, results)), model=name)


def _resample(derivation: AnyDerivation, fitted_on: Patients, results: Results) -> None:
    name, study, saved = derivation.name, results.study, results.written[derivation.name]
    if study.imputation.method != "none":
        results.notes.append(f"{name} was appraised on the values as recorded: its resamples were not imputed.")
    if len(fitted_on.sample) < fitted_on.size <= MOST_RESAMPLED:
        results.leave_out(f"the cross-validation of {name}", "results", "it needs every patient in the sample")
    elif fitted_on.size <= MOST_RESAMPLED:
        step(f"Cross-validating {name}")
        if not (folded := list(cross_validate(derivation, fitted_on.sample, saved, study.seed))):
            results.notes.append(f"{name} was not cross-validated: some folds could not give a card or test it.")
        results.add("cross_validation", folded, model=name)
        _shrink_if_overconfident(name, fitted_on, results)
    step(f"Repeating the search for {name}")
    sample = seeded_sample(fitted_on.sample, MOST_RESAMPLED, study.seed)
    results.add("stability", list(stability(derivation, sample, saved, study.resamples, study.seed)), model=name)


def _against_boosting(
    card: Model, candidates: Sequence[str], training: Cohort, test: Cohort, seed: int
) -> Iterator[Row]:
    totals = test.totals(card)
    for inputs, names in (("the card's variables", card.input_names), ("all candidates", candidates)):
        paired = paired_tests({"boosting": _boosted(names, training, test, seed), "card": totals}, test.event)
        found = paired["boosting", "card"]
        yield flatten(
            inputs=inputs, n=found.n, boosting_auroc=found.auroc_a, card_auroc=found.auroc_b, gap=found.difference,
            trained_on=len(training), tested_on=len(test),
        )  # fmt: skip


def _shrink_if_overconfident(name: str, fitted_on: Patients, results: Results) -> None:
    """A card's risks are fitted to the patients who chose it, so on few patients they are too extreme."""
    slope = next((row["slope"] for row in results.rows("cross_validation", model=name)), None)
    if slope is None or slope >= SHRINK_BELOW or not results.is_refitted(name):
        return
    card = shrunk(results.written[name], factor := max(slope, 0), fitted_on)
    results.written[name] = with_risk_groups(card, results.study.evaluation.risk_groups) if card.groups else card
    results.notes.append(
        f"In cross-validation the risks of {name} were too extreme, so the saved card's log-odds were multiplied by"
        f" {factor:.2f}. Its points are unchanged."
    )


def _by_size(derivation: AnyDerivation, training: Cohort, test: Cohort, seed: int) -> Iterator[Row]:
    """Cards with fewer and more variables, each with four rows a variable to spend."""
    assert isinstance(derivation, CardSettings)
    usual, seen = derivation.max_variables, set()
    for size in sorted({*range(1, min(usual, 5) + 1), usual, usual + 2, 2 * usual}):
        rows = derivation.max_rows if size == usual else ROWS_PER_VARIABLE * size
        card = try_to_learn(derivation.model_copy(update={"max_variables": size, "max_rows": rows}), training, seed)
        if card and (shape := (len(card.inputs), len(card_rows(card)))) not in seen:
            seen.add(shape)
            counts = test.by_total(card)
            sizes = {"trained_on": len(training), "tested_on": len(test), "n": counts.n}
            yield flatten(variables=shape[0], rows=shape[1], **sizes, auroc=auroc(counts))


def _boosted(names: Sequence[str], training: Cohort, test: Cohort, seed: int) -> Floats:
    from sklearn.ensemble import HistGradientBoostingClassifier

    names = [name for name in names if training.patients[name].count()]
    trees = HistGradientBoostingClassifier(
        learning_rate=0.15,
        max_iter=200 if training.events >= 50 else 30,
        max_leaf_nodes=8,
        l2_regularization=10,
        early_stopping=min(training.events, len(training) - training.events) >= 50,
        categorical_features=[training.variables[name].kind == "levels" for name in names],
        random_state=seed,
    )
    with threadpool_limits(1, "openmp"):  # its threads stall badly on a busy machine
        return np.asarray(trees.fit(training.matrix(names), training.event).decision_function(test.matrix(names)))


def _sample_size(name: str, candidates: Sequence[str], fitted_on: Patients, results: Results) -> Iterator[Row]:
    honest = [*results.rows("cross_validation", model=name), *results.rows("discrimination", model=name, set="test")]
    if honest[0]["auroc"] is None:
        return
    levels = [fitted_on.sample.patients[candidate].drop_nulls().n_unique() - 1 for candidate in candidates]
    numeric = [fitted_on.variables[candidate].kind == "number" for candidate in candidates]
    parameters = sum(min(n, PARAMETERS_PER_NUMBER) if number else n for n, number in zip(levels, numeric, strict=True))
    rate, area = fitted_on.events / fitted_on.size, float(np.clip(honest[0]["auroc"], 0.55, 0.99))
    r_squared = r_squared_at(area, rate)
    yield {
        "n": fitted_on.size, "events": fitted_on.events, "parameters": parameters, "assumed_auroc": area,
        "r_squared": r_squared, "minimum_n": minimum_sample_size(parameters, r_squared, rate),
    }  # fmt: skip
