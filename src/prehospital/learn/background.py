"""What a network's Shapley values compare a patient with: cluster centres, so that no patient is stored."""

import warnings

import numpy as np

from prehospital.learn.learned import CannotLearn
from prehospital.learn.rounding import significant
from prehospital.models.network import Array, Encoder
from prehospital.models.network_format import FEWEST_IN_CENTROID, Centroid
from prehospital.variables import Variable

MOST_CENTROIDS = 40
_SAMPLE = 10_000


def centroids(encoder: Encoder, numbers: Array, random: np.random.Generator) -> tuple[Centroid, ...]:
    """k-means on the network's features. The patients of a cluster that is too small join the nearest large one."""
    from scipy.cluster.vq import kmeans2, vq

    complete = np.flatnonzero(~np.isnan(numbers).any(axis=1))
    if len(complete) < 2 * FEWEST_IN_CENTROID:
        raise CannotLearn("too few patients have all of its inputs")
    sample = numbers[random.choice(complete, min(len(complete), _SAMPLE), replace=False)].astype(float)
    features = encoder.features(sample)
    distinct = np.unique(features, axis=0)
    count = min(MOST_CENTROIDS, len(sample) // (2 * FEWEST_IN_CENTROID), len(distinct))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        centres, clusters = kmeans2(features, random.choice(distinct, count, replace=False), minit="matrix")
    clusters = vq(features, centres[np.bincount(clusters, minlength=count) >= FEWEST_IN_CENTROID])[0]
    members = [sample[clusters == cluster] for cluster in np.unique(clusters)]
    return tuple(
        Centroid(patients=len(rows), values=tuple(map(_typical, encoder.variables, rows.T)))
        for rows in members
        if len(rows) >= FEWEST_IN_CENTROID
    )


def _typical(variable: Variable, numbers: Array) -> float | str:
    if variable.kind != "number":
        return variable.choices[np.bincount(numbers.astype(np.intp)).argmax()]
    return float(round(numbers.mean())) if np.all(numbers % 1 == 0) else significant(numbers.mean(), 4)
