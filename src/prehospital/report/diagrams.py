"""The figures that are laid out rather than plotted: the flow of patients, and the matrix of paired tests."""

import textwrap
from collections.abc import Sequence

from matplotlib.figure import Figure

from prehospital.report.canvas import BLUE, GREY, INK, ORANGE, WIDTH, drawing
from prehospital.report.wording import count, p_value, percent, three
from prehospital.study.results import Results, Row

_LINE = 0.17


@drawing
def flow(results: Results) -> Figure:
    first, *steps = results.rows("flow")
    sets = results.rows("sets")
    reasons = [f"{count(step['excluded'])}  {step['reason']}" for step in steps if step["excluded"]]
    lines = [line for reason in reasons for line in textwrap.wrap(reason, 62, subsequent_indent="    ")]
    side = _LINE * (len(lines) + 2)
    height = side + (2.5 if len(sets) > 1 else 1.5)
    figure = Figure((WIDTH, height))
    plot = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(height, 0))
    plot.axis("off")

    def box(x: float, y: float, text: str, colour: str = BLUE, align: str = "center") -> None:
        frame = {"boxstyle": "round,pad=0.6", "facecolor": "white", "edgecolor": colour}
        plot.text(x, y, text, ha=align, va="center", bbox=frame, linespacing=1.5)

    def line(*points: tuple[float, float]) -> None:
        plot.plot(*zip(*points, strict=True), color=GREY, linewidth=0.8)

    stem, middle, eligible = 1.5, 0.65 + side / 2, 1.0 + side
    line((stem, 0.3), (stem, eligible))
    box(stem, 0.3, f"{count(first['remaining'])} records")
    if lines:
        line((stem, middle), (2.8, middle))
        box(2.8, middle, "\n".join(["Excluded", *lines]), GREY, "left")
    box(stem, eligible, f"{count(steps[-1]['remaining'])} eligible")
    for position, row in enumerate(sets * (len(sets) > 1)):
        x = stem + 2.2 * position
        line((stem, eligible), (stem, eligible + 0.4), (x, eligible + 0.4), (x, eligible + 0.9))
        events = f"{count(row['events'])} events ({percent(row['events'] / row['n'])})"
        box(x, eligible + 0.9, f"{row['set']}: {count(row['n'])}\n{events}")
    return figure


@drawing
def paired_tests(results: Results, names: Sequence[str], tests: dict[tuple[int, int], Row]) -> Figure:
    """A triangle of cells. `tests` holds, by row and column, the row's model less the column's."""
    size, cell = len(names) - 1, min(0.8, (WIDTH - 1.3) / (len(names) - 1))
    height = 0.85 + 0.36 * size
    figure = Figure((WIDTH, height))
    plot = figure.add_axes((1.2 / WIDTH, 0.2 / height, cell * size / WIDTH, 0.36 * size / height))
    for (row, column), test in tests.items():
        if test["p"] is not None and test["p"] < 0.05:
            colour = BLUE if test["difference"] > 0 else ORANGE
            plot.fill_between(
                (column - 1.48, column - 0.52), row - 0.46, row + 0.46, color=colour, alpha=0.16, linewidth=0
            )
        text = f"{three(test['difference'])}\n{p_value(test['p'])}"
        plot.text(column - 1, row, text, ha="center", va="center", fontsize=6.5, color=INK)
    plot.set(xlim=(-0.5, size - 0.5), ylim=(size - 0.5, -0.5), frame_on=False)
    plot.set_xticks(range(size), [name[:16] for name in names[1:]], rotation=30, ha="left")
    plot.set_yticks(range(size), [name[:16] for name in names[:-1]])
    plot.tick_params(length=0, labeltop=True, labelbottom=False)
    return figure
