"""The tables of `validate`, against counts made here from scored rows."""

import numpy as np
import polars as pl
import pytest

from prehospital import InputError, score, validate

ROW = pl.int_range(pl.len())
SIGNS = {"capso": 1, "rts": -1, "capso_logistic": 1}


@pytest.fixture(scope="module")
def patchy(registry):
    """Some patients are in arrest, and the dead are the likeliest to lack SpO2."""
    return registry.with_columns(
        pulse=pl.when(ROW % 40 == 7).then(0).otherwise("pulse"),
        spo2=pl.when(ROW % pl.when("died").then(4).otherwise(15) > 0).then("spo2"),
        resp_rate=pl.when(ROW % 11 > 0).then("resp_rate"),
        sex=pl.when(ROW % 13 > 0).then("sex"),
    )


@pytest.fixture(scope="module")
def scored(patchy):
    return score(patchy, list(SIGNS))


@pytest.fixture(scope="module")
def tables(patchy):
    return validate(patchy, "died", list(SIGNS)).tables


def test_the_contracts_columns(tables):
    assert tables["discrimination"].columns[:7] == ["model", "set", "n", "events", "auroc", "auroc_low", "auroc_high"]
    assert tables["delong"].columns[:7] == ["model_a", "model_b", "set", "n", "difference", "z", "p"]
    assert tables["discrimination"].select("model", "set").rows() == [(model, "test") for model in SIGNS]


@pytest.mark.parametrize("model", SIGNS)
def test_a_model_is_reported_on_all_that_it_can_score_beside_those_that_it_cannot(tables, scored, auroc_by_hand, model):
    row = tables["discrimination"].filter(model=model).row(0, named=True)
    known, unknown = (scored.filter(pl.col(model).is_null() == blank) for blank in (False, True))
    assert (row["n"], row["events"]) == (known.height, known["died"].sum())
    assert (row["unscored"], row["unscored_events"]) == (unknown.height, unknown["died"].sum())
    assert row["auroc_low"] < row["auroc"] < row["auroc_high"]
    assert row["auroc"] == pytest.approx(auroc_by_hand(SIGNS[model] * known[model], known["died"]))


def test_scores_that_run_opposite_ways_and_miss_different_rows_are_paired_on_shared_rows(tables, scored, auroc_by_hand):
    assert tables["delong"].height == 3
    for row in tables["delong"].to_dicts():
        shared = scored.drop_nulls([row["model_a"], row["model_b"]])
        a, b = (auroc_by_hand(SIGNS[m] * shared[m], shared["died"]) for m in (row["model_a"], row["model_b"]))
        assert (row["n"], row["difference"]) == pytest.approx((shared.height, a - b))
        assert row["z"] * (a - b) > 0


def test_an_auroc_under_a_half_is_reported_as_it_is(patchy, tables):
    result = validate(patchy.with_columns(died=~pl.col("died")), "died", "rts")
    assert result.tables["discrimination"]["auroc"].item() == pytest.approx(1 - tables["discrimination"]["auroc"][1])
    assert "backwards" in " ".join(result.cautions)


def test_two_million_rows_with_heavy_ties_and_over_2_to_the_31_pairs(model_file, repository):
    cells = pl.read_csv(repository / "tests/reference/simulated_plateau.csv")
    expected = pl.read_csv(repository / "tests/reference/stats/auroc_large.csv").row(0)
    counts = expected[0] * np.concatenate([cells["events"], cells["size"] - cells["events"]])
    table = pl.DataFrame(
        {"iss": np.tile(cells["value"], 2).repeat(counts), "died": (np.arange(42) < 21).repeat(counts)}
    )
    found = validate(table, "died", model_file({"input": "iss", "per_unit": 1})).tables["discrimination"]
    assert found["events"][0] * (found["n"][0] - found["events"][0]) > 2**31
    assert found.select("auroc", "auroc_low", "auroc_high").row(0) == pytest.approx(expected[1:], abs=1e-9)


@pytest.mark.parametrize("model", SIGNS)
def test_each_cutoff_counts_the_patients_at_or_beyond_it(tables, scored, model):
    known = scored.drop_nulls(model)
    died, rows = known["died"], tables["cutoffs"].filter(model=model).to_dicts()
    assert {row["rule"] for row in rows} == {">=" if SIGNS[model] > 0 else "<="}
    for row in rows:
        flagged = SIGNS[model] * known[model] >= SIGNS[model] * row["cutoff"]
        expected = {
            "sensitivity": flagged.filter(died).mean(),
            "specificity": (~flagged).filter(~died).mean(),
            "ppv": died.filter(flagged).mean(),
            "npv": (~died).filter(~flagged).mean(),
            "accuracy": (flagged == died).mean(),
            "undertriage": (~flagged).filter(died).mean(),
            "overtriage": (~died).filter(flagged).mean(),
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("options", "cutoff", "reached"), [({}, 14, 1), ({"cutoff_rule": "nearest"}, 8, 0.94)])
def test_95_percent_sensitivity_of_an_integer_score_is_an_attainable_cutoff(options, cutoff, reached):
    table = pl.DataFrame({"gcs": [3] * 80 + [8] * 14 + [14] * 6 + [15] * 100}).with_columns(
        age=70, sbp=0, died=ROW < 100
    )
    point = validate(table, "died", "gap", **options).tables["operating_point"]
    assert point.select("rule", "cutoff", "sensitivity").row(0) == ("<=", cutoff, reached)


@pytest.mark.parametrize("model", SIGNS)
def test_the_observed_rate_in_each_band_of_the_score(tables, scored, model):
    bands = tables["score_bands"].filter(model=model)
    assert bands["n"].sum() == scored[model].count()
    for band in bands.to_dicts():
        inside = scored.filter(pl.col(model).is_between(band["lowest"], band["highest"]))
        risk = inside[f"{model}_risk"].mean() if f"{model}_risk" in inside else None
        assert (band["n"], band["observed"], band["predicted"]) == pytest.approx(
            (len(inside), inside["died"].mean(), risk)
        )


@pytest.mark.parametrize("table", ["calibration", "calibration_curve", "risk_distribution", "decision_curve"])
def test_a_model_with_no_risk_has_no_calibration(tables, table):
    assert set(tables[table]["model"]) == {"capso_logistic"}


def test_calibration_is_of_the_published_risk(tables, scored):
    risk, died = scored.drop_nulls("capso_logistic").select("capso_logistic_risk", pl.col("died").cast(pl.Int8))
    found = tables["calibration"].select("expected", "observed_expected", "brier").row(0)
    assert found == pytest.approx((risk.sum(), died.sum() / risk.sum(), ((risk - died) ** 2).mean()))


def test_risks_of_exactly_0_or_1_are_kept_and_counted_and_a_risk_equal_to_a_threshold_is_flagged(model_file):
    model = model_file({"input": "iss", "per_unit": 1}, risk={"intercept": -1000, "slope": 1000})
    table = pl.DataFrame({"iss": [0] * 10 + [1] * 20 + [2] * 10, "died": [1] + [0] * 14 + [1] * 24 + [0]})
    tables = validate(table, "died", model).tables
    assert tables["calibration"].select("n", "clipped", "expected", "brier").row(0) == pytest.approx(
        (40, 20, 20, 7 / 40)
    )
    assert tables["calibration_curve"]["n"].sum() == 40
    assert tables["risk_distribution"].select(pl.sum("events", "others")).row(0) == (25, 15)
    assert tables["risk_distribution"].filter(risk_from=0.5)["events"].item() == 15
    assert tables["decision_curve"].filter(threshold=0.5)["net_benefit"].item() == pytest.approx((24 - 6) / 40)


@pytest.mark.parametrize(
    ("by", "level", "rows"),
    [
        ("sex", "female", pl.col("sex") == "female"),
        ("sex", "unknown", pl.col("sex").is_null()),
        ("age", "45 to <65", pl.col("age").is_between(45, 64)),
        ("age", "80+", pl.col("age") >= 80),
        ("site", "C", pl.col("site") == "C"),
        ("arrest", "in arrest", pl.col("pulse") == 0),
        ("arrest", "not in arrest", pl.col("pulse") > 0),
    ],
)
def test_subgroups(tables, scored, auroc_by_hand, by, level, rows):
    subgroups, known = tables["subgroups"].filter(model="rts", by=by), scored.filter(rows).drop_nulls("rts")
    expected = (known.height, known["died"].sum(), auroc_by_hand(-known["rts"], known["died"]))
    assert subgroups.filter(level=level).select("n", "events", "auroc").row(0) == pytest.approx(expected)
    assert subgroups["n"].sum() + subgroups["unscored"].sum() == 2000


@pytest.mark.parametrize(("group", "rows"), [("all", True), ("event", pl.col("died")), ("no_event", ~pl.col("died"))])
def test_blanks_in_a_categorical_baseline_column_show_the_denominator_and_the_missing(tables, patchy, group, rows):
    sex = patchy.filter(rows)["sex"]
    row = tables["baseline"].filter(set="all", group=group, variable="sex", level="male")
    expected = ((sex == "male").sum(), sex.count(), sex.null_count(), (sex == "male").mean())
    assert row.select("count", "n", "missing", "share").row(0) == pytest.approx(expected)


def test_by_default_the_verified_models_that_fit_the_outcome_and_the_columns_are_taken(registry):
    result = validate(registry, "died")
    assert set(result.tables["discrimination"]["model"]) == {"capso", "capso_logistic", "gap", "mgap", "rts", "t_rts"}
    assert result.tables["left_out"]["name"].to_list() == ["triss"]
    assert not result.models


@pytest.mark.parametrize(
    ("outcome", "cells", "message"),
    [
        ("died", pl.col("died").cast(pl.Int8) + 1, "--code died"),
        ("died", pl.when("died").then(True), "blank counts as unknown"),
        ("died", pl.lit(False), "'no' for all"),
        ("age", pl.col("age"), "must be yes or no"),
        ("survived", ~pl.col("died"), "No published model"),
    ],
)
def test_an_outcome_is_never_guessed(registry, outcome, cells, message):
    with pytest.raises(InputError, match=message):
        validate(registry.select(pl.exclude("died", outcome), cells.alias(outcome)), outcome)
