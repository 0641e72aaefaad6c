"""AutoScore (Xie et al. 2020): rank by a random forest, cut at quantiles, and scale log-odds to 100 points."""

from collections.abc import Sequence
from itertools import islice
from typing import Literal

import numpy as np
import polars as pl

from prehospital.cohort.cohort import Cohort
from prehospital.learn.band_fit import pool_over_draws
from prehospital.learn.banding import Banding, by_cuts
from prehospital.learn.candidates import distinct_predictors, without_overlaps
from prehospital.learn.cards import (
    CardSettings,
    above_lowest,
    card_model,
    coefficient_table,
    first_bandings,
    scale_to,
)
from prehospital.learn.learned import Learned, Material, require_events
from prehospital.learn.tidying import fit_within
from prehospital.stats.arrays import Floats
from prehospital.variables import Variable

QUANTILES = (0.05, 0.2, 0.8, 0.95)
TREES, ROWS_PER_TREE, ROWS_PER_LEAF = 100, 20_000, 20


class AutoScore(CardSettings):
    method: Literal["autoscore"]


def learn_autoscore(settings: AutoScore, material: Material) -> Learned:
    training = material.training
    require_events(training.events, training.size)
    notes: list[str] = []
    tables = {}
    names = distinct_predictors(settings.candidates, training, notes)
    if not settings.variables:
        tables["ranking"] = rank_by_forest(names, training.draw(0), material.seed)
        names = without_overlaps(tables["ranking"]["variable"].to_list())
    offered = first_bandings(names, settings, training, cut_at_quantiles, notes)
    bandings = list(offered if settings.variables else islice(offered, settings.max_variables))
    fit = pool_over_draws(fit_within(bandings, training, settings.max_rows, notes), training)
    points = scale_to(100, above_lowest(fit.log_odds))
    model = card_model(settings.name, "AutoScore card", fit.cells.bandings, points, training)
    return Learned(model, tables | {"coefficients": coefficient_table(fit, points)}, notes)


def rank_by_forest(names: Sequence[str], training: Cohort, seed: int) -> pl.DataFrame:
    """Mean decrease in Gini impurity, the most important variable first."""
    from sklearn.ensemble import RandomForestClassifier

    features = np.array([_ordered(name, training) for name in names], dtype=np.float32).T
    forest = RandomForestClassifier(
        TREES,
        min_samples_leaf=int(np.clip(len(training) // 100, 1, ROWS_PER_LEAF)),
        max_samples=min(len(training), ROWS_PER_TREE),
        n_jobs=-1,
        random_state=seed,
    )
    importance = forest.fit(features, training.event).feature_importances_
    ranking = pl.DataFrame({"variable": names, "importance": importance})
    return ranking.sort("importance", descending=True, maintain_order=True)


def cut_at_quantiles(variable: Variable, numbers: Floats) -> Banding:
    known = numbers[~np.isnan(numbers)]
    distinct = np.unique(known)
    if len(distinct) <= len(QUANTILES) + 1:
        return by_cuts(variable, distinct.tolist(), numbers)
    quantiles = np.quantile(known, QUANTILES)
    cuts = [float(f"{quantile:.3g}") for quantile in quantiles]
    if len(set(cuts)) < len(set(quantiles)):  # three digits cannot tell years or pH values apart
        cuts = [float(f"{quantile:.6g}") for quantile in quantiles]
    # Where many share the lowest value, its quantile would leave nobody below the cut.
    cuts = [distinct[1] if cut <= distinct[0] else cut for cut in cuts]
    return by_cuts(variable, np.ceil(cuts).tolist() if np.all(distinct % 1 == 0) else cuts, numbers)


def _ordered(name: str, training: Cohort) -> Floats:
    """A variable as a tree can split it, with levels in order of event rate and missing values at the middle."""
    numbers = training.numbers(name)
    if training.variables[name].kind == "number":
        return np.where(np.isnan(numbers), np.nanmedian(numbers), numbers).clip(-1e30, 1e30)
    levels = np.nan_to_num(numbers + 1).astype(np.intp)
    rates: Floats = np.bincount(levels, training.event) / np.bincount(levels).clip(1)
    return rates[levels]
