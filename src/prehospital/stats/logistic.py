"""Logistic regression on cells of patients who share their predictors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from prehospital.stats.arrays import Floats, Mask

_MAX_STEPS = 100
_TOLERANCE = 1e-12
_ALIASED_BELOW = 1e-11
_SINGULAR_BELOW = 1e-14


@dataclass(frozen=True, eq=False)
class LogisticFit:
    coefficients: Floats
    covariance: Floats
    """The inverse of the information, penalty included."""
    deviance: float
    """-2 log-likelihood without the penalty, summed over patients: R's glm on one row a patient."""
    converged: bool
    """False where no maximum exists (separation). The numbers are then finite, but not estimates."""
    aliased: Mask
    """Columns that earlier ones explain. Their coefficients and covariances are 0."""


def fit_logistic(
    design: ArrayLike,
    events: ArrayLike,
    sizes: ArrayLike,
    *,
    offset: ArrayLike | None = None,
    penalty: ArrayLike | None = None,
    start: ArrayLike | None = None,
) -> LogisticFit:
    """Maximum likelihood by damped Newton steps, for `events` among `sizes` patients in each row.

    Counts may be fractions. `design` brings its own intercept column. A `penalty` matrix P adds b'Pb/2 to
    the negative log-likelihood, and aliased columns that it tells apart are kept.
    """
    x, events, sizes = _finite(design), _finite(events), _finite(sizes)
    rows, width = x.shape
    offset = np.zeros(rows) if offset is None else _finite(offset)
    penalty = np.zeros((width, width)) if penalty is None else _finite(penalty)
    if not events.shape == sizes.shape == offset.shape == (rows,):
        raise ValueError("Events, sizes and offset need one value for each row of the design.")
    if (events < 0).any() or (events > sizes * (1 + 1e-9)).any():
        raise ValueError("A cell's events must lie between 0 and its size.")
    if not (filled := sizes > 0).all():
        x, events, sizes, offset = x[filled], events[filled], sizes[filled], offset[filled]

    rate = (events.sum() + 0.5) / (sizes.sum() + 1)
    weights = sizes * rate * (1 - rate)
    information = _cross_product(x, weights) + penalty
    kept = _independent(information)
    block = np.ix_(kept, kept)
    if not kept.all():
        x = x[:, kept]
    # As near as the columns come to giving everyone the overall rate: safe where a given start fails.
    level = _inverse(information[block]) @ (weights * (logit(rate) - offset) @ x)

    coefficients, covariance = np.zeros(width), np.zeros((width, width))
    for first in [level] if start is None else [_finite(start)[kept], level]:
        coefficients[kept], converged = _newton(x, events, sizes, offset, penalty[block], first)
        if converged:
            break
    log_odds = x @ coefficients[kept] + offset
    _, weights = _residuals_and_weights(log_odds, events, sizes)
    covariance[block] = _inverse(_cross_product(x, weights) + penalty[block])
    return LogisticFit(coefficients, covariance, deviance(log_odds, events, sizes), converged, ~kept)


def deviance(log_odds: Floats, events: ArrayLike, sizes: ArrayLike) -> float:
    """-2 log-likelihood, summed over patients, so the same however they are grouped into cells."""
    events, sizes = np.asarray(events, dtype=np.float64), np.asarray(sizes, dtype=np.float64)
    wrong_side = (sizes - events) @ np.maximum(log_odds, 0) - events @ np.minimum(log_odds, 0)
    return 2 * float(sizes @ np.log1p(np.exp(-np.abs(log_odds))) + wrong_side)


def _newton(
    x: Floats, events: Floats, sizes: Floats, offset: Floats, penalty: Floats, coefficients: Floats
) -> tuple[Floats, bool]:
    def loss_at(log_odds: Floats, coefficients: Floats) -> float:
        return deviance(log_odds, events, sizes) + float(coefficients @ penalty @ coefficients)

    log_odds = x @ coefficients + offset
    loss = loss_at(log_odds, coefficients)
    for _ in range(_MAX_STEPS):
        residuals, weights = _residuals_and_weights(log_odds, events, sizes)
        gradient = residuals @ x - penalty @ coefficients
        information = _cross_product(x, weights) + penalty
        step = _inverse(information) @ gradient
        change = x @ step
        furthest = np.abs(change).max(initial=0)
        if gradient @ step < _TOLERANCE * (loss + 1):
            # Under separation the loss levels off too, but each step still moves some log-odds by 1,
            # until the information in that direction is lost to rounding.
            settled = furthest < 0.5 and _full_rank(information, _SINGULAR_BELOW)
            return (coefficients + step, True) if settled else (coefficients, False)
        reach = np.abs(log_odds).max(initial=5)
        for fraction in reach / max(furthest, reach) * 0.5 ** np.arange(40):
            moved = log_odds + fraction * change, coefficients + fraction * step
            if (moved_loss := loss_at(*moved)) < loss:
                break
        else:
            break
        (log_odds, coefficients), loss = moved, moved_loss
    return coefficients, False


def _residuals_and_weights(log_odds: Floats, events: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Worked out from the less likely outcome, whose chance keeps its digits where the other rounds to 1."""
    odds = np.exp(-np.minimum(np.abs(log_odds), 200))  # Capped, so that no weight underflows to 0.
    unlikely = sizes * odds / (1 + odds)
    return np.where(log_odds < 0, events - unlikely, events - sizes + unlikely), unlikely / (1 + odds)


def _cross_product(x: Floats, weights: Floats) -> Floats:
    weighted = x.T * np.sqrt(weights)
    return weighted @ weighted.T


def _unit_diagonal(matrix: Floats) -> tuple[Floats, Floats]:
    """A cross-product matrix freed of its columns' units, and what it was divided by."""
    norms = np.sqrt(matrix.diagonal())
    norms[norms == 0] = 1
    scale = np.outer(norms, norms)
    return matrix / scale, scale


def _inverse(information: Floats) -> Floats:
    """The inverse, kept finite and positive definite where rounding has made the matrix singular."""
    scaled, scale = _unit_diagonal(information)
    values, vectors = np.linalg.eigh(scaled)
    inverse: Floats = (vectors / np.maximum(values, 1e-15)) @ vectors.T / scale
    return inverse


def _full_rank(cross_product: Floats, tolerance: float) -> bool:
    return bool((np.linalg.eigvalsh(_unit_diagonal(cross_product)[0]) > tolerance).all())


def _independent(cross_product: Floats) -> Mask:
    """Which columns are not linear combinations of those before them, whatever their units."""
    kept = np.ones(len(cross_product), dtype=np.bool_)
    if not _full_rank(cross_product, _ALIASED_BELOW):
        for column in range(len(kept)):
            so_far = np.flatnonzero(kept[: column + 1])
            kept[column] = _full_rank(cross_product[np.ix_(so_far, so_far)], _ALIASED_BELOW)
    return kept


def _finite(values: ArrayLike) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if not np.isfinite(array).all():
        raise ValueError("A logistic regression cannot take NaN or infinite values.")
    return array
