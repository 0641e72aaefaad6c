"""Among hundreds of candidates, every card learner searches the strongest and says so."""

import re

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency

from prehospital import derive
from prehospital.cohort.cohort import Cohort
from prehospital.learn.screening import _strength, weaker_candidates
from prehospital.variables import Variable

N = 2000


@pytest.fixture(scope="module")
def wide():
    """The signals come last: a U, a level, and a blank. One of them has forty copies."""
    random = np.random.default_rng(3)
    noise = {f"noise_{at}": random.normal(size=N).round(2) for at in range(40)}
    strong, bent = random.normal(size=(2, N)).round(2)
    level, blank = random.choice(list("abcd"), N), random.random(N) < 0.2
    log_odds = -3 + 1.5 * strong + 2 * (np.abs(bent) > 1.3) + 1.5 * (level == "b") + 1.5 * blank
    signals = {"bent": bent, "level": level, "skipped": np.where(blank, np.nan, random.normal(size=N).round(2))}
    copies = {f"strong_{at}": strong * (at + 1) for at in range(40)}
    return pl.DataFrame(noise | copies | signals | {"y": random.random(N) < 1 / (1 + np.exp(-log_odds))})


@pytest.mark.parametrize("method", ["joint", "autoscore", "gam"])
def test_the_signals_survive(wide, method):
    result = derive(wide, "y", method=method, not_measured=["skipped"], resamples=0)
    assert {"strong_0", "bent", "level"} <= set(result.models["card"].input_names)
    assert re.match(r"Of 83 candidates, the (69|7\d) strongest", result.tables["adjustments"]["note"][0])


def test_a_blank_counts_only_where_it_may_earn_points(wide):
    numbers = wide.select("^noise.*$", skipped=pl.col("skipped").fill_nan(None) * 0)
    variables = {name: Variable(name, name, "number", "arrival") for name in numbers.columns}
    cohort = Cohort(numbers, wide["y"].to_numpy(), variables, "y")
    assert "skipped" in weaker_candidates(numbers.columns, cohort, [])
    assert "skipped" not in weaker_candidates(numbers.columns, cohort, ["skipped"])


def test_a_forced_variable_is_searched_however_weak(wide):
    card = derive(wide.with_columns(idle=pl.int_range(N) % 2), "y", force=["idle"], resamples=0).models["card"]
    assert "idle" in card.input_names


@pytest.mark.parametrize(("kind", "levels", "beyond"), [("number", 2, 0), ("levels", 4, 3)])
def test_strength_is_pearsons_chi_square(kind, levels, beyond):
    random = np.random.default_rng(1)
    values = random.integers(levels, size=500)
    event = random.random(500) < 0.2 + 0.1 * values
    cohort = Cohort(pl.DataFrame({"x": values}), event, {"x": Variable("x", "x", kind, "arrival")}, "y")
    table = [np.bincount(values[rows]) for rows in (event, ~event)]
    assert _strength("x", cohort, False) == pytest.approx(chi2_contingency(table, correction=False).statistic - beyond)
