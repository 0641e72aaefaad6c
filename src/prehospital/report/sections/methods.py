"""The methods as a paper would state them, and what it takes to repeat the run."""

from collections.abc import Iterator

from prehospital.cohort.imputation import DRAWS
from prehospital.models.card import outcome_label
from prehospital.report.blocks import Block, Table, Text
from prehospital.report.sections import engine
from prehospital.report.wording import count, listing, set_percent
from prehospital.study.results import Results

_LEARNERS = {
    "joint": "by a joint search for up to {max_variables} variables and {max_rows} bands with round cuts, fitted to a"
    " blend of the outcomes and a smooth additive model's risks, with the smallest points that kept its AUROC",
    "autoscore": "with AutoScore: a random forest ranked the candidates, numbers were cut at their 5th, 20th, 80th"
    " and 95th percentiles, and the coefficients of a logistic regression on the bands were scaled to 100 points",
    "gam": "from a penalised additive logistic model: bands were cut at round numbers wherever a curve crossed a step"
    " of {step:g} log-odds, and a logistic regression on the bands gave a point for each step",
    "network": "as a neural network with hidden units {hidden}, trained by Adam with dropout of {dropout:g}"
    " and early stopping on a tenth of the training patients, and then calibrated",
}


def blocks(results: Results) -> Iterator[Block]:
    study = results.study
    yield Text(f"The outcome was {outcome_label(results.outcome)}. {_split(results)}", "Design.")
    yield from engine.methods(results)
    ways: dict[str, list[str]] = {}
    for derivation in study.derive:
        way = _LEARNERS[derivation.method].format(**derivation.model_dump())
        way += ", with inputs hidden at random so that it can do without any" * getattr(derivation, "masked", False)
        way += ", for each community and then as their weighted mean" * bool(
            results.rows("site_weights", model=derivation.name)
        )
        inputs = ", ".join(results.tested[derivation.name].input_names)
        ways.setdefault(way, []).append(f"{derivation.name} ({inputs})")
    for way, names in ways.items():
        yield Text(f"{listing(names)} {'were each' if len(names) > 1 else 'was'} derived {way}.", "Derivation.")
    if assumed := [
        f"{name} counted an unknown {what} as {level}"
        for name, own in study.compare.assume.items()
        if name in results.tested
        for what, level in own.items()
    ]:
        yield Text(f"{listing(assumed)}.", "Comparators.")
    yield Text(
        f"An impossible, contradictory or unreadable value counted as missing. {_imputation(results)}Each model was"
        " evaluated on the patients that it could score, and two models were compared on those that they shared.",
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
    digest = results.data["sha256"]
    data = (
        f"The data's SHA-256 is {digest}." if digest else "The data have no SHA-256, so record their version yourself."
    )
    yield Text(
        f"Seed {study.seed}; {software}. {data} Every number is in results.json and tables/, and every figure in"
        " figures/.",
        "Repeating the run.",
    )


def _split(results: Results) -> str:
    split = results.study.split
    if split.method == "none":
        return "The models were applied as they are to all eligible patients, who form the test set."
    share = set_percent(split.test) if isinstance(split.test, float) else "year"
    test = {
        "random": f"a random {share} of patients" + ", stratified by outcome" * ("engine" not in results.data),
        "temporal": f"the patients from {split.test_from} on" if split.test_from else f"the latest {share} of patients",
        "site": "all patients of " + (listing(split.test_sites) or "some sites, drawn at random"),
    }[split.method]
    tuning = f" A random {100 * split.validation:.3g}% of the rest formed the validation set." * bool(split.validation)
    return (
        f"The test set was {test}{', within each site' * split.per_site}.{tuning} Bands, points, cut-offs and"
        " recalibration were learned without the test set."
    )


def _imputation(results: Results) -> str:
    settings = results.study.imputation
    if settings.method == "none":
        return ""
    draws = settings.draws_for(results.rows("sets", set="train")[0]["n"])
    times = "once" if draws == 1 else f"{draws} times (pooled by Rubin's rules)"
    how = (
        f"Missing values were imputed by {settings.rounds} rounds of chained equations with predictive mean matching. "
    )
    if settings.method == "paper":
        return f"{how}Training patients were imputed {times} and each held-out set once, with hospital data. "
    return (
        f"{how}Training patients were imputed {times}, with their outcome. Held-out patients were imputed {DRAWS} times"
        " from scene data alone, and got their mean risk and their median score. "
    )
