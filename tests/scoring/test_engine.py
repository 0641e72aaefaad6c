"""DuckDB and Spark against Polars, on simulated rows with every kind of fault."""

import math
from decimal import Decimal

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from prehospital import derive, list_models, load_model, score, simulate
from prehospital.errors import InputError

OWN = "Lact.ate: x"
NUMBERS = ("age", "sbp", "pulse", "resp_rate", "spo2", "iss", "response_time", "gcs", "gcs_eye", "gcs_motor", OWN)
VITALS = pl.DataFrame({"gcs": [15, 7, None], "sbp": [120, 60, 80], "resp_rate": [16, 4, 35]})


def assert_same(found, expected):
    """Exactly, but for `exp`, whose last digit is each engine's own."""
    logistic = [name for name, dtype in expected.schema.items() if dtype.is_float() and expected[name].max() <= 1]
    assert found.columns == expected.columns
    assert_frame_equal(found.drop(logistic), expected.drop(logistic), check_exact=True)
    assert_frame_equal(found.select(logistic), expected.select(logistic), rel_tol=1e-15, abs_tol=0)


@pytest.fixture(scope="module")
def faulty():
    n, random = 1500, np.random.default_rng(3)
    trauma, arrest = simulate("trauma", n), simulate("arrest", n)
    table = trauma.hstack(arrest.drop(trauma.columns, strict=False)).drop("simulated")
    table = table.with_columns(
        pl.col(pl.Enum, pl.Categorical).cast(pl.String),
        arrest=pl.Series(random.random(n) < 0.9),
        vitals_apart=pl.Series(random.random(n) < 0.1),
        **{OWN: pl.Series(random.gamma(2, 1, n) + 3 * trauma["died"].fill_null(False).to_numpy())},
    )
    odd = [None, math.nan, math.inf, -math.inf, -1.0, 0.0, 0.97, 3.0, 4.5, 6.0, 15.0, 49.999, 89.5, 999.0, 1e300]
    for name in NUMBERS:
        rows = random.choice(n, 200, replace=False)
        faults = pl.Series([odd[at] for at in random.integers(len(odd) - (name == OWN), size=200)], dtype=pl.Float64)
        table = table.with_columns(table[name].cast(pl.Float64).scatter(rows, faults))
    for name, words in {
        "mechanism": [None, "", " Blunt ", "BURNS", "blunt-and-penetrating", "n/a", "fall"],
        "rhythm": ["Non-Shockable", "non_shockable", "VF/VT", "shockable", "pea.", "sinus"],
        "location": ["public", "Doctor's  office", "moon"],
    }.items():
        table = table.with_columns(table[name].scatter(random.choice(n, 20 * len(words), replace=False), words * 20))
    return table.with_columns(sbp=pl.col("sbp") + pl.Series(random.choice([0, 0.25, 1e-9], n)))


@pytest.fixture(scope="module")
def every_model(faulty, repository, model_file, tmp_path_factory):
    derive(faulty, outcome="died", predictors=["age", "gcs", OWN], out=(out := tmp_path_factory.mktemp("card")))
    card = load_model(out / "models" / "card.json")
    assert OWN in card.input_names
    unbounded = model_file({"input": OWN, "per_unit": 0.3}, inputs=[{"name": OWN, "kind": "number"}], link="logistic")
    return [
        *list_models(),
        card,
        unbounded,
        *(repository / f"tests/reference/trauma/{n}.json" for n in ("plain", "masked")),
    ]


def test_every_model_gives_what_it_gives_on_polars(engine, faulty, every_model):
    expected = score(faulty, every_model)
    flags = "; ".join(expected["capso_flags"].unique()) + "; ".join(expected["triss_flags"].unique())
    assert all(
        word in flags for word in ("impossible", "contradictory", "unreadable", "missing", "no formula", "apart")
    )
    assert_same(engine.collect(score(engine.frame(faulty), every_model)), expected)


def test_pandas_gives_what_polars_gives(faulty, every_model):
    found = pl.from_pandas(score(faulty.to_pandas(), every_model)).drop(faulty.columns)
    assert_frame_equal(found, score(faulty, every_model).drop(faulty.columns), check_exact=True, check_dtypes=False)


def test_headers_units_codes_and_types_are_read_as_on_polars(engine, model_file):
    def levels(name, *choices):
        return {"input": name, "bands": [{"levels": [c], "points": 2**at} for at, c in enumerate(choices)]}

    model = model_file(
        *({"input": name, "per_unit": 0.1234567895} for name in ("age", "sbp", "pulse", "spo2")),
        *(levels(name, "no", "yes") for name in ("drug", "bystander_cpr", "daytime")),
        levels("sex", "female", "male"),
        levels("witness", "none", "lay", "professional"),
    )
    table = pl.DataFrame(
        {
            "Age (months)": pl.Series([216, 7, 999, 1000, 32767], dtype=pl.Int16),
            "first.`bp`": pl.Series([89.9, 90, math.nan, 999, 0.1], dtype=pl.Float32),
            'H"R': pl.Series([Decimal(x) for x in ("60.1", "-9", "301", "1", "3")], dtype=pl.Decimal(30, 18)),
            "Pulse Ox": pl.Series([97, 1, None, -9, 100], dtype=pl.Int8),
            "drug": [0.0, 1.0, math.nan, 2.0, 999.0],
            "Bystander CPR": [1, 2, 2, 2, 3],
            "daytime": ["Y", " no", "1.0", "maybe", "999.0"],
            "Gender": [1, 2, 9, 1, None],
            "witness": ["EMS-witnessed", "X", "not known", "Lay_Person", "yes"],
            ":0": [[1], [], None, [2, 3], [4]],
        }
    )
    options = {
        "columns": {"sbp": "first.`bp`", "pulse": 'H"R'},
        "missing": [999, -9],
        "codes": {"bystander_cpr": {1: "no", 2: "yes"}, "Gender": {1: "m", 2: "f"}, "witness": {"x": "none"},
                  "pulse": {1: 80}},
    }  # fmt: skip
    scored = score(engine.frame(table), model, **options)
    assert_frame_equal(engine.collect(scored), score(table, model, **options), check_exact=True)


def test_levels_beyond_ascii_are_read_as_on_polars(engine, model_file):
    levels = ["İzmir", "Izmir", "Straße-nord", "5 µg high-dose", "ΟΔΟΣ"]
    bands = [{"levels": [level], "points": at} for at, level in enumerate(levels)]
    model = model_file({"input": "own", "bands": bands}, inputs=[{"name": "own", "kind": "levels", "levels": levels}])
    table = pl.DataFrame({"own": levels})
    assert_frame_equal(engine.collect(score(engine.frame(table), model)), score(table, model))


def test_a_nan_is_missing_though_the_files_statistics_are_all_in_range(engine):
    table = VITALS.with_columns(sbp=pl.Series([120.0, math.nan, 60.0]))
    assert engine.collect(score(engine.frame(table), "t_rts"))["t_rts_flags"][1] == "sbp missing"


def test_spark_writes_methods_that_java_will_compile(spark):
    spark.conf.set("spark.sql.adaptive.enabled", "false")  # or no code is written before it runs
    try:
        scored = score(spark.range(9).selectExpr("id as gcs", "id as sbp", "id as resp_rate", "id as age"), "gap")
        stages = spark._jvm.org.apache.spark.sql.execution.debug.package.codegenStringSeq(
            scored._jdf.queryExecution().executedPlan()
        )
    finally:
        spark.conf.unset("spark.sql.adaptive.enabled")
    assert 0 < max(stages.apply(at)._3().maxMethodCodeSize() for at in range(stages.size())) <= 8000


def test_no_row_is_read_until_the_result_is(engine, repository):
    failing = {"duckdb": "error('was read: ' || sbp)::boolean", "spark": "raise_error('was read: ' || sbp) is null"}
    table = VITALS.with_columns(age=40, pulse=80, spo2=97)
    scored = score(engine.frame(table).filter(failing[engine.name]), repository / "tests/reference/trauma/plain.json")
    with pytest.raises(Exception, match="was read"):
        engine.collect(scored)


def test_a_sorted_frame_keeps_its_order_and_can_be_filtered_and_scored_again(engine):
    frame = engine.frame(VITALS)
    frame = frame.order("sbp") if engine.name == "duckdb" else frame.orderBy("sbp")
    twice = score(score(frame, "t_rts").filter("t_rts_max < 12"), "t_rts")
    assert_same(engine.collect(twice), score(VITALS.sort("sbp").head(2), "t_rts"))


@pytest.mark.parametrize(("name", "cells"), [("drug", [1, 2, 1, 1]), ("response_time", [200, 420, 600, 380])])
def test_a_column_that_polars_refuses_fails_the_query_even_for_its_plausible_rows(engine, model_file, name, cells):
    bands = [{"levels": ["no"], "points": 0}, {"levels": ["yes"], "points": 1}]
    model = model_file({"input": name} | ({"bands": bands} if name == "drug" else {"per_unit": 1}))
    with pytest.raises(InputError, match="cannot be read"):
        score(pl.DataFrame({name: cells}), model)
    scored = score(engine.frame(pl.DataFrame({name: cells})), model)
    with pytest.raises(Exception, match=f"column '{name}' cannot be read as {name}"):
        engine.collect(scored.filter(f"{name} = {cells[0]}"))


def relation(table):
    return duckdb.connect().from_arrow(table.to_arrow())


def test_rows_keep_their_order_where_duckdb_sorts_downwards_by_default():
    rows = duckdb.connect(config={"default_order": "desc"}).from_arrow(VITALS.to_arrow())
    assert_frame_equal(score(rows, "t_rts").pl(), score(VITALS, "t_rts"))


@pytest.mark.parametrize("table", [VITALS.with_columns(injured=pl.Series([0, 2, 2])), VITALS.clear()])
def test_an_unusable_column_that_is_not_needed_and_an_empty_table_are_as_on_polars(table):
    assert_frame_equal(score(relation(table), "rts").pl(), score(table, "rts"))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (VITALS.drop("sbp"), {}, "The DuckDB relation has no column for sbp"),
        (VITALS.with_columns(systolic=1), {}, "both 'sbp' and 'systolic'"),
        (VITALS.with_columns(pl.col("sbp").cast(pl.String)), {}, "typed columns: cast it"),
        (VITALS.with_columns(age_units=pl.lit("months")), {}, "unit of age in 'age_units'"),
        (VITALS.with_columns(RTS=1), {}, "'RTS' and the score column 'rts' are one name"),
        (VITALS.with_columns(rts=1), {}, "did not write"),
        (VITALS.with_columns(VSTYPE=pl.lit("ED")), {}, "registry export"),
        (VITALS, {"computed": {"sbp": "sbp * 2"}}, "computed columns"),
        (VITALS, {"codes": {"sbpp": {1: 2}}}, "nothing reads"),
    ],
)
def test_what_cannot_be_read_alike_is_refused_at_once(table, options, message):
    table = table.with_columns(age=40)
    with pytest.raises(InputError, match=message):
        score(relation(table), ["rts", "gap"], **options)
