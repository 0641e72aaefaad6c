"""AutoScore: rank by a random forest, cut at quantiles, and scale a logistic regression to 100 points."""

import re
from dataclasses import replace
from itertools import islice
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from prehospital.cohort.sampling import seeded_sample
from prehospital.learn.band_fit import BandFit, pool_over_draws
from prehospital.learn.banding import Banding, by_cuts
from prehospital.learn.candidates import distinct_predictors, without_overlaps
from prehospital.learn.cards import card_model, coefficient_table, first_bandings, hundred_points
from prehospital.learn.communities import community_cards, community_tables, leave_one_out, weighted_points
from prehospital.learn.learned import Learned, Material, require_events
from prehospital.learn.ranking import ROWS_PER_TREE, parsimony, rank_by_forest
from prehospital.learn.rounding import significant
from prehospital.learn.settings import CardSettings
from prehospital.learn.tidying import fit_within
from prehospital.learn.uncategorised import learn_uncategorised
from prehospital.stats.arrays import Floats
from prehospital.variables import Variable

QUANTILES = (0.05, 0.2, 0.8, 0.95)
TREES, TREES_IN_REPEATS = 100, 30
"""An appraisal repeats the search some twenty times. Where trees are large, it grows fewer."""
MOST_IN_PARSIMONY, PARSIMONY_SAMPLE = 20, 200_000


class AutoScore(CardSettings):
    method: Literal["autoscore"]
    by_site: bool = False
    """Make the card the weighted mean of one for each community. The pooled card is then NAME_pooled."""
    size_exponent: float = Field(0.5, ge=0, le=10)
    auroc_exponent: float = Field(3, ge=0, le=100)
    uncategorised: bool = False
    """Also fit NAME_logistic, with the card's numbers uncut."""

    @property
    def model_names(self) -> tuple[str, ...]:
        return (self.name, *[f"{self.name}_pooled"] * self.by_site, *[f"{self.name}_logistic"] * self.uncategorised)


def learn_autoscore(settings: AutoScore, material: Material) -> Learned:
    training = material.training
    require_events(training.events, training.size)
    notes: list[str] = []
    bandings, tables = _choose(settings, material, notes)
    training = material.in_bands(bandings)
    fit = pool_over_draws(fit_within(bandings, training, settings.max_rows, notes), training)
    points = hundred_points(fit.log_odds)
    pooled = card_model(settings.name, "AutoScore card", fit.cells.bandings, points, training)
    learned = Learned(pooled, tables | {"coefficients": coefficient_table(fit, points)}, notes)
    if settings.by_site:
        learned = _by_community(learned, fit, settings, material)
    if settings.uncategorised:
        learned.companions.append(learn_uncategorised(f"{settings.name}_logistic", fit.cells.bandings, training))
    return learned


def _choose(settings: AutoScore, material: Material, notes: list[str]) -> tuple[list[Banding], dict[str, pl.DataFrame]]:
    """The user's variables; or else the top of the ranking, as far as the validation patients show a gain."""
    training = material.training
    names = distinct_predictors([name for name in settings.candidates if name != "site"], training, notes)
    if settings.variables:
        return list(first_bandings(names, settings, training, cut_at_quantiles, notes)), {}
    trees = TREES_IN_REPEATS if material.brief and training.size > ROWS_PER_TREE / 2 else TREES
    ranking = rank_by_forest(names + ["site"] * ("site" in settings.predictors), training.draw(0), material.seed, trees)
    names = without_overlaps([name for name in ranking["variable"] if name != "site"])
    offered = first_bandings(names, settings, training, cut_at_quantiles, notes)
    bandings = list(islice(offered, settings.max_variables))
    if material.tuning is None:
        return bandings, {"ranking": ranking}
    further = first_bandings(names[len(bandings) : MOST_IN_PARSIMONY], settings, training, cut_at_quantiles, [])
    sample = seeded_sample(training.draw(0), PARSIMONY_SAMPLE, material.seed)
    gains = parsimony(list(dict.fromkeys([*bandings, *further])), sample, material.tuning)
    suggested = next(iter(gains.filter("suggested")["variables"]), None)
    return bandings[:suggested], {"ranking": ranking, "parsimony": gains}


def _by_community(pooled: Learned, fit: BandFit, settings: AutoScore, material: Material) -> Learned:
    communities = community_cards(fit, material, (settings.size_exponent, settings.auroc_exponent), pooled.notes)
    if len(communities) < 2:
        pooled.notes.append("There are not two communities to weigh, so the card is that of all patients together.")
        return pooled
    name, bandings = settings.name, fit.cells.bandings
    title = "Community-weighted AutoScore card"
    weighted = card_model(name, title, bandings, weighted_points(communities), material.training)
    if material.brief:
        return Learned(weighted)
    own_cards = [
        card_model(
            f"{name}_{number}_{re.sub('[^A-Za-z0-9]+', '_', community.name)}"[:64].rstrip("_"),
            f"{community.name}'s own AutoScore card", bandings, hundred_points(community.points), community.training,
        )
        for number, community in enumerate(communities, 1)
    ]  # fmt: skip
    return replace(
        pooled,
        model=weighted,
        tables=pooled.tables | community_tables(communities) | {"leave_one_site_out": leave_one_out(communities)},
        companions=[pooled.model.changed(name=f"{name}_pooled", title=f"Pooled {pooled.model.title}")],
        by_products=own_cards,
    )


def cut_at_quantiles(variable: Variable, numbers: Floats) -> Banding:
    known = numbers[~np.isnan(numbers)]
    distinct = np.unique(known)
    if len(distinct) <= len(QUANTILES) + 1:
        return by_cuts(variable, distinct.tolist(), numbers)
    quantiles = np.quantile(known, QUANTILES)
    cuts = [significant(quantile, 3) for quantile in quantiles]
    if len(set(cuts)) < len(set(quantiles)):  # three digits cannot tell years or pH values apart
        cuts = [significant(quantile, 6) for quantile in quantiles]
    # Where many share the lowest value, its quantile would leave nobody below the cut.
    cuts = [distinct[1] if cut <= distinct[0] else cut for cut in cuts]
    return by_cuts(variable, np.ceil(cuts).tolist() if np.all(distinct % 1 == 0) else cuts, numbers)
