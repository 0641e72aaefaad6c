"""Real patients, against pROC 1.19.1. The CRASH-2 file is public, but not ours to ship."""

import polars as pl
import pytest

from prehospital import run_study, validate

AREAS = {
    "triages": (0.814499, 0.806005, 0.822994),
    "rts": (0.808381, 0.799404, 0.817357),
    "gap": (0.790417, 0.780816, 0.800018),
    "mgap": (0.771406, 0.761092, 0.781720),
}


@pytest.fixture(scope="module")
def crash2(repository):
    path = repository.parent / "shared/data/crash2.csv"
    if not path.is_file():
        pytest.skip("needs the CRASH-2 file (hbiostat.org/data) at ../shared/data/crash2.csv")
    return path


@pytest.fixture(scope="module")
def adults(crash2):
    table = pl.read_csv(crash2, null_values=["NA", ""], infer_schema_length=None)
    known = pl.col("cause").is_not_null() | pl.col("status").is_not_null()
    return table.filter(known, pl.col("age") >= 16).with_columns(died=pl.col("cause").is_not_null())


@pytest.fixture(scope="module")
def tables(adults):
    return validate(adults.drop_nulls(["sbp", "rr", "gcs"]), "died", list(AREAS)).tables


@pytest.mark.parametrize("model", AREAS)
def test_auroc_and_interval_to_six_decimals(tables, model):
    found = tables["discrimination"].filter(model=model).select("n", "events", "auroc", "auroc_low", "auroc_high")
    assert found.row(0) == pytest.approx((19_666, 2_886, *AREAS[model]), abs=5e-7)


def test_paired_tests_to_six_decimals(tables):
    tests = {(a, b): (z, p) for a, b, z, p in tables["delong"].select("model_a", "model_b", "z", "p").rows()}
    assert tests["triages", "rts"] == pytest.approx((2.544147, 0.010954), abs=5e-7)
    assert tests["gap", "mgap"][0] == pytest.approx(7.348201, abs=5e-7)


def test_the_example_derives_a_card_on_earlier_patients_and_compares_it_on_later_ones(repository, crash2, adults):
    tables = run_study(repository / "examples/crash2.toml", crash2).tables
    assert tables["flow"]["remaining"].gather([0, -1]).to_list() == [20_207, adults.height]
    sets = {row["set"]: row for row in tables["sets"].to_dicts()}
    assert sum(row["events"] for row in sets.values()) == adults["died"].sum()
    assert sets["train"]["last_month"] <= sets["test"]["first_month"]
    areas = dict(tables["discrimination"].filter(set="test").select("model", "auroc").rows())
    assert set(areas) >= {"card", *AREAS}
    assert areas["card"] > max(areas["mgap"], 0.78)
