"""A card for each community, their weights, and how well the combined cards travel."""

from collections.abc import Iterator
from itertools import groupby

from prehospital.learn.communities import OVERALL
from prehospital.models.card import card_rows
from prehospital.report import site_figures
from prehospital.report.blocks import Block, Figure, Table, Text
from prehospital.report.wording import count, four, interval, percent, three, two, variable_label
from prehospital.study.results import Results

MOST_COLUMNS = 8


def blocks(results: Results) -> Iterator[Block]:
    for derivation in results.study.derive:
        if weights := results.rows("site_weights", model=(name := derivation.name)):
            formula = "N^{size_exponent:g} × AUROC^{auroc_exponent:g}".format(**derivation.model_dump())
            yield Text(
                f"{name} is the weighted mean of a card for each community. {name}_pooled is fitted to all together."
            )
            yield Table(
                "Each community's weight",
                ["Community", "Training patients", "Events", "AUROC of its own card", "Weight"],
                [
                    [row["site"], count(row["n"]), count(row["events"]), three(row["auroc"]), percent(row["weight"])]
                    for row in weights
                ],
                note=f"Weights are in proportion to {formula}. The AUROC is from the community's validation patients,"
                " or from its training patients if those lack either outcome.",
            )
            heaviest = sorted(weights, key=lambda row: -row["weight"])[:MOST_COLUMNS]
            yield _cards(name, sorted(row["site"] for row in heaviest), results)
            yield from _travel(name, results)


def _cards(name: str, sites: list[str], results: Results) -> Table:
    combined = [
        {(r.variable, r.band): r.points for r in card_rows(results.tested[card])} for card in (name, f"{name}_pooled")
    ]
    lines = []
    for cells in zip(*(results.rows("site_cards", model=name, site=site) for site in sites), strict=True):
        key = cells[0]["variable"], cells[0]["band"]
        own = [count(cell["points"]) + "*" * (not cell["n"]) for cell in cells]
        lines.append([variable_label(key[0]), key[1], *own, *(count(card.get(key, 0)) for card in combined)])
    note = "Where a community has few patients in a band, its points are drawn towards the pooled fit."
    empty = " * It has none, so the band keeps its pooled place."
    return Table(
        "Points by community",
        ["Variable", "Band", *sites, "Weighted", "Pooled"],
        lines,
        2,
        note + empty * any("*" in c for line in lines for c in line[2:]),
    )


def _travel(name: str, results: Results) -> Iterator[Block]:
    rows = [row for row in results.rows("leave_one_site_out", model=name) if row["auroc"] is not None]
    for mean in (row for row in rows if (row["site"], row["card"]) == (OVERALL, "difference")):
        better = "Neither card clearly"
        if mean["auroc_low"] > 0:
            better = "The weighted card"
        elif mean["auroc_high"] < 0:
            better = "The pooled card"
        yield Text(
            f"Where each was left out, the AUROC of weighted less pooled was {interval(mean, 'auroc', four)}.",
            f"{better} travels better.",
        )
    yield Figure(
        f"leave_one_site_out_{name}",
        site_figures.left_out(
            results, {card: [row for row in rows if row["card"] == card] for card in ("weighted", "pooled")}
        ),
        "Leave-one-site-out validation. Each community's training patients are scored with points from all the other"
        " communities. The variables and cuts stay those of the final card.",
    )
    lines = []
    for site, found in groupby(rows, key=lambda row: row["site"]):
        cards = {row["card"]: row for row in found}
        ratios = [interval(cards.get(card, {}), "observed_expected", two) for card in ("weighted", "pooled")]
        lines.append([site, interval(cards.get("difference", {}), "auroc", four), *ratios])
    headers = ["Left out", "AUROC, weighted less pooled", "Observed/expected, weighted", "Observed/expected, pooled"]
    yield Table("Leave-one-site-out differences and calibration", headers, lines, folded=True)
