"""A smooth additive model of all the candidates. Its risks are a less noisy target than the outcomes.

Each variable's effect has a Gaussian prior with a smooth part and a rough part. The size of each part is learned from
the data (MacKay's evidence updates), so an idle variable fades out and a true step survives.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.special import expit, logit

from prehospital.learn.joint.bins import Binned
from prehospital.stats.arrays import Floats, Mask
from prehospital.stats.cross_products import column_sums, cross_products

_SMOOTH_COLUMNS, _ROUGH_COLUMNS = 8, 16


def teach(binned: Sequence[Binned], event: Mask, weight: float) -> Floats:
    """Each row's log-odds. A row counts as `weight` patients."""
    parts = [_priors(variable) for variable in binned]
    tables = [np.ones((1, 1)), *map(np.hstack, parts)]
    positions = [np.zeros(len(event), dtype=np.intp), *(variable.bins for variable in binned)]
    widths = [part.shape[1] for own in parts for part in own]
    part_of, precisions = np.repeat(np.arange(len(widths)), widths), np.full(len(widths), 4.0)
    ends = np.cumsum([table.shape[1] for table in tables])
    coefficients = np.append(logit(event.mean()), np.zeros(len(part_of)))
    log_odds = np.full(len(event), coefficients[0])
    for turn in range(12):
        risks = expit(log_odds)
        information = cross_products(positions, tables, weight * risks * (1 - risks))
        target = information @ coefficients + column_sums(positions, tables, weight * (event - risks))
        for _ in range(3 if turn else 1):
            factor = np.linalg.cholesky(information + np.diag(np.append(1e-6, precisions[part_of])))
            root = dtrtri(factor.T)[0]  # the covariance is root @ root.T
            best = root @ (target @ root)
            learned = np.bincount(part_of, 1 - precisions[part_of] * (root**2).sum(axis=1)[1:])
            precisions = ((learned + 0.5) / (np.bincount(part_of, best[1:] ** 2) + 0.02)).clip(1e-2, 1e4)
        changes = np.split(best - coefficients, ends[:-1])
        moves = np.sum(
            [(table @ own)[rows] for table, own, rows in zip(tables, changes, positions, strict=True)], axis=0
        )
        damping = max(1, np.abs(moves).max() / 3)
        coefficients, log_odds = coefficients + (best - coefficients) / damping, log_odds + moves / damping
        if turn > 2 and moves.std() < 0.03:
            break
    return log_odds


def _priors(variable: Binned) -> list[Floats]:
    """For each part, columns over the bins whose independent coefficients have that part's covariance."""
    shares = np.bincount(variable.bins, minlength=variable.size) / len(variable.bins)
    if len(variable.fine.cuts) < 2:
        return [_columns(np.eye(variable.size), shares, variable.size)]
    places = (shares.cumsum() - shares / 2 + np.arange(variable.size) / (variable.size - 2)) / 2
    places -= shares @ places
    apart = np.abs(places[:, None] - places)
    smooth = (1 + 3.5 * apart) * np.exp(-3.5 * apart) + 4 * np.outer(places, places)  # Matérn, and a straight line
    rough = 0.3 * np.exp(-apart)
    smooth[-1] = smooth[:, -1] = rough[-1] = rough[:, -1] = 0
    smooth[-1, -1] = 1  # a blank is like no value
    return [_columns(smooth, shares, _SMOOTH_COLUMNS), _columns(rough, shares, _ROUGH_COLUMNS)]


def _columns(covariance: Floats, shares: Floats, most: int) -> Floats:
    centring = np.eye(len(shares)) - shares
    sizes, directions = np.linalg.eigh(centring @ covariance @ centring.T)
    columns: Floats = (directions * np.sqrt(sizes.clip(0)))[:, 1:][:, -most:]
    return columns
