"""Fine-tuning by hand: a card's variables and cuts as settings, and what editing them gained."""

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.imputation import Filled
from prehospital.models import Model
from prehospital.models.terms import Banded
from prehospital.stats.estimate import flatten
from prehospital.stats.roc import paired_tests
from prehospital.study.results import Row
from prehospital.study.scores import score_set


def as_settings(card: Model) -> Row:
    """The `variables` and `cuts` that give this card's bands."""
    cuts: dict[str, object] = {}
    for term in card.terms:
        if isinstance(term, Banded) and (kind := card.variables[term.input].kind) != "yes_no":
            edges = [int(edge) if edge % 1 == 0 else edge for band in term.bands if (edge := band.low) is not None]
            if edges or kind != "number":
                cuts[term.input] = edges or [list(band.levels) for band in term.bands]
    return {"variables": card.input_names, "cuts": cuts}


def gain_by_editing(edited: Model, automatic: Model, validation: Cohort) -> Row:
    """Edited less automatic, on the validation patients that both can score."""
    patients = Filled.as_recorded(validation)
    ranks = {"edited": score_set(edited, patients).rank, "automatic": score_set(automatic, patients).rank}
    test = paired_tests(ranks, validation.event)["edited", "automatic"]
    return flatten(n=test.n, automatic_auroc=test.auroc_b, edited_auroc=test.auroc_a, difference=test.difference)
