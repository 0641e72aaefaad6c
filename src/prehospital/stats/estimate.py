"""A number with its 95 % confidence interval."""

import math
from dataclasses import dataclass
from typing import Any

Z95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """Whatever the data cannot give is None: the limits alone, or the value too."""

    value: float | None
    low: float | None
    high: float | None

    @property
    def error(self) -> float | None:
        """The standard error behind a `wald` interval, from its wider side, as the other may be cut."""
        if self.value is None or self.low is None or self.high is None:
            return None
        return max(self.high - self.value, self.value - self.low) / Z95


UNDEFINED = Estimate(None, None, None)


def proportion(successes: float, total: float) -> Estimate:
    """A share with its score interval (Wilson 1927), without continuity correction."""
    successes, total = float(successes), float(total)
    if not 0 <= successes <= total:
        raise ValueError(f"{successes:g} of {total:g} is not a proportion.")
    if not total:
        return UNDEFINED
    centre = successes + Z95**2 / 2
    margin = Z95 * math.sqrt(successes * (total - successes) / total + Z95**2 / 4)
    low = (centre - margin) / (total + Z95**2) if successes else 0.0
    high = (centre + margin) / (total + Z95**2) if successes < total else 1.0
    return Estimate(successes / total, low, high)


def wald(value: float, variance: float, lowest: float = -math.inf, highest: float = math.inf) -> Estimate:
    """A normal interval, cut to the values that the quantity can take."""
    value, margin = float(value), Z95 * math.sqrt(variance)
    return Estimate(value, max(value - margin, lowest), min(value + margin, highest))


def two_sided_p(z: float) -> float:
    """The chance that a standard normal variable lies further from zero than `z`."""
    return math.erfc(abs(z) / math.sqrt(2))


def flatten(found: object = None, **more: object) -> dict[str, Any]:
    """A result's fields as one row, with each estimate beside its `_low` and `_high`."""
    row: dict[str, Any] = {}
    for name, value in ((vars(found) if found else {}) | more).items():
        if isinstance(value, Estimate):
            row |= {name: value.value, f"{name}_low": value.low, f"{name}_high": value.high}
        else:
            row[name] = value
    return row
