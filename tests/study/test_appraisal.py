"""The honest numbers that `derive` adds, on simulated patients."""

import re

import numpy as np
import polars as pl
import pytest

from prehospital import derive, score


def noise(seed, n=400):
    random = np.random.default_rng(seed)
    return pl.DataFrame(random.normal(size=(n, 5)), list("abcde")).with_columns(y=random.random(n) < 0.3)


@pytest.fixture(scope="module")
def appraised(registry, tmp_path_factory):
    return derive(registry, "died", predictors=["age", "gcs", "sbp", "pulse", "sex"], max_variables=3, max_rows=10,
                  resamples=2, models="gap", out=tmp_path_factory.mktemp("appraised"))  # fmt: skip


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_on_noise_the_intervals_cover_a_half(seed, tmp_path):
    """Of seeds 0 to 39, the held-out interval misses at 2 and 4, as a 95 % one should, and the other never."""
    result = derive(noise(seed), "y", resamples=1, out=None if seed else tmp_path)
    folded = result.tables["cross_validation"].row(0, named=True)
    for row in (folded, result.tables["discrimination"].row(0, named=True)):
        assert row["auroc_low"] < 0.5 < row["auroc_high"]
    assert folded["apparent_auroc"] > 0.5
    assert seed or "That is too few" in result.report.read_text(encoding="utf-8")


def test_cross_validation_stands_beside_the_apparent_auroc(appraised, registry, auroc_by_hand):
    row = appraised.tables["cross_validation"].row(0, named=True)
    totals = score(registry, appraised.models["card"])["card"]
    assert row["n"] == 2000
    assert row["apparent_auroc"] == pytest.approx(auroc_by_hand(totals, registry["died"]))
    assert row["apparent_auroc"] - 0.03 < row["auroc"] < row["apparent_auroc"]


def test_stability_marks_the_saved_card(appraised):
    table = appraised.tables["stability"]
    saved = {(term.input, band.low) for term in appraised.models["card"].terms for band in term.bands}
    assert set(table.filter("on_card").select("variable", "cut").rows()) == saved
    assert table.filter(pl.col("cut").is_null(), variable="gcs")["share"].item() == 1


def test_sizes_and_boosting_agree_with_the_held_out_result(appraised):
    tables = appraised.tables
    held_out = tables["discrimination"].filter(model="card")["auroc"].item()
    assert tables["card_sizes"]["auroc"][0] < held_out
    assert pytest.approx(held_out) in tables["card_sizes"]["auroc"].to_list()
    for row in tables["boosting"].to_dicts():
        assert (row["card_auroc"], row["gap"]) == pytest.approx((held_out, row["boosting_auroc"] - held_out))
    assert tables["sample_size"].select("n", "parameters").row(0) == (2000, 13)


def test_the_appendix_claims_no_compliance(appraised):
    page = appraised.report.read_text(encoding="utf-8")
    assert re.findall(r"(?:\w+ ){5}complian\w+", page) == ["does not make a paper compliant"]
    assert all(words in page for words in ("TRIPOD+AI", "What the authors must write", "2,000 eligible"))


def test_cross_validation_that_cannot_run_says_so():
    result = derive(noise(0, 200).with_columns(y=pl.int_range(200) < 12), "y", resamples=1)
    assert "cross_validation" not in result.tables
    assert "not cross-validated" in repr(result)


def test_a_small_cards_risks_are_shrunk_by_its_cross_validated_slope():
    random = np.random.default_rng(3)
    columns = {f"marker_{letter}": random.normal(size=160) for letter in "abcdefgh"}
    table = pl.DataFrame(columns | {"y": random.random(160) < 1 / (1 + np.exp(-columns["marker_a"]))})
    plain, appraised = (derive(table, "y", resamples=resamples) for resamples in (0, 2))
    slope = appraised.tables["cross_validation"]["slope"].item()
    assert 0 < slope < 0.9
    assert appraised.models["card"].terms == plain.models["card"].terms
    before, after = (score(table, result.models["card"])["card_risk"] for result in (plain, appraised))
    assert (after / (1 - after)).log().std() == pytest.approx(slope * (before / (1 - before)).log().std())
    assert after.sum() == pytest.approx(table["y"].sum())
