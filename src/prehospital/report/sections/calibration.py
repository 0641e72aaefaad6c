"""Whether predicted risks are right."""

from collections.abc import Iterator

from prehospital.models.compiler import plan_of
from prehospital.models.format import RiskCurve
from prehospital.report import figures
from prehospital.report.blocks import Block, Figure, Table, Text
from prehospital.report.wording import count, four, interval, listing, model_label, two
from prehospital.study.results import Results


def blocks(results: Results) -> Iterator[Block]:
    yield from _where_risks_come_from(results)
    for held_out in (name + cases for name in results.held_out_sets for cases in ("", "_complete_cases")):
        if rows := results.rows("calibration", set=held_out):
            clipped = [f"{row['model']} {count(row['clipped'])}" for row in rows if row["clipped"]]
            yield Table(
                f"Calibration in the {held_out.partition('_')[0]} set" + ", complete cases only" * ("_" in held_out),
                [
                    "Model",
                    "Observed/expected",
                    "Intercept, slope fixed at 1",
                    "Slope",
                    "Joint intercept",
                    "Brier score",
                ],
                [
                    [model_label(row["model"], results)]
                    + [
                        interval(row, name, two)
                        for name in ("observed_expected", "intercept", "slope", "joint_intercept")
                    ]
                    + [four(row["brier"])]
                    for row in rows
                ],
                note="Ideal: observed/expected 1, intercepts 0, slope 1. A lower Brier score is better."
                + f" Risks of 0 or 1, clipped for the regressions: {', '.join(clipped)}." * bool(clipped),
                folded=held_out != "test",
            )
    if curves := figures.models_in(results, "calibration_curve"):
        caption = "Observed rate, with 95% interval, against predicted risk in the test set. The diagonal is ideal."
        yield Figure("calibration", figures.calibration(results, curves), caption)
    scores = {model_label(name, results) for name, model in results.tested.items() if not plan_of(model).logistic}
    if bands := {k: rows for k, rows in figures.models_in(results, "score_bands").items() if k in scores}:
        caption = "The observed rate, with 95% interval, at each score or band of scores in the test set."
        yield Figure("score_bands", figures.score_bands(results, bands), caption)


def _where_risks_come_from(results: Results) -> Iterator[Text]:
    local = {name: results.tested[name] for name in results.written if results.tested[name].evidence != "derived"}
    curved = [name for name, model in local.items() if isinstance(model.risk, RiskCurve)]
    if local:
        yield Text(
            f"The risks of {listing(list(local))} were recalibrated on the training patients."
            + f" For {listing(curved)} the data rejected a straight logistic line, so a monotone curve is used."
            * bool(curved)
        )
    if without := [name for name, model in results.tested.items() if not model.has_risk]:
        yield Text(f"No risk is published for {listing(without)}, so only the observed rate per score is shown.")
