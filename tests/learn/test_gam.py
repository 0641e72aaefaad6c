"""The additive-model card, on patients simulated from Table 2 of the CAPSO paper."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import prehospital
from prehospital.cohort.simulation import simulate

INTERCEPT = -4.93
TABLE_2 = {  # cuts, betas, points
    "age": ([50, 65, 75], [0, 0.42, 0.92, 1.27], [0, 1, 2, 3]),
    "sbp": ([50, 90, 110, 200], [2.25, 1.0, 0.52, 0, 0.54], [4, 2, 1, 0, 1]),
    "pulse": ([50, 60, 120, 190], [1.26, 0.63, 0, 0.6, 1.39], [3, 1, 0, 1, 3]),
    "spo2": ([80, 90, 95], [1.5, 0.95, 0.41, 0], [3, 2, 1, 0]),
    "follows_commands": ([1], [2.39, 0], [5, 0]),
}
CUTS = ", ".join(f"{name} = {cuts}" for name, (cuts, _, _) in list(TABLE_2.items())[:4])
GAM = f'compare.models = []\n[[derive]]\nmethod = "gam"\npredictors = {list(TABLE_2)}\n'


def total(patients, column):
    bands = {name: np.digitize(patients[name].cast(pl.Float64), row[0]) for name, row in TABLE_2.items()}
    return sum(np.array(TABLE_2[name][column])[band] for name, band in bands.items())


def from_table_2(rows, seed, widened=0.1):
    """The simulator's vitals, with a share of each spread evenly so that every band has patients."""
    patients = simulate("trauma", rows, seed).select(*TABLE_2).drop_nulls().filter(pl.col("age").is_between(16, 89))
    n, random = len(patients), np.random.default_rng(seed)
    patients = patients.with_columns(
        pl.Series(name, np.where(random.random(n) < widened, random.integers(*span, n), patients[name]))
        for name, span in {"sbp": (20, 250), "pulse": (25, 220), "spo2": (65, 101)}.items()
    )
    return patients.with_columns(died=random.random(n) < expit(INTERCEPT + total(patients, 1)))


@pytest.fixture(scope="module")
def patients():
    return from_table_2(150_000, 1)


@pytest.fixture(scope="module")
def complete_fit(study, patients):
    return study(f"{GAM}cuts = {{ {CUTS} }}", patients).tables["coefficients"]


def assert_recovers_the_betas(fit):
    assert fit["variable"].unique(maintain_order=True).to_list() == ["intercept", *TABLE_2]
    true = np.concatenate([[INTERCEPT], *(betas for _, betas, _ in TABLE_2.values())])
    errors = ((fit["beta_high"] - fit["beta_low"]) / 3.92).to_numpy()
    assert (abs(fit["beta"].to_numpy() - true) <= 3 * errors).all()
    assert errors.max() < 0.2


def test_the_fit_with_the_papers_cuts_recovers_its_betas(complete_fit):
    assert_recovers_the_betas(complete_fit)


def test_it_does_so_with_40_percent_of_spo2_missing_at_random(study, patients, complete_fit):
    log_odds = -0.55 + 0.9 * pl.col("died") + 0.012 * (pl.col("age") - 50) + 0.7 * ~pl.col("follows_commands")
    blank = np.random.default_rng(5).random(len(patients)) < expit(patients.select(log_odds).to_series().to_numpy())
    assert blank.mean() == pytest.approx(0.4, abs=0.01)
    gaps = patients.with_columns(pl.when(pl.Series(~blank)).then("spo2"))
    fit = study(f'imputation.method = "scene"\n{GAM}cuts = {{ {CUTS} }}', gaps).tables["coefficients"]
    assert_recovers_the_betas(fit)
    assert fit["n"][0] == complete_fit["n"][0]
    imputed, complete = (
        f.filter(variable="spo2").select(pl.col("beta_high") - pl.col("beta")) for f in (fit, complete_fit)
    )
    assert 1.15 < imputed.sum().item() / complete.sum().item() < 4  # Rubin's rules widen the intervals


@pytest.mark.parametrize("widened", [0.1, 0], ids=["wide tails", "arrests alone have a vital of 0"])
def test_gam_finds_the_u_shapes_and_nearly_the_true_card(study, widened):
    found = study(GAM, from_table_2(250_000, 2, widened))
    card = found.tables["card_card"]
    assert card["variable"].unique(maintain_order=True).to_list() == list(TABLE_2)
    assert len(card) <= 20
    for name in ("sbp", "pulse"):
        points = card.filter(variable=name)["points"].to_numpy()
        assert points[0] > points.min() == 0 < points[-1]
        assert (np.diff(points) != 0).all()
    new = from_table_2(150_000, 3, widened)
    ours = prehospital.score(new, found.models["card"])["card"]
    assert roc_auc_score(new["died"], ours) > roc_auc_score(new["died"], total(new, 2)) - 0.003


def test_a_nearly_empty_predictor_is_dropped_and_costs_the_others_nothing(study, patients):
    few = patients.head(20_000)
    found = study(GAM, few.with_columns(pl.when(pl.int_range(pl.len()) < 60).then("spo2")))
    assert found.tables["card_card"].equals(study(GAM.replace("'spo2', ", ""), few).tables["card_card"])
    assert "spo2 was dropped: too few patients with the outcome have it." in found.tables["adjustments"]["note"]
