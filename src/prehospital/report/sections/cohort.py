"""Who was studied: the flow of patients, the sets, and the baseline table."""

from collections.abc import Iterator, Mapping

from prehospital.report import diagrams
from prehospital.report.blocks import Block, Figure, Table
from prehospital.report.wording import NOTHING, count, p_value, percent, short, variable_label
from prehospital.study.results import FEWEST_DESCRIBED, Results, Row


def blocks(results: Results) -> Iterator[Block]:
    yield Figure("flow", diagrams.flow(results), "The flow of patients through the study.")
    yield Table(
        "Flow of patients",
        ["Step", "Excluded", "Remaining"],
        [
            [
                row["reason"] + f" ({row['note']})" * bool(row["note"]),
                count(row["excluded"] if n else None),
                count(row["remaining"]),
            ]
            for n, row in enumerate(results.rows("flow"))
        ],
        note="Each patient is counted under the first rule that excludes them.",
        folded=all(row["excluded"] is not None for row in results.rows("flow")),
    )
    sets = results.rows("sets")
    yield Table(
        "Sets",
        ["Set", "Period", "Sites", "Patients", "Events", "Event rate"],
        [
            [
                row["set"],
                _period(row),
                count(row.get("sites")),
                count(row["n"]),
                count(row["events"]),
                percent(row["events"] / row["n"]),
            ]
            for row in sets
        ],
        text_columns=2,
    )
    if "baseline" in results.tables:
        groups = {"All": "all", "With the outcome": "event", "Without": "no_event"}
        by_outcome = {title: results.rows("baseline", set="all", group=group) for title, group in groups.items()}
        yield _baseline_table("Patients by outcome", by_outcome, with_p=True)
        if len(sets) > 1:
            by_set = {row["set"]: results.rows("baseline", set=row["set"], group="all") for row in sets}
            yield _baseline_table("Patients by set, as recorded", by_set, folded=True)
            for name in by_set:
                by_outcome = {title: results.rows("baseline", set=name, group=group) for title, group in groups.items()}
                yield _baseline_table(f"Patients by outcome in the {name} set", by_outcome, with_p=True, folded=True)
        if "baseline_imputed" in results.tables:
            by_set = {row["set"]: results.rows("baseline_imputed", set=row["set"], group="all") for row in sets}
            yield _baseline_table("Patients by set, after imputation (the first draw)", by_set, folded=True)


def _period(row: Row) -> str:
    return f"{row['first_month']} to {row['last_month']}" if row.get("first_month") else NOTHING


def _baseline_table(caption: str, groups: Mapping[str, list[Row]], with_p: bool = False, folded: bool = False) -> Table:
    found = [{(row["variable"], row["level"]): row for row in rows} for rows in groups.values()]
    keys = list(dict.fromkeys(key for group in found for key in group))
    lines = []
    for variable in dict.fromkeys(variable for variable, _ in keys):
        levels = [level for name, level in keys if name == variable]
        levels = ["yes"] if set(levels) == {"no", "yes"} else [level for level in levels if level] or [""]
        totals = [next(row for (name, _), row in group.items() if name == variable) for group in found]
        for level in levels:
            first = level == levels[0]
            cells = [_cell(group.get((variable, level)), total) for group, total in zip(found, totals, strict=True)]
            p = [p_value(totals[0]["p"]) if first else ""] * with_p
            lines.append([variable_label(variable) if first else "", level, *cells, *p])
        if any(total["missing"] for total in totals):
            lines.append(["", "missing", *(count(total["missing"]) for total in totals), *[""] * with_p])
    note = "Median [quartiles] (mean ± SD), or count / patients with a value (share)."
    note += " p is from the Mann-Whitney or chi-square test." * with_p
    return Table(caption, ["Variable", "", *groups, *["p"] * with_p], lines, 2, note, folded)


def _cell(row: Row | None, total: Row) -> str:
    if total["n"] < FEWEST_DESCRIBED or (row and not row["level"] and row.get("median") is None):
        return NOTHING
    if row and not row["level"]:
        return f"{short(row['median'])} [{short(row['q1'])}, {short(row['q3'])}] ({row['mean']:.4g} ± {row['sd']:.3g})"
    found = row["count"] if row else 0
    return f"{count(found)} / {count(total['n'])} ({percent(found / total['n'])})"
