"""Community cards, and what follows from them, against R on simulated patients (tests/reference/communities.R)."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import prehospital
from prehospital.stats.heterogeneity import random_effects_mean

REFERENCE = Path(__file__).parents[1] / "reference" / "communities"
CARD = """
compare.models = []
[[derive]]
method = "autoscore"
variables = ["age", "response_time", "rhythm", "drug"]
cuts = { age = [60, 85], response_time = [5, 10] }
by_site = true
uncategorised = true
"""


def from_r(name):
    return pl.read_csv(REFERENCE / f"{name}.csv")


def assert_agree(found, expected, tolerance):
    assert found.select(expected.columns).to_dicts() == [pytest.approx(r, abs=tolerance) for r in expected.to_dicts()]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a study on R's own three sets."""

    def by_year(cohort, *_):
        years = cohort.patients["date"].dt.year().to_numpy()
        return {name: cohort.take(years == year) for year, name in enumerate(("train", "validation", "test"), 2001)}

    def run(settings, outcome=pl.col("rosc"), out=None):  # noqa: B008
        path = tmp_path_factory.mktemp("study") / "study.toml"
        path.write_text(f'outcome = "rosc"\nevaluation.conversion_table = true\n{settings}', encoding="utf-8")
        patients = from_r("simulated_registry").with_columns(
            rosc=outcome, date=pl.date(2000 + pl.col("year"), 1, 1), witness=pl.lit("none")
        )
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("prehospital.study.runner.split_cohort", by_year)
            return prehospital.run_study(path, patients, out=out)

    return run


@pytest.fixture(scope="module")
def result(run):
    return run(CARD)


def test_weights_follow_root_n_times_cubed_validation_auroc(result):
    assert_agree(result.tables["site_weights"], from_r("weights"), 1e-9)


@pytest.mark.parametrize(("size", "area"), [(1, 0), (0.25, 8)])
def test_both_exponents_can_be_set(run, size, area):
    found = run(f"{CARD}size_exponent = {size}\nauroc_exponent = {area}").tables["site_weights"]
    weights = from_r("weights")["n"].to_numpy() ** size * from_r("weights")["auroc"].to_numpy() ** area
    assert found["weight"].to_numpy() == pytest.approx(weights / weights.sum())


def test_each_community_has_its_own_card_despite_an_empty_band_and_differing_references(result):
    cards = result.tables["site_cards"]
    assert cards.filter(n=0).select("site", "band").rows() == [("C", "85+")]
    assert cards.filter(variable="drug", points=0)["band"].to_list() == ["no", "yes", "no"]
    for site in "ABC":
        assert cards.filter(site=site)["points"].to_list() == pytest.approx(from_r("cards")[site].to_list(), abs=0.8)


def test_the_weighted_and_the_pooled_card_equal_rs_and_run_from_0_to_100(result):
    for name, column in (("card", "weighted"), ("card_pooled", "pooled")):
        card = result.tables[f"card_{name}"]
        assert card.rows() == from_r("cards").select("variable", "band", column).rows()
        ends = card.group_by("variable").agg(low=pl.min("points"), high=pl.max("points"))
        assert (ends["low"].sum(), ends["high"].sum()) == (0, 100)


def test_the_prior_keeps_the_card_within_a_point_of_plain_glm_fits(result):
    plain = from_r("cards")["weighted_plain_glm"].to_list()
    assert result.tables["card_card"]["points"].to_list() == pytest.approx(plain, abs=1)


def test_a_left_out_community_is_scored_by_cards_that_saw_none_of_it(result):
    found = result.tables["leave_one_site_out"].filter(pl.col("card") != "difference")
    assert_agree(found.head(6), from_r("left_out").drop("variance"), 1e-6)
    means = from_r("random_effects").unique("name", maintain_order=True).head(2)
    assert_agree(found.tail(2), means.select(card="name", auroc="mean", auroc_low="low", auroc_high="high"), 1e-6)


@pytest.mark.parametrize("name", ["alike", "unlike"])
def test_random_effects_means_equal_metafor(name):
    sites = from_r("random_effects").filter(name=name)
    found = random_effects_mean(sites["value"].to_numpy(), sites["variance"].to_numpy())
    assert (found.value, found.low, found.high) == pytest.approx(sites.select("mean", "low", "high").row(0))


def test_a_site_where_two_cards_tie_exactly_does_not_settle_their_mean_difference():
    found = random_effects_mean(np.array([0, 0.004, 0.005]), np.array([0, 1e-4, 1e-4]))
    assert (found.value, found.high - found.value) == pytest.approx((0.003, 1.96 * 0.01 / 3**0.5), rel=1e-3)


def test_the_conversion_table_equals_glm(result):
    assert_agree(result.tables["conversion"].filter(model="card"), from_r("conversion"), 1e-6)


def test_the_conversion_table_equals_glm_where_the_risk_levels_off(run):
    result = run('compare.models = ["p_rosc"]', pl.col("plateau"))
    assert result.models["p_rosc"].risk.totals == (0, 17, 33, 41, 50, 68, 73)
    assert_agree(result.tables["conversion"], from_r("conversion_curve"), 1e-6)


def test_the_uncategorised_model_equals_glm(result):
    scored = prehospital.score(from_r("uncategorised"), [result.models["card_logistic"]])
    assert scored["card_logistic_risk"].to_list() == pytest.approx(scored["risk"].to_list(), abs=1e-5)


def test_a_community_without_events_has_no_weight_and_is_named(run, tmp_path):
    result = run(CARD, pl.col("rosc") * (pl.col("site") != "B"), tmp_path)
    assert result.tables["site_weights"]["site"].to_list() == ["A", "C"]
    assert "B has too few events for a card of its own" in result.report.read_text(encoding="utf-8")
