"""Who the patients are: each set, and each variable by set and by outcome."""

from collections.abc import Iterator, Mapping

import numpy as np

from prehospital.cohort.cohort import Patients
from prehospital.stats.differences import chi_square, mann_whitney
from prehospital.stats.tally import Tally
from prehospital.study.results import FEWEST_DESCRIBED, Results, Row
from prehospital.variables import VARIABLES, Variable


def describe_sets(sets: Mapping[str, Patients]) -> list[Row]:
    rows = []
    for name, cohort in ((name, patients.census) for name, patients in sets.items()):
        row: Row = {"set": name, "n": cohort.size, "events": cohort.events}
        if "date" in cohort.variables and (months := cohort.patients["date"].drop_nulls()).len():
            row |= {"first_month": f"{months.min():%Y-%m}", "last_month": f"{months.max():%Y-%m}"}  # type: ignore[str-bytes-safe]
        if "site" in cohort.variables:
            row["sites"] = cohort.patients["site"].drop_nulls().n_unique()
        rows.append(row)
    return rows


def add_baseline(table: str, set_name: str, cohort: Patients, results: Results) -> None:
    """For all patients, and those with and without the event. `n` is the denominator: those with a value."""
    order = {name: position for position, name in enumerate(VARIABLES)}
    variables = sorted(cohort.variables.values(), key=lambda variable: order.get(variable.name, len(order)))
    unfit = {row["name"] for row in results.rows("left_out", kind="column")} - set(VARIABLES)  # identifiers among them
    described = [v for v in variables if v.is_measure and v.name not in {cohort.outcome, *unfit}]
    rows: list[Row] = []
    for variable, counts in zip(described, cohort.tallies([v.name for v in described]), strict=True):
        rows += _describe(variable, counts, cohort.size, cohort.events)
        if np.isnan(counts.values).any():
            results.leave_out(f"the summary of {variable.name}", "results", "it has too many distinct values to count")
    results.add(table, rows, set=set_name)


def _describe(variable: Variable, counts: Tally, size: int, events: int) -> Iterator[Row]:
    numeric, told_apart = variable.kind == "number", not np.isnan(counts.values).any()
    p = mann_whitney(counts) if numeric else chi_square(np.array([counts.events, counts.others]))
    groups = {
        "all": (counts.sizes, size),
        "event": (counts.events, events),
        "no_event": (counts.others, size - events),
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
        if not told_apart:
            yield row | {"p": None}
        elif numeric or known < FEWEST_DESCRIBED:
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
