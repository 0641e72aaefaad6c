"""The look that all figures share, and their way to SVG."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from prehospital.study.results import Results, Row

INK, GREY, PALE, BLUE, ORANGE = "#1c2733", "#6b7785", "#dde2e8", "#0072b2", "#d55e00"
WIDTH = 7.4
_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK)  # told apart with colour blindness
_DASHES = ("-", "--", ":")
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none", "svg.hashsalt": "prehospital", "text.parse_math": False,
    "font.family": "sans-serif", "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"], "font.size": 8,
    "text.color": INK, "axes.labelcolor": INK, "axes.edgecolor": GREY, "axes.linewidth": 0.6,
    "axes.spines.top": False, "axes.spines.right": False, "axes.titlesize": 8.5, "axes.titlelocation": "left",
    "axes.titley": 1.0, "axes.axisbelow": True, "grid.color": PALE, "grid.linewidth": 0.5,
    "xtick.color": GREY, "ytick.color": GREY, "xtick.labelcolor": INK, "ytick.labelcolor": INK,
    "legend.frameon": False, "lines.linewidth": 1.4, "lines.markersize": 3.5,
}  # fmt: skip

Arguments = ParamSpec("Arguments")


def drawing(draw: Callable[Arguments, Figure]) -> Callable[..., str]:
    """Makes a function that draws a figure return SVG, marked if its results are of simulated patients."""

    @wraps(draw)
    def to_svg(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        with mpl.rc_context(_STYLE), warnings.catch_warnings(), io.StringIO() as svg:
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the reader's own fonts draw the text
            figure = draw(*args, **kwargs)
            if any(isinstance(given, Results) and given.data["simulated"] for given in args):
                figure.text(0.995, 0.04 / figure.get_figheight(), "Simulated patients", ha="right", color=ORANGE)
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
            return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", svg.getvalue())  # XML has no control characters

    return to_svg


def single(height: float, left: float = 0.7, right: float = 0.3) -> tuple[Figure, Axes]:
    """One plot with margins in inches. A fixed layout draws several times faster than a fitted one."""
    figure = Figure((WIDTH, height))
    return figure, figure.add_axes((left / WIDTH, 0.6 / height, 1 - (left + right) / WIDTH, 1 - 0.75 / height))


def panels(titles: Sequence[str], x_label: str, y_label: str, most_across: int = 4) -> tuple[Figure, list[Axes]]:
    """A small plot for each title."""
    across = max(2, min(len(titles), 3 if len(titles) in (5, 6, 9) else most_across))
    down, width = -(-len(titles) // across), (WIDTH - 0.4) / across
    tall = min(width, 2.4)
    height = down * tall + 0.35
    figure = Figure((WIDTH, height))
    axes = []
    for position, title in enumerate(titles):
        left, bottom = 0.75 + position % across * width, height - (position // across + 1) * tall + 0.2
        plot = figure.add_axes((left / WIDTH, bottom / height, (width - 0.58) / WIDTH, (tall - 0.52) / height))
        plot.set_title(title)
        plot.xaxis.set_major_locator(MaxNLocator(8 - across, steps=[1, 2, 5, 10]))
        plot.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        axes.append(plot)
    figure.text((0.4 + min(len(titles), across) * width / 2) / WIDTH, 0.12 / height, x_label, ha="center")
    figure.text(0.08 / WIDTH, 0.5 + 0.2 / height, y_label, rotation=90, va="center")
    return figure, axes


def line_style(position: int) -> dict[str, Any]:
    return {"color": _COLOURS[position % len(_COLOURS)], "linestyle": _DASHES[position // len(_COLOURS) % 3]}


def in_percent(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):g}%")


def columns(rows: Sequence[Row], *names: str) -> list[list[Any]]:
    return [[row[name] for row in rows] for name in names]


def dots_with_intervals(plot: Axes, x: Sequence[float], rows: Sequence[Row], name: str) -> None:
    value, low, high = columns(rows, name, f"{name}_low", f"{name}_high")
    plot.vlines(x, low, high, color=BLUE, linewidth=0.8)
    plot.plot(x, value, "o", color=BLUE)
