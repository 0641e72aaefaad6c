"""How each model does on one held-out set."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from prehospital.cohort.cohort import Cohort
from prehospital.models import Model
from prehospital.stats.arrays import Integers, Mask
from prehospital.stats.benefit import net_benefit, treat_all
from prehospital.stats.calibration import calibration, calibration_curve
from prehospital.stats.cutoffs import at_cutoff
from prehospital.stats.estimate import flatten, proportion
from prehospital.stats.roc import auroc, paired_tests, roc_curve
from prehospital.stats.tally import Tally, equal_shares
from prehospital.study.results import Results, Row
from prehospital.study.scores import Scored

MOST_BANDS = 30
_RISK_EDGES = np.linspace(0, 1, 21)
_THRESHOLDS = np.arange(1, 81) / 100


def evaluate_set(name: str, cohort: Cohort, scores: Mapping[str, Scored], results: Results) -> dict[str, Tally]:
    """Add the set's tables, and return its patients by each model's rank."""
    ranks = {model: cohort.tally(scored.rank) for model, scored in scores.items()}
    for model, scored in scores.items():
        for table, rows in _evaluate_model(scored, cohort, ranks[model]):
            results.add(table, rows, model=model, set=name)
    _compare(name, cohort, scores, results)
    for model, curve in _decision_curves(scores, cohort):
        results.add("decision_curve", curve, model=model, set=name)
    return ranks


def evaluate_complete_cases(name: str, cohort: Cohort, scores: Mapping[str, Scored], results: Results) -> None:
    """The main figures again, with each model on the patients for whom nothing had to be filled in."""
    name, scores = f"{name}_complete_cases", {model: scored.complete_cases() for model, scored in scores.items()}
    for model, scored in scores.items():
        results.add(
            "discrimination", [_discrimination(scored, cohort.tally(scored.rank), cohort)], model=model, set=name
        )
        if scored.risk is not None and scored.complete.any():
            results.add("calibration", [flatten(calibration(cohort.tally(scored.risk)))], model=model, set=name)
    _compare(name, cohort, scores, results)


def roc_table(counts: Tally) -> pl.DataFrame:
    false_positives, sensitivity = roc_curve(counts)
    return pl.DataFrame({"false_positive_rate": false_positives, "sensitivity": sensitivity})


def _compare(name: str, cohort: Cohort, scores: Mapping[str, Scored], results: Results) -> None:
    pairs = paired_tests({model: scored.rank for model, scored in scores.items()}, cohort.event, cohort.counts)
    first = dict.fromkeys(("n", "difference", "z", "p"))  # the order of the columns
    results.add(
        "delong", [{"model_a": a, "model_b": b, "set": name} | first | flatten(t) for (a, b), t in pairs.items()]
    )


def _discrimination(scored: Scored, counts: Tally, cohort: Cohort) -> Row:
    return flatten(
        n=counts.n,
        events=counts.n_events,
        auroc=auroc(counts),
        unscored=cohort.size - counts.n,
        unscored_events=cohort.events - counts.n_events,
        incomplete=counts.n - cohort.count(scored.complete),
        outside_population=scored.outside,
        evidence=scored.model.evidence,
    )


def _evaluate_model(scored: Scored, cohort: Cohort, counts: Tally) -> Iterator[tuple[str, list[Row] | pl.DataFrame]]:
    yield "discrimination", [_discrimination(scored, counts, cohort)]
    if not counts.n:
        return
    if counts.n_events and counts.n_others:
        yield "roc", roc_table(counts)
    starts = _band_starts(counts)
    yield "score_bands", list(_score_bands(scored, cohort, counts, starts))
    yield "cutoffs", [cutoff_row(scored.model, counts, rank) for rank in counts.values[starts]]
    if scored.risk is not None:
        risks = cohort.tally(scored.risk)
        yield "calibration", [flatten(calibration(risks))]
        yield "calibration_curve", [flatten(group) for group in calibration_curve(risks)]
        events, others = (np.histogram(risks.values, _RISK_EDGES, weights=w)[0] for w in (risks.events, risks.others))
        edges = {"risk_from": _RISK_EDGES[:-1].round(2), "risk_below": _RISK_EDGES[1:].round(2)}
        yield "risk_distribution", pl.DataFrame(edges | {"events": events, "others": others})


def cutoff_row(model: Model, counts: Tally, rank: float) -> Row:
    found = flatten(at_cutoff(counts, rank))
    return {
        "rule": ">=" if model.sign > 0 else "<=",
        "cutoff": model.sign * found.pop("threshold") + 0.0,
    } | found


def _band_starts(counts: Tally) -> Integers:
    """Every value if there are few; else bands with equal shares of patients and events together."""
    if len(counts.values) <= MOST_BANDS:
        return np.arange(len(counts.values))
    return equal_shares(counts.sizes / counts.n + counts.events / max(counts.n_events, 1), 20)


def _score_bands(scored: Scored, cohort: Cohort, counts: Tally, starts: Integers) -> Iterator[Row]:
    """The observed event rate in each band of the score, beside the mean predicted risk."""
    sizes, events, sums = (
        np.add.reduceat(c, starts) for c in (counts.sizes, counts.events, counts.sizes * counts.values)
    )
    lows, highs = counts.values[starts], counts.values[np.append(starts[1:], 0) - 1]
    predicted = [None] * len(starts)
    if scored.risk is not None:
        known: Mask = ~np.isnan(scored.rank)
        bands = np.searchsorted(lows, scored.rank[known], side="right") - 1
        predicted = (np.bincount(bands, cohort.weighted(scored.risk)[known]) / sizes).tolist()
    sign = scored.model.sign
    for band in range(len(starts))[::sign]:
        low, high = sorted((sign * lows[band] + 0.0, sign * highs[band] + 0.0))
        yield flatten(
            lowest=low, highest=high, mean=sign * sums[band] / sizes[band] + 0.0, n=int(sizes[band]),
            events=int(events[band]), observed=proportion(events[band], sizes[band]), predicted=predicted[band],
        )  # fmt: skip


def _decision_curves(scores: Mapping[str, Scored], cohort: Cohort) -> Iterator[tuple[str, pl.DataFrame]]:
    """Net benefit depends on the case mix, so all curves use the patients that they share."""
    risks = {name: scored.risk for name, scored in scores.items() if scored.risk is not None}
    risks = {name: risk for name, risk in risks.items() if 2 * cohort.count(np.isnan(risk)) < cohort.size}
    shared = ~np.isnan(sum(risks.values(), np.zeros(len(cohort))))
    for name, risk in risks.items():
        if (counts := cohort.tally(risk, shared)).n:
            benefits = {
                "net_benefit": net_benefit(counts, _THRESHOLDS),
                "treat_all": treat_all(counts, _THRESHOLDS),
            }
            yield name, pl.DataFrame({"n": counts.n, "threshold": _THRESHOLDS} | benefits)
