"""Results by sex, age group and site, and for trauma with and without cardiac arrest."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from prehospital.cohort.cohort import Cohort
from prehospital.learn.banding import Banding
from prehospital.stats.arrays import Integers
from prehospital.stats.calibration import observed_over_expected
from prehospital.stats.estimate import flatten
from prehospital.stats.roc import auroc
from prehospital.stats.tally import tally
from prehospital.study.definition import Evaluation
from prehospital.study.evaluation import roc_table
from prehospital.study.results import FEWEST_DESCRIBED, Row
from prehospital.study.scores import Scored
from prehospital.variables import VARIABLES

MOST_CURVES = 8


def subgroup_rows(cohort: Cohort, scores: Mapping[str, Scored], settings: Evaluation) -> Iterator[Row]:
    trauma = any(scored.model.population.setting == "trauma" for scored in scores.values())
    for by, labels in _groupings(cohort, settings, trauma).items():
        for level, rows in rows_by(labels):
            event = cohort.event[rows]
            for name, scored in scores.items():
                counts = tally(scored.rank[rows], event)
                row = flatten(n=counts.n, events=counts.n_events, auroc=auroc(counts), unscored=len(rows) - counts.n)
                if scored.risk is not None and counts.n:
                    expected = float(np.nansum(scored.risk[rows]))
                    row |= flatten(observed_expected=observed_over_expected(counts.n_events, counts.n, expected))
                yield {"model": name, "set": "test", "by": by, "level": level} | row


def roc_by_site(cohort: Cohort, scored: Scored) -> Iterator[tuple[str, pl.DataFrame]]:
    """For the largest sites, if there are several."""
    largest = sorted(rows_by(cohort.patients["site"]), key=lambda site: -len(site[1]))[:MOST_CURVES]
    for site, rows in sorted(largest, key=lambda site: site[0]) * (len(largest) > 1):
        yield site, roc_table(tally(scored.rank[rows], cohort.event[rows]))


def rows_by(labels: pl.Series) -> Iterator[tuple[str, Integers]]:
    """Each label, in order and with the missing last, and the rows that have it. Tiny groups are pooled."""
    grouped = labels.alias("label").to_frame().with_row_index().group_by("label").agg("index")
    tiny = pl.col("index").list.len() < FEWEST_DESCRIBED
    for label, rows in zip(*grouped.filter(~tiny).sort("label", nulls_last=True), strict=True):
        yield "unknown" if label is None else label, rows.to_numpy()
    if len(pooled := grouped.filter(tiny)["index"].explode().drop_nulls().sort()) >= FEWEST_DESCRIBED:
        yield f"groups of under {FEWEST_DESCRIBED}", pooled.to_numpy()


def _groupings(cohort: Cohort, settings: Evaluation, trauma: bool) -> dict[str, pl.Series]:
    patients = cohort.patients
    groupings = {name: patients[name] for name in ("sex", "age", "site") if name in patients}
    if "age" in groupings:
        ages = Banding(VARIABLES["age"], settings.age_groups)
        labels = pl.Series([*ages.labels, None], dtype=pl.Enum(ages.labels))
        groupings["age"] = labels.gather(ages.bands(cohort.numbers("age")))
    signs = [pl.col("arrest")] * ("arrest" in patients)
    signs += [pl.col(name) == 0 for name in ("pulse", "sbp") if name in patients]
    if trauma and signs:
        in_arrest = patients.select(pl.any_horizontal(signs).fill_null(False)).to_series()
        labels = in_arrest.replace_strict({False: "not in arrest", True: "in arrest"})
        groupings["arrest"] = labels
    return groupings
