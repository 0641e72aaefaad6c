"""Penalised additive logistic regression with P-splines (Eilers and Marx 1996).

A predictor takes few distinct values, so each term is a table over them, and the normal equations come from
weighted counts of pairs of values. Smoothness is chosen by REML on the working model (Wood and Fasiolo 2017).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import expit, logit

from prehospital.stats.arrays import Floats, Integers, Mask
from prehospital.stats.cross_products import cross_products

BASIS_SIZE = 20
_RIDGE = 1e-3
"""Keeps a level with no events, or a curve that separates the outcomes, finite."""
_WARM_START_ABOVE = 100_000


@dataclass(frozen=True, eq=False)
class Term:
    positions: Integers
    """Each patient's row of `basis`."""
    basis: Floats
    penalty: Floats | None = None


@dataclass(frozen=True, eq=False)
class Effect:
    """A term's log-odds at each of its values. They average to 0 over the patients."""

    log_odds: Floats
    errors: Floats
    degrees_of_freedom: float
    chi_square: float
    unsmoothed: Floats
    """The log-odds that the patients at each value show by themselves (partial residuals)."""
    precisions: Floats
    """The inverse variances of those."""


def smooth(values: Floats, positions: Integers) -> Term:
    """Cubic B-splines on even knots over the ascending `values`, with a second-difference penalty."""
    knots = (values - values[0]) / (values[-1] - values[0]) * (BASIS_SIZE - 3)
    distance = np.abs(knots[:, None] - np.arange(-1, BASIS_SIZE - 1))
    basis = ((2 - distance).clip(0) ** 3 - 4 * (1 - distance).clip(0) ** 3) / 6
    differences = np.diff(np.eye(BASIS_SIZE), 2, axis=0)
    return _centred(positions, basis, differences.T @ differences)


def factor(levels: int, positions: Integers) -> Term:
    return _centred(positions, np.eye(levels), None)


def fit_additive(terms: Sequence[Term], event: Mask, weight: float = 1) -> tuple[float, list[Effect]]:
    """The intercept and each term's effect. Each row counts as `weight` patients."""
    ends = np.cumsum([1, *(term.basis.shape[1] for term in terms)])
    blocks = [slice(start, end) for start, end in pairwise(ends)]
    coefficients, smoothness = np.zeros(ends[-1]), np.ones(len(terms))
    coefficients[0] = logit(event.mean())
    # A first fit on every few rows leaves only two or three passes to make over all of them.
    for step in (len(event) // _WARM_START_ABOVE * 2, 1) if len(event) > _WARM_START_ABOVE else (1,):
        positions, outcomes = [np.ascontiguousarray(t.positions[::step], np.intp) for t in terms], event[::step]
        for _ in range(50):
            information, score, by_value = _derivatives(terms, blocks, positions, outcomes, coefficients)
            information, score = weight * step * information, weight * step * score
            before, target = coefficients, information @ coefficients + score
            coefficients, covariance = _solve_with_best_smoothness(terms, blocks, information, target, smoothness)
            change = coefficients - before
            coefficients = before + change / max(1, _largest_move(terms, blocks, change) / 3)
            if change @ information @ change < 0.01 * step:
                break
    freedom = (covariance * information).sum(axis=1)
    return float(coefficients[0]), [
        Effect(
            term.basis @ coefficients[block],
            np.sqrt(((term.basis @ covariance[block, block]) * term.basis).sum(axis=1)),
            float(freedom[block].sum()),
            float(coefficients[block] @ np.linalg.solve(covariance[block, block], coefficients[block])),
            term.basis @ before[block] + residuals / weights.clip(1e-12),
            weight * weights,
        )
        for term, block, (weights, residuals) in zip(terms, blocks, by_value, strict=True)
    ]


def _centred(positions: Integers, basis: Floats, penalty: Floats | None) -> Term:
    """The term with one coefficient fewer, so that its effect sums to 0 over the patients."""
    sums = np.bincount(positions, minlength=len(basis)) @ basis
    free = np.linalg.qr(sums[:, None], mode="complete")[0][:, 1:]
    return Term(positions, basis @ free, None if penalty is None else free.T @ penalty @ free)


def _derivatives(
    terms: Sequence[Term], blocks: Sequence[slice], positions: Sequence[Integers], event: Mask, coefficients: Floats
) -> tuple[Floats, Floats, list[Floats]]:
    """The log-likelihood's information matrix and gradient; and for each term, both of them value by value."""
    log_odds = np.full(len(event), coefficients[0])
    for term, block, rows in zip(terms, blocks, positions, strict=True):
        log_odds += (term.basis @ coefficients[block])[rows]
    risks = expit(log_odds)
    weights, residuals = risks * (1 - risks), event - risks
    information, score = np.zeros((len(coefficients),) * 2), np.zeros(len(coefficients))
    information[0, 0], score[0] = weights.sum(), residuals.sum()
    by_value: list[Floats] = []
    for term, block, rows in zip(terms, blocks, positions, strict=True):
        sums = np.array([np.bincount(rows, each, len(term.basis)) for each in (weights, residuals)], dtype=float)
        by_value.append(sums)
        information[0, block], score[block] = sums @ term.basis
    information[1:, 0] = information[0, 1:]
    information[1:, 1:] = cross_products(positions, [term.basis for term in terms], weights)
    return information, score, by_value


def _solve_with_best_smoothness(
    terms: Sequence[Term], blocks: Sequence[slice], information: Floats, target: Floats, smoothness: Floats
) -> tuple[Floats, Floats]:
    """The coefficients and their covariance. `smoothness` is updated in place, by Fellner-Schall steps."""
    penalties = [(at, blocks[at], term.penalty) for at, term in enumerate(terms) if term.penalty is not None]
    for _ in range(20):
        penalised = information + _RIDGE * np.eye(len(target))
        for at, block, penalty in penalties:
            penalised[block, block] += smoothness[at] * penalty
        covariance = np.linalg.inv(penalised).astype(float)
        coefficients = covariance @ target
        before = smoothness.copy()
        for at, block, penalty in penalties:
            wiggles = BASIS_SIZE - 2 - smoothness[at] * (covariance[block, block] * penalty).sum()
            roughness = coefficients[block] @ penalty @ coefficients[block]
            smoothness[at] = np.clip(np.maximum(wiggles, 1e-6) / np.maximum(roughness, 1e-14), 1e-3, 1e8)
        if np.allclose(before, smoothness, rtol=0.01):
            break
    return coefficients, covariance


def _largest_move(terms: Sequence[Term], blocks: Sequence[slice], change: Floats) -> float:
    return max(float(np.abs(term.basis @ change[block]).max()) for term, block in zip(terms, blocks, strict=True))
