"""Exact Shapley values: each input's share of how a patient's risk differs from that of the background."""

from collections.abc import Sequence
from itertools import product
from math import comb

import numpy as np
from numpy.typing import NDArray

from prehospital.models.compiler import plan_of
from prehospital.models.format import Model
from prehospital.models.network import Array, Predictor, predictor_of
from prehospital.variables import Value

MOST_INPUTS = 10
"""Each further input doubles the work."""


def shapley_values(model: Model, numbers: Array, rough: bool = False) -> tuple[Array, float]:
    """A value for each row and input, and the background's mean risk, to which a row's values add to give its own.

    An input that is left out of a coalition takes each centroid's value in turn. All rows must lack the same inputs,
    if any; the background then lacks them too, so that they get 0.
    """
    predictor = predictor_of(model).rough if rough else predictor_of(model)
    background, shares = _background(model)
    background[:, np.isnan(numbers[0])] = np.nan

    inputs, features, centroids = numbers.shape[1], *map(predictor.encoder.features, (numbers, background))
    values, base = np.zeros(numbers.shape), 0.0
    for members in map(np.array, product((False, True), repeat=inputs)):
        worth = _mean_risk(model, predictor, features, centroids, shares, members)
        size = int(members.sum())
        base = base if size else float(worth[0])
        # With a member, a coalition is one of size - 1 that it joined; for the others, it is one to join.
        joined, to_join = (1 / (inputs * comb(inputs - 1, k)) if 0 <= k < inputs else 0 for k in (size - 1, size))
        values += np.outer(worth, np.where(members, joined, -to_join))
    return values, base


def _mean_risk(
    model: Model, predictor: Predictor, features: Array, centroids: Array, shares: Array, members: np.ndarray
) -> Array:
    """Each row's risk with the background in place of the other inputs. What repeats is computed only once."""
    owned = np.repeat(members, model.network.widths)  # type: ignore[union-attr]
    own, row_of = _distinct(np.where(owned, features, 0))
    rest, centroid_of = _distinct(np.where(owned, 0, centroids))
    totals = predictor.run((own[:, None] + rest).reshape(-1, len(owned))).reshape(len(own), len(rest))
    link = plan_of(model).risk
    assert link
    log_odds = link.base + sum(slope * totals.clip(*span) for slope, span in link.ramps)
    risks: Array = (0.5 + 0.5 * np.tanh(log_odds / 2)) @ np.bincount(centroid_of, shares)
    return risks[row_of]


def _distinct(rows: Array) -> tuple[Array, NDArray[np.intp]]:
    """The distinct rows, and each row's place among them. As bytes, they sort many times faster than by `axis=0`."""
    as_bytes = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel()
    _, first, places = np.unique(as_bytes, return_index=True, return_inverse=True)
    return rows[first], places


def explain_patient(model: Model, values: Sequence[Value | None]) -> tuple[float, float, dict[str, float]]:
    """One patient's total, the background's risk, and each known input's Shapley value, the largest first."""
    predictor = predictor_of(model)
    numbers = np.array([predictor.encoder.numbers(values)])
    total = float(predictor.totals(numbers)[0])
    if np.isnan(total) or len(values) > MOST_INPUTS:
        return total, 0, {}
    shares, base = shapley_values(model, numbers)
    known = [at for at in np.argsort(-np.abs(shares[0])) if values[at] is not None]
    return total, base, {model.input_names[at]: float(shares[0, at]) for at in known}


def most_telling(model: Model, values: Sequence[Value | None]) -> str | None:
    """The missing input whose background values would move a masked network's total the most."""
    predictor, (background, shares) = predictor_of(model), _background(model)

    def swing(at: int) -> float:
        trials = np.tile(predictor.encoder.numbers(values), (len(background), 1))
        trials[:, at] = background[:, at]
        return float(np.cov(predictor.totals(trials), aweights=shares, bias=True))

    missing = [at for at, value in enumerate(values) if value is None]
    return model.input_names[max(missing, key=swing)] if missing else None


def _background(model: Model) -> tuple[Array, Array]:
    """The centroids, and the share of patients in each."""
    assert model.network
    sizes = np.array([centroid.patients for centroid in model.network.background])
    numbers = [predictor_of(model).encoder.numbers(centroid.values) for centroid in model.network.background]
    return np.array(numbers), sizes / sizes.sum()
