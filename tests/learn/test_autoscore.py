"""Derived cards, and the inputs that make other tools invent points."""

import math
import re

import numpy as np
import polars as pl
import pytest

from prehospital import InputError, calc, derive, load_model, score

ROW = pl.int_range(pl.len())


@pytest.fixture(scope="module")
def card_of(study):
    """Derives a card with exactly these variables on the patients before 2020."""

    def run(data, *variables, more=""):
        settings = 'split = { method = "temporal", test_from = 2020-01-01 }\ncompare.models = []\n'
        return study(f'{settings}[[derive]]\nmethod = "autoscore"\nvariables = {list(variables)}\n{more}', data)

    return run


@pytest.fixture(scope="module")
def wide(registry):
    """With columns that a card must not learn from by default."""
    chance = np.random.default_rng(3).random(registry.height)
    return registry.with_columns(
        patient_id=ROW + 1,
        drug=chance < 0.3,
        iss=(chance * 40).astype(int),
        icu_days=(chance * 9).astype(int),
        rosc=chance < 0.5,
        final_code=pl.col("died").cast(pl.Int8) * 10 + chance,
        released_at=pl.when(~pl.col("died")).then(pl.Series(chance)),
        lactate=(chance * 8).round(1),
    )


@pytest.fixture(scope="module")
def derived(wide, tmp_path_factory):
    out = tmp_path_factory.mktemp("derived")
    return derive(
        wide, "died", method="autoscore", resamples=0, max_variables=4, max_rows=14, name="local", models="gap", out=out
    )


def is_in_band(value, band):
    """Reads a printed band as a person would."""
    if not isinstance(value, int | float) or isinstance(value, bool):
        return {True: "yes", False: "no"}.get(value, value) in band.split(", ")
    numbers = [float(number) for number in re.findall(r"[\d.]+", band)]
    if band.endswith("+"):
        return value >= numbers[0]
    if "<" in band:
        return value < numbers[-1] and (len(numbers) == 1 or value >= numbers[0])
    return numbers[0] <= value <= numbers[-1]


def notes(result):
    return " ".join(result.tables["adjustments"]["note"])


def test_adding_up_the_printed_card_gives_the_programs_total_on_every_row(derived, wide):
    folder = derived.report.parent
    card = pl.read_csv(folder / "tables/card_local.csv")
    assert card.columns == ["variable", "band", "points"]
    lines = card.rows()
    for row in score(wide, folder / "models/local.json").to_dicts():
        earned = [points for name, band, points in lines if is_in_band(row[name], band)]
        assert (len(earned), sum(earned)) == (card["variable"].n_unique(), row["local"])


def test_a_100_point_card_runs_from_0_to_exactly_100_within_its_size(derived):
    anyone, card = calc(derived.models["local"]), derived.tables["card_local"]
    assert (anyone.min, anyone.max) == (0, 100)
    assert card.height <= 14
    assert card["variable"].n_unique() <= 4


def test_more_points_mean_the_event_and_risk_never_falls(derived, wide):
    scored = score(wide, derived.models["local"]).sort("local")
    assert scored["local_risk"].is_sorted()
    assert scored["local_risk"].mean() == pytest.approx(wide["died"].mean(), abs=0.002)
    assert derived.tables["discrimination"].filter(model="local", set="test")["auroc"].item() > 0.75
    for risk, group in scored.select("local_risk", "local_group").rows():
        assert group == ("low" if risk < 0.05 else "intermediate" if risk < 0.5 else "high")


def test_the_saved_card_is_refitted_on_all_rows_and_says_so(derived, wide):
    saved = load_model(derived.report.parent / "models/local.json")
    assert saved == derived.models["local"]
    assert (saved.evidence, saved.provenance.patients, saved.provenance.events) == ("derived", 2000, wide["died"].sum())
    assert derived.tables["discrimination"].filter(model="local", set="test")["n"].item() == 400
    assert "refitted on all" in " ".join(derived.cautions)


def test_a_card_that_saw_no_children_scores_none(derived):
    assert calc(derived.models["local"], age=4).min is None


def test_by_default_only_what_is_known_on_arrival_is_a_candidate(derived):
    left_out = {"patient_id", "date", "site", "drug", "iss", "icu_days", "rosc", "final_code", "released_at"}
    assert set(derived.tables["left_out"]["name"]) == left_out
    assert not left_out & set(derived.tables["ranking"]["variable"])
    assert "lactate" in derived.tables["ranking"]["variable"]


def test_numbers_are_cut_at_the_training_quantiles(card_of, registry):
    table = registry.with_columns(marker=np.random.default_rng(1).lognormal(size=2000) + registry["died"].to_numpy())
    quantiles = np.quantile(table.filter(pl.col("date").dt.year() < 2020)["marker"], [0.05, 0.2, 0.8, 0.95])
    bands = card_of(table, "marker").models["card"].terms[0].bands
    assert [band.low for band in bands] == [None, *(float(f"{quantile:.3g}") for quantile in quantiles)]
    assert bands[-1].below is None


def test_a_category_or_missing_value_that_training_never_saw_gives_a_range_and_a_flag(card_of, registry):
    table = registry.with_columns(zone=pl.when(ROW % 2 == 0).then(pl.lit("urban")).otherwise(pl.lit("rural")))
    card = card_of(table, "mechanism", "sbp", "zone").models["card"]
    new = pl.DataFrame(
        [("blunt", 40, "urban"), ("burn", 40, "urban"), ("blunt", None, "urban"), ("blunt", 40, "at sea")],
        ["mechanism", "sbp", "zone"],
        orient="row",
    )
    seen, *unseen = score(new.with_columns(age=40), card).to_dicts()
    assert seen["card"] > 0
    for row, name in zip(unseen, new.columns, strict=True):
        assert (row["card"], row["card_risk"]) == (None, None)
        assert row["card_min"] <= seen["card"] <= row["card_max"] > row["card_min"]
        assert name in row["card_flags"]


def test_a_not_measured_row_is_learned_only_where_allowed(card_of, registry):
    table = registry.with_columns(sbp=pl.when(ROW % pl.when("died").then(3).otherwise(20) > 0).then("sbp"))
    result = card_of(table, "sbp", "gcs", more='not_measured = ["sbp"]')
    assert result.tables["card_card"].filter(variable="sbp", band="not measured")["points"].item() > 0
    assert result.tables["discrimination"]["unscored"].item() == 0
    assert card_of(table, "sbp", "gcs").tables["discrimination"]["unscored"].item() > 0


@pytest.mark.parametrize(("yes", "no"), [(1, 0), ("Y", "N"), ("yes", "no"), ("true", "false")])
def test_true_false_0_1_y_n_and_yes_no_give_the_same_card_and_scores(card_of, registry, yes, no):
    plain = registry.select("age", "date", "died", pale=pl.col("sbp") < 100)
    coded = plain.with_columns(pl.col("died", "pale").replace_strict({True: yes, False: no}))
    first, second = (card_of(table, "age", "pale").models["card"] for table in (plain, coded))
    assert (first.inputs, first.terms, first.risk) == (second.inputs, second.terms, second.risk)
    assert score(coded, first)["card"].equals(score(plain, first)["card"])


def test_a_level_with_8_of_5000_rows_and_no_events_does_not_take_over_the_scale(card_of, registry):
    table = pl.concat([registry] * 3).head(5000)
    rare = ~pl.col("died") & ((~pl.col("died")).cum_sum() <= 8)
    result = card_of(
        table.with_columns(mechanism=pl.when(rare).then(pl.lit("burn")).otherwise("mechanism")), "gcs", "mechanism"
    )
    assert result.tables["card_card"].filter(variable="gcs")["points"].max() > 80
    assert "burn" in notes(result)


@pytest.mark.parametrize(
    "extra",
    [pl.col("sbp"), pl.col("sbp") / 7.5, -pl.col("sbp"), pl.lit(1), pl.lit("same")],
    ids=["copy", "other units", "negated", "constant number", "constant text"],
)
def test_a_duplicated_or_constant_predictor_gets_no_points_and_is_reported(card_of, registry, extra):
    result = card_of(registry.with_columns(extra=extra), "sbp", "gcs", "extra")
    assert result.models["card"].terms == card_of(registry, "sbp", "gcs").models["card"].terms
    assert "extra was dropped" in notes(result)


def test_a_level_that_coincides_with_one_site_gets_no_points_and_is_reported(card_of, registry):
    table = registry.with_columns(
        air=pl.col("site") == "C", died=pl.col("died") | ((pl.col("site") == "C") & (ROW % 3 == 0))
    )
    result = card_of(table, "gcs", "air")
    assert result.models["card"].input_names == ["gcs"]
    assert "coincides with one site" in notes(result)


def test_age_and_stage_are_matched_by_exact_name_cuts_in_any_order_and_1104_stays_1104(card_of, registry):
    table = registry.with_columns(stage=pl.col("sbp") * 10)
    result = card_of(table, "age", "stage", more="cuts = { stage = [1104, 800], age = [70, 40] }")
    card = result.models["card"]
    assert {term.input: [band.low for band in term.bands] for term in card.terms} == {
        "age": [None, 40, 70],
        "stage": [None, 800, 1104],
    }
    assert "1104+" in result.tables["card_card"]["band"]
    assert calc(card, age=30, stage=1103.9).value > calc(card, age=30, stage=1104).value == 0


@pytest.mark.parametrize("events", [0, 1])
def test_no_events_or_one_event_is_a_clear_message(registry, events):
    with pytest.raises(InputError, match=r"too few events|'no' for all"):
        derive(registry.with_columns(died=events > ROW), "died", method="autoscore", predictors=["age"])


def test_a_perfect_predictor_gives_a_finite_card(card_of, registry):
    result = card_of(registry.with_columns(sign="died"), "sign", "age")
    sure, safe = (calc(result.models["card"], age=50, sign=sign) for sign in (True, False))
    assert 0 < safe.risk < 0.1 < 0.9 < sure.risk < 1
    assert result.tables["discrimination"]["auroc"].item() == 1
    assert all(map(math.isfinite, result.tables["coefficients"]["beta"]))


def test_any_table_will_do_with_a_caution_about_its_unknown_columns(registry):
    table = registry.select(pl.col("died").alias("Went badly"), pl.col("gcs").alias("Alertness, 3-15"))
    result = derive(table, "Went badly", method="autoscore", resamples=0)
    assert any("Alertness" in caution and "known on arrival" in caution for caution in result.cautions)
    card = result.models["card"]
    scored = score(table, card)
    assert (card.outcome, scored["card"].min(), scored["card"].max()) == ("Went badly", 0, 100)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"name": "capso"}, "published"), ({"predictors": ["died"]}, "outcome"), ({"predictors": ["spb"]}, "'sbp'")],
)
def test_a_mistaken_request_is_refused(registry, options, message):
    with pytest.raises(InputError, match=message):
        derive(registry, "died", method="autoscore", **options)
