"""How two models sort the same patients into risk groups."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from prehospital.cohort.cohort import Cohort
from prehospital.learn.recalibration import GROUPS
from prehospital.stats.estimate import flatten, proportion, wald
from prehospital.study.results import Results
from prehospital.study.scores import Scored


def reclassify(scores: Mapping[str, Scored], cohort: Cohort, results: Results) -> None:
    """The first of the study's choices that the run has, against every other model with a risk."""
    settings = results.study.evaluation
    groups = {
        name: np.where(np.isnan(scored.risk), len(GROUPS), np.digitize(scored.risk, settings.risk_groups))
        for name, scored in scores.items()
        if scored.risk is not None
    }
    if (first := next((name for name in settings.reclassify if name in groups), None)) is None:
        return
    reference = groups.pop(first)
    for name, other in groups.items():
        cells = np.bincount((cohort.event * 4 + reference) * 4 + other, cohort.counts, 32).reshape(2, 4, 4)[:, :3, :3]
        others, events = cells
        rows = [
            {"group_a": GROUPS[a], "group_b": GROUPS[b], "n": int(cells[:, a, b].sum())}
            | flatten(
                events=int(events[a, b]), others=int(others[a, b]), rate=proportion(events[a, b], cells[:, a, b].sum())
            )
            for a, b in product(range(3), repeat=2)
        ]
        results.add("reclassification", rows, model_a=first, model_b=name, set="test")
        if events.any() and others.any():
            net = {"events": _net_share_up(events), "others": _net_share_up(others.T)}
            moves = flatten(**{f"net_{who}": wald(*found) for who, found in net.items()})
            results.add(
                "net_reclassification", [{"n": int(cells.sum())} | moves], model_a=first, model_b=name, set="test"
            )


def _net_share_up(counts: np.ndarray) -> tuple[float, float]:
    """The share that the rows' model puts higher less the share that it puts lower, and its variance."""
    up, down = np.tril(counts, -1).sum() / counts.sum(), np.triu(counts, 1).sum() / counts.sum()
    return float(up - down), float((up + down - (up - down) ** 2) / counts.sum())
