"""Comparing sites through `validate --site`, on simulated patients."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

import prehospital


def arrests(seed, sizes, *, ceiling=1.0, poor=None):
    """Sites that differ much in case mix and not in quality, but for a `poor` one with half the odds."""
    random, site = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    mix, n = random.uniform(0.05, 0.8, len(sizes))[site], len(site)
    shockable, seen, minutes = random.random(n) < mix, random.random(n) < mix, random.poisson(12 - 8 * mix)
    log_odds = 1.1 * shockable + 0.6 * seen - 0.04 * minutes  # RACA's terms
    risk = expit(log_odds - 2) if ceiling == 1 else ceiling * expit(4 * log_odds - 1)
    return pl.DataFrame(
        {
            "agency": pl.Series(site).cast(pl.String).str.zfill(3),
            "age": random.integers(30, 80, n),
            "rhythm": pl.Series(["asystole", "vf"]).gather(shockable.astype(int)),
            "witness": pl.Series(["none", "lay"]).gather(seen.astype(int)),
            "response_time": minutes,
            "drug": random.random(n) < 0.3,
            "rosc": random.random(n) < expit(logit(risk) + np.log(0.5) * (site == poor)),
        }
    ).with_columns(sex=pl.lit("female"), etiology=pl.lit("cardiac"), location=pl.lit("home"), bystander_cpr=False)


def compare(patients, model="raca", **options):
    return prehospital.validate(patients, "rosc", [model], site="agency", **options)


@pytest.mark.parametrize("ceiling", [1, 0.4])
def test_equal_quality_puts_one_site_in_twenty_outside_whatever_the_case_mix(ceiling):
    sites = pl.concat(compare(arrests(seed, [150, 600] * 100, ceiling=ceiling)).tables["sites"] for seed in range(4))
    for column in ("outside_95", "outside_95_by_chance"):
        assert (sites[column] != "").mean() == pytest.approx(0.05, abs=0.018)
    covered = (sites["observed_expected_low"] < 1) & (sites["observed_expected_high"] > 1)
    assert covered.mean() == pytest.approx(0.95, abs=0.018)
    assert sites["expected"].sum() == pytest.approx(sites["events"].sum())
    assert np.corrcoef(sites["expected"] / sites["n"], sites["observed_expected"])[0, 1] == pytest.approx(0, abs=0.1)


def test_a_planted_poor_site_is_named_in_the_answer():
    result = compare(arrests(1, [1200] * 20, poor=7))
    assert result.tables["sites"].filter(outside_998="below")["site"].to_list() == ["007"]
    assert "clearly less return of circulation at 007 than" in result.answer[-1]


def test_patients_without_a_site_do_not_set_the_standard_and_a_site_not_compared_is_named():
    agency = pl.col("agency")
    result = compare(
        arrests(1, [6000, 2000, 2000, 300], poor=0).with_columns(
            agency=pl.when(agency != "000").then(agency), witness=pl.when(agency != "003").then("witness")
        )
    )
    assert result.tables["sites"].select("site", "outside_998").rows() == [("001", ""), ("002", "")]
    assert any("Not compared with other sites" in note and "003" in note for note in result.cautions)


@pytest.fixture(scope="module")
def treated():
    """Like patients at two sites. A drug helps, and the first site gives it to nearly all, the second to few."""
    patients, random = arrests(2, [8000]), np.random.default_rng(3)
    first = np.arange(8000) < 4000
    drug = random.random(8000) < np.where(first, 0.9, 0.1)
    rosc = random.random(8000) < expit(-2.5 + 1.2 * drug + 1.2 * (patients["rhythm"] == "vf").to_numpy())
    return patients.with_columns(agency=pl.Series(np.where(first, "often", "seldom")), drug=drug, rosc=rosc)


@pytest.fixture(scope="module")
def saved_card(treated, tmp_path_factory):
    path = tmp_path_factory.mktemp("card") / "card.json"
    card = prehospital.derive(treated, "rosc", method="autoscore", resamples=0, predictors=["rhythm", "drug"]).models[
        "card"
    ]
    path.write_text(card.to_json(), encoding="utf-8")
    return path


def test_treatment_is_left_out_by_default_and_the_report_says_why(treated, saved_card, tmp_path):
    result = compare(treated, saved_card, out=tmp_path)
    assert result.tables["sites"]["outside_998"].to_list() == ["above", "below"]
    rates = treated.with_columns(rate=pl.col("rosc").mean().over("rhythm"))
    expected = rates.group_by("agency").agg(pl.sum("rate")).sort("agency")["rate"]
    assert result.tables["sites"]["expected"].to_list() == pytest.approx(expected.to_list())
    report = result.report.read_text(encoding="utf-8")
    assert "drug is a treatment" in report
    assert "Before that refit" not in report


def test_adjusting_for_treatment_on_request_hides_the_difference(treated, saved_card, write):
    study = f"""outcome = "rosc"
    split.method = "none"
    sites.adjust_for_treatment = true
    compare.models = ['{saved_card}']"""
    result = prehospital.run_study(write(study, "study.toml"), treated, columns={"site": "agency"})
    assert result.tables["sites"]["outside_95"].to_list() == ["", ""]


def test_a_score_without_a_risk_still_compares_sites(treated):
    tables = compare(treated, "p_rosc").tables
    assert tables["site_adjustment"]["treatments_left_out"].item() == "drug"
    assert tables["sites"]["outside_998"].to_list() == ["above", "below"]


def test_the_trend_shows_a_bad_year():
    years = pl.col("agency").cast(int) + 2015
    patients = arrests(1, [3000] * 5, poor=3).with_columns(date=pl.date(years, 6, 1), agency=pl.lit("only"))
    trend = compare(patients).tables["site_trend"].filter(site="all sites")
    assert trend.filter(pl.col("observed_expected_high") < 1)["period"].to_list() == ["2018"]
    assert (trend["n"].to_list(), trend["events"].sum()) == ([3000] * 5, patients["rosc"].sum())


def test_a_site_named_all_sites_is_not_taken_for_them_all(registry):
    patients = registry.with_columns(pl.col("site").replace("A", "all sites"))
    trend = prehospital.validate(patients, "died", ["capso"]).tables["site_trend"]
    assert trend.filter(site="all sites")["n"].sum() == 2000
    assert trend.filter(site="all sites (one site's name)")["n"].sum() == 800


def test_w_and_z_follow_by_hand_from_published_triss(registry):
    patients = registry.with_columns(iss=pl.int_range(pl.len()) % 41 + 1)
    age, gcs, sbp, rate, iss = patients.select("age", "gcs", "sbp", "resp_rate", "iss").to_numpy().T
    rts = 0.9368 * np.digitize(gcs, [4, 6, 9, 13]) + 0.7326 * np.digitize(sbp, [1, 50, 76, 90])
    rts += 0.2908 * np.where(rate >= 30, 3, np.where(rate >= 10, 4, np.digitize(rate, [1, 6])))
    blunt = -0.4499 + 0.8085 * rts - 0.0835 * iss - 1.7430 * (age >= 55)
    penetrating = -2.5355 + 0.9934 * rts - 0.0651 * iss - 1.1360 * (age >= 55)
    survival = expit(np.where(patients["mechanism"] == "blunt", blunt, penetrating))
    found = prehospital.validate(patients, "died", ["triss"], site="site").tables["site_triss"]
    assert found["site"].to_list() == [*"ABCD", "all sites"]
    for site, w, z in found.select("site", "w", "z").rows():
        rows = (patients["site"] == site).to_numpy() | (site == "all sites")
        p = survival[rows]
        excess = (~patients["died"].to_numpy()[rows]).sum() - p.sum()
        assert (w, z) == pytest.approx((100 * excess / rows.sum(), excess / np.sqrt(p @ (1 - p))), abs=1e-5)
