"""Studies of simulated patients in DuckDB and Spark, against the same rows in memory and against R."""

import json
from contextlib import contextmanager
from pathlib import Path

import duckdb
import narwhals as nw
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import chi2

import prehospital
from prehospital.cohort import engine_rows
from prehospital.errors import InputError
from prehospital.models.table import column_for
from prehospital.readers.engines.queries import fetched, tuned
from prehospital.study import runner

REFERENCE = Path(__file__).parents[1] / "reference"
SUMMED_IN_ROW_ORDER = {"score_bands", "subgroups", "site_triss"}
CUTS = {"age": [45, 70], "sbp": [80, 110, 150], "gcs": [9, 15]}
ROW = pl.int_range(pl.len())


def relation(table):
    return duckdb.connect().from_arrow(table.to_arrow())


@pytest.fixture(scope="module")
def messy(registry):
    """With nulls, NaNs, impossible and contradictory values, children, unknown outcomes, tiny sites and copies."""

    def every(nth, value, name):
        return pl.when(ROW % nth == 3).then(value).otherwise(name).alias(name)

    patients = (
        registry.with_columns(iss=ROW % 41 + 1, gcs_motor=None, sbp=pl.col("sbp") + ROW % 2 / 2)
        .with_columns(every(7, None, "sbp"), every(11, np.nan, "resp_rate"), every(13, None, "sex"))
        .with_columns(every(31, 999, "sbp"), every(53, 9, "age"), every(41, None, "died"), every(17, None, "date"))
        .with_columns(every(97, 0, "sbp"), every(19, None, "age"), every(5, 6, "gcs_motor"), every(23, None, "site"))
        .with_columns(every(300, "tiny " + ROW.cast(pl.String), "site"))
    )
    return pl.concat([patients, patients.head(500)])


@pytest.fixture
def sets(monkeypatch):
    """The rows of the last split in an engine, and of its samples."""
    found, split = {}, runner.split_in_engine

    @contextmanager
    def watched(*arguments):
        with split(*arguments) as (everyone, parts):
            for name, part in parts.items():
                found[name], found[f"{name} sample"] = fetched(part.frame), part.sample.patients
            yield everyone, parts

    monkeypatch.setattr(runner, "split_in_engine", watched)
    return found


def derive(data, **settings):
    return prehospital.derive(data, "died", **{"models": ["gap"], "resamples": 0, "max_sample": 800} | settings)


def assert_same_study(found, expected):
    assert (found.answer, found.cautions) == (expected.answer, expected.cautions)
    assert found.tables.keys() == expected.tables.keys()
    for name, table in expected.tables.items():
        exact = name not in SUMMED_IN_ROW_ORDER
        assert_frame_equal(found.tables[name], table, check_exact=exact, rel_tol=1e-12, abs_tol=1e-12)


def test_validation_is_that_of_the_same_rows_in_memory(engine, messy):
    models = ["gap", "triss"] if engine.name == "spark" else ["gap", "triss", "capso_logistic", "rts"]
    expected = prehospital.validate(messy, "died", models)
    assert {"delong", "calibration", "cutoffs", "baseline", "sites", "site_trend"} < expected.tables.keys()
    assert expected.tables["discrimination"]["unscored_events"].min() > 0
    assert_same_study(prehospital.validate(engine.frame(messy), "died", models), expected)
    assert_same_study(prehospital.validate(messy.to_pandas(), "died", models), expected)


def test_an_infinite_date_is_missing(registry):
    patients = relation(registry).select("* REPLACE (if(age = 40, 'infinity'::DATE, date) AS date)")
    expected = prehospital.validate(registry.with_columns(pl.when(pl.col("age") != 40).then("date")), "died", "gap")
    assert_same_study(prehospital.validate(patients, "died", "gap"), expected)
    assert_same_study(prehospital.validate(patients.pl(), "died", "gap"), expected)


def test_aurocs_and_paired_tests_match_proc(model_file):
    patients = pl.read_csv(REFERENCE / "simulated_patients.csv").rename({"event": "died"})
    number = {"kind": "number", "minimum": -99, "maximum": 99}
    models = [
        model_file({"input": name, "per_unit": 1}, name=name, inputs=[{"name": name} | number])
        for name in patients.columns[1:]
    ]
    tables = prehospital.validate(relation(patients), "died", models).tables
    areas, pairs = (pl.read_csv(REFERENCE / "stats" / f"{name}.csv") for name in ("auroc", "paired"))
    found = tables["discrimination"].select("model", "auroc", "auroc_low", "auroc_high")
    assert found.rows() == [pytest.approx(row, abs=1e-12) for row in areas.rows()]
    assert tables["delong"].select("model_a", "model_b", "n").rows() == pairs.select("a", "b", "n").rows()
    found = tables["delong"].select("difference_low", "difference_high", "z", "p").to_numpy()
    assert found == pytest.approx(pairs.select("low", "high", "z", "p").to_numpy(), rel=1e-9, abs=0)


def test_a_card_is_the_same_in_spark_and_duckdb_however_the_rows_lie(spark, messy, tmp_path):
    messy.drop("site").write_parquet(path := str(tmp_path / "patients.parquet"))
    settings = {"predictors": ["age", "sbp", "gcs", "mechanism"]}
    expected, before = derive(relation(messy.drop("site").reverse()), **settings), spark.conf.getAll
    found = derive(spark.read.parquet(path).repartition(3), **settings)
    assert_same_study(found, expected)
    assert found.models == expected.models
    assert not spark.sparkContext._jsc.getPersistentRDDs()
    assert spark.conf.getAll == before


def test_a_study_tunes_spark_for_a_while_and_keeps_to_the_users_settings(spark):
    name = "spark.sql.codegen.hugeMethodLimit"
    with tuned(spark.range(1)):
        assert spark.conf.get(name) == "8000"
        spark.conf.set(name, "9000")
        with tuned(spark.range(1)):
            assert spark.conf.get(name) == "9000"
    assert spark.conf.get(name, None) is None


def test_the_split_follows_the_seed_and_not_the_order_of_rows(messy):
    first, shuffled = (derive(relation(rows)) for rows in (messy, messy.sample(fraction=1, shuffle=True, seed=1)))
    assert_same_study(shuffled, first)
    assert not derive(relation(messy), seed=2).tables["sets"].equals(first.tables["sets"])


@pytest.mark.parametrize("method", ["joint", "autoscore", "gam"])
def test_a_card_is_fitted_on_all_training_rows_and_tested_on_all_others(registry, sets, auroc_by_hand, method):
    patients = registry.with_columns(pulse=40 + ROW / 16)  # tells the rows apart
    result = derive(relation(patients), method=method, predictors=["age", "sbp", "gcs"], models=["capso"])
    train, test = sets["train"], sets["test"]
    assert sorted([*train["pulse"], *test["pulse"]]) == patients["pulse"].to_list()
    assert set(sets["train sample"]["pulse"]) < set(train["pulse"])
    assert len(sets["train sample"]) + len(sets["test sample"]) == 800
    assert result.tables["coefficients"].select("n", "events").row(0) == (len(train), train["died"].sum())
    assert result.models["capso"].provenance.patients == len(train)
    assert result.models["card"].provenance.patients == len(patients)

    totals = 0
    for (name,), bands in result.tables["coefficients"][1:].group_by("variable"):
        ends = train[name].sort().gather(bands["n"].cum_sum() - 1)  # each band's highest training value
        lows = [float(label.split()[0].split("-")[0].strip("≥>=+")) for label in bands["band"][1:]]
        assert np.digitize(ends, lows).tolist() == list(range(len(bands)))
        totals += bands["points"].gather(np.digitize(test[name], lows))
    found = result.tables["discrimination"].filter(model="card").select("n", "events", "auroc").row(0)
    assert found == pytest.approx((len(test), test["died"].sum(), auroc_by_hand(totals, test["died"])), abs=1e-12)


def test_the_saved_card_is_that_of_all_rows_in_memory():
    patients = pl.read_csv(REFERENCE / "cards" / "simulated_registry.csv", try_parse_dates=True)
    settings = {"method": "autoscore", "predictors": [*CUTS], "cuts": CUTS, "max_sample": 300}
    found, expected = (derive(data, **settings).models["card"] for data in (relation(patients), patients))
    assert {term.input: term for term in found.terms} == {term.input: term for term in expected.terms}
    assert (found.risk, found.population, found.groups) == (expected.risk, expected.population, expected.groups)


def test_those_whom_a_card_withholds_are_not_fitted_to(registry):
    patients = registry.select("gcs", total="sbp", rosc=~pl.col("died"), arrest=ROW % 10 > 0)  # a result's name
    result = prehospital.derive(relation(patients), "rosc", predictors=["gcs", "total"], resamples=0)
    assert set(result.models["card"].input_names) == {"gcs", "total"}
    assert result.models["card"].provenance.patients == 1800
    cards = [result.models["card"], result.models["card"].changed(name="again")]
    found, expected = (prehospital.validate(data, "rosc", cards) for data in (relation(patients), patients))
    assert_same_study(found, expected)


def test_points_do_not_depend_on_the_sample_once_the_bands_are_given(registry):
    cards = [derive(relation(registry), predictors=[*CUTS], cuts=CUTS, max_sample=size) for size in (400, 1500)]
    assert_frame_equal(*(card.tables["card_card"] for card in cards), check_row_order=False)


def test_copies_of_a_row_are_drawn_one_by_one(sets):
    kinds = pl.DataFrame({"gcs": [3, 8, 12, 15] * 10, "age": np.repeat(range(20, 70, 5), 4)})
    died = (ROW % 1000).lt(900 - 50 * pl.col("gcs"))
    patients = kinds.select(pl.all().repeat_by(1000).explode()).with_columns(died=died)
    derive(relation(patients), models=None, max_sample=4000)
    sizes = patients.group_by(pl.all()).len("size")
    for drawn, share in ((sets["test"], 0.2), (sets["train sample"], 0.08)):
        counts = drawn.group_by(pl.col("gcs", "age").cast(int), "died").len().join(sizes, ["gcs", "age", "died"])
        spread = ((counts["len"] - share * counts["size"]) ** 2 / (share * (1 - share) * counts["size"])).sum()
        assert len(counts) == 80
        assert chi2.ppf(0.001, 80) < spread < chi2.ppf(0.999, 80)  # neither in lumps, nor more evenly than chance


def test_only_the_sample_and_cells_are_fetched(registry, monkeypatch):
    heights, collect = [], nw.LazyFrame.collect

    def watched(frame, *arguments):
        heights.append(len(found := collect(frame, *arguments)))
        return found

    monkeypatch.setattr(nw.LazyFrame, "collect", watched)
    connection = duckdb.connect()
    result = derive(connection.from_arrow(pl.concat([registry] * 25).to_arrow()), max_sample=3000)
    assert result.tables["sets"]["n"].sum() == 50_000
    assert max(heights) == 3000
    assert len(heights) <= 20
    assert connection.sql("SHOW ALL TABLES").fetchall() == []


def test_each_model_scores_the_rows_once_and_a_failure_leaves_no_table(registry, monkeypatch):
    scored, computation = [], engine_rows.computation
    monkeypatch.setattr(engine_rows, "computation", lambda m, *rest: scored.append(m.name) or computation(m, *rest))
    connection = duckdb.connect()
    derive(connection.from_arrow(registry.to_arrow()), predictors=[*CUTS], models=["gap", "rts"])
    assert scored == ["gap", "rts", "card"]
    with pytest.raises(InputError, match="cannot be derived"):
        derive(connection.from_arrow(registry.to_arrow()), max_sample=25, predictors=["gcs"])
    assert connection.sql("SHOW ALL TABLES").fetchall() == []


def test_a_users_tables_are_left_alone_whatever_their_names(registry):
    connection = duckdb.connect()
    for name in ("made", "rows_to_hold"):
        connection.from_arrow(registry.to_arrow()).create(name)
    before = connection.sql("SHOW ALL TABLES").fetchall()
    found = prehospital.validate(connection.table("rows_to_hold"), "died", ["gap"])
    assert_same_study(found, prehospital.validate(registry, "died", ["gap"]))
    assert connection.sql("SHOW ALL TABLES").fetchall() == before


def test_the_sample_is_the_same_where_duckdb_sorts_downwards_by_default(registry):
    rows = duckdb.connect(config={"default_order": "desc"}).from_arrow(registry.to_arrow())
    assert_same_study(*(derive(data, predictors=[*CUTS]) for data in (rows, relation(registry))))


@pytest.fixture(scope="module")
def sites_by_case(registry):
    return registry.select("age", "sbp", "gcs", "died", pl.col("site").replace("B", "a"))


def test_a_columns_collation_does_not_mix_up_sites(engine, sites_by_case):
    rows = engine.frame(sites_by_case)
    if engine.name == "duckdb":
        rows = rows.select("* REPLACE (site COLLATE NOCASE AS site)")
    else:
        rows = rows.selectExpr("* EXCEPT (site)", "site COLLATE UTF8_LCASE AS site")
    assert_same_study(*(prehospital.validate(data, "died", ["gap"]) for data in (rows, sites_by_case)))


def test_a_connections_collation_does_not_mix_up_sites(sites_by_case):
    connection = duckdb.connect()
    connection.sql("SET default_collation = 'nocase'")
    rows = connection.from_arrow(sites_by_case.to_arrow())
    assert_same_study(*(prehospital.validate(data, "died", ["gap"]) for data in (rows, sites_by_case)))


def test_a_model_replaces_the_results_of_another_of_its_name(model_file):
    with engine_rows.EngineRows(nw.from_native(relation(pl.DataFrame({"age": [40.0]})))).kept([]) as rows:
        for slope in (1, 2, 1):
            rows.score([model := prehospital.load_model(model_file({"input": "age", "per_unit": slope}))])
            assert fetched(rows.frame)[column_for(model, "total")].item() == 40 * slope


def test_columns_outside_the_vocabulary_are_read_as_in_memory(registry):
    own = {
        "Pupils.L": pl.when(ROW == 1999)
        .then(pl.lit("rare"))
        .when(pl.col("gcs") < 7)
        .then(pl.lit("fixed"))
        .otherwise(pl.lit("brisk")),
        "Lactate": pl.col("sbp") / -40 + 8,
        "lactate high": (pl.col("sbp") < 90).cast(pl.Int8),
        "remark": "seen " + ROW.cast(pl.String),
        "sex": (pl.col("sex") == "male").cast(pl.Int8),
        "Bad.Outcome": pl.col("died").replace_strict({True: "Yes", False: "no "}),
    }
    patients = registry.select(**own)
    patients = pl.concat([patients.head(1999)] * 2 + [patients])  # the rare level lies past the first rows
    settings = {"resamples": 0, "max_sample": 1000}
    found, expected = (prehospital.derive(data, "Bad.Outcome", **settings) for data in (relation(patients), patients))
    for name in ("columns", "left_out", "flow"):
        assert_frame_equal(found.tables[name], expected.tables[name])
    assert_frame_equal(*(result.tables["baseline"].filter(set="all") for result in (found, expected)))
    assert "Pupils.L" in found.models["card"].input_names


def test_numbers_as_text_are_listed_and_left_out(registry):
    result = derive(relation(registry.select("age", "sbp", "gcs", "died", lactate=pl.col("pulse").cast(str))))
    assert result.tables["left_out"]["name"].to_list() == ["lactate"]


def test_columns_of_an_engines_own_types_are_listed_and_left_out(registry):
    own = "to_days(age::int) AS wait, 1::variant AS extra, (age % 3)::text::enum('0', '1', '2') AS tier, date AS seen"
    left_out = derive(relation(registry).select(f"age, sbp, gcs, died, {own}")).tables["left_out"]
    assert left_out["name"].to_list() == ["wait", "extra", "tier", "seen"]
    assert left_out["reason"][-1] == "a date"


def test_the_report_says_what_rests_on_the_sample(registry, tmp_path):
    result = derive(relation(registry.with_columns(simulated=True)), method="gam", resamples=2, out=tmp_path)
    report, data = result.report.read_text(), json.loads((tmp_path / "results.json").read_text())["data"]
    sample = data.pop("sample")
    assert data == {"file": None, "sha256": None, "simulated": True, "engine": "The DuckDB relation", "rows": 2000}
    assert sample["train"] + sample["test"] == sample["all"] == sample["max_sample"] == 800
    for words in (
        "a seeded sample of 800 of the 2,000 patients",
        f"on the {sample['train']} training patients in the sample",
        f"boosting, in a sample of {sample['test']} test patients",
        "in a sample of the training set",
        "Left out of this report: the cross-validation of card",
    ):
        assert words in report
    assert "stratified" not in report
    card = prehospital.load_model(tmp_path / "models" / "card.json")
    assert card.simulated
    assert not any("very file" in note for note in prehospital.validate(relation(registry), "died", [card]).cautions)


def test_what_has_too_many_cells_is_listed_as_left_out_or_stops_the_run(registry, monkeypatch):
    monkeypatch.setattr("prehospital.cohort.engine.MOST_CELLS", 250)
    monkeypatch.setattr("prehospital.cohort.engine.MOST_VALUES", 100)
    patients = relation(registry.with_columns(iss=ROW % 41 + 1))
    result = prehospital.validate(patients, "died", ["gap"])
    left_out = set(result.tables["left_out"]["name"])
    assert left_out == {"the summary of age", "the summary of sbp", "the trend by site"}
    assert "site_trend" not in result.tables
    assert result.tables["baseline"].filter(variable="sbp", group="all").select("n", "median").row(0) == (2000, None)
    with pytest.raises(InputError, match="over 250 cells"):
        prehospital.validate(patients, "died", ["triss"])


def test_a_table_that_changes_during_the_study_is_refused(registry):
    with pytest.raises(InputError, match="stays the same"):
        prehospital.validate(relation(registry.drop("site")).filter("random() < 0.5"), "died", ["gap"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sbp": pl.col("sbp") * 10}, "column 'sbp' cannot be read as sbp"),
        ({"died": pl.col("died").cast(int) + 1}, "column 'died' cannot be read as died"),
        ({"died": 2 - pl.col("died").cast(int)}, "column 'died' cannot be read as died"),
        ({"died": pl.lit("perhaps")}, "column 'died' cannot be read as died"),
        ({"died": False}, "died is 'no' for all 2,000 patients"),
        ({"died": pl.lit(None, pl.Boolean)}, "has 2,000 rows, and none is left to study"),
        ({"systolic": pl.col("sbp")}, "both 'sbp' and 'systolic' could be sbp"),
    ],
)
def test_bad_columns_are_refused_as_in_memory(registry, change, message):
    patients = registry.select("age", "sbp", "gcs", "died").with_columns(**change)
    for data in (patients, relation(patients)):
        with pytest.raises(InputError, match=message):
            prehospital.validate(data, "died", ["gap"])


def test_what_an_engine_cannot_do_is_refused(registry):
    patients = relation(registry)
    with pytest.raises(InputError, match="use `validate` or `derive`"):
        prehospital.run_study("capso", patients)
    with pytest.raises(InputError, match="A card for each site cannot"):
        derive(patients, method="autoscore", site="site")
    with pytest.raises(InputError, match="a larger max_sample may help"):
        derive(patients, max_sample=25, predictors=["gcs"])
    with pytest.raises(InputError, match="has 0 rows"):
        derive(patients.limit(0), predictors=["gcs"])
    network = prehospital.load_model(REFERENCE / "trauma" / "plain.json")
    with pytest.raises(InputError, match="is a network"):
        prehospital.validate(patients, "died", [network])
