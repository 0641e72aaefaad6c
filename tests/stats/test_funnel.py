"""The funnel on simulated sites whose true quality is known."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import poisson

from prehospital.stats.funnel import Funnel, funnel

FORTY = np.geomspace(100, 3000, 40).astype(int)


def registries(sizes, *, level=-2.8, spread=1.1, between=0.0, odds=1.0, count=300):
    """Funnels with the true ratios. Case mix differs by site, and the middle site's odds are multiplied by `odds`."""
    random, grid = np.random.default_rng(1), np.linspace(-3, 3, 13)
    shares = np.exp(-(grid**2) / 2)
    for _ in range(count):
        patients = random.multinomial(sizes, shares / shares.sum())
        log_odds = level + spread * grid + random.normal(0, 0.4, (len(sizes), 1))
        quality = random.normal(0, between, (len(sizes), 1))
        quality[len(sizes) // 2] += np.log(odds)
        events = random.binomial(patients, truth := expit(log_odds + quality))
        for _ in range(5):  # Newton's steps for an intercept that fits the whole registry
            risks = expit(log_odds)
            expected, variances = (patients * risks).sum(1), (patients * risks * (1 - risks)).sum(1)
            log_odds += (events.sum() - expected.sum()) / variances.sum()
        yield funnel(events.sum(1).astype(float), expected, variances), (patients * truth).sum(1) / expected


def sides(found, level=0.95, widened=True):
    return np.array([one.outside(level, widened) for one, _ in found])


@pytest.mark.parametrize("sizes", [FORTY, FORTY[::4], [130_000, 14_000, 14_000, 12_000], [50_000] + [400] * 15])
@pytest.mark.parametrize("outcome", [{}, {"level": -4, "spread": 2.5}, {"level": 1.5}])
def test_with_equal_quality_one_site_in_twenty_is_outside_and_as_often_on_either_side(sizes, outcome):
    found = list(registries(sizes, count=4000 // len(sizes), **outcome))
    assert [(sides(found) == side).mean() for side in (-1, 1)] == pytest.approx([0.025, 0.025], abs=0.01)
    assert (sides(found, 0.998) != 0).mean() < 0.005


def test_tiny_sites_raise_no_more_false_alarms():
    assert (sides(registries([8] * 300, count=30)) != 0).mean() < 0.05


def test_a_site_with_half_the_odds_is_found():
    assert (sides(registries(FORTY, odds=0.5))[:, 20] == -1).mean() > 0.9


def test_a_site_with_no_events_cannot_hide_by_moving_the_other_four():
    assert (sides(registries([1500] * 5, odds=1e-9), 0.998)[:, 2] == -1).mean() > 0.97


@pytest.mark.parametrize("tiny", [0, 200])
def test_overdispersion_widens_the_limits_however_many_tiny_sites_there_are(tiny):
    found = list(registries([2000] * 30 + [8] * tiny, between=0.25, count=100))
    assert (sides(found, widened=False)[:, :30] != 0).mean() > 0.35
    assert 0.03 < (sides(found)[:, :30] != 0).mean() < 0.09
    true_spread = np.mean([truth[:30].std() for _, truth in found])
    assert np.mean([one.extra_variance**0.5 for one, _ in found]) == pytest.approx(true_spread, rel=0.1)


def test_shrunken_ratios_lie_between_the_raw_ones_and_1_and_nearer_the_truth():
    found = list(registries(FORTY, between=0.25))
    raw, shrunken, truth = np.array([(one.ratios, one.shrunken(), truth) for one, truth in found]).swapaxes(0, 1)
    kept = np.divide(shrunken - 1, raw - 1)
    assert 0 <= kept.min() <= kept[:, 0].mean() < 0.4 < 0.8 < kept[:, -1].mean() <= kept.max() < 1
    assert np.mean((shrunken - truth) ** 2) < 0.6 * np.mean((raw - truth) ** 2)


@pytest.mark.parametrize("level", [0.95, 0.998])
def test_limits_for_a_rare_outcome_are_the_poisson_quantiles(level):
    expected = np.array([10.0, 40, 1000])
    limits = np.array(Funnel(expected, expected, 1, 0).limits(level, expected)) * expected
    assert limits == pytest.approx(poisson.ppf([[(1 - level) / 2], [(1 + level) / 2]], expected), abs=0.7)
