"""How each model does by sex, age, site and cardiac arrest."""

from collections.abc import Iterator

from prehospital.report.blocks import Block, Table, Text
from prehospital.report.wording import NOTHING, count, interval, model_label, two
from prehospital.study.results import Results

MOST_LEVELS_SHOWN = 25
_BY = {"sex": "Sex", "age": "Age", "site": "Site", "arrest": "Cardiac arrest"}


def blocks(results: Results) -> Iterator[Block]:
    if "subgroups" not in results.tables:
        return
    yield Text("A model can do well overall and badly in one group. Small groups have wide intervals.")
    for name in results.tested:
        lines, hidden = [], 0
        for by, title in _BY.items():
            rows = results.rows("subgroups", model=name, by=by)
            largest = sorted(rows, key=lambda row: -row["n"])[:MOST_LEVELS_SHOWN]
            hidden += len(rows) - len(largest)
            lines += [
                [title, row["level"], count(row["n"]), count(row["events"]), count(row["unscored"])]
                + [interval(row, "auroc"), interval(row, "observed_expected", two)]
                for row in rows
                if row in largest
            ]
        yield Table(
            f"{model_label(name, results)} in subgroups of the test set",
            ["By", "Group", "Patients scored", "Events", "Not scored", "AUROC (95% CI)", "Observed/expected"],
            lines,
            text_columns=2,
            note=f"{NOTHING} marks what the data cannot give."
            + " In arrest means a recorded arrest, or a pulse or systolic pressure of 0."
            * any("in arrest" in line[1] for line in lines)
            + f" The {hidden:,} smallest sites are only in tables/subgroups.csv." * bool(hidden),
            folded=name != next(iter(results.tested)),
        )
