"""The figures of discrimination, calibration and usefulness."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from prehospital.report.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALE,
    columns,
    dots_with_intervals,
    drawing,
    in_percent,
    line_style,
    panels,
    single,
)
from prehospital.report.wording import interval, model_label, three
from prehospital.study.results import Results, Row


def models_in(results: Results, table: str) -> dict[str, list[Row]]:
    """Each model's rows of a table for the test set, under the model's label."""
    found = {model_label(name, results): results.rows(table, model=name, set="test") for name in results.tested}
    return {label: rows for label, rows in found.items() if rows}


@drawing
def forest(results: Results, labels: Sequence[str], rows: Sequence[Row], name: str, x_label: str) -> Figure:
    """An estimate and its interval on each line."""
    figure, plot = single(0.9 + 0.26 * len(rows), left=0.4 + 0.068 * min(max(map(len, labels)), 40), right=1.6)
    for line, row in enumerate(rows):
        if row[f"{name}_low"] is not None:
            plot.hlines(line, row[f"{name}_low"], row[f"{name}_high"], color=BLUE, linewidth=1.6)
        plot.text(1.03, line, interval(row, name), transform=plot.get_yaxis_transform(), va="center")
    plot.plot([row[name] for row in rows], range(len(rows)), "o", color=BLUE, markersize=5)
    plot.set_yticks(range(len(rows)), [label[:40] for label in labels])
    plot.set(ylim=(len(rows) - 0.4, -0.6), xlabel=x_label)
    plot.grid(axis="x")
    return figure


@drawing
def roc(results: Results, curves: dict[str, list[Row]], areas: dict[str, float | None]) -> Figure:
    figure, plot = single(4.2, right=3.25)
    plot.plot([0, 1], [0, 1], color=PALE)
    for position, (label, rows) in enumerate(curves.items()):
        points = columns(rows, "false_positive_rate", "sensitivity")
        plot.plot(*points, label=f"{three(areas[label])}  {label[:36]}", **line_style(position))
    plot.set(xlim=(0, 1), ylim=(0, 1.005), xlabel="1 − specificity", ylabel="Sensitivity")
    in_percent(plot.xaxis, plot.yaxis)
    plot.legend(loc="upper left", bbox_to_anchor=(1.03, 1), title="AUROC", alignment="left")
    return figure


@drawing
def calibration(results: Results, curves: dict[str, list[Row]]) -> Figure:
    figure, plots = panels(list(curves), "Predicted risk", "Observed rate")
    top = min(1, 1.05 * max(max(r["predicted"], r["observed_high"]) for rows in curves.values() for r in rows))
    for plot, rows in zip(plots, curves.values(), strict=True):
        predicted, observed = columns(rows, "predicted", "observed")
        plot.plot([0, 1], [0, 1], color=GREY, linewidth=0.7, linestyle="--")
        plot.plot(predicted, observed, color=BLUE, linewidth=0.7)
        dots_with_intervals(plot, predicted, rows, "observed")
        plot.set(xlim=(0, top), ylim=(0, top))
        in_percent(plot.xaxis, plot.yaxis)
    return figure


@drawing
def score_bands(results: Results, bands: dict[str, list[Row]]) -> Figure:
    figure, plots = panels(list(bands), "Score", "Observed rate (dots) and predicted risk (line)")
    for plot, rows in zip(plots, bands.values(), strict=True):
        scores, predicted = columns(rows, "mean", "predicted")
        dots_with_intervals(plot, scores, rows, "observed")
        if None not in predicted:
            plot.plot(scores, predicted, color=ORANGE)
        plot.set_ylim(0, min(1.02, plot.get_ylim()[1]))
        in_percent(plot.yaxis)
    return figure


@drawing
def risk_distribution(results: Results, histograms: dict[str, list[Row]]) -> Figure:
    figure, plots = panels(list(histograms), "Predicted risk", "Share of patients")
    for plot, rows in zip(plots, histograms.values(), strict=True):
        edges = [0, *(row["risk_below"] for row in rows)]
        for name, colour, side in (("events", ORANGE, 1), ("others", BLUE, -1)):
            counts = [row[name] for row in rows]
            plot.stairs([side * count / max(sum(counts), 1) for count in counts], edges, fill=True, color=colour)
        plot.set_xlim(0, 1)
        in_percent(plot.xaxis)
        plot.yaxis.set_major_formatter(lambda share, _: f"{abs(share):.0%}")
    return figure


@drawing
def decision_curve(results: Results, curves: dict[str, list[Row]]) -> Figure:
    figure, plot = single(3.4, right=2.4)
    for position, (label, rows) in enumerate(curves.items()):
        thresholds, benefits, treat_all = columns(rows, "threshold", "net_benefit", "treat_all")
        plot.plot(thresholds, benefits, label=label[:28], **line_style(position))
    plot.plot(thresholds, treat_all, color=GREY, linestyle="-.", linewidth=1, label="act on everyone")
    plot.axhline(0, color=INK, linewidth=0.7, label="act on nobody")
    top = 1.15 * max(treat_all[0], 0.01)
    plot.set(xlim=(0, thresholds[-1]), ylim=(-top / 8, top), xlabel="Risk at which to act", ylabel="Net benefit")
    in_percent(plot.xaxis)
    plot.legend(loc="upper left", bbox_to_anchor=(1.03, 1))
    return figure
