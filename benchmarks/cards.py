"""The card learners on real patients, beside FasterRisk.

Each file has complete predictors and the outcome `y`. Fold k tests the rows whose position modulo 5 is k. A card has
at most 5 variables and 20 rows. FasterRisk takes up to an hour over all five folds. Given fewer, it is timed on those,
and its five-fold AUROC is the recorded one.
"""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import polars as pl
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score

import prehospital
from benchmarks.bench import Bench
from benchmarks.measure import fresh, python_peer, timed
from benchmarks.tables import Line, accuracy, faster, targets
from prehospital.estimators import AutoScoreClassifier, GamCardClassifier, JointCardClassifier

FASTERRISK = {"crash2": 0.8287, "gusto": 0.8091, "ist": 0.7876}
"""Recorded from FasterRisk 0.1.10 over all five folds."""
R_AUTOSCORE = {"crash2": 0.8125, "gusto": 0.7784, "ist": 0.7748}
"""Recorded from AutoScore 1.1.0 with its defaults over all five folds, with up to 25 rows. It is not run here."""


def ours(learner: BaseEstimator, file: Path) -> tuple[float, float]:
    """The mean test AUROC of the whole-number score, and the mean seconds for one fit."""
    patients, areas, times = pl.read_csv(file, infer_schema_length=None), [], []
    for fold in range(5):
        train, test = (patients.filter((pl.int_range(pl.len()) % 5 == fold) == tested) for tested in (False, True))
        times.append(timed(lambda train=train: learner.fit(train.drop("y"), train["y"]))[0])
        card = learner.model_.changed(population=learner.model_.population.model_copy(update={"min_age": None}))
        areas.append(roc_auc_score(test["y"], prehospital.score(test, card)["card"]))  # every row, as for the peers
    return fmean(areas), fmean(times)


def lines(folder: Path, folds: int) -> Iterator[Line]:
    pairs = []
    for name, recorded in R_AUTOSCORE.items():
        file = folder / f"{name}.csv"
        theirs = [python_peer("cards.py", file, fold, needs="cards") for fold in range(folds)]
        area, seconds = fresh(ours, JointCardClassifier(), file).result
        pairs.append((area, fmean(fold["auroc"] for fold in theirs) if folds == 5 else FASTERRISK[name]))
        yield accuracy(f"`joint` on {name}", area, "FasterRisk", pairs[-1][1], 0)
        yield faster("One fit", seconds, "FasterRisk", fmean(fold["seconds"] for fold in theirs), 20)
        for method, learner in (("autoscore", AutoScoreClassifier()), ("gam", GamCardClassifier())):
            area, _ = fresh(ours, learner, file).result
            yield accuracy(f"`{method}` on {name}", area, "R AutoScore", recorded, -0.005)
    area, their_area = map(fmean, zip(*pairs, strict=True))
    yield accuracy("`joint` on average", area, "FasterRisk", their_area, 0.002)


def section(bench: Bench) -> Iterator[str]:
    yield targets({"Cards": lambda: lines(bench.cards, bench.folds)})
