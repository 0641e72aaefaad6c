"""The ROC curve, its area, and paired comparisons of areas.

Variances are those of DeLong, DeLong and Clarke-Pearson (1988). They rest on each patient's *wins*: the
patients of the other outcome against whom the score orders them rightly, a tie counting a half. Wins and
their sums are multiples of a half, so floats hold them exactly.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from prehospital.stats.arrays import Floats, Integers, Mask
from prehospital.stats.estimate import UNDEFINED, Estimate, two_sided_p, wald
from prehospital.stats.tally import Tally, checked, counts_of

Pair = tuple[str, str]
_Counts = tuple[Integers | None, Integers | None]
"""The patients in each row with the event and in each without, unless every row is one."""


@dataclass(frozen=True)
class PairedTest:
    """Two scores on the rows that they share. The difference is `auroc_a` minus `auroc_b`."""

    n: int
    events: int
    auroc_a: float | None
    auroc_b: float | None
    difference: Estimate
    z: float | None
    p: float | None


def auroc(t: Tally) -> Estimate:
    """The chance that a patient with the event scores above one without, a tie counting a half.

    There is no interval from a single event or non-event, nor where the variance is estimated as zero
    (a perfect or constant score), which would claim certainty from any number of patients.
    """
    cases, controls = t.n_events, t.n_others
    if not cases or not controls:
        return UNDEFINED
    case_wins, control_wins = _wins(t.events, t.others)
    area = float((t.events * case_wins).sum()) / (cases * controls)
    if min(cases, controls) < 2:
        return Estimate(area, None, None)
    variance = (t.events * (case_wins / controls - area) ** 2).sum() / (cases * (cases - 1))
    variance += (t.others * (control_wins / cases - area) ** 2).sum() / (controls * (controls - 1))
    return wald(area, float(variance), 0.0, 1.0) if variance else Estimate(area, None, None)


def roc_curve(t: Tally, max_points: int = 200) -> tuple[Floats, Floats]:
    """False-positive rate and sensitivity from (0, 0) to (1, 1); empty unless both outcomes occur.

    A longer curve keeps the points on either side of evenly spaced marks along its length, so a long
    straight stretch, which a common value makes, keeps both its corners.
    """
    if not t.n_events or not t.n_others:
        return np.empty(0), np.empty(0)
    false_positive_rate = np.append(0, t.others[::-1].cumsum()) / t.n_others
    sensitivity = np.append(0, t.events[::-1].cumsum()) / t.n_events
    if len(sensitivity) <= max_points:
        return false_positive_rate, sensitivity
    marks = np.linspace(0, 2, max_points // 2 + 1)[1:-1]
    after = np.searchsorted(false_positive_rate + sensitivity, marks)
    kept = np.unique(np.r_[0, after - 1, after, len(sensitivity) - 1])
    return false_positive_rate[kept], sensitivity[kept]


def paired_tests(
    scores: Mapping[str, ArrayLike], event: ArrayLike, counts: Integers | None = None
) -> dict[Pair, PairedTest]:
    """DeLong's two-sided test for every pair of scores, each on the rows where neither is NaN.

    Scores that order the patients alike give z = 0 and p = 1. P values are not adjusted for multiplicity.
    A row is one patient, or as many as its `counts`.
    """
    ranked = {name: _rank(*checked(score, event)) for name, score in scores.items()}
    scored = {name: np.packbits(np.append(cases, controls) > 0) for name, (cases, controls) in ranked.items()}
    pairs = list(combinations(scores, 2))
    by_rows = defaultdict(list)
    for a, b in pairs:
        by_rows[(scored[a] & scored[b]).tobytes()].append((a, b))
    tests: dict[Pair, PairedTest] = {}
    had_it = np.asarray(event, dtype=np.bool_)
    for sharing in by_rows.values():
        tests |= _test_on_same_rows(ranked, sharing, (counts_of(counts, had_it), counts_of(counts, ~had_it)))
    return {pair: tests[pair] for pair in pairs}


def _wins(events: Integers, others: Integers) -> tuple[Floats, Floats]:
    """At each value, the wins of a patient with the event and of one without."""
    return others.cumsum() - others / 2, events.sum() - events.cumsum() + events / 2


def _rank(score: Floats, event: Mask) -> tuple[Integers, Integers]:
    """Ranks, from 1, of the patients with the event and of those without. Unscored patients have 0.

    Neighbouring values at which nobody has the event share a rank. That changes nobody's wins, and keeps
    the tables of a continuous score small.
    """
    scored = ~np.isnan(score)  # NaN would sort last, but several times more slowly.
    order = score.argsort() if scored.all() else np.flatnonzero(scored)[score[scored].argsort()]
    ordered = score[order]
    marks = np.unique(ordered[event[order]])
    edges = np.column_stack([np.searchsorted(ordered, marks), np.searchsorted(ordered, marks, "right")])
    lengths = np.diff(edges.ravel(), prepend=0, append=len(order))
    ranks = np.zeros(len(score), dtype=np.int64)
    ranks[order] = np.repeat(np.arange(1, len(lengths) + 1), lengths)
    return ranks[event], ranks[~event]


def _test_on_same_rows(
    ranked: Mapping[str, tuple[Integers, Integers]], pairs: list[Pair], counts: _Counts
) -> dict[Pair, PairedTest]:
    """Tests of pairs that all share the same rows, from one covariance matrix."""
    first, second = (ranked[name] for name in pairs[0])
    case_rows, control_rows = (np.flatnonzero((a > 0) & (b > 0)) for a, b in zip(first, second, strict=True))
    counts = case_counts, control_counts = counts_of(counts[0], case_rows), counts_of(counts[1], control_rows)
    cases, controls = _patients(len(case_rows), case_counts), _patients(len(control_rows), control_counts)
    if not cases or not controls:
        return dict.fromkeys(pairs, PairedTest(cases + controls, cases, None, None, UNDEFINED, None, None))

    place = {name: i for i, name in enumerate(dict.fromkeys(name for pair in pairs for name in pair))}
    case_wins, control_wins = np.empty((len(place), len(case_rows))), np.empty((len(place), len(control_rows)))
    for name, i in place.items():
        case_ranks, control_ranks = ranked[name][0][case_rows], ranked[name][1][control_rows]
        levels = max(case_ranks.max(), control_ranks.max()) + 1
        wins = _wins(np.bincount(case_ranks, case_counts, levels), np.bincount(control_ranks, control_counts, levels))
        case_wins[i], control_wins[i] = wins[0][case_ranks], wins[1][control_ranks]
    totals = _weighted(case_wins, case_counts).sum(axis=1).tolist()
    covariance = _covariance(case_wins, control_wins, counts) if min(cases, controls) > 1 else None

    def test(a: int, b: int) -> PairedTest:
        variance = None
        if covariance is not None:
            variance = covariance[a, a] + covariance[b, b] - 2 * covariance[a, b]
            if variance < 1e-6 * covariance[a, a]:  # Nearly equal scores: the line above lost its digits.
                case_gaps, control_gaps = (wins[[a]] - wins[[b]] for wins in (case_wins, control_wins))
                variance = _covariance(case_gaps, control_gaps, counts).item()
        area_a, area_b, gap = (x / (cases * controls) for x in (totals[a], totals[b], totals[a] - totals[b]))
        return PairedTest(cases + controls, cases, area_a, area_b, *_z_test(gap, variance))

    return {(a, b): test(place[a], place[b]) for a, b in pairs}


def _covariance(case_wins: Floats, control_wins: Floats, counts: _Counts) -> Floats:
    """The covariance of areas, from wins with a row a score and a column a patient or cell.

    To spare a copy, each row is centred in place, to the nearest half so that it stays exact.
    """
    cases, controls = _patients(case_wins.shape[1], counts[0]), _patients(control_wins.shape[1], counts[1])
    covariance = np.zeros((len(case_wins), len(case_wins)))
    for wins, each, own, opposed in (case_wins, counts[0], cases, controls), (control_wins, counts[1], controls, cases):
        means = _weighted(wins, each).sum(axis=1, keepdims=True) / own
        wins -= (centres := np.round(2 * means) / 2)
        products = _weighted(wins, each) @ wins.T - own * np.outer(means - centres, means - centres)
        covariance += products / float(own * (own - 1) * opposed**2)
    return covariance


def _patients(rows: int, counts: Integers | None) -> int:
    return rows if counts is None else int(counts.sum())


def _weighted(wins: Floats, counts: Integers | None) -> Floats:
    return wins if counts is None else wins * counts


def _z_test(difference: float, variance: float | None) -> tuple[Estimate, float | None, float | None]:
    if variance is None or (difference and not variance):
        return Estimate(difference, None, None), None, None
    z = difference / math.sqrt(variance) if difference else 0.0
    return wald(difference, variance, -1.0, 1.0), z, two_sided_p(z)
