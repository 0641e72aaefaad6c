"""Who changes risk group from one model to another."""

from collections.abc import Iterator

from prehospital.learn.recalibration import GROUPS
from prehospital.report.blocks import Block, Table, Text
from prehospital.report.wording import count, interval, model_label, percent, set_percent
from prehospital.study.results import Results, Row


def blocks(results: Results) -> Iterator[Block]:
    if not (pairs := results.rows("net_reclassification")):
        return
    first = pairs[0]["model_a"]
    low, high = map(set_percent, results.study.evaluation.risk_groups)
    yield Text(f"A test patient is at low risk under {low}, at high risk from {high}, and otherwise intermediate.")
    yield Table(
        f"Net share of patients whom {first} puts in a better-fitting group",
        ["Against", "Shared patients", "With the outcome, moved up", "Without it, moved down"],
        [
            [
                model_label(row["model_b"], results),
                count(row["n"]),
                interval(row, "net_events", percent),
                interval(row, "net_others", percent),
            ]
            for row in pairs
        ],
        note=f"Above 0 favours {first}. A gain on one side is often paid for on the other.",
    )
    for position, pair in enumerate(pairs):
        cells = results.rows("reclassification", model_b=pair["model_b"])
        lines = []
        for who, column in (("All", "n"), ("With the outcome", "events"), ("Without", "others")):
            for group in (*GROUPS, "total"):
                in_line = [cell for cell in cells if group in (cell["group_a"], "total")]
                across = [
                    [cell for cell in in_line if other in (cell["group_b"], "total")] for other in (*GROUPS, "total")
                ]
                lines.append([who * (group == GROUPS[0]), group, *(_sum(found, column) for found in across)])
        yield Table(
            f"{first} (rows) against {model_label(pair['model_b'], results)} (columns)",
            ["Patients", first, *GROUPS, "total"],
            lines,
            text_columns=2,
            note="In brackets, the share of a cell's patients who had the outcome.",
            folded=position > 0,
        )


def _sum(cells: list[Row], column: str) -> str:
    total, events = (sum(cell[name] for cell in cells) for name in (column, "events"))
    return f"{count(total)} ({percent(events / total)})" if column == "n" and total else count(total)
