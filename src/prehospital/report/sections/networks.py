"""What the networks rely on, and how a masked one does without each input."""

from collections.abc import Iterator

from prehospital.report import model_figures
from prehospital.report.blocks import Block, Figure, Heading, Table
from prehospital.report.wording import count, interval, three, two
from prehospital.study.networks import FEWEST_IN_BIN
from prehospital.study.results import Results


def blocks(results: Results) -> Iterator[Block]:
    for name in results.tested:
        if summary := sorted(results.rows("shapley_summary", model=name), key=lambda row: -row["mean_absolute"]):
            sizes = {row["variable"]: row["mean_absolute"] for row in summary}
            bins = {variable: results.rows("shapley_dependence", model=name, variable=variable) for variable in sizes}
            yield Heading(name)
            yield Figure(
                f"shapley_summary_{name}",
                model_figures.shapley_summary(results, bins, sizes),
                f"How much each input moves the risk from {name}: exact Shapley values of {count(summary[0]['n'])} test"
                f" patients. A dot is at least {FEWEST_IN_BIN} patients. Dark marks low values (or no), light high"
                " ones.",
            )
            yield Figure(
                f"shapley_dependence_{name}",
                model_figures.shapley_dependence(results, bins),
                f"The mean Shapley value in {name} by each input's value, with the 10th to 90th percentile shaded.",
            )
        if patterns := results.rows("missing_patterns", model=name):
            yield Table(
                f"{name} with inputs missing, in the test set",
                ["Missing", "How", "Patients", "AUROC (95% CI)", "Observed/expected", "Slope", "Plain network"],
                [
                    [row["missing"], row["how"], count(row["n"]), interval(row, "auroc")]
                    + [interval(row, "observed_expected", two), interval(row, "slope", two)]
                    + [f"{three(row['plain_auroc'])} ({row['plain_network']})" if row.get("plain_network") else ""]
                    for row in patterns
                ],
                text_columns=2,
                note="Hidden: taken away from patients who have every input. As recorded: the patients who really lack"
                " it, who are often sicker. The last column is the AUROC of a network built on just the inputs left.",
            )
