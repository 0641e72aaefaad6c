"""Who the patients are: each set, and each variable by set and by outcome."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from prehospital.cohort.cohort import Cohort
from prehospital.stats.differences import chi_square, mann_whitney
from prehospital.stats.tally import Tally, tally
from prehospital.study.results import FEWEST_DESCRIBED, Results, Row
from prehospital.variables import VARIABLES, Variable


def describe_sets(sets: Mapping[str, Cohort]) -> list[Row]:
    rows = []
    for name, cohort in sets.items():
        row: Row = {"set": name, "n": len(cohort), "events": cohort.events}
        if "date" in cohort.variables and (months := cohort.patients["date"].drop_nulls()).len():
            row |= {"first_month": f"{months.min():%Y-%m}", "last_month": f"{months.max():%Y-%m}"}  # type: ignore[str-bytes-safe]
        if "site" in cohort.variables:
            row["sites"] = cohort.patients["site"].drop_nulls().n_unique()
        rows.append(row)
    return rows


def baseline(cohort: Cohort, results: Results) -> pl.DataFrame:
    """For all patients, and those with and without the event. `n` is the denominator: those with a value."""
    order = {name: position for position, name in enumerate(VARIABLES)}
    variables = sorted(cohort.variables.values(), key=lambda variable: order.get(variable.name, len(order)))
    unfit = {row["name"] for row in results.rows("left_out", kind="column")} - set(VARIABLES)  # identifiers among them
    described = [v for v in variables if v.is_measure and v.name not in {cohort.outcome, *unfit}]
    return pl.DataFrame([row for v in described for row in _describe(v, cohort)], infer_schema_length=None)


def _describe(variable: Variable, cohort: Cohort) -> Iterator[Row]:
    counts = tally(cohort.numbers(variable.name), cohort.event)
    numeric = variable.kind == "number"
    p = mann_whitney(counts) if numeric else chi_square(np.array([counts.events, counts.others]))
    groups = {
        "all": (counts.sizes, len(cohort)),
        "event": (counts.events, cohort.events),
        "no_event": (counts.others, len(cohort) - cohort.events),
    }
    for group, (sizes, patients) in groups.items():
        known = int(sizes.sum())
        row = {
            "group": group,
            "variable": variable.name,
            "level": "",
            "n": known,
            "missing": patients - known,
        }
        if numeric or known < FEWEST_DESCRIBED:
            yield row | (_summarise(counts, sizes) if known >= FEWEST_DESCRIBED else {}) | {"p": p}
        else:
            for level, count in zip(counts.values, sizes.tolist(), strict=True):
                share = count / known
                yield row | {"level": variable.choices[int(level)], "count": count, "share": share, "p": p}


def _summarise(counts: Tally, sizes: np.ndarray) -> Row:
    """Quartiles as R's default defines them, the mean and the standard deviation."""
    n, ends = sizes.sum(), sizes.cumsum()
    places = (n - 1) * np.array([0.25, 0.5, 0.75])
    below, above = (counts.values[np.searchsorted(ends, at, side="right")] for at in (places // 1, np.ceil(places)))
    q1, median, q3 = (below + places % 1 * (above - below)).tolist()
    mean = float(sizes @ counts.values / n)
    spread = float(np.sqrt(sizes @ (counts.values - mean) ** 2 / (n - 1)))
    return {"median": median, "q1": q1, "q3": q3, "mean": mean, "sd": spread}
