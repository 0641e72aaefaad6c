"""What a reader must know before trusting the answer."""

from collections.abc import Iterator

from prehospital.models.card import describe_evidence, outcome_label
from prehospital.report.sections import engine
from prehospital.report.standings import is_backwards, rarer_outcome
from prehospital.report.wording import count, listing, model_label, percent, three
from prehospital.study.results import Results, Row
from prehospital.variables import VARIABLES

FEW_EVENTS = 100


def cautions(results: Results) -> Iterator[str]:
    yield from _about_the_patients(results)
    yield from _about_the_models(results)
    if left_out := [f"{row['name']} ({row['reason']})" for row in results.rows("left_out", kind="model")]:
        yield f"Left out: {'; '.join(left_out)}."
    if missing := [f"{row['name']} ({row['reason']})" for row in results.rows("left_out", kind="results")]:
        yield f"Left out of this report: {'; '.join(missing)}."
    yield from engine.caution(results)
    yield from results.notes


def _about_the_patients(results: Results) -> Iterator[str]:
    test, rows = results.rows("sets", set="test")[0], results.rows("discrimination", set="test")
    if rarer_outcome(test) < FEW_EVENTS:
        yield (
            f"Of {count(test['n'])} test patients, {count(test['events'])} had the outcome. With under {FEW_EVENTS}"
            " events, or as few without, every figure here is imprecise."
        )
    elif thin := [row["model"] for row in rows if rarer_outcome(row) < FEW_EVENTS]:
        yield f"{listing(thin)}: under {FEW_EVENTS} events could be scored, so the figures are imprecise."
    for row in results.rows("columns", variable=results.outcome):
        if row["unreadable"]:
            yield f"The outcome was unreadable for {count(row['unreadable'])} patients, who were excluded. Check why."
    for row in results.rows("flow", for_missing_value=True):
        if (share := row["excluded"] / (row["excluded"] + row["remaining"])) > 0.1:
            yield f"{row['reason']}: {percent(share)} of patients were excluded. They may differ from the rest."
    if (worst := _most(rows, "unscored")) and worst["n"]:
        yield (
            f"Some patients could not be scored, mostly for a missing value. For {worst['model']} that is"
            f" {count(worst['unscored'])} ({percent(worst['unscored'] / test['n'])}), of whom"
            f" {percent(worst['unscored_events'] / worst['unscored'])} had the outcome, against"
            f" {percent(worst['events'] / worst['n'])} of those scored."
        )
    if results.study.imputation.method != "none" and (worst := _most(rows, "incomplete")):
        yield (
            f"Up to {percent(worst['incomplete'] / worst['n'])} of a model's test patients were scored with an input"
            " imputed or lacking. Results for complete cases stand beside these under Discrimination."
        )
    if (worst := _most(rows, "outside_population")) and worst["outside_population"] >= worst["n"] / 100:
        share = percent(worst["outside_population"] / worst["n"])
        yield f"{share} of the patients scored by {worst['model']} are outside the population that it was built for."


def _about_the_models(results: Results) -> Iterator[str]:
    for row in results.rows("discrimination", set="test"):
        if not row["n"]:
            yield f"{row['model']} could score no test patient."
        elif is_backwards(row):
            yield (
                f"{row['model']} ranks patients backwards (AUROC {three(row['auroc'])})."
                f" Check what 'yes' means in {results.outcome}."
            )
    for outcome in dict.fromkeys(model.outcome for model in results.given.values()):
        if outcome != results.outcome:
            names = listing([name for name, model in results.given.items() if model.outcome == outcome])
            yield f"{names}: built for another outcome ({outcome_label(outcome)}), not for {results.outcome}."
    for name, model in results.given.items():
        if model.provenance and model.provenance.data_sha256 == results.data["sha256"]:
            yield f"{name} was fitted on this very file, so this is no test of it: its figures are too good."
        if model_label(name, results) != name:
            yield f"{name} is {describe_evidence(model)}."
    for row in results.rows("sample_size"):
        if row["n"] < row["minimum_n"]:
            yield (
                f"{row['model']} was fitted on {count(row['n'])} patients, and Riley's minimum is"
                f" {count(row['minimum_n'])}. Its choices may be partly chance: try fewer candidates."
            )
    for name, model in results.written.items():
        if name in results.unvetted and (unknown := [n for n in model.input_names if n not in VARIABLES]):
            yield (
                f"{name} uses {listing(unknown)}, which the product does not know. If any is not known on arrival, the"
                " results are too good: name the predictors yourself."
            )
        if results.is_refitted(name):
            yield (
                f"The figures for {name} come from a model derived without the test patients. The saved one was then"
                " refitted on all patients, so its bands and points can differ."
            )


def _most(rows: list[Row], column: str) -> Row | None:
    return max((row for row in rows if row[column]), key=lambda row: row[column], default=None)
