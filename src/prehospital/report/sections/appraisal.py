"""How far each derived card can be trusted."""

from collections.abc import Iterator
from itertools import groupby

from prehospital.report import figures
from prehospital.report.blocks import Block, Figure, Table, Text
from prehospital.report.wording import count, interval, short, three, two, variable_label
from prehospital.study.appraisal import MOST_RESAMPLED
from prehospital.study.resampling import FOLDS
from prehospital.study.results import Results, Row


def finding(results: Results) -> Iterator[Text]:
    for row in results.rows("cross_validation"):
        yield Text(
            f"With its whole search repeated in {FOLDS} folds, {row['model']} had an AUROC of {interval(row, 'auroc')}."
            f" On the patients that it was fitted to, the saved card shows {three(row['apparent_auroc'])}.",
            "Cross-validation.",
        )


def blocks(results: Results) -> Iterator[Block]:
    for name in dict.fromkeys(row["model"] for row in results.rows("boosting")):
        for row in results.rows("cross_validation", model=name):
            yield Text(
                f"AUROC {interval(row, 'auroc')}, observed/expected {interval(row, 'observed_expected', two)} and"
                f" calibration slope {interval(row, 'slope', two)}. Each fold made its own search.",
                f"{name} in {FOLDS}-fold cross-validation.",
            )
        for row in results.rows("sample_size", model=name):
            yield Text(
                f"Riley's minimum is {count(row['minimum_n'])} patients, for {row['parameters']} candidate parameters,"
                f" this event rate and an AUROC of {two(row['assumed_auroc'])}. {name} was fitted on {count(row['n'])}."
                + " That is too few: expect its variables, cuts and risks to change in new patients."
                * (row["n"] < row["minimum_n"])
                + f" Above {count(MOST_RESAMPLED)} patients, the held-out set stands without cross-validation."
                * (row["n"] > MOST_RESAMPLED),
                "Sample size.",
            )
        if rows := results.rows("stability", model=name):
            yield _stability(rows)
        if sizes := [row for row in results.rows("card_sizes", model=name) if row["auroc"] is not None]:
            labels = [f"{row['variables']} variable{'s' * (row['variables'] > 1)}, {row['rows']} rows" for row in sizes]
            yield Figure(
                f"card_sizes_{name}",
                figures.forest(results, labels, sizes, "auroc", f"AUROC in {_tested_on(sizes[0], results)}"),
                f"Accuracy against card size, from {count(sizes[0]['trained_on'])} training patients. If"
                " you choose a size by this figure, its AUROC will flatter your choice a little."
                + " Because of blanks, these cards score different patients."
                * (len({r["n"] for r in sizes}) > 1),
            )
        boosted = results.rows("boosting", model=name)
        yield Table(
            f"What {name} gives up against gradient boosting, in {_tested_on(boosted[0], results)}",
            ["Boosting on", "Shared patients", "Boosting", name, "Gap (95% CI)"],
            [
                [r["inputs"], count(r["n"]), three(r["boosting_auroc"]), three(r["card_auroc"]), interval(r, "gap")]
                for r in boosted
            ],
            note=f"Boosting was trained on {count(boosted[0]['trained_on'])} training patients, without tuning.",
        )


def _tested_on(row: Row, results: Results) -> str:
    whole = row["tested_on"] == results.rows("sets", set="test")[0]["n"]
    return "the test set" if whole else f"a sample of {count(row['tested_on'])} test patients"


def _stability(rows: list[Row]) -> Table:
    lines = []
    for variable, found in groupby(rows, key=lambda row: row["variable"]):
        whole, *cuts = found
        shown = [
            f"{short(c['cut'])}{'*' * c['on_card']} ({c['share']:.0%})"
            for c in cuts
            if c["on_card"] or c["share"] >= 1 / 3
        ]
        lines.append([variable_label(variable) + "*" * whole["on_card"], ", ".join(shown), f"{whole['share']:.0%}"])
    return Table(
        f"Variables and cuts chosen in {rows[0]['resamples']} random samples of {count(rows[0]['n'])} patients",
        ["Variable", "Cuts", "Chosen"],
        lines,
        text_columns=2,
        note="* On the saved card. A cut that is seldom chosen again is not a sharp threshold in these data.",
    )
