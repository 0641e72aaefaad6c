"""Numbers and names as a reader sees them. What the data cannot give is a dash, never NaN."""

from collections.abc import Callable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

from prehospital.models.card import label_with_unit
from prehospital.study.results import Results, Row
from prehospital.variables import VARIABLES

NOTHING = "–"

Style = Callable[[float | None], str]


def count(number: float | None) -> str:
    return NOTHING if number is None else f"{number:,.0f}"


def _decimals(places: int) -> Style:
    return lambda number: NOTHING if number is None else f"{number:z,.{places}f}".replace("-", "−")


def short(number: float | None) -> str:
    return NOTHING if number is None else f"{number:z.5g}".replace("-", "−")


def cutoff(row: Row) -> str:
    """Rounded away from the flagged side, so that the printed number still flags the value that it stands for."""
    rounding = Context(prec=6, rounding=ROUND_FLOOR if row["rule"] == ">=" else ROUND_CEILING)
    return f"{float(rounding.create_decimal(repr(row['cutoff']))):z.6g}".replace("-", "−")


def percent(share: float | None) -> str:
    """Nothing but 0 and 1 is shown as 0% or 100%."""
    if share is None:
        return NOTHING
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def set_percent(share: float) -> str:
    """A share that a study sets, to the digits that it was given."""
    return f"{100 * share:g}%"


def p_value(p: float | None) -> str:
    return NOTHING if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


one, two, three, four = map(_decimals, (1, 2, 3, 4))


def interval(row: Row, name: str, style: Style = three) -> str:
    """An estimate with its 95% interval."""
    value, low, high = (row.get(name + suffix) for suffix in ("", "_low", "_high"))
    if low is None or high is None:
        return style(value)
    limits = (style(limit).removesuffix("%") for limit in (low, high))
    return f"{style(value)} ({(' to ' if low < 0 else '–').join(limits)})"


def listing(names: Sequence[str], joiner: str = "and") -> str:
    return f" {joiner} ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def variable_label(name: str) -> str:
    return label_with_unit(VARIABLES[name]) if name in VARIABLES else name


def model_label(name: str, results: Results) -> str:
    """A model's name, with its evidence level where that is weak."""
    model = results.tested[name]
    marks = [model.evidence.replace("_", " ")] * (model.evidence in ("single_source", "unverified"))
    marks += ["fitted on simulated patients"] * (model.simulated and not results.data["simulated"])
    return f"{name} ({', '.join(marks)})" if marks else name


def patients(results: Results) -> str:
    return "simulated patients" if results.data["simulated"] else "patients"
