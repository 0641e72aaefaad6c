"""The answer in plain words: which model did best, by how much, and whether its risks can be trusted."""

from collections.abc import Iterator, Sequence

from prehospital.models.card import outcome_label
from prehospital.report import figures
from prehospital.report.blocks import Block, Bullets, Figure, Heading, Text
from prehospital.report.sections import appraisal, sites
from prehospital.report.sections.cautions import cautions
from prehospital.report.standings import beats_chance, is_backwards, ranked, versus
from prehospital.report.wording import (
    count,
    cutoff,
    four,
    interval,
    listing,
    model_label,
    patients,
    percent,
    set_percent,
    three,
    two,
)
from prehospital.study.results import Results, Row
from prehospital.variables import VARIABLES


def blocks(results: Results) -> Iterator[Block]:
    yield from findings(results)
    if rows := ranked(results):
        labels = [model_label(row["model"], results) for row in rows]
        yield Figure(
            "auroc",
            figures.forest(results, labels, rows, "auroc", "AUROC (0.5 is chance, 1 is perfect)"),
            "The AUROC is the chance that a patient with the outcome scores worse than one without. Each model is"
            " shown on all the test patients that it can score, with a 95% interval.",
        )
    if found := list(cautions(results)):
        yield Heading("Read with care")
        yield Bullets(found)


def findings(results: Results) -> Iterator[Text]:
    rows = ranked(results)
    if not rows:
        yield Text("No model could score test patients both with and without the outcome.", "No answer.")
        return
    # A model that scores few patients, or runs backwards, would decide the verdict for the wrong reason.
    rows = [row for row in rows if row["n"] >= max(other["n"] for other in rows) / 4]
    rows = [row for row in rows if not is_backwards(row)] or rows
    at_scene = [row for row in rows if not _needs_hospital(row["model"], results)] or rows
    yield _verdict(at_scene, results)
    best = at_scene[0]["model"]
    for row in rows:
        if row not in at_scene:
            yield Text(
                f"Its AUROC was {interval(row, 'auroc')}, a difference from {best} of"
                f" {interval(versus(row['model'], best, results), 'difference')}.",
                f"{row['model']} needs hospital findings, so it is only a benchmark.",
            )
    yield _calibration(best, results)
    if not is_backwards(at_scene[0]):
        for row in results.rows("operating_point", model=best, set="test"):
            yield Text(_in_practice(row, results), "In practice.")
    yield from appraisal.finding(results)
    for row in results.rows("tuning"):
        yield Text(
            f"The validation AUROC of {row['model']} went from {four(row['automatic_auroc'])} with the automatic"
            f" variables and cuts to {four(row['edited_auroc'])} with yours, a change of"
            f" {interval(row, 'difference', four)}.",
            "Fine-tuning.",
        )
    yield from sites.finding(results)


def _in_practice(row: Row, results: Results) -> str:
    name = row["model"]
    if row["flagged"] == 1:
        aim = set_percent(results.study.evaluation.sensitivity)
        return f"{name} finds {aim} of those with the outcome only by flagging everyone: too many have its best value."
    return (
        f"Flagging {name} values of {'at least' if row['rule'] == '>=' else 'at most'} {cutoff(row)} picks out"
        f" {percent(row['flagged'])} of patients, and {percent(row['sensitivity'])} of those with the outcome."
        f" Of those flagged, {percent(row['ppv'])} have it."
    ) + " These points are the tested card's, not the refitted one's." * results.is_refitted(name)


def _verdict(rows: Sequence[Row], results: Results) -> Text:
    best, *others = rows
    name, outcome = best["model"], outcome_label(results.outcome)
    area = (
        f"AUROC for {outcome} was {interval(best, 'auroc')} in {count(best['n'])} {patients(results)},"
        f" {count(best['events'])} of them with that outcome."
    )
    if not beats_chance(best):
        return Text(f"The highest was {name}: its {area}", "No model did clearly better than chance.")
    tests = {row["model"]: versus(name, row["model"], results) for row in others}
    tests = {other: test for other, test in tests.items() if test["difference"] is not None}
    if not tests:
        return Text(f"Its {area}", f"{name} did better than chance.")
    level = [other for other, test in tests.items() if (test["difference_low"] or 0) <= 0]
    rival = (level or list(tests))[0]
    style = four if abs(tests[rival]["difference_low"] or 0) < 0.001 else three
    gap = (
        f"{interval(tests[rival], 'difference', style)} on the {count(tests[rival]['n'])} patients that both can score."
    )
    if not level:
        return Text(f"Its {area} It led the next model, {rival}, by {gap}", f"{name} did best.")
    beaten = [other for other in tests if other not in level]
    return Text(
        f"These data cannot tell {name} apart from {listing(level, 'or')}. For {name}, the {area}"
        f" Its difference from {rival} was {gap}" + f" It was clearly ahead of {listing(beaten)}." * bool(beaten),
        "No clear winner.",
    )


def _calibration(name: str, results: Results) -> Text:
    for row in results.rows("calibration", model=name, set="test"):
        detail = (
            f"It predicted {count(row['expected'])} events and there were {count(row['events'])}: observed/expected"
            f" {interval(row, 'observed_expected', two)}, calibration slope {interval(row, 'slope', two)}."
            " Both would be 1 if the risks were exactly right."
        )
        local = ", recalibrated on the training patients," * (name in results.given and name in results.written)
        return Text(detail, f"The risks from {name}{local} {_judge_calibration(row)}.")
    return Text("It ranks patients, but its calibration cannot be judged.", f"{name} gives no risk.")


def _judge_calibration(row: Row) -> str:
    """A fault must be both clear (the interval leaves out 1) and large enough to matter (over 10%)."""
    faults = {"observed_expected": ("too high", "too low"), "slope": ("too extreme", "too close together")}
    if any(row[f"{name}_low"] is None for name in faults):
        return "cannot be judged on these data"
    found = [
        words[row[name] > 1]
        for name, words in faults.items()
        if abs(row[name] - 1) > 0.1 and not row[f"{name}_low"] <= 1 <= row[f"{name}_high"]
    ]
    if found:
        return f"are {listing(found)}"
    precise = all(row[f"{name}_low"] >= 0.8 and row[f"{name}_high"] <= 1.25 for name in faults)
    return "agree with what happened" if precise else "show no clear fault, though the data are too few to be sure"


def _needs_hospital(name: str, results: Results) -> bool:
    inputs = results.tested[name].input_names
    return any(VARIABLES[given].role == "hospital" for given in inputs if given in VARIABLES)
