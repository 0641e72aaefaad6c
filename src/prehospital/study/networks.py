"""What only networks are asked: why they predict as they do, and how a masked one copes with each gap."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.sampling import seeded_sample
from prehospital.models import Model
from prehospital.models.shapley import MOST_INPUTS, shapley_values
from prehospital.stats.arrays import Floats
from prehospital.stats.calibration import calibration
from prehospital.stats.estimate import flatten
from prehospital.stats.roc import auroc
from prehospital.study.results import Results, Row
from prehospital.variables import Variable

EXPLAINED = 1_000
FEWEST_IN_BIN = 20
HIDDEN_FROM = 100_000
COMMON_PATTERNS = 6


def examine_network(model: Model, test: Cohort, results: Results) -> None:
    known = test.patients.select(pl.selectors.by_name(model.input_names).is_not_null())
    complete = test.take(known.select(pl.all_horizontal(pl.all())).to_series().to_numpy())
    if len(complete) >= FEWEST_IN_BIN and len(model.input_names) <= MOST_INPUTS:
        _explain(model, seeded_sample(complete, EXPLAINED, results.study.seed), results)
    if model.network and model.network.masked:
        plain = [other for other in results.tested.values() if other.network and not other.network.masked]
        rows = _by_pattern(model, plain, test, known, seeded_sample(complete, HIDDEN_FROM, results.study.seed))
        results.add("missing_patterns", list(rows), model=model.name, set="test")


def _explain(model: Model, sample: Cohort, results: Results) -> None:
    numbers = sample.matrix(model.input_names)
    values, base = shapley_values(model, numbers, rough=True)
    seen = ~np.isnan(values).any(axis=1)  # not a level that the network never saw
    for name, column, shares in zip(model.input_names, numbers[seen].T, values[seen].T, strict=True):
        summary = {"n": len(shares), "mean_absolute": float(np.abs(shares).mean()), "baseline_risk": base}
        results.add("shapley_summary", [summary], model=model.name, variable=name)
        results.add(
            "shapley_dependence", list(_binned(model.variables[name], column, shares)), model=model.name, variable=name
        )


def _binned(variable: Variable, numbers: Floats, shares: Floats) -> Iterator[Row]:
    """Runs of neighbouring values, each with enough patients that none can be made out."""
    values, positions, sizes = np.unique(numbers, return_inverse=True, return_counts=True)
    bins = np.arange(len(values))
    if variable.kind == "number":
        current = filled = 0
        for at, (size, left) in enumerate(zip(sizes, sizes[::-1].cumsum()[::-1], strict=True)):
            if min(filled, left) >= FEWEST_IN_BIN:
                current, filled = current + 1, 0
            bins[at], filled = current, filled + size
    for label in np.unique(bins):
        if (members := bins[positions] == label).sum() >= FEWEST_IN_BIN:
            value, (low, high) = float(numbers[members].mean()), np.quantile(shares[members], (0.1, 0.9)).tolist()
            level = "" if variable.kind == "number" else variable.choices[int(value)]
            yield {
                "value": value, "level": level, "n": int(members.sum()),
                "shapley": float(shares[members].mean()), "tenth_percentile": low, "ninetieth_percentile": high,
            }  # fmt: skip


def _by_pattern(
    model: Model, plain: Sequence[Model], test: Cohort, known: pl.DataFrame, complete: Cohort
) -> Iterator[Row]:
    """Each input and each common gap, hidden from complete patients; then those gaps as they really occur."""
    names = model.input_names
    counted = known.group_by(pl.all()).len(":n").filter(pl.col(":n") >= FEWEST_IN_BIN, pl.any_horizontal(names))
    commonest = counted.sort(":n", *reversed(names), descending=True).head(COMMON_PATTERNS).select(names)
    common = [tuple(name for name in names if not row[name]) for row in commonest.iter_rows(named=True)]
    for missing in dict.fromkeys([(), *((name,) for name in names), *common]):
        patients = complete.patients.with_columns(pl.lit(None, complete.patients[n].dtype).alias(n) for n in missing)
        hidden = replace(complete, patients=patients)
        row = _judge(model, hidden, "hidden", missing)
        for other in plain:
            if set(other.input_names) == set(names) - set(missing):
                row |= {"plain_network": other.name, "plain_auroc": auroc(hidden.tally(hidden.risks(other))).value}
        yield row
    for missing in common:
        alike = known.select(pl.all_horizontal(pl.col(name) != (name in missing) for name in names)).to_series()
        yield _judge(model, test.take(alike.to_numpy()), "as recorded", missing)


def _judge(model: Model, cohort: Cohort, how: str, missing: Sequence[str]) -> Row:
    counts = cohort.tally(cohort.risks(model))
    return {"how": how, "missing": ", ".join(missing) or "nothing"} | flatten(calibration(counts), auroc=auroc(counts))
