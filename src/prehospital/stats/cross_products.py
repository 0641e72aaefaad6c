"""X'WX for a design whose columns are tables over a few predictors' values, from counts of pairs of values."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from prehospital.stats.arrays import Floats, Integers


def cross_products(positions: Sequence[Integers], tables: Sequence[Floats], weights: Floats) -> Floats:
    """Row i of the design is each table's row `positions[...][i]`, side by side. It is never built."""
    blocks = [
        [(table.T * np.bincount(rows, weights, len(table))) @ table] * len(tables)
        for rows, table in zip(positions, tables, strict=True)
    ]
    for a, b in combinations(range(len(tables)), 2):
        shape = len(tables[a]), len(tables[b])
        by_pair = np.bincount(positions[a] * shape[1] + positions[b], weights, shape[0] * shape[1]).reshape(shape)
        blocks[a][b] = tables[a].T @ by_pair @ tables[b]
        blocks[b][a] = blocks[a][b].T
    return np.block(blocks)


def column_sums(positions: Sequence[Integers], tables: Sequence[Floats], weights: Floats) -> Floats:
    """X'w for the same design."""
    sums = [np.bincount(rows, weights, len(table)) @ table for rows, table in zip(positions, tables, strict=True)]
    return np.concatenate(sums)
