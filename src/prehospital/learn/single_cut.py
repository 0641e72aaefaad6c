"""The least card that there is, for callers that must have a model however few the patients."""

import numpy as np

from prehospital.cohort.cohort import Cohort
from prehospital.learn.band_fit import count_cells
from prehospital.learn.banding import Banding, by_level
from prehospital.learn.joint.bins import cut_at_round_numbers
from prehospital.learn.learned import CannotLearn, derived_model
from prehospital.models import Model
from prehospital.models.format import RiskLine
from prehospital.stats.monotone import fit_risk_line
from prehospital.stats.roc import auroc


def single_cut(name: str, training: Cohort) -> Model:
    """One point, for the side of whichever cut or level best tells the outcomes apart."""
    options = []
    for variable in training.variables.values():
        if np.isnan(numbers := training.numbers(variable.name)).all():
            continue
        if variable.kind == "number":
            splits = [Banding(variable, (cut,)) for cut in cut_at_round_numbers(variable, numbers).cuts]
        else:
            levels = [level for (level,) in by_level(variable, numbers).groups]
            splits = [
                Banding(variable, groups=((one,), tuple(o for o in levels if o != one)))
                for one in levels
                if len(levels) > 1
            ]
        options += [
            (split, cells.tally([points]), points)
            for split in splits
            for cells in [count_cells([split], training)]
            for points in np.eye(2)
        ]
    if not options:
        raise CannotLearn("no predictor varies")
    banding, counts, points = max(options, key=lambda option: auroc(option[1]).value or 0)
    line = fit_risk_line(counts)
    risk = RiskLine(intercept=line.intercept, slope=max(line.slope, 0))
    return derived_model(
        name, "Single-cut card", [banding.name], training, terms=(banding.term(points.tolist()),), risk=risk
    )
