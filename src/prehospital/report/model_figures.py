"""The figures that show how a derived model works."""

from collections.abc import Mapping

from matplotlib import colormaps
from matplotlib.figure import Figure

from prehospital.report.canvas import BLUE, GREY, ORANGE, columns, drawing, panels, single
from prehospital.report.wording import variable_label
from prehospital.study.results import Results, Row

ByVariable = Mapping[str, list[Row]]


@drawing
def parsimony(results: Results, rows: list[Row]) -> Figure:
    figure, plot = single(1.1 + 0.22 * len(rows), left=2.6)
    plot.plot(*columns(rows, "auroc", "variables"), "o-", color=BLUE)
    suggested = [row for row in rows if row["suggested"]]
    plot.plot(*columns(suggested, "auroc", "variables"), "D", color=ORANGE, markersize=7, label="suggested")
    plot.set_yticks(
        [row["variables"] for row in rows], [f"{row['variables']}. {variable_label(row['added'])[:36]}" for row in rows]
    )
    plot.set(ylim=(rows[-1]["variables"] + 0.5, 0.5), xlabel="Validation AUROC with this variable and those above it")
    plot.grid()
    plot.legend(loc="lower left")
    return figure


@drawing
def curves_and_bands(results: Results, curves: ByVariable) -> Figure:
    figure, plots = panels(list(map(variable_label, curves)), "", "Log-odds above the safest band", most_across=2)
    for plot, rows in zip(plots, curves.values(), strict=True):
        values, height, low, high, bands = columns(
            rows, "value", "log_odds", "log_odds_low", "log_odds_high", "band_log_odds"
        )
        plot.fill_between(values, low, high, color=BLUE, alpha=0.18, linewidth=0)
        plot.plot(values, height, color=BLUE, label="curve")
        plot.step(values, bands, where="post", color=ORANGE, label="bands")
    plots[0].legend(loc="upper center", fontsize=7)
    return figure


@drawing
def shapley_summary(results: Results, bins: ByVariable, sizes: Mapping[str, float]) -> Figure:
    """A dot for each bin of patients, coloured from the input's lowest values to its highest."""
    figure, plot = single(0.9 + 0.42 * len(bins), left=2.2, right=1.1)
    plot.axvline(0, color=GREY, linewidth=0.6)
    for line, (name, rows) in enumerate(bins.items()):
        order = [position / max(len(rows) - 1, 1) for position in range(len(rows))]
        plot.scatter(
            [100 * row["shapley"] for row in rows], [line + 0.4 * (0.5 - place) for place in order],
            s=[4 * row["n"] ** 0.5 for row in rows], c=colormaps["viridis"](order), alpha=0.8, linewidths=0,
        )  # fmt: skip
        plot.text(1.03, line, f"mean ±{100 * sizes[name]:.1f}", transform=plot.get_yaxis_transform(), va="center")
    plot.set_yticks(range(len(bins)), [variable_label(name)[:34] for name in bins])
    plot.set(ylim=(len(bins) - 0.5, -0.5), xlabel="Shapley value (percentage points of risk)")
    return figure


@drawing
def shapley_dependence(results: Results, bins: ByVariable) -> Figure:
    figure, plots = panels(list(map(variable_label, bins)), "", "Shapley value (percentage points of risk)", 3)
    for plot, rows in zip(plots, bins.values(), strict=True):
        values, levels = columns(rows, "value", "level")
        mean, low, high = (
            [100 * share for share in column]
            for column in columns(rows, "shapley", "tenth_percentile", "ninetieth_percentile")
        )
        plot.axhline(0, color=GREY, linewidth=0.6)
        if any(levels):
            plot.vlines(range(len(rows)), low, high, color=BLUE, alpha=0.3, linewidth=8)
            plot.plot(mean, "o", color=BLUE)
            plot.set(xticks=range(len(rows)), xticklabels=levels, xlim=(-0.6, len(rows) - 0.4))
        else:
            plot.fill_between(values, low, high, color=BLUE, alpha=0.18, linewidth=0)
            plot.plot(values, mean, color=BLUE)
    return figure
