"""Observed against expected events, site by site and over time, on all eligible patients."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl
from scipy.special import expit

from prehospital.cohort.cohort import Cohort, Patients
from prehospital.cohort.imputation import Filled
from prehospital.cohort.sites import some_of
from prehospital.models import Model
from prehospital.stats.arrays import Floats
from prehospital.stats.calibration import finite_log_odds, observed_over_expected
from prehospital.stats.estimate import flatten
from prehospital.stats.funnel import funnel
from prehospital.stats.monotone import fit_risk_curve, fit_risk_line
from prehospital.stats.tally import tally
from prehospital.study.case_mix import treatments_in
from prehospital.study.results import FEWEST_DESCRIBED, Results, Row
from prehospital.study.scores import score_set

EVERY_SITE = "all sites"
_COUNT, _RISK, _EVENT = pl.col("count"), pl.col("risk"), pl.col("event")
_SUMS = (
    (_COUNT * _RISK.is_not_null()).sum().alias("n"),
    (_COUNT * (_RISK.is_not_null() & _EVENT)).sum().alias("events"),
    (_COUNT * _RISK).sum().alias("expected"),
    (_COUNT * _RISK * (1 - _RISK)).sum().alias("variance"),
    (_COUNT * _RISK.is_null()).sum().alias("unscored"),
    (_COUNT * (_RISK.is_null() & _EVENT)).sum().alias("unscored_events"),
)
_ROUNDED = pl.selectors.float().round(9)  # the last digits of a sum depend on its order

_Fill = Callable[[Cohort], Filled]


def compare_sites(model: Model, sets: Sequence[Patients], fill: _Fill, results: Results) -> None:
    given = _with_risks(model, sets, fill, "site")
    # Only the sites that are compared set the standard, or all of them could fall on one side of it.
    enough = pl.col("site").is_not_null() & (_SUMS[0].over("site") >= FEWEST_DESCRIBED)
    compared = given.select(enough).to_series().to_numpy()
    if left_out := some_of(given["site"].filter(~compared).drop_nulls().unique()):
        few = f"under {FEWEST_DESCRIBED} patients"
        results.notes.append(f"Not compared with other sites, as {model.name} could score {few} there: {left_out}.")
    if not compared.any():
        return
    refitted = _fitted_to(given.select("risk", "event", "count").filter(compared))
    sites = _by_site(refitted(given), (_COUNT * pl.col("given")).sum().alias("expected_as_given"))
    if sites.height > 1:
        _add_funnel(model, sites, results)
    if "date" in sets[0].variables:
        with results.unless_too_many_cells("the trend by site"):
            dated = given if "date" in given else _with_risks(model, sets, fill, "site", "date")
            if dated["date"].count():
                results.add("site_trend", list(_trend(refitted(dated).drop_nulls("date"))), model=model.name)
    if "triss" in results.given:  # W and Z measure against TRISS as published, never as recalibrated
        with results.unless_too_many_cells("survival against TRISS"):
            published = _with_risks(results.given["triss"], sets, fill, "site")
            everyone = published.select(pl.lit(EVERY_SITE).alias("site"), *_SUMS).filter(pl.col("n") > 0)
            rows = (*_by_site(published).to_dicts(), *everyone.to_dicts())
            results.add("site_triss", [_w_and_z(row) for row in rows])


def _with_risks(model: Model, sets: Sequence[Patients], fill: _Fill, *by: str) -> pl.DataFrame:
    """The cells of all the sets, each with its outcome, its count and the model's risk."""
    parts = []
    for cells in (patients.cells([model], dict.fromkeys(by, ())) for patients in sets):
        places = cells.patients.select(pl.selectors.by_name("site", "date", require_all=False))
        risks = pl.Series(score_set(model, fill(cells)).risk, nan_to_null=True)
        counts = pl.lit(1, pl.Int64) if cells.counts is None else cells.counts
        parts.append(places.with_columns(event=cells.event, count=counts, risk=risks))
    return pl.concat(parts).with_columns(pl.col("site").replace(EVERY_SITE, f"{EVERY_SITE} (one site's name)"))


def _fitted_to(standard: pl.DataFrame) -> Callable[[pl.DataFrame], pl.DataFrame]:
    """A refit of the risks, so that sites are compared with one another and not with the model's source.

    Where the log-odds bend, a line would pass a site's case mix off as its quality, so they get a curve.
    """
    counts = tally(_log_odds(standard), standard["event"].to_numpy(), standard["count"].to_numpy())
    line, curve = fit_risk_line(counts), fit_risk_curve(counts)

    def refitted(cells: pl.DataFrame) -> pl.DataFrame:
        given, bends = _log_odds(cells), curve.rejects_line
        log_odds = np.interp(given, curve.knots, curve.log_odds) if bends else line.intercept + line.slope * given
        return cells.with_columns(given=_RISK, risk=pl.Series(expit(log_odds), nan_to_null=True))

    return refitted


def _log_odds(cells: pl.DataFrame) -> Floats:
    return finite_log_odds(cells["risk"].to_numpy()).round(3)


def _by_site(patients: pl.DataFrame, *more: pl.Expr) -> pl.DataFrame:
    sums = patients.drop_nulls("site").group_by("site").agg(*_SUMS, *more)
    return sums.filter(pl.col("n") >= FEWEST_DESCRIBED).sort("site").with_columns(_ROUNDED)


def _add_funnel(model: Model, sites: pl.DataFrame, results: Results) -> None:
    found = funnel(*(sites[name].cast(pl.Float64).to_numpy() for name in ("events", "expected", "variance")))
    rules = {"95": (0.95, True), "998": (0.998, True), "95_by_chance": (0.95, False)}
    sides = {
        f"outside_{name}": [("below", "", "above")[int(side) + 1] for side in found.outside(*rule)]
        for name, rule in rules.items()
    }
    as_given = float(sites["events"].sum()) / max(float(sites["expected_as_given"].sum()), 1e-9)
    table = pl.DataFrame([_with_ratio(row) for row in sites.drop("expected_as_given").to_dicts()])
    results.add(
        "sites",
        table.with_columns(pl.DataFrame({"shrunken": found.shrunken(), "precision": found.precisions} | sides)),
        model=model.name,
    )
    grid = np.geomspace(found.precisions.min() / 1.3, found.precisions.max() * 1.3, 60)
    limits = {"precision": grid}
    for name, (level, widened) in rules.items():
        limits[f"low_{name}"], limits[f"high_{name}"] = found.limits(level, grid, widened)
    results.add("funnel_limits", pl.DataFrame(limits), model=model.name)
    left_out = set(treatments_in(results.tested[model.name])) - set(model.input_names)
    summary = {
        "inputs": ", ".join(model.input_names),
        "treatments_left_out": ", ".join(sorted(left_out)),
        "treatments_adjusted_for": ", ".join(treatments_in(model)),
        "observed_expected_as_given": as_given if model is results.given.get(model.name) else None,
        "between_site_sd": math.sqrt(found.extra_variance),
    }
    results.add("site_adjustment", [summary], model=model.name)


def _with_ratio(sums: Row) -> Row:
    """Unequal risks leave less to chance than one shared risk would, so the patients count as that many more."""
    events, n, expected = sums["events"], sums["n"], sums["expected"]
    worth = max(expected * (1 - expected / n) / max(sums["variance"], 1e-9), 1)
    ratio = observed_over_expected(events * worth, n * worth, expected * worth)
    return {name: value for name, value in sums.items() if name != "variance"} | flatten(observed_expected=ratio)


def _trend(patients: pl.DataFrame) -> Iterator[Row]:
    """By quarter, or from twelve quarters on by year."""
    date = pl.col("date")
    quarters = date.dt.year() * 4 + date.dt.quarter()
    short = patients.select(quarters.max() - quarters.min() + 1).item() < 12
    patients = patients.with_columns(period=date.dt.year() * 10 + (date.dt.quarter() if short else 0))
    for part in (patients.with_columns(site=pl.lit(EVERY_SITE)), patients.drop_nulls("site")):
        sums = part.group_by("site", "period").agg(*_SUMS[:4]).sort("site", "period")
        for row in sums.filter(pl.col("n") >= FEWEST_DESCRIBED).with_columns(_ROUNDED).to_dicts():
            year, quarter = divmod(row["period"], 10)
            yield _with_ratio(row) | {"period": f"{year} Q{quarter}" if quarter else str(year)}


def _w_and_z(sums: Row) -> Row:
    """W is the survivors beyond those expected, for each 100 patients. Z is that excess in standard errors."""
    excess = sums["expected"] - sums["events"]
    return {
        "site": sums["site"], "n": sums["n"], "survivors": sums["n"] - sums["events"],
        "expected_survivors": sums["n"] - sums["expected"],
        "w": 100 * excess / sums["n"], "z": excess / math.sqrt(sums["variance"]),
    }  # fmt: skip
