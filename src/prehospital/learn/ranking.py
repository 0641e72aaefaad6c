"""AutoScore's choice of variables: a random forest's ranking, and what each further variable adds."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.sites import site_numbers
from prehospital.learn.band_fit import predict
from prehospital.learn.banding import Banding
from prehospital.learn.cards import hundred_points
from prehospital.learn.learned import CannotLearn
from prehospital.learn.tidying import fit_within
from prehospital.stats.arrays import Floats
from prehospital.stats.roc import auroc
from prehospital.stats.tally import tally

ROWS_PER_TREE, ROWS_PER_LEAF = 20_000, 20
CLOSE_ENOUGH = 0.01
"""The suggested number of variables is the least whose AUROC is this near the best."""


def rank_by_forest(names: Sequence[str], training: Cohort, seed: int, trees: int) -> pl.DataFrame:
    """Mean decrease in Gini impurity, the most important variable first."""
    from sklearn.ensemble import RandomForestClassifier

    features = np.array([_ordered(name, training) for name in names], dtype=np.float32).T
    forest = RandomForestClassifier(
        trees,
        min_samples_leaf=int(np.clip(len(training) // 100, 1, ROWS_PER_LEAF)),
        max_samples=min(len(training), ROWS_PER_TREE),
        n_jobs=-1,
        random_state=seed,
    )
    importance = forest.fit(features, training.event).feature_importances_
    ranking = pl.DataFrame({"variable": names, "importance": importance})
    return ranking.sort("importance", descending=True, maintain_order=True)


def parsimony(ranked: Sequence[Banding], training: Cohort, tuning: Cohort) -> pl.DataFrame:
    """The validation AUROC of the card on the first variable, the first two, and so on."""
    rows = []
    for size, banding in enumerate(ranked, 1):
        try:
            fit = fit_within(ranked[:size], training, sum(b.card_rows for b in ranked), [])
        except CannotLearn:  # too few patients have all of these variables
            break
        counts = tally(predict(fit.cells.bandings, hundred_points(fit.log_odds), tuning), tuning.event)
        rows.append({"variables": size, "added": banding.name, "n": counts.n, "auroc": auroc(counts).value})
    table = pl.DataFrame(rows, {"variables": int, "added": str, "n": int, "auroc": float}).drop_nulls()
    close = pl.col("auroc") >= pl.col("auroc").max() - CLOSE_ENOUGH
    return table.with_columns(suggested=close & (close.cum_sum() == 1))


def _ordered(name: str, training: Cohort) -> Floats:
    """A variable as a tree can split it, with levels in order of event rate and missing numbers at the middle."""
    if training.variables[name].kind == "number":
        numbers = training.numbers(name)
        return np.where(np.isnan(numbers), np.nanmedian(numbers), numbers).clip(-1e30, 1e30)
    return training.event_rates(site_numbers(training) if name == "site" else training.numbers(name))
