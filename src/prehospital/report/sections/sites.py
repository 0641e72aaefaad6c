"""Whether any site has more or fewer events than its patients would lead one to expect."""

from collections.abc import Iterator

from prehospital.cohort.sites import MOST_NAMED
from prehospital.models.card import outcome_label
from prehospital.report import site_figures
from prehospital.report.blocks import Block, Figure, Table, Text
from prehospital.report.wording import count, interval, listing, model_label, one, two
from prehospital.stats.funnel import FEWEST_FOR_OVERDISPERSION, LEAST_PRECISION
from prehospital.study.quality import EVERY_SITE
from prehospital.study.results import Results, Row

MOST_IN_TREND = 6
MANY_SITES = 50


def finding(results: Results) -> Iterator[Text]:
    if not (sites := results.rows("sites")):
        return
    outcome, clear = outcome_label(results.outcome), []
    for side, words in (("above", "more"), ("below", "less")):
        if names := [row["site"] for row in sites if row["outside_998"] == side]:
            shown = listing(names[:MOST_NAMED] + [f"{len(names) - MOST_NAMED} more"] * (len(names) > MOST_NAMED))
            clear.append(f"There was clearly {words} {outcome} at {shown} than in like patients of all sites together.")
    if clear and len(sites) >= MANY_SITES:
        clear.append(f"But among {len(sites):,} sites, chance alone would put {one(len(sites) / 500)} that far out.")
    outside = sum(bool(row["outside_95"]) for row in sites)
    by_chance = sum(bool(row["outside_95_by_chance"]) for row in sites)
    widened = f" The limits are widened, as sites vary more than chance explains: {by_chance} would be outside if not."
    yield Text(
        " ".join(clear or ["No site is beyond the 99.8% limits."])
        + f" Outside the 95% limits, where chance would put one site in twenty: {outside} of {len(sites)}."
        + " That is a reason to look closer, not proof of better or worse care." * bool(outside)
        + widened * (by_chance > outside),
        "Sites.",
    )


def blocks(results: Results) -> Iterator[Block]:
    if sites := results.rows("sites"):
        yield from _adjustment(results.rows("site_adjustment")[0], sites, results)
        caption = (
            "Each site's observed over expected events. Larger sites lie to the right, where less is left to chance."
        )
        yield Figure("funnel", site_figures.funnel(results), caption)
        yield Table(
            "Observed against expected events, in all eligible patients",
            ["Site", "Patients", "Not scored", "Observed", "Expected", "Ratio (95% CI)", "Shrunken", "Limits"],
            [
                [row["site"], count(row["n"]), f"{count(row['unscored'])} ({count(row['unscored_events'])})"]
                + [count(row["events"]), one(row["expected"]), interval(row, "observed_expected", two)]
                + [two(row["shrunken"]), _side(row)]
                for row in sites
            ],
            note="In brackets under Not scored: how many of those had the outcome. The shrunken ratio is drawn towards"
            " 1 by as much as the site's own data leave in doubt, and is the better guess for a small site.",
        )
    if len(overall := results.rows("site_trend", site=EVERY_SITE)) > 1:
        largest = [row["site"] for row in sorted(sites, key=lambda row: -row["n"])[:MOST_IN_TREND]]
        by_site = {site: rows for site in sorted(largest) if (rows := results.rows("site_trend", site=site))}
        caption = "Observed over expected events over time: all sites with a 95% interval, and the largest ones."
        yield Figure("site_trend", site_figures.trend(results, overall, by_site), caption)
    if rows := results.rows("site_triss"):
        yield Table(
            "Survival against TRISS as published",
            ["Site", "Patients", "Survivors", "Expected", "W", "Z"],
            [
                [
                    row["site"],
                    count(row["n"]),
                    count(row["survivors"]),
                    one(row["expected_survivors"]),
                    two(row["w"]),
                    two(row["z"]),
                ]
                for row in rows
            ],
            note="W is the extra survivors for each 100 patients. Z beyond ±1.96 is more than chance. TRISS's"
            " coefficients date from 1995, so compare each site with the last row, not only with 0.",
        )


def _adjustment(summary: Row, sites: list[Row], results: Results) -> Iterator[Text]:
    as_given = summary["observed_expected_as_given"]
    yield Text(
        f"Expected events come from {model_label(summary['model'], results)} ({summary['inputs']}), refitted to these"
        " sites together so that they are compared with one another."
        + f" Before that refit, observed/expected over all sites was {two(as_given)}." * (as_given is not None)
        + " Unrecorded case mix can move a site too, and one far from the rest moves the others the opposite way."
    )
    if left_out := summary["treatments_left_out"]:
        yield Text("Adjusting for treatment would hide differences in care, so it was left out.", _treatments(left_out))
    elif kept := summary["treatments_adjusted_for"]:
        yield Text("The study asked to adjust for treatment, which hides differences in care.", _treatments(kept))
    elif results.outcome == "rosc":
        yield Text("Adjusting for it would hide differences in care. This model does not use it.", _treatments("drug"))
    if sum(row["precision"] >= LEAST_PRECISION for row in sites) < FEWEST_FOR_OVERDISPERSION:
        yield Text(
            f"Overdispersion cannot be judged or allowed for: that takes {FEWEST_FOR_OVERDISPERSION} sites, each with"
            f" about {LEAST_PRECISION} expected events or more."
        )
    elif spread := summary["between_site_sd"]:
        yield Text(
            f"Sites vary more than chance explains (overdispersion, SD {two(spread)}), so the limits are widened."
        )
    else:
        yield Text("Most sites vary no more than chance explains (no overdispersion), so the limits are not widened.")


def _treatments(names: str) -> str:
    return f"{listing(names.split(', '))} {'are treatments' if ',' in names else 'is a treatment'}."


def _side(row: Row) -> str:
    if row["outside_998"]:
        return f"{row['outside_998']} 99.8%"
    return f"{row['outside_95']} 95%" if row["outside_95"] else "within"
