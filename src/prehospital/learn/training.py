"""Training a network in JAX: Adam with a falling rate, dropout, a penalty on weights, and early stopping."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from prehospital.models.network import Array

Layers = list[tuple[Any, Any]]
Batches = Callable[[int], tuple[Array, Array]]
"""Draws this many rows of features, with their outcomes."""

BATCH = 256
ROUNDS = 12
PATIENCE = 6
CHANCE = 4
"""A held-back deviance this near the least is as good, and the later round has learned at a finer rate."""
PEAK_RATE = 4e-3
_ADAM = optax.scale_by_adam()


def train(
    draw: Batches,
    held_back_loss: Callable[[Layers], float],
    units: Sequence[int],
    dropout: float,
    rows: int,
    random: np.random.Generator,
    penalty: float,
) -> Layers:
    """The layers from the round with the least held-back loss, within a budget of `rows` drawn.

    `penalty` times the sum of squared weights is added to a batch's mean loss.
    """
    steps = max(rows // (BATCH * ROUNDS), 4)
    layers: Layers = [
        (random.normal(0, np.sqrt(1 / before), (before, after)).astype(np.float32), np.zeros(after, np.float32))
        for before, after in pairwise(units)
    ]
    rates = PEAK_RATE * (1 + np.cos(np.linspace(0, np.pi, ROUNDS * steps, dtype=np.float32))) / 2
    state, best, least, waited = _ADAM.init(layers), layers, np.inf, 0
    for round_rates in rates.reshape(ROUNDS, steps):
        features, outcomes = draw(steps * BATCH)
        # Rows come in random order, so one dropout mask for each place in a batch is a fresh one for each patient.
        kept = ((random.random((BATCH, units[-2])) >= dropout) / (1 - dropout)).astype(np.float32)
        batches = features.astype(np.float32).reshape(steps, BATCH, -1), outcomes.reshape(steps, BATCH), round_rates
        layers, state = jax.device_get(_run_round(layers, state, kept, batches, penalty))
        if (loss := held_back_loss(layers)) < least + CHANCE:
            best, least, waited = layers, min(loss, least), 0
        elif (waited := waited + 1) == PATIENCE:
            break
    return best


@jax.jit
def _run_round(layers: Layers, state: Any, kept: Any, batches: Any, penalty: float) -> tuple[Layers, Any]:
    def loss(layers: Layers, units: Any, outcomes: Any) -> Any:
        for weights, biases in layers[:-1]:
            units = jax.nn.relu(units @ weights + biases)
        totals = (units * kept) @ layers[-1][0][:, 0] + layers[-1][1]
        size = sum(jnp.sum(weights**2) for weights, _ in layers)
        return jnp.mean(optax.sigmoid_binary_cross_entropy(totals, outcomes)) + penalty * size

    def step(carried: tuple[Layers, Any], batch: Any) -> tuple[tuple[Layers, Any], None]:
        (layers, state), (features, outcomes, rate) = carried, batch
        directions, state = _ADAM.update(jax.grad(loss)(layers, features, outcomes), state)
        return (jax.tree.map(lambda now, direction: now - rate * direction, layers, directions), state), None

    return jax.lax.scan(step, (layers, state), batches)[0]
