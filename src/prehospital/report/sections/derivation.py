"""How each model was derived."""

from collections.abc import Iterator
from itertools import groupby

from prehospital.learn.ranking import CLOSE_ENOUGH
from prehospital.report import model_figures
from prehospital.report.blocks import Block, Bullets, Figure, Heading, Table
from prehospital.report.sections import engine
from prehospital.report.wording import count, interval, p_value, three, two, variable_label
from prehospital.study.results import Results


def blocks(results: Results) -> Iterator[Block]:
    yield from engine.about_the_search(results)
    if left_out := results.rows("left_out", kind="column"):
        lines = [[row["name"], row["reason"]] for row in left_out]
        yield Table("Columns not used as predictors", ["Column", "Why"], lines, 2, folded=len(lines) > 12)
    for derivation in results.study.derive:
        name = derivation.name
        if results.tested[name].network:
            continue
        yield Heading(f"{name}: {results.tested[name].title}")
        if rows := results.rows("adjustments", model=name):
            yield Bullets(["When refitted, " * (row["fitted_on"] == "all") + row["note"] for row in rows])
        if rows := results.rows("ranking", model=name):
            lines = [[variable_label(row["variable"]), three(row["importance"])] for row in rows]
            yield Table(
                "Candidates, ranked by a random forest" + " on the sample" * engine.is_sampled(results),
                ["Variable", "Importance"],
                lines,
                folded=len(lines) > 12,
            )
        if rows := results.rows("parsimony", model=name):
            suggested = next(row["variables"] for row in rows if row["suggested"])
            caption = (
                f"Validation AUROC as variables are added in order of rank. The suggested number is {suggested}, the"
                f" least within {CLOSE_ENOUGH:g} of the best. The card has {len(results.tested[name].inputs)}."
            )
            yield Figure(f"parsimony_{name}", model_figures.parsimony(results, rows), caption)
        if rows := results.rows("curves", model=name):
            curves = {variable: list(points) for variable, points in groupby(rows, key=lambda row: row["variable"])}
            where = "a sample of the training set" if engine.is_sampled(results) else "the training set"
            caption = f"The additive model's curves with 95% intervals, and the bands cut from them, in {where}."
            yield Figure(f"curves_{name}", model_figures.curves_and_bands(results, curves), caption)
        if rows := results.rows("coefficients", model=name):
            fitted = f"{name}_pooled" if results.rows("site_weights", model=name) else name
            yield Table(
                f"{fitted} as it was tested, and its regression in the training set",
                ["Variable", "Band", "Patients", "Events", "Log-odds (95% CI)", "p", "Points"],
                [
                    [variable_label(row["variable"]), row["band"], count(row["n"]), count(row["events"])]
                    + [
                        "reference" if row["p"] is None else interval(row, "beta", two),
                        p_value(row["p"]),
                        count(row["points"]),
                    ]
                    for row in rows
                ],
                text_columns=2,
                note="The intervals take the variables and bands as given, and a single imputation as true, so they are"
                " narrower than they should be.",
            )
