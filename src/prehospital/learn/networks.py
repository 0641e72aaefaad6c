"""Neural networks as the CAPSO paper built them, and one that is trained to do without any of its inputs."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

from prehospital.cohort.cohort import Cohort
from prehospital.learn.background import centroids
from prehospital.learn.batches import Sampler, Weighted
from prehospital.learn.derived import derived_model
from prehospital.learn.learned import CannotLearn, Learned, Material, require_events
from prehospital.learn.rounding import significant
from prehospital.learn.settings import Derivation
from prehospital.models.format import Provenance, RiskLine
from prehospital.models.network import Array, Encoder, Predictor
from prehospital.models.network_format import Layer, Network, Scale
from prehospital.stats.arrays import Mask
from prehospital.stats.logistic import deviance, fit_logistic

FEWEST_EVENTS = 200
FEWEST_RECORDED = 200
HELD_BACK = 0.1
MOST_CHECKED = 4_000
"""Held-back patients with each outcome, by whom a round is judged."""
COMMON_PER_RARE = 3
"""Batches hold this many of the commoner outcome for each of the rarer. The output's bias is corrected for it."""
EPOCHS, FEWEST_ROWS, MOST_ROWS = 20, 100_000, 500_000
NO_OVERFIT_FROM = 1_000
"""Events. From here on, the training patients show the calibration slope. Below, the penalty alone keeps it near 1."""


class NeuralNetwork(Derivation):
    method: Literal["network"]
    hidden: tuple[PositiveInt, ...] = Field((256, 128), min_length=1)
    dropout: float = Field(0.1, ge=0, lt=1)
    masked: bool = False
    """Train with inputs hidden at random, so that it gives a risk from whichever are known."""

    @property
    def required(self) -> tuple[str, ...]:
        return () if self.masked else self.predictors


def learn_network(settings: NeuralNetwork, material: Material) -> Learned:
    # A masked network learns from the real gaps too: a blank often means a sicker patient.
    training = material.recorded if settings.masked else material.training
    require_events(training.events, training.size, FEWEST_EVENTS)
    rare = [name for name in settings.predictors if training.patients[name].count() < FEWEST_RECORDED * training.draws]
    names = [name for name in settings.predictors if name not in rare]
    if rare and not (settings.masked and names):
        raise CannotLearn(f"fewer than {FEWEST_RECORDED} training patients have {', '.join(rare)}")
    numbers = np.array([training.numbers(name) for name in names], dtype=np.float32).T
    usable: Mask = np.isnan(numbers).sum(axis=1) < (len(names) if settings.masked else 1)
    events, patients = (round(int(rows.sum()) / training.draws) for rows in (usable & training.event, usable))
    require_events(events, patients, FEWEST_EVENTS)

    from prehospital.learn.training import Layers, train

    random = np.random.default_rng(material.seed)
    held_back = np.tile(random.random(training.size) < HELD_BACK, training.draws)  # by patient, not by draw
    encodings = tuple(_encoding(name, training, numbers[usable, at]) for at, name in enumerate(names))
    encoder = Encoder([training.variables[name] for name in names], encodings, settings.masked)
    sampler = Sampler(encoder, numbers, training.event, random)
    learning, checking = sampler.by_outcome(usable & ~held_back), sampler.by_outcome(usable & held_back)
    share = float(np.clip(events / patients, 1 / (1 + COMMON_PER_RARE), 1 - 1 / (1 + COMMON_PER_RARE)))
    check = sampler.weighted(checking, MOST_CHECKED, share)

    rarer = min(events, patients - events)
    # Weights and repeated draws must not make a few patients count as many, or chance would stop the training.
    evidence = min(1, HELD_BACK * rarer / (min(share, 1 - share) * len(check[0])))

    def held_back_loss(layers: Layers) -> float:
        return evidence * deviance(Predictor(encoder, layers).run(check[0]).astype(float), *check[1:])

    rows = int(np.clip(EPOCHS * (1 + COMMON_PER_RARE) * rarer, FEWEST_ROWS, MOST_ROWS))
    units = (check[0].shape[1], *settings.hidden, 1)
    layers = train(
        lambda n: sampler.draw(learning, n, share), held_back_loss, units, settings.dropout, rows, random, 1 / rarer
    )
    everyone = sampler.weighted(sampler.by_outcome(usable), 12 * MOST_CHECKED, events / patients)
    predictor = _calibrated(Predictor(encoder, layers), everyone, with_slope=rarer >= NO_OVERFIT_FROM)

    network = Network(
        encodings=encodings,
        masked=settings.masked,
        layers=tuple(Layer(weights=_rounded(w), biases=_rounded(b)) for w, b in predictor.layers),
        background=centroids(encoder, numbers[: training.size], random),
    )
    model = derived_model(
        settings.name, "Neural network", names, training,
        network=network, link="logistic", risk=RiskLine(intercept=0, slope=1),
        provenance=Provenance(method=settings.method, patients=patients, events=events),
    )  # fmt: skip
    return Learned(model, notes=[f"{name} was dropped: too few training patients have it." for name in rare])


def _encoding(name: str, training: Cohort, numbers: Array) -> Scale | tuple[str, ...]:
    variable = training.variables[name]
    known = numbers[~np.isnan(numbers)].astype(float)
    if variable.kind != "number":
        return tuple(variable.choices[at] for at in np.flatnonzero(np.bincount(known.astype(np.intp))))
    sample = known[:: len(known) // 200_000 + 1]
    low, high = np.quantile(sample, (0.0005, 0.9995))
    centre, spread = (measure(sample.clip(low, high)) for measure in (np.mean, np.std))
    centre, spread, low, high = (significant(number, 5) for number in (centre, spread or 1, low, high))
    return Scale(centre=centre, spread=spread, low=low, high=high)


def _calibrated(predictor: Predictor, everyone: Weighted, with_slope: bool) -> Predictor:
    """The level corrected on the training patients, and the slope if it can be."""
    totals = predictor.run(everyone[0]).astype(float)
    design = np.array([np.ones(len(totals)), totals]).T
    line = fit_logistic(design, *everyone[1:])
    level, slope = line.coefficients
    if not (with_slope and line.converged and slope > 0):
        level, slope = fit_logistic(design[:, :1], *everyone[1:], offset=totals).coefficients[0], 1
    weights, biases = predictor.layers[-1]
    return replace(predictor, layers=[*predictor.layers[:-1], (slope * weights, slope * biases + level)])


def _rounded(numbers: Array) -> tuple:  # type: ignore[type-arg]
    return tuple(numbers.astype(float).round(5).tolist())
