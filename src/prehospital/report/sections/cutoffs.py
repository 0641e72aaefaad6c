"""Each score used as a yes/no test."""

from collections.abc import Iterator, Sequence

from prehospital.report.blocks import Block, Table, Text
from prehospital.report.wording import count, cutoff, interval, model_label, percent, set_percent, short
from prehospital.study.results import Results, Row

_MEASURES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "accuracy": "Accuracy",
    "ppv": "PPV",
    "npv": "NPV",
    "undertriage": "Undertriage",
    "overtriage": "Overtriage",
}


def blocks(results: Results) -> Iterator[Block]:
    settings = results.study.evaluation
    aim = f"{'at least' if settings.cutoff_rule == 'at_least' else 'nearest to'} {set_percent(settings.sensitivity)}"
    chosen = (
        "on the training patients"
        if results.rows("sets", set="train")
        else "on these same patients, which flatters it a little"
    )
    yield Text(
        f"Each cut-off is one that the score can take, with sensitivity {aim}, chosen {chosen}. Undertriage is the"
        " share of patients with the outcome who are missed. Overtriage is the share of those flagged who do not"
        " have it."
    )
    for held_out in results.held_out_sets:
        if rows := results.rows("operating_point", set=held_out):
            yield Table(
                f"At the chosen cut-off, in the {held_out} set",
                ["Model", "AUROC", "Flags", *_MEASURES.values()],
                [
                    [
                        model_label(row["model"], results),
                        interval(overall, "auroc"),
                        _rule(row),
                        *_shares(row, list(_MEASURES)),
                    ]
                    for row in rows
                    for overall in results.rows("discrimination", set=held_out, model=row["model"])
                ],
                note="Each with its 95% interval.",
                folded=held_out != "test",
            )
    for position, name in enumerate(dict.fromkeys(row["model"] for row in results.rows("conversion"))):
        yield Table(
            f"Conversion table for {model_label(name, results)}",
            [
                "Cut-off",
                "Risk at that score",
                "Class-weighted probability",
                "Patients flagged",
                "Sensitivity",
                "Specificity",
                "PPV",
            ],
            [
                [_rule(row), interval(row, "risk", percent), percent(row["class_weighted_probability"])]
                + _shares(row, ["flagged", "sensitivity", "specificity", "ppv"])
                for row in results.rows("conversion", model=name)
            ],
            note="The risk is the calibrated absolute risk, from the training patients. The class-weighted probability"
            " is what the P-ROSC paper prints: it supposes that half of all patients have the outcome, and is no"
            " patient's chance. The other columns are from the test set.",
            folded=position > 0,
        )
    for name in results.tested:
        if rows := results.rows("cutoffs", model=name, set="test"):
            bands = results.rows("score_bands", model=name, set="test")[:: results.tested[name].sign]
            shown = ["sensitivity", "specificity", "ppv", "npv"]
            yield Table(
                f"{model_label(name, results)}: each band of scores, and a cut-off there, in the test set",
                ["Score", "Patients", "Observed rate", "Cut-off", *(_MEASURES[measure] for measure in shown)],
                [
                    [
                        _band(band),
                        count(band["n"]),
                        interval(band, "observed", percent),
                        _rule(row),
                        *_shares(row, shown),
                    ]
                    for band, row in zip(bands, rows, strict=True)
                ],
                folded=True,
            )


def _rule(row: Row) -> str:
    return f"{'≥' if row['rule'] == '>=' else '≤'}\u00a0{cutoff(row)}"


def _band(row: Row) -> str:
    return " to ".join(dict.fromkeys(map(short, (row["lowest"], row["highest"]))))


def _shares(row: Row, measures: Sequence[str]) -> list[str]:
    return [interval(row, measure, percent) for measure in measures]
