"""How well the models rank patients."""

from collections.abc import Iterator
from itertools import combinations, groupby

from prehospital.report import diagrams, figures
from prehospital.report.blocks import Block, Figure, Table
from prehospital.report.standings import ranked, versus
from prehospital.report.wording import count, interval, model_label, p_value, two
from prehospital.study.results import Results

MOST_IN_MATRIX = 15


def blocks(results: Results) -> Iterator[Block]:
    for held_out in results.held_out_sets:
        complete = {row["model"]: row for row in results.rows("discrimination", set=f"{held_out}_complete_cases")}
        lines = [
            [model_label(row["model"], results), interval(row, "auroc")]
            + [count(row[name]) for name in ("n", "events", "unscored", "unscored_events")]
            + ([interval(alone, "auroc"), count(alone["n"])] if (alone := complete.get(row["model"])) else [])
            for row in results.rows("discrimination", set=held_out)
        ]
        yield Table(
            f"Discrimination in the {held_out} set",
            ["Model", "AUROC (95% CI)", "Patients scored", "Events", "Not scored", "Events not scored"]
            + ["AUROC in complete cases", "Complete cases"] * bool(complete),
            lines,
            note="A patient is not scored when the model does not cover them, or an input is missing"
            + " and could not be imputed" * bool(complete)
            + ".",
            folded=held_out != "test",
        )
    if curves := figures.models_in(results, "roc"):
        areas = {label: rows[0]["auroc"] for label, rows in figures.models_in(results, "discrimination").items()}
        yield Figure("roc", figures.roc(results, curves, areas), "ROC curves in the test set.")
    if rows := results.rows("roc_by_site"):
        by_site = {site: list(points) for site, points in groupby(rows, key=lambda row: row["site"])}
        areas = {row["level"]: row["auroc"] for row in results.rows("subgroups", model=rows[0]["model"], by="site")}
        caption = f"ROC curves of {rows[0]['model']} in the test patients of each of the largest sites."
        yield Figure("roc_by_site", figures.roc(results, by_site, areas), caption)
    if 2 < len(names := [row["model"] for row in ranked(results)]) <= MOST_IN_MATRIX:
        tests = {(a, b): versus(names[a], names[b], results) for a, b in combinations(range(len(names)), 2)}
        caption = "AUROC of the row's model less the column's, above DeLong's p, in the test set. Shaded: p under 0.05."
        yield Figure("delong", diagrams.paired_tests(results, names, tests), caption)
    if pairs := results.rows("delong", set="test"):
        yield Table(
            "Paired differences in AUROC in the test set",
            ["Model A", "Model B", "Shared patients", "A − B (95% CI)", "z", "p"],
            [
                [model_label(row["model_a"], results), model_label(row["model_b"], results), count(row["n"])]
                + [interval(row, "difference"), two(row["z"]), p_value(row["p"])]
                for row in pairs
            ],
            text_columns=2,
            note="DeLong's test on the patients that both models can score. p is not adjusted for many comparisons.",
            folded=len(pairs) > 3,
        )
