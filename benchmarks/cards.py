"""The card learners on real patients: python benchmarks/cards.py FOLDER

FOLDER holds crash2.csv, gusto.csv and ist.csv, each with complete predictors and the outcome `y`. Fold k tests the
rows whose position modulo 5 is k. A card has at most 5 variables and 20 rows.
"""

import sys
from pathlib import Path
from statistics import fmean

import polars as pl
from measure import Line, accuracy, show

import prehospital
from prehospital.notices import Listener, listening
from prehospital.stats.roc import auroc
from prehospital.stats.tally import tally

R_AUTOSCORE = {"crash2": 0.8125, "gusto": 0.7784, "ist": 0.7748}
"""Recorded from AutoScore 1.1.0 with its defaults on these folds, with up to 25 rows. It is not run here."""


class Quiet(Listener):
    def notice(self, text: str) -> None:
        pass


def mean_auroc(patients: pl.DataFrame, method: str) -> float:
    areas = []
    for fold in range(5):
        tested = pl.int_range(pl.len()) % 5 == fold
        card = prehospital.derive(patients.filter(~tested), "y", method=method, predictors=patients.drop("y").columns)
        scored = prehospital.score(patients.filter(tested), card.models["card"])
        areas.append(auroc(tally(scored["card"].to_numpy(), scored["y"].to_numpy() == 1)).value or 0)
    return fmean(areas)


def run(folder: Path) -> list[Line]:
    return [
        accuracy(
            f"`{method}` on {name}",
            mean_auroc(pl.read_csv(folder / f"{name}.csv"), method),
            "R AutoScore",
            peer,
            -0.005,
        )
        for method in ("autoscore", "gam")
        for name, peer in R_AUTOSCORE.items()
    ]


if __name__ == "__main__":
    with listening(Quiet()):
        show(run(Path(sys.argv[1])))
