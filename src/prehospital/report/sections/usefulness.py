"""Whether acting on the predicted risks would help."""

from collections.abc import Iterator

from prehospital.report import figures
from prehospital.report.blocks import Block, Figure
from prehospital.report.wording import count
from prehospital.study.results import Results


def blocks(results: Results) -> Iterator[Block]:
    if curves := figures.models_in(results, "decision_curve"):
        shared = next(iter(curves.values()))[0]["n"]
        yield Figure(
            "decision_curve",
            figures.decision_curve(results, curves),
            f"Decision curves on the {count(shared)} test patients that all these models can score. Acting on a"
            " model helps where its curve is above both acting on everyone and acting on nobody.",
        )
    if histograms := figures.models_in(results, "risk_distribution"):
        caption = (
            "Predicted risks in test patients with the outcome (orange, upwards) and without it (blue, downwards)."
        )
        yield Figure("risk_distribution", figures.risk_distribution(results, histograms), caption)
