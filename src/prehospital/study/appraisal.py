"""How far a derived card can be trusted, and what its simplicity costs."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from prehospital.cohort.cohort import Cohort
from prehospital.learn.candidates import seeded_sample
from prehospital.learn.cards import CardSettings
from prehospital.learn.methods import AnyDerivation
from prehospital.models.card import card_rows
from prehospital.notices import step
from prehospital.stats.arrays import Floats
from prehospital.stats.estimate import flatten
from prehospital.stats.roc import auroc, paired_tests
from prehospital.stats.sample_size import minimum_sample_size, r_squared_at
from prehospital.stats.tally import tally
from prehospital.study.resampling import cross_validate, stability, totals_from, try_to_learn
from prehospital.study.results import Results, Row

MOST_RESAMPLED = 50_000
"""Above this many patients the held-out set is precise enough by itself, and resampling uses a sample."""
MOST_BOOSTED = 100_000
ROWS_PER_VARIABLE, PARAMETERS_PER_NUMBER = 4, 3


def appraise(derivation: AnyDerivation, everyone: Cohort, sets: Mapping[str, Cohort], results: Results) -> None:
    if not isinstance(derivation, CardSettings):
        return
    name, seed, resamples = derivation.name, results.study.seed, results.study.resamples
    saved, training, test = results.written[name], sets["train"], sets["test"]
    fitted_on = everyone if results.is_refitted(name) else training
    candidates = [n for n in dict.fromkeys([*derivation.candidates, *saved.input_names]) if n != "site"]
    if results.study.imputation.method != "none":
        results.notes.append(f"{name} was appraised on the values as recorded: its resamples were not imputed.")
    if len(fitted_on) <= MOST_RESAMPLED:
        step(f"Cross-validating {name}")
        if not (folded := list(cross_validate(derivation, fitted_on, saved, seed))):
            results.notes.append(f"{name} was not cross-validated: some folds could not give a card or test it.")
        results.add("cross_validation", folded, model=name)
    step(f"Repeating the search for {name}")
    sample = seeded_sample(fitted_on, MOST_RESAMPLED, seed)
    results.add("stability", list(stability(derivation, sample, saved, resamples, seed)), model=name)
    step("Trying other card sizes, and gradient boosting")
    test = seeded_sample(test, MOST_BOOSTED, seed)
    if not derivation.variables:
        results.add(
            "card_sizes",
            list(_by_size(derivation, seeded_sample(training, MOST_RESAMPLED, seed), test, seed)),
            model=name,
        )
    totals, training = totals_from(results.tested[name], test), seeded_sample(training, MOST_BOOSTED, seed)
    for inputs, names in (("the card's variables", results.tested[name].input_names), ("all candidates", candidates)):
        paired = paired_tests({"boosting": _boosted(names, training, test, seed), "card": totals}, test.event)
        found = paired["boosting", "card"]
        row = flatten(n=found.n, boosting_auroc=found.auroc_a, card_auroc=found.auroc_b, gap=found.difference)
        results.add("boosting", [row | {"trained_on": len(training)}], model=name, inputs=inputs)
    results.add("sample_size", list(_sample_size(name, candidates, fitted_on, results)), model=name)


def _by_size(derivation: AnyDerivation, training: Cohort, test: Cohort, seed: int) -> Iterator[Row]:
    """Cards with fewer and more variables, each with four rows a variable to spend."""
    assert isinstance(derivation, CardSettings)
    usual, seen = derivation.max_variables, set()
    for size in sorted({*range(1, min(usual, 5) + 1), usual, usual + 2, 2 * usual}):
        rows = derivation.max_rows if size == usual else ROWS_PER_VARIABLE * size
        card = try_to_learn(derivation.model_copy(update={"max_variables": size, "max_rows": rows}), training, seed)
        if card and (shape := (len(card.inputs), len(card_rows(card)))) not in seen:
            seen.add(shape)
            counts = tally(totals_from(card, test), test.event)
            yield flatten(variables=shape[0], rows=shape[1], trained_on=len(training), n=counts.n, auroc=auroc(counts))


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
    known, unseen = (np.array([cohort.numbers(name) for name in names]).T for cohort in (training, test))
    with threadpool_limits(1, "openmp"):  # its threads stall badly on a busy machine
        return np.asarray(trees.fit(known, training.event).decision_function(unseen))


def _sample_size(name: str, candidates: Sequence[str], fitted_on: Cohort, results: Results) -> Iterator[Row]:
    honest = [*results.rows("cross_validation", model=name), *results.rows("discrimination", model=name, set="test")]
    if honest[0]["auroc"] is None:
        return
    levels = [fitted_on.patients[candidate].drop_nulls().n_unique() - 1 for candidate in candidates]
    numeric = [fitted_on.variables[candidate].kind == "number" for candidate in candidates]
    parameters = sum(min(n, PARAMETERS_PER_NUMBER) if number else n for n, number in zip(levels, numeric, strict=True))
    rate, area = fitted_on.events / len(fitted_on), float(np.clip(honest[0]["auroc"], 0.55, 0.99))
    r_squared = r_squared_at(area, rate)
    yield {
        "n": len(fitted_on), "events": fitted_on.events, "parameters": parameters, "assumed_auroc": area,
        "r_squared": r_squared, "minimum_n": minimum_sample_size(parameters, r_squared, rate),
    }  # fmt: skip
