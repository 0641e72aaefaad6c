"""How well predicted risks agree with what happened. A tally's values are risks here."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from prehospital.stats.arrays import Floats, Integers
from prehospital.stats.estimate import UNDEFINED, Estimate, proportion, wald
from prehospital.stats.logistic import LogisticFit, fit_logistic
from prehospital.stats.tally import Tally, equal_shares

CLIP = 1e-8
SMALLEST_BIN = 30


@dataclass(frozen=True)
class Calibration:
    n: int
    events: int
    expected: float
    """The sum of the risks."""
    observed_expected: Estimate
    """Above 1, risks are too low. The interval is Wilson's for the event rate, over the mean risk."""
    intercept: Estimate
    """Calibration in the large: the slope is fixed at 1. Above 0, risks are too low."""
    joint_intercept: Estimate
    """The intercept fitted together with `slope`."""
    slope: Estimate
    """Below 1, risks are too extreme."""
    brier: float | None
    """The mean squared difference between risk and outcome."""
    clipped: int
    """Patients whose risk was nearer than `CLIP` to 0 or 1, and was moved there for the regressions only."""


@dataclass(frozen=True)
class RiskBin:
    n: int
    events: int
    predicted: float
    """The mean risk."""
    observed: Estimate


def calibration(t: Tally) -> Calibration:
    """Summaries of calibration, with the regression of outcome on logit risk (Cox 1958; Wald intervals).

    A coefficient with no finite estimate (one outcome only, separation, a constant risk) is undefined.
    """
    require_risks(t)
    if not t.n:
        return Calibration(0, 0, 0.0, UNDEFINED, UNDEFINED, UNDEFINED, UNDEFINED, None, 0)
    sizes = t.sizes
    design = np.array([np.ones(len(sizes)), finite_log_odds(t.values)]).T
    shifted = fit_logistic(design[:, :1], t.events, sizes, offset=design[:, 1])
    joint = fit_logistic(design, t.events, sizes)
    expected = float(sizes @ t.values)
    return Calibration(
        n=t.n,
        events=t.n_events,
        expected=expected,
        observed_expected=observed_over_expected(t.n_events, t.n, expected),
        intercept=_coefficient(shifted, 0),
        joint_intercept=_coefficient(joint, 0),
        slope=_coefficient(joint, 1),
        brier=float(t.events @ (1 - t.values) ** 2 + t.others @ t.values**2) / t.n,
        clipped=int(sizes[(t.values < CLIP) | (t.values > 1 - CLIP)].sum()),
    )


def finite_log_odds(risks: ArrayLike) -> Floats:
    return np.asarray(logit(np.clip(risks, CLIP, 1 - CLIP)))


def observed_over_expected(events: int, n: int, expected: float) -> Estimate:
    rate, mean_risk = proportion(events, n), expected / n
    if mean_risk < np.finfo(np.float64).tiny:
        return UNDEFINED
    return Estimate(*(x and x / mean_risk for x in (rate.value, rate.low, rate.high)))


def calibration_curve(t: Tally, bins: int = 10) -> list[RiskBin]:
    """Observed against predicted risk in at most `bins` groups, from the lowest risk up.

    Deciles would put every high risk in one group when most patients are at very low risk. So the groups
    hold equal shares of a weight that is half patients and half expected events, or one risk each if there
    are that few. Equal risks stay together, and a group under `SMALLEST_BIN` patients joins a neighbour.
    """
    require_risks(t)
    if bins < 1:
        raise ValueError("A calibration curve needs at least one bin.")
    if not t.n:
        return []
    sizes = t.sizes
    expected = sizes * t.values
    starts = equal_shares(sizes / t.n + expected / expected.sum(), bins) if len(sizes) > bins else np.arange(len(sizes))
    starts = _without_small_bins(starts, sizes)
    totals = (np.add.reduceat(column, starts).tolist() for column in (sizes, t.events, expected))
    return [RiskBin(n, events, risks / n, proportion(events, n)) for n, events, risks in zip(*totals, strict=True)]


def require_risks(t: Tally) -> None:
    """Refuse points or percentages where probabilities are meant."""
    if t.values.size and not 0 <= t.values[0] <= t.values[-1] <= 1:
        raise ValueError(f"Risks lie between 0 and 1, but these run from {t.values[0]} to {t.values[-1]}.")


def _without_small_bins(starts: Integers, sizes: Integers) -> Integers:
    """Join the smallest bin to its smaller neighbour until none is too small."""
    while len(starts) > 1 and (counts := np.add.reduceat(sizes, starts)).min() < SMALLEST_BIN:
        smallest = counts.argmin()
        below, _, above = np.r_[np.inf, counts, np.inf][smallest : smallest + 3]
        starts = np.delete(starts, smallest if below <= above else smallest + 1)
    return starts


def _coefficient(fit: LogisticFit, index: int) -> Estimate:
    if not fit.converged or fit.aliased.any():
        return UNDEFINED
    return wald(fit.coefficients[index], fit.covariance[index, index])
