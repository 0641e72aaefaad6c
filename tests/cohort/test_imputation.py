"""Imputation against R's mice (see tests/reference/imputation.R), and against values that were hidden from it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_limits

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.simulation import simulate
from prehospital.readers import Reading, Registry
from prehospital.study.definition import Study
from prehospital.study.filling import Filling
from prehospital.variables import VARIABLES, gcs

REFERENCE = Path(__file__).parents[1] / "reference" / "trauma"
OTHERS = ["age", "sex", "mechanism", "sbp", "pulse", "spo2", "iss", "died"]


def cohort_of(table):
    names = gcs.with_relatives(table.columns)
    patients = Registry(table, Reading()).patients([VARIABLES[name] for name in names], ["died"]).select(names)
    return Cohort(patients, patients["died"].to_numpy(), {name: VARIABLES[name] for name in names}, "died")


def filling(cohort, method="scene", seed=1, rounds=2, draws=None):
    settings = {"method": method, "rounds": rounds, "draws": draws}
    return Filling(Study(outcome="died", seed=seed, imputation=settings), cohort, ["iss"])


def hidden(table, names, share, seed=0):
    kept = pl.Series(np.random.default_rng(seed).random(len(table)) >= share)
    return table.with_columns(pl.when(kept).then(name) for name in names if name in table.columns)


def judged(filler, cohort):
    filled = filler.to_judge_on(cohort)
    return [filled.completed(draw).patients for draw in range(len(filled.draws))]


@pytest.fixture(scope="module", autouse=True)
def one_thread_as_in_a_study():
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture(scope="module")
def table():
    return simulate("trauma", 8000, 4).select(*OTHERS, *gcs.NAMES).drop_nulls("died")


@pytest.fixture(scope="module")
def cohort(table):
    for seed, names in enumerate([["sex"], ["iss"], ["gcs", "gcs_eye"], ["gcs", "gcs_motor", "follows_commands"]]):
        table = hidden(table, names, 0.05, seed)
    return cohort_of(table)


@pytest.fixture(scope="module")
def scene(cohort):
    return filling(cohort)


def test_imputed_distributions_agree_with_mice():
    cohort = cohort_of(pl.read_csv(REFERENCE / "simulated_patients.csv"))
    draws = filling(cohort, rounds=5, draws=20).training
    for row in pl.read_csv(REFERENCE / "mice.csv").iter_rows(named=True):
        name, spread = row["variable"], row["sd"]
        ours = draws.numbers(name)[np.tile(np.isnan(cohort.numbers(name)) & (cohort.event == row["died"]), 20)]
        assert ours.mean() == pytest.approx(row["mean"], abs=0.1 * spread)
        if row["how"] == "apart":  # mice's default gives both outcomes much the same spread
            assert ours.std() == pytest.approx(spread, rel=0.1)
            for share in (10, 25, 50, 75, 90):
                assert np.percentile(ours, share) == pytest.approx(row[f"q{share}"], abs=max(0.15 * spread, 1))


@pytest.mark.parametrize("method", ["scene", "paper"])
def test_blanks_take_recorded_values_and_the_rest_stands(cohort, method):
    filler = filling(cohort, method)
    assert filler.training.draws == (5 if method == "scene" else 1)
    for filled in (filler.training.draw(filler.training.draws - 1).patients, *judged(filler, cohort)):
        assert filled.schema == cohort.patients.schema
        for recorded in cohort.patients:
            column = filled[recorded.name]
            assert (column == recorded).all()
            assert set(column.drop_nulls()) == set(recorded.drop_nulls())
            assert column.null_count() <= 5 * (recorded.name in gcs.NAMES)  # a rare examination may have no donor
        eye, verbal, motor, total, follows = (filled[name] for name in gcs.NAMES)
        assert (eye + verbal + motor == total).all()
        assert ((motor == 6) == follows).all()


@pytest.mark.parametrize(
    ("names", "parts_hidden"),
    [(["gcs"], 0), (["follows_commands"], 0), (["gcs_motor"], 0), (["gcs", "follows_commands"], 0), (gcs.NAMES, 0.7)],
)
def test_however_the_gcs_is_recorded_a_blank_does_not_lean_towards_normal(table, names, parts_hidden):
    whole = table.select(*OTHERS, *names).drop_nulls()
    gaps = hidden(hidden(whole, set(gcs.NAMES) - {"gcs"}, parts_hidden, 1), names, 0.3)
    filled = filling(cohort_of(gaps), draws=2).training.patients
    for name in names:
        true = whole[name].cast(pl.Float64)
        assert filled[name].null_count() <= 0.01 * parts_hidden * len(filled)
        assert filled[name].mean() == pytest.approx(true.mean(), abs=0.03 * true.std())


def test_a_total_alone_does_not_invent_who_follows_commands(table):
    filled = filling(cohort_of(table.select(*OTHERS, "gcs")), draws=1).training.patients
    assert filled["follows_commands"].is_null().equals(filled["gcs"].is_between(8, 14))


def test_a_held_out_row_is_filled_the_same_alone_or_shuffled(cohort, scene):
    together, order = judged(scene, cohort), np.random.default_rng(0).permutation(len(cohort))
    several = np.flatnonzero(cohort.patients.select(pl.sum_horizontal(pl.all().is_null()) > 2).to_series())
    for rows in (order, *several[:8, None]):
        assert all(a.equals(b[rows]) for a, b in zip(judged(scene, cohort.take(rows)), together, strict=True))
    assert not together[0].equals(together[1])


@pytest.mark.parametrize("change", [~pl.col("died"), pl.col("iss").reverse(), pl.col("iss").shift(10**6)])
def test_a_held_out_row_owes_nothing_to_its_outcome_or_iss(cohort, scene, change):
    patients = cohort.patients.with_columns(change)
    changed = replace(cohort, patients=patients, event=patients["died"].to_numpy())
    for a, b in zip(judged(scene, cohort), judged(scene, changed), strict=True):
        assert a.drop("died", "iss").equals(b.drop("died", "iss"))


def test_filling_in_blocks_changes_nothing(cohort, scene, monkeypatch):
    whole = judged(scene, cohort)
    monkeypatch.setattr("prehospital.cohort.chained._FILLED_AT_ONCE", 700)
    assert all(a.equals(b) for a, b in zip(whole, judged(scene, cohort), strict=True))


def test_the_seed_decides_the_draws(cohort):
    first, again, other = (filling(cohort, seed=seed, draws=1).training.patients for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("method", ["scene", "paper"])
@pytest.mark.parametrize("recorded", [0, 10])
def test_an_empty_or_nearly_empty_column_stays_so(table, method, recorded):
    cohort = cohort_of(table.head(500).with_columns(pl.when(pl.int_range(pl.len()) < recorded).then("spo2")))
    filler = filling(cohort, method)
    for filled in (filler.training.draw(0).patients, *judged(filler, cohort)):
        assert filled["spo2"].equals(cohort.patients["spo2"])
        assert not filled["sbp"].has_nulls()


def test_the_papers_method_leaves_blank_what_a_whole_set_lacks(cohort):
    later = replace(cohort, patients=cohort.patients.with_columns(pl.col("spo2").shift(10**6)))
    (filled,) = judged(filling(cohort, "paper"), later)
    assert (filled["spo2"].count(), filled["sbp"].null_count()) == (0, 0)


@pytest.mark.parametrize("method", ["scene", "paper"])
@pytest.mark.parametrize("size", [1, 5, 40])
def test_tiny_cohorts(cohort, method, size):
    tiny = cohort.take(np.arange(size))
    filler = filling(tiny, method)
    assert filler.training.patients["spo2"].has_nulls() <= (size < 40)
    assert len(judged(filler, cohort.take(np.flatnonzero(np.isnan(cohort.numbers("spo2")))[:1]))[0]) == 1
