"""The risk at each value of a score: log-odds that are a straight line, or a curve that never falls."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, expit

from prehospital.stats.arrays import Floats
from prehospital.stats.logistic import deviance, fit_logistic
from prehospital.stats.tally import Tally

_FEWEST_IN_SEGMENT = 5
_REJECT_LINE_BELOW = 0.01


@dataclass(frozen=True)
class RiskLine:
    """Log-odds of `intercept + slope * value`."""

    intercept: float
    slope: float
    deviance: float


@dataclass(frozen=True, eq=False)
class RiskCurve:
    """Log-odds of `np.interp(value, knots, log_odds)`."""

    knots: Floats
    log_odds: Floats
    deviance: float
    p_against_line: float
    """The likelihood-ratio test of the straight line. It is 1 where the data allow no bend."""

    @property
    def rejects_line(self) -> bool:
        return self.p_against_line < _REJECT_LINE_BELOW


def fit_risk_line(t: Tally) -> RiskLine:
    """The logistic regression of the event on the value. The slope may be negative.

    Only where that has no finite solution, the outcomes are shrunk as by Platt (1999): each of m events
    counts as (m + 1) / (m + 2) of one, and each of n others as 1 / (n + 2).
    """
    if not t.n:
        raise ValueError("A risk cannot be fitted without patients.")
    if not np.isfinite(t.values).all():
        raise ValueError("A risk cannot be fitted to infinite scores.")
    centre = t.values[len(t.values) // 2]
    design = np.array([np.ones(len(t.values)), t.values - centre]).T
    fit = fit_logistic(design, t.events, t.sizes)
    if not fit.converged:
        shrunk = t.events * ((t.n_events + 1) / (t.n_events + 2)) + t.others / (t.n_others + 2)
        fit = fit_logistic(design, shrunk, t.sizes)
    level, slope = fit.coefficients.tolist()
    slope = slope if t.n_events and t.n_others else 0.0
    log_odds = level + slope * design[:, 1]
    return RiskLine(float(level - slope * centre), slope, deviance(log_odds, t.events, t.sizes))


def fit_risk_curve(t: Tally) -> RiskCurve:
    """The most likely piecewise-linear log-odds that never fall, from the lowest value to the highest.

    The test has one degree of freedom for each inner knot, so it errs on the side of the line where the
    risk is nearly flat and the ban on falling binds.
    """
    line, knots = fit_risk_line(t), _knots(t)
    if len(knots) <= 2 and line.slope >= 0:
        return RiskCurve(knots, line.intercept + line.slope * knots, line.deviance, 1.0)
    ramps = ((t.values - knots[:-1, None]) / np.diff(knots)[:, None]).clip(0, 1)
    design = np.vstack([np.ones(len(t.values)), ramps]).T
    start = np.append(line.intercept + line.slope * knots[0], line.slope * np.diff(knots))
    rises = _fit_rises(design, t, start if line.slope > 0 else np.zeros(len(knots)))
    curve_deviance = deviance(design @ rises, t.events, t.sizes)
    gain = max(line.deviance - curve_deviance, 0)
    p = float(chdtrc(len(knots) - 2, gain)) if len(knots) > 2 else 1.0
    return RiskCurve(knots, rises.cumsum(), curve_deviance, p)


def _knots(t: Tally) -> Floats:
    """Both ends, and values at quantiles of the rarer outcome that lie closer together in its tails.

    There are 3 knots below 100 such patients and one more with each doubling, up to 9. An inner knot needs a
    few patients of each outcome since the last knot, and above itself. With that, a finite fit exists.
    """
    last = len(t.values) - 1
    if last < 2:
        return t.values
    rarer = (t.events if t.n_events <= t.n_others else t.others).cumsum()
    count = 3 + int(math.log2(np.clip(rarer[-1] / 50, 1, 64)))
    levels = np.round((1 - np.cos(np.linspace(0, np.pi, count)[1:-1])) / 2, 3)
    kept = [0]
    for index in np.searchsorted(rarer, levels * rarer[-1]).clip(1, last - 1):
        sides = slice(kept[-1], index), slice(index + 1, None)
        if all(counts[side].sum() >= _FEWEST_IN_SEGMENT for counts in (t.events, t.others) for side in sides):
            kept.append(index)
    return t.values[[*kept, last]]


def _fit_rises(design: Floats, t: Tally, rises: Floats) -> Floats:
    """The first knot's log-odds, then each segment's rise, by active sets (Lawson and Hanson 1974).

    `rises` is where to start, and none of them may be negative.
    """
    sizes = t.sizes
    bounded = np.arange(len(rises)) > 0
    free = ~bounded | (rises > 0)
    for _ in range(10 * len(rises)):
        best = np.zeros(len(rises))
        best[free] = fit_logistic(design[:, free], t.events, sizes, start=rises[free]).coefficients
        if (falling := np.flatnonzero(bounded & (best < 0))).size:
            # Go towards the best fit until a segment is flat, and hold that one there.
            room = rises[falling] / (rises[falling] - best[falling])
            rises = rises + room.min() * (best - rises)
            free[falling[room.argmin()]] = False
            rises[bounded & (~free | (rises < 0))] = 0
            continue
        rises = best
        pull = np.where(free, 0, (t.events - sizes * expit(design @ rises)) @ design)
        if pull.max() < 1e-6:
            break
        free[pull.argmax()] = True
    return rises
