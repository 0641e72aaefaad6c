"""The least card that there is, for callers that must have a model however few the patients."""

import numpy as np

from prehospital.cohort.cohort import Cohort
from prehospital.learn.band_fit import count_cells
from prehospital.learn.banding import Banding, by_level
from prehospital.learn.derived import derived_model
from prehospital.learn.joint.bins import cut_at_round_numbers
from prehospital.learn.learned import CannotLearn
from prehospital.models import Model
from prehospital.models.format import RiskLine
from prehospital.stats.arrays import Floats
from prehospital.stats.monotone import fit_risk_line
from prehospital.stats.roc import auroc
from prehospital.variables import Variable


def single_cut(name: str, training: Cohort) -> Model:
    """One point, for the side of whichever cut or level best tells the outcomes apart."""
    options = []
    for variable in training.variables.values():
        for split in _splits(variable, training.numbers(variable.name)):
            cells = count_cells([split], training)
            options += [(split, cells.tally([points]), points) for points in np.eye(2)]
    if not options:
        raise CannotLearn("no predictor varies")
    banding, counts, points = max(options, key=lambda option: auroc(option[1]).value or 0)
    line = fit_risk_line(counts)
    risk = RiskLine(intercept=line.intercept, slope=max(line.slope, 0))
    return derived_model(
        name, "Single-cut card", [banding.name], training, terms=(banding.term(points.tolist()),), risk=risk
    )


def _splits(variable: Variable, numbers: Floats) -> list[Banding]:
    """Each way to two bands: a round cut, or one level against the rest."""
    if np.isnan(numbers).all():
        return []
    if variable.kind == "number":
        return [Banding(variable, (cut,)) for cut in cut_at_round_numbers(variable, numbers).cuts]
    levels = [level for (level,) in by_level(variable, numbers).groups]
    rests = {one: tuple(other for other in levels if other != one) for one in levels}
    return [Banding(variable, groups=((one,), rest)) for one, rest in rests.items() if rest]
