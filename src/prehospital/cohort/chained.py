"""Chained equations on a matrix of numbers, in which a level is its position and a blank is NaN."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from prehospital.cohort.matching import Donors, chances
from prehospital.stats.arrays import Floats, Integers, Mask

MOST_DONORS = 20_000
_FILLED_AT_ONCE = 50_000
"""Rows. Their features take several times the memory of their values."""
_BORROWED = 100
"""Each class's equation is steadied by this many patients' worth of everyone's."""
_PRECISION = 6
"""Predictions are rounded, so that a row's match does not hang on how a matrix product was batched."""


@dataclass(frozen=True)
class Block:
    """Columns that one donor fills together: one variable, or the GCS examination."""

    columns: tuple[int, ...]
    levels: int = 0
    """How many levels the first column has, or 0 for a number."""
    predicts: bool = True
    """False for what others must not be filled from."""


@dataclass(frozen=True, eq=False)
class Equation:
    weights: Floats
    donors: Donors
    _agreeing: dict[tuple[int, float], Donors] = field(default_factory=dict)

    def draw(self, features: Floats, records: Floats, chance: Floats) -> Floats:
        """Values that agree with each record's known part. NaN where no donor does.

        Column by column, a blank is drawn from the donors who have that column, and takes all that its donor has.
        Complete donors alone would be the wrong ones: a GCS total implies the parts only if it is 3 or 15.
        """
        predicted = (features @ self.weights).round(_PRECISION)
        if records.shape[1] == 1:
            return self.donors.draw(predicted, chance)
        drawn = records.copy()
        for column in range(records.shape[1]):
            lacking = np.flatnonzero(np.isnan(drawn[:, column]))
            codes = np.nan_to_num(drawn[lacking] + 1) @ 32.0 ** np.arange(records.shape[1])
            for code in np.unique(codes):
                rows = lacking[codes == code]
                if (key := (column, code)) not in self._agreeing:
                    self._agreeing[key] = self.donors.agreeing_with(drawn[rows[0]], column)
                if len(self._agreeing[key].predicted):
                    drawn[rows] = self._agreeing[key].draw(predicted[rows], chance[rows])
            chance = chance * 997 % 1
        return drawn


class Chain:
    """An equation for each block and class of patient, learned from `sample`, that can then fill any rows."""

    def __init__(
        self, sample: Floats, classes: Integers, blocks: Sequence[Block], rounds: int, random: np.random.Generator
    ) -> None:
        self.blocks, self.rounds = blocks, rounds
        seen = np.where(np.isnan(sample).all(axis=0), 0, sample)
        self._centres, self._spreads = np.nanmean(seen, axis=0), np.nanstd(seen, axis=0).clip(1e-9)
        self._bends = np.nanquantile(seen, (0.03, 0.2, 0.85), axis=0)
        widths = [len(self._expand(block, sample[:0, block.columns]).T) for block in blocks]
        self._spans = [slice(end - width, end) for width, end in zip(widths, 1 + np.cumsum(widths), strict=True)]
        self._equations: dict[tuple[int, int], Equation] = {}

        features, blank = self._features(sample), self._blanks(sample)
        recorded = [~np.isnan(sample[:, block.columns[0]]) for block in blocks]
        members = {int(label): np.flatnonzero(classes == label) for label in np.unique(classes)}
        products = {label: _cross(features, rows) for label, rows in members.items()}
        for _ in range(rounds if any(rows.any() for rows in blank) else 1):
            for at, block in enumerate(blocks):
                if not recorded[at].any():
                    continue
                unrecorded = {label: own[~recorded[at][own]] for label, own in members.items()}
                observed = {label: products[label] - _cross(features, rows) for label, rows in unrecorded.items()}
                for label, own in members.items():
                    donors, rows = own[recorded[at][own]], own[blank[at][own]]
                    donors = (donors if len(donors) else np.flatnonzero(recorded[at]))[:MOST_DONORS]
                    weights = self._solve(at, observed[label], sum(observed.values(), np.zeros(1)))
                    predicted = (features[donors] @ weights).round(_PRECISION)
                    equation = Equation(weights, Donors.sorted(predicted, sample[donors[:, None], block.columns]))
                    self._equations[at, label] = equation
                    products[label] = observed[label] - _cross(features, rows[recorded[at][rows]])
                    self._redraw(equation, at, rows, sample, features, random.random(len(rows)))
                    products[label] += _cross(features, rows)

    def fill(self, rows: Floats, classes: Integers, keys: np.ndarray) -> Floats:
        """`rows` with their blanks filled. Each row's draws follow from its key."""
        filled = np.empty_like(rows)
        for start in range(0, len(rows), _FILLED_AT_ONCE):
            part = slice(start, start + _FILLED_AT_ONCE)
            filled[part] = self._fill(rows[part], classes[part], keys[part])
        return filled

    def _fill(self, rows: Floats, classes: Integers, keys: np.ndarray) -> Floats:
        filled, features, blank = rows.copy(), self._features(rows), self._blanks(rows)
        changing = [own & block.predicts for own, block in zip(blank, self.blocks, strict=True)]
        again = np.sum(changing, axis=0) > changing  # only a blank that is filled from another needs more turns
        for turn in range(self.rounds):
            for (at, label), equation in self._equations.items():
                lacking = np.flatnonzero(blank[at] & (classes == label) & (again[at] | (turn == 0)))
                chance = chances(keys[lacking], turn * len(self.blocks) + at)
                filled[lacking[:, None], self.blocks[at].columns] = self._redraw(
                    equation, at, lacking, rows, features, chance
                )
        return filled

    def _redraw(
        self, equation: Equation, at: int, rows: Integers, recorded: Floats, features: Floats, chance: Floats
    ) -> Floats:
        block = self.blocks[at]
        drawn = equation.draw(features[rows], recorded[rows[:, None], block.columns], chance)
        features[rows, self._spans[at]] = self._expand(block, drawn)
        return drawn

    def _solve(self, at: int, own: Floats, everyone: Floats) -> Floats:
        """Least squares for a block's first column from the other blocks, from cross products alone.

        For levels, it is the combination of their indicators that the other blocks predict best.
        """
        products = own + everyone * _BORROWED / everyone[0, 0]
        used = np.zeros(len(products), dtype=bool)
        for other, span in enumerate(self._spans):
            used[span] = other != at and self.blocks[other].predicts
        start = self._spans[at].start
        targets = slice(start, start + max(self.blocks[at].levels, 1))
        centred = products - np.outer(products[0], products[0]) / products[0, 0]
        slopes = np.linalg.solve(centred[np.ix_(used, used)] + np.eye(used.sum()), centred[used, targets])
        weights = np.zeros(len(products))
        weights[used] = slopes @ np.linalg.eigh(centred[targets, used] @ slopes)[1][:, -1]
        return weights

    def _blanks(self, rows: Floats) -> list[Mask]:
        return [np.asarray(np.isnan(rows[:, block.columns]).any(axis=1)) for block in self.blocks]

    def _features(self, rows: Floats) -> Floats:
        expanded = [self._expand(block, rows[:, block.columns]) for block in self.blocks]
        return np.hstack([np.ones((len(rows), 1)), *expanded])

    def _expand(self, block: Block, values: Floats) -> Floats:
        """A block as predictors. A number bends at three points, since both low and high vitals mean illness."""
        if block.levels:
            return np.array(values == np.arange(block.levels), dtype=float)
        columns = list(block.columns)
        values = np.where(np.isnan(values), self._centres[columns], values)
        bent = np.minimum(values[:, :1] - self._bends[:, columns[0]], 0) / self._spreads[columns[0]]
        return np.hstack([(values - self._centres[columns]) / self._spreads[columns], bent])


def _cross(features: Floats, rows: Integers) -> Floats:
    taken = features[rows]
    return taken.T @ taken
