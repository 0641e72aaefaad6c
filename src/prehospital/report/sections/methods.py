"""The methods as a paper would state them, and what it takes to repeat the run."""

from collections.abc import Iterator

from prehospital.cohort.splits import Split
from prehospital.models.card import outcome_label
from prehospital.report.blocks import Block, Table, Text
from prehospital.report.wording import count, listing
from prehospital.study.results import Results

_LEARNERS = {
    "autoscore": "with AutoScore: a random forest ranked the candidates, numbers were cut at their 5th, 20th, 80th"
    " and 95th percentiles, and the coefficients of a logistic regression on the bands were scaled to 100 points",
}


def blocks(results: Results) -> Iterator[Block]:
    study = results.study
    yield Text(f"The outcome was {outcome_label(results.outcome)}. {_split(study.split)}", "Design.")
    for derivation in study.derive:
        yield Text(f"{derivation.name} was derived {_LEARNERS[derivation.method]}.", "Derivation.")
    yield Text(
        "An impossible, contradictory or unreadable value counted as missing. Each model was evaluated on the"
        " patients that it could score, and two models were compared on the patients that they shared.",
        "Missing values.",
    )
    yield Text(
        "AUROC intervals and paired tests follow DeLong, in each model's declared direction. Proportions have"
        " Wilson intervals. The calibration intercept and slope come from logistic regression on the predicted"
        " log-odds. Intervals are 95% and tests are two-sided.",
        "Statistics.",
    )
    yield Table(
        "How the file was read",
        ["Variable", "Column", "Values", "Unreadable", "Impossible", "Contradictory"],
        [
            [
                row["variable"],
                row["header"],
                *(count(row[k]) for k in ("known", "unreadable", "impossible", "contradictory")),
            ]
            for row in results.rows("columns")
        ],
        text_columns=2,
        folded=True,
    )
    software = listing([f"{name} {version}" for name, version in results.versions.items()])
    yield Text(
        f"Seed {study.seed}; {software}. The data's SHA-256 is {results.data['sha256']}. Every number is in"
        " results.json and tables/, and every figure in figures/.",
        "Repeating the run.",
    )


def _split(split: Split) -> str:
    if split.method == "none":
        return "The models were applied as they are to all eligible patients, who form the test set."
    share = f"{100 * split.test:g}%" if isinstance(split.test, float) else "year"
    test = {
        "random": f"a random {share} of patients, stratified by outcome",
        "temporal": f"the patients from {split.test_from} on" if split.test_from else f"the latest {share} of patients",
        "site": "all patients of " + (listing(split.test_sites) or "some sites, drawn at random"),
    }[split.method]
    tuning = f" A random {100 * split.validation:.3g}% of the rest formed the validation set." * bool(split.validation)
    return (
        f"The test set was {test}{', within each site' * split.per_site}.{tuning} Bands, points, cut-offs and"
        " recalibration were learned without the test set."
    )
