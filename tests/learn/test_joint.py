"""What every joint card promises, on simulated patients."""

import re
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from prehospital import InputError, derive, score
from prehospital.estimators import JointCardClassifier
from prehospital.models.card import card_rows

ROW = pl.int_range(pl.len())


def simulated(seed=0, n=2000, level=-2.0):
    random = np.random.default_rng(seed)
    z, kind = random.normal(size=(6, n)), random.choice(8, n, p=[0.4, 0.2, 0.2, 0.1, 0.05, 0.04, 0.007, 0.003])
    heap = np.where(z[3] < 0.8, 0, np.exp(4 + z[4]).round())
    log_odds = level + z[0] + 0.4 * z[1] ** 2 - 0.6 * z[2] + (heap > 0) + 0.5 * (kind % 3) + 0.8 * (z[5] > 0)
    columns = {"lab": np.exp(2 * z[0]), "ph": 7.35 + z[1] / 10, "excess": 5 * z[2] - 3, "heap": heap}
    others = {"kind": [f"k{k}" for k in kind], "pale": z[5] > 0, "idle": random.normal(2005, 6, n).round()}
    return pl.DataFrame(columns | others | {"y": random.random(n) < expit(log_odds)})


def card_of(patients, **wishes):
    return JointCardClassifier(**wishes).fit(patients.drop("y"), patients["y"]).model_


def terms(card):
    return {term.input: term for term in card.terms}


def steps(term):
    return [b.points - a.points for a, b in pairwise(term.bands)]


def is_in(column, band):
    """Reads a band as it is printed."""
    if band == "not measured":
        return column.is_null()
    if not column.dtype.is_numeric():
        texts = column.cast(pl.String).replace({"true": "yes", "false": "no"})
        return texts.is_in(re.findall(r"\w+", band)).fill_null(False)
    low, below = re.fullmatch(r"(-?[\d.]+)?(?:\+|(?: to )?<(-?[\d.]+))", band).groups()
    return ((column >= float(low or "-inf")) & (column < float(below or "inf"))).fill_null(False)


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 999), st.sampled_from([300, 2000]), st.floats(-4, 1), st.integers(1, 6), st.integers(2, 24))
def test_every_card_is_one_that_a_clinician_accepts(seed, n, level, variables, rows):
    patients = simulated(seed, n, level).with_columns(pl.when(seed % 2 * ROW % 4 < 3).then("excess"))
    card = card_of(patients, max_variables=variables, max_rows=rows)
    assert len(card.terms) <= variables
    assert len(card_rows(card)) <= rows
    on_paper, most = np.zeros(n), 0
    for name, term in terms(card).items():
        lines = [row for row in card_rows(card) if row.variable == name]
        points, members = [row.points for row in lines], np.array([is_in(patients[name], row.band) for row in lines])
        assert min(points) == 0
        assert all(p % 1 == 0 for p in points)
        assert (members.sum(axis=0) == 1).all()
        assert members[: len(term.bands)].sum(axis=1).min() >= 30
        assert all(steps(term))
        assert (rises := [step > 0 for step in steps(term)]) == sorted(rises)
        assert all(band.low == float(f"{band.low:.{4 if name == 'idle' else 3}g}") for band in term.bands if band.low)
        on_paper, most = on_paper + points @ members, most + max(points)
    assert most <= 100
    assert score(patients, card)["card"].to_list() == on_paper.tolist()


@pytest.mark.parametrize("cuts", [None, {"ph": [7.5, 7.2, 7.3, 7.4]}])
@pytest.mark.parametrize(("shape", "sign"), [("rising", 1), ("falling", -1)])
def test_a_declared_shape_holds_against_the_data(shape, sign, cuts):
    patients = simulated(n=6000)
    found = steps(terms(card_of(patients, force=["ph"], shapes={"ph": shape}, cuts=cuts))["ph"])
    assert min(sign * step for step in found) >= 0 < max(sign * step for step in found)


@pytest.mark.parametrize("wish", [{"force": ["lab"]}, {"cuts": {"lab": [1]}}])
def test_a_shape_that_cannot_hold_is_refused(wish):
    with pytest.raises(InputError, match="lab has no cut that fits its shape"):
        card_of(simulated(), shapes={"lab": "falling"}, **wish)


@pytest.mark.parametrize("seed", range(2))
def test_a_forced_variable_stays_however_idle(seed):
    patients = simulated(seed)
    twins = pl.concat([patients.with_columns(coin=side) for side in (True, False)]).slice(1)
    assert "coin" in terms(card_of(twins, force=["coin"], max_variables=3))


def test_wishes_are_honoured_by_exact_name():
    patients = simulated().with_columns(pl.when(ROW % 5 > 0).then(pl.col(name)) for name in ("excess", "ph"))
    patients = patients.rename({"lab": "stage", "idle": "tag"})
    cuts = {"heap": [1104, 1], "kind": [["k0", "k3"], ["k1", "k2", "k4", "k5", "k6", "k7"]]}
    wishes = {"force": ["tag", "excess", "ph"], "forbid": ["stage"], "cuts": cuts, "not_measured": ["excess"]}
    found = terms(derive(patients, "y", resamples=0, max_variables=6, **wishes).models["card"])
    assert set(found) - {"pale"} == {"heap", "kind", "tag", "excess", "ph"}
    assert [band.low for band in found["heap"].bands] == [None, 1, 1104]
    assert [list(band.levels) for band in found["kind"].bands] == cuts["kind"]
    assert [name for name, term in found.items() if term.not_measured is not None] == ["excess"]


@pytest.mark.parametrize(("yes", "no"), [(True, False), (1, 0), ("Y", "N"), ("yes", "no")])
def test_the_same_card_for_any_coding_of_yes_and_no(yes, no):
    patients = simulated()
    recoded = patients.with_columns(pale=pl.when("pale").then(pl.lit(yes)).otherwise(pl.lit(no)))
    assert "pale" in terms(card := card_of(patients))
    assert card_of(recoded).to_json() == card.to_json()


def test_a_planted_card_is_recovered():
    random, n = np.random.default_rng(1), 30_000
    age, sbp, pale = random.integers(16, 95, n), random.normal(125, 35, n).clip(0).round(), random.random(n) < 0.3
    points = 2 * (age >= 65) + 3 * (sbp < 90) + 1 * (sbp >= 160) + pale
    columns = {"age": age, "sbp": sbp, "pale": pale, "idle": random.normal(size=n)}
    found = terms(card_of(pl.DataFrame(columns | {"y": random.random(n) < expit(0.8 * points - 3)}), max_rows=7))
    cuts = {name: [band.low for band in term.bands[1:]] for name, term in found.items()}
    assert cuts == {"age": [65], "sbp": [90, 160], "pale": [None]}
    assert -steps(found["sbp"])[0] > steps(found["age"])[0] > steps(found["pale"])[0] > 0


def test_a_rare_level_without_events_does_not_take_over():
    patients = simulated(n=5000)
    rare = patients.with_columns(
        kind=pl.when(ROW < 8).then(pl.lit("rare")).otherwise("kind"), y=pl.col("y") & (ROW >= 8)
    )
    card = card_of(rare, force=["kind"])
    assert all(len(band.levels) > 1 for band in terms(card)["kind"].bands if "rare" in band.levels)
    assert card.terms[0].input != "kind"
    unseen = score(rare.head(20).with_columns(kind=pl.when(ROW == 0).then(pl.lit("new")).otherwise("kind")), card)
    assert unseen["card"][0] is None
    assert unseen["card_max"][0] > unseen["card_min"][0]
    assert unseen["card_flags"][0]


def test_copies_constants_and_a_sites_own_level_earn_nothing():
    patients = simulated().with_columns(copy=2 * pl.col("lab"), same=1, site=pl.col("pale").cast(pl.String) + "ville")
    result = derive(patients, "y", predictors=["lab", "copy", "same", "pale", "ph"], site="site", resamples=0)
    notes = " ".join(result.tables["adjustments"]["note"])
    assert set(terms(result.models["card"])) == {"lab", "ph"}
    assert all(words in notes for words in ("duplicates lab", "same was dropped", "coincides with one site"))


def test_the_gcs_and_its_parts_never_share_a_card():
    random = np.random.default_rng(0)
    parts = {f"gcs_{part}": random.integers(1, top, 2000) for part, top in (("eye", 5), ("verbal", 6), ("motor", 7))}
    total = sum(parts.values())
    found = terms(card_of(pl.DataFrame(parts | {"gcs": total, "y": random.random(2000) < expit(4 - total / 2)})))
    assert "gcs" not in found or len(found) == 1


def test_many_blanks_still_give_a_card_that_scores_patients():
    patients, random = simulated(), np.random.default_rng(0)
    names = patients.columns[:-1]
    patients = patients.with_columns(pl.when(pl.Series(random.random(2000) > 0.6)).then(name) for name in names)
    result = derive(patients, "y", predictors=names, resamples=0)
    assert score(patients, result.models["card"])["card"].count() >= 500
    assert "not measured" not in result.tables["card_card"]["band"]
    assert result.tables["adjustments"]["note"].str.contains("too few patients").any()


def test_a_perfect_predictor_gives_finite_risks():
    patients = simulated().with_columns(y=pl.col("excess") >= 0)
    scored = score(patients, card_of(patients))
    assert scored["card_risk"].is_between(0, 1).all()
    assert ((scored["card_risk"] > 0.5) == patients["y"]).all()
