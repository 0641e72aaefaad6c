"""The figures that compare sites."""

import math
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from matplotlib.transforms import Bbox

from prehospital.report.canvas import BLUE, GREY, INK, ORANGE, columns, drawing, line_style, single
from prehospital.report.wording import interval
from prehospital.study.results import Results, Row

MOST_NAMED = 12


@drawing
def funnel(results: Results) -> Figure:
    sites, limits = results.rows("sites"), results.rows("funnel_limits")
    figure, plot = single(3.8, right=1.9)
    lines = [("95", "95% limits", "--"), ("998", "99.8% limits", "-")]
    if results.rows("site_adjustment")[0]["between_site_sd"] > 0:
        lines.append(("95_by_chance", "95%, by chance alone", ":"))
    for name, label, dashes in lines:
        precisions, low, high = columns(limits, "precision", f"low_{name}", f"high_{name}")
        plot.plot(precisions, low, dashes, color=GREY, linewidth=0.9, label=label)
        plot.plot(precisions, high, dashes, color=GREY, linewidth=0.9)
    plot.axhline(1, color=INK, linewidth=0.6)
    size = 4.5 if len(sites) <= 100 else 2.5
    for outside, marker, colour, label in ((False, "o", BLUE, "within 95%"), (True, "D", ORANGE, "outside 95%")):
        if rows := [row for row in sites if bool(row["outside_95"]) == outside]:
            plot.plot(
                *columns(rows, "precision", "observed_expected"), marker, color=colour, markersize=size, label=label
            )
    reach = 1.25 * max(
        0.05, *(abs(row["observed_expected"] - 1) for row in sites), limits[len(limits) // 2]["high_998"] - 1
    )
    plot.set(xscale="log", ylim=(max(-0.03, 1 - reach), 1 + reach), ylabel="Observed / expected")
    plot.set_xlabel("Precision (grows with the number of events expected)")
    plot.xaxis.set_major_formatter(lambda value, _: f"{value:,g}")
    wide = limits[-1]["precision"] > 15 * limits[0]["precision"]
    plot.xaxis.set_minor_formatter(
        NullFormatter() if wide else lambda value, _: f"{value:,g}" * (f"{value:e}"[0] in "235")
    )
    plot.legend(loc="upper left", bbox_to_anchor=(1.02, 1))
    _name_sites(plot, [row for row in sites if row["outside_95"] or len(sites) <= MOST_NAMED])
    return figure


def _name_sites(plot: Axes, sites: Sequence[Row]) -> None:
    """The most unusual first, each on whichever side covers no earlier name. One with no room goes unnamed."""
    taken: list[Bbox] = []
    ranked = sorted(sites, key=lambda row: -abs(row["observed_expected"] - 1) * row["precision"] ** 0.5)
    for row in ranked[:MOST_NAMED]:
        place, outward = (row["precision"], row["observed_expected"]), 1 if row["observed_expected"] >= 1 else -1
        for shift in (8 * outward, -8 * outward, 17 * outward, -17 * outward)[: 4 if len(sites) <= MOST_NAMED else 1]:
            name = plot.annotate(
                row["site"][:20], place, (0, shift), textcoords="offset points", fontsize=7, ha="center", va="center"
            )
            box = name.get_window_extent()
            if box.y0 < plot.bbox.y0:  # it would cover the axis
                name.xyann = 0, abs(shift)
                box = name.get_window_extent()
            if not box.count_overlaps(taken):
                taken.append(box)
                break
            name.remove()


@drawing
def trend(results: Results, overall: Sequence[Row], sites: Mapping[str, list[Row]]) -> Figure:
    figure, plot = single(3.2, right=1.9)
    periods, ratios, low, high = columns(
        overall, "period", "observed_expected", "observed_expected_low", "observed_expected_high"
    )
    plot.axhline(1, color=GREY, linewidth=0.6)
    plot.fill_between(range(len(periods)), low, high, color=INK, alpha=0.1, linewidth=0)
    lines = plot.plot(ratios, "o-", color=INK, linewidth=2)
    for position, rows in enumerate(sites.values()):
        known = {row["period"]: row["observed_expected"] for row in rows}
        own = [known.get(period, math.nan) for period in periods]
        lines += plot.plot(own, marker=".", linewidth=0.9, **line_style(position))
    every = len(periods) // 10 + 1
    plot.set(xticks=range(0, len(periods), every), xticklabels=periods[::every], ylabel="Observed / expected")
    plot.legend(lines, [site[:22] for site in (overall[0]["site"], *sites)], loc="upper left", bbox_to_anchor=(1.02, 1))
    return figure


@drawing
def left_out(results: Results, cards: Mapping[str, list[Row]]) -> Figure:
    """A forest plot with a line for each card at each site."""
    sites = list(dict.fromkeys(row["site"] for rows in cards.values() for row in rows))
    figure, plot = single(1 + 0.38 * len(sites), left=1.7, right=2.2)
    for (card, rows), shift, marker, colour in zip(cards.items(), (-0.18, 0.18), "os", (BLUE, ORANGE), strict=True):
        for row in rows:
            line = sites.index(row["site"]) + shift
            plot.plot([row["auroc_low"], row["auroc_high"]], [line, line], color=colour)
            plot.plot(row["auroc"], line, marker, color=colour)
            text = f"{interval(row, 'auroc')}  {card}"
            plot.text(1.03, line, text, transform=plot.get_yaxis_transform(), va="center", color=colour, fontsize=7)
    plot.set_yticks(range(len(sites)), [site[:24] for site in sites])
    plot.set(ylim=(len(sites) - 0.5, -0.5), xlabel="AUROC in the community that was left out")
    plot.grid(axis="x")
    return figure
