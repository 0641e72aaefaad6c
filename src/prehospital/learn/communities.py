"""The P-ROSC paper's way with unequal communities: a card for each, and their weighted mean."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import expit

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.sites import by_community
from prehospital.learn.band_fit import BandFit, Cells, count_cells, fit_bands, predict
from prehospital.learn.cards import above_lowest, hundred_points
from prehospital.learn.learned import FEWEST_EVENTS, Material
from prehospital.stats.arrays import Floats
from prehospital.stats.calibration import observed_over_expected
from prehospital.stats.estimate import Estimate, flatten
from prehospital.stats.heterogeneity import random_effects_mean
from prehospital.stats.logistic import fit_logistic
from prehospital.stats.monotone import fit_risk_line
from prehospital.stats.roc import auroc, paired_tests
from prehospital.stats.tally import tally

MOST_LEFT_OUT = 30
OVERALL = "all, random effects"


@dataclass(frozen=True, eq=False)
class Community:
    name: str
    training: Cohort
    fit: BandFit
    pooled: BandFit
    """What its own fit leans on where it has few patients."""
    auroc: float
    weight: float

    @property
    def cells(self) -> Cells:
        return self.fit.cells

    @property
    def points(self) -> list[Floats]:
        return _scaled(self.fit)

    def leaning_on(self, other: BandFit) -> "Community":
        """As if fitted with another pooled fit, by one Newton step: exactly so for a band that is empty here."""
        shift = self.fit.covariance @ _prior(other) @ (other.coefficients - self.pooled.coefficients)
        return replace(self, fit=replace(self.fit, coefficients=self.fit.coefficients + shift), pooled=other)


def community_cards(
    pooled: BandFit, material: Material, exponents: tuple[float, float], notes: list[str]
) -> list[Community]:
    """Each community's own points for the pooled card's bands, weighted by N^a x AUROC^b."""
    bandings, found = pooled.cells.bandings, []
    tuning = dict(by_community(material.tuning)) if material.tuning else {}
    for name, training in by_community(material.training):
        cells = count_cells(bandings, training)
        if min(cells.events.sum(), (cells.sizes - cells.events).sum()) < FEWEST_EVENTS:
            notes.append(f"{name} has too few events for a card of its own, so it has no weight.")
            continue
        fit = _own_fit(cells, pooled)
        points = _scaled(fit)
        areas = (auroc(tally(predict(bandings, points, c), c.event)).value for c in (tuning.get(name), training) if c)
        area = next(area for area in areas if area is not None)
        weight = cells.sizes.sum() ** exponents[0] * area ** exponents[1]
        found.append(Community(name, training, fit, pooled, area, weight))
    return found


def _own_fit(cells: Cells, pooled: BandFit) -> BandFit:
    """The pooled log-odds plus this community's departures, each with a standard normal prior.

    Every band has a departure, so no reference band is favoured, and one that is empty here keeps its pooled place.
    """
    indicators = [cells.bands[:, [at]] == np.arange(banding.size) for at, banding in enumerate(cells.bandings)]
    design = np.hstack([np.ones((len(cells.sizes), 1)), *indicators])
    fit = fit_logistic(design, cells.events, cells.sizes, offset=design @ pooled.coefficients, penalty=_prior(pooled))
    return BandFit(cells, pooled.coefficients + fit.coefficients, fit.covariance, [])


def _prior(fit: BandFit) -> Floats:
    return np.diag([1e-6] + [1.0] * (len(fit.coefficients) - 1))


def _scaled(fit: BandFit) -> list[Floats]:
    """Points that reach 100, not rounded."""
    effects = above_lowest(fit.log_odds)
    top = max(sum(by_band.max() for by_band in effects), 1e-12)
    return [100 * by_band / top for by_band in effects]


def weighted_points(communities: Sequence[Community]) -> list[Floats]:
    """The weighted mean of the cards, moved back to start from 0, since their lowest bands can differ."""
    weights = [community.weight + 1e-300 for community in communities]
    by_variable = zip(*(community.points for community in communities), strict=True)
    return hundred_points([np.average(points, axis=0, weights=weights) for points in by_variable])


def community_tables(communities: Sequence[Community]) -> dict[str, pl.DataFrame]:
    total = sum(community.weight for community in communities) or 1
    weights = [
        {"site": c.name, "n": c.cells.n, "events": c.cells.n_events, "auroc": c.auroc, "weight": c.weight / total}
        for c in communities
    ]
    cards = [
        {"site": c.name, "variable": banding.name, "band": label, "n": round(size), "points": int(points)}
        for c in communities
        for at, (banding, by_band) in enumerate(zip(c.cells.bandings, hundred_points(c.points), strict=True))
        for label, size, points in zip(banding.labels, c.cells.margins(at)[1], by_band, strict=True)
    ]
    return {"site_weights": pl.DataFrame(weights), "site_cards": pl.DataFrame(cards)}


def leave_one_out(communities: Sequence[Community]) -> pl.DataFrame:
    """Each community's patients, scored by the weighted and the pooled card of all the others, on the same bands."""
    largest = sorted(communities, key=lambda community: -community.training.size)[:MOST_LEFT_OUT]
    rows = [row for left_out in communities if left_out in largest for row in _left_out(left_out, communities)]
    table = pl.DataFrame(rows, infer_schema_length=None)
    means = []
    for (card,), own in table.group_by("card", maintain_order=True):
        if (known := own.drop_nulls("auroc_low")).height > 1:
            errors = [Estimate(*row).error for row in known.select("auroc", "auroc_low", "auroc_high").iter_rows()]
            mean = random_effects_mean(known["auroc"].to_numpy(), np.array(errors) ** 2)
            means.append(flatten(site=OVERALL, card=card, n=known["n"].sum(), events=known["events"].sum(), auroc=mean))
    return pl.DataFrame(rows + means, infer_schema_length=None)


def _left_out(community: Community, everyone: Sequence[Community]) -> Iterator[dict[str, object]]:
    others = [other for other in everyone if other is not community]
    cells, patients = Cells.together([other.cells for other in others]), community.training.draw(0)
    pooled = fit_bands(cells)
    weighted = weighted_points([other.leaning_on(pooled) for other in others])  # their first fit saw these patients
    cards = {"weighted": weighted, "pooled": hundred_points(pooled.log_odds)}
    totals = {card: predict(cells.bandings, points, patients) for card, points in cards.items()}
    for card, points in cards.items():
        counts, line = tally(totals[card], patients.event), fit_risk_line(cells.tally(points))
        ratio = observed_over_expected(
            counts.n_events, counts.n, counts.sizes @ expit(line.intercept + line.slope * counts.values)
        )
        yield flatten(
            site=community.name,
            card=card,
            n=counts.n,
            events=counts.n_events,
            auroc=auroc(counts),
            observed_expected=ratio,
        )
    test = paired_tests(totals, patients.event)["weighted", "pooled"]
    yield flatten(site=community.name, card="difference", n=test.n, events=test.events, auroc=test.difference)
