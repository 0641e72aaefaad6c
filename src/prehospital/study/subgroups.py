"""Results by sex, age group and site, and for trauma with and without cardiac arrest."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
import polars as pl

from prehospital.cohort.cohort import Cohort, Grouping, Patients, rows_by
from prehospital.learn.banding import Banding
from prehospital.stats.arrays import Integers
from prehospital.stats.calibration import observed_over_expected
from prehospital.stats.estimate import flatten
from prehospital.stats.roc import auroc
from prehospital.study.evaluation import roc_table
from prehospital.study.results import FEWEST_DESCRIBED, Results, Row
from prehospital.study.scores import Scored
from prehospital.variables import VARIABLES

MOST_CURVES = 8
_ABOVE_ZERO = (math.ulp(0.0),)
_Groups = list[tuple[str, Integers]]
"""Each label, and the rows that have it."""


def add_subgroups(test: Patients, scored: Callable[[Cohort, str], Scored], results: Results) -> None:
    """Sites are counted apart from the other groups, with which they would make too many cells."""
    models, ages = list(results.tested.values()), results.study.evaluation.age_groups
    signs: Grouping = {"arrest": (), "pulse": _ABOVE_ZERO, "sbp": _ABOVE_ZERO}
    trauma = any(model.population.setting == "trauma" for model in models)
    groupings: dict[str, Grouping] = {
        "the results by subgroup": {"sex": (), "age": ages, **(signs if trauma else {})},
        "the results by site": {"site": ()},
    }
    for what, wanted in groupings.items():
        if not (by := {name: cuts for name, cuts in wanted.items() if name in test.variables}):
            continue
        groups_in = lru_cache(maxsize=1)(lambda cells, by=by: dict(_groups(cells, by)))
        with results.unless_too_many_cells(what):
            for model, cells in zip(models, test.cells_for_each(models, by), strict=True):
                groups, scores = groups_in(cells), scored(cells, model.name)
                rows = [{"by": name} | row for name in groups for row in _subgroup_rows(cells, scores, groups[name])]
                results.add("subgroups", rows, model=model.name, set="test")
                if "site" in groups and model is models[0]:
                    _add_curves(cells, scores, groups["site"], results)


def _subgroup_rows(cells: Cohort, scored: Scored, groups: _Groups) -> Iterator[Row]:
    risks = None if scored.risk is None else cells.weighted(scored.risk)
    for level, rows in groups:
        counts = cells.tally(scored.rank, rows)
        unscored = cells.count(rows) - counts.n
        row = flatten(level=level, n=counts.n, events=counts.n_events, auroc=auroc(counts), unscored=unscored)
        if risks is not None and counts.n:
            expected = float(np.nansum(risks[rows]))
            row |= flatten(observed_expected=observed_over_expected(counts.n_events, counts.n, expected))
        yield row


def _add_curves(cells: Cohort, scored: Scored, sites: _Groups, results: Results) -> None:
    """For the largest sites, if there are several."""
    largest = sorted(sites, key=lambda site: -cells.count(site[1]))[:MOST_CURVES]
    for site, rows in sorted(largest, key=lambda site: site[0]) * (len(largest) > 1):
        curve = roc_table(cells.tally(scored.rank, rows))
        results.add("roc_by_site", curve, model=scored.model.name, set="test", site=site)


def _groups(cells: Cohort, by: Grouping) -> Iterator[tuple[str, _Groups]]:
    """For each way to group the patients, its groups. Tiny ones are pooled."""
    for name, labels in _labels(cells, by):
        groups, tiny = [], []
        for label, rows in rows_by(labels):
            if cells.count(rows) < FEWEST_DESCRIBED:
                tiny.append(rows)
            else:
                groups.append(("unknown" if label is None else label, rows))
        if tiny and cells.count(pooled := np.sort(np.concatenate(tiny))) >= FEWEST_DESCRIBED:
            groups.append((f"groups of under {FEWEST_DESCRIBED}", pooled))
        yield name, groups


def _labels(cells: Cohort, by: Grouping) -> Iterator[tuple[str, pl.Series]]:
    yield from ((name, cells.patients[name]) for name in ("sex", "site") if name in by)
    if "age" in by:
        ages = Banding(VARIABLES["age"], tuple(by["age"]))
        labels = pl.Series([*ages.labels, None], dtype=pl.Enum(ages.labels))
        yield "age", labels.gather(ages.bands(cells.numbers("age")))
    if signs := [pl.col("arrest")] * ("arrest" in by) + [pl.col(name) == 0 for name in ("pulse", "sbp") if name in by]:
        in_arrest = cells.patients.select(pl.any_horizontal(signs).fill_null(False)).to_series()
        yield "arrest", in_arrest.replace_strict({False: "not in arrest", True: "in arrest"})
