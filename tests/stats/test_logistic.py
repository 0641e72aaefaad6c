import numpy as np
import pytest
from scipy.special import expit, logit

from prehospital.stats.logistic import fit_logistic


@pytest.fixture
def design(patients):
    return np.column_stack([np.ones(len(patients)), *(patients[n] for n in ("points", "falling", "noise"))])


@pytest.fixture
def plain(from_r):
    return from_r("logistic")[:4]


def fit_rows(design, event, **options):
    return fit_logistic(design, event, np.ones(len(event)), **options)


def assert_matches(fit, expected):
    assert fit.converged
    assert fit.coefficients == pytest.approx(expected["coefficient"], abs=1e-8)
    assert np.sqrt(fit.covariance.diagonal()) == pytest.approx(expected["se"])


def test_cells_match_glm_on_rows(plain, design, event):
    cells, cell = np.unique(design, axis=0, return_inverse=True)
    fit = fit_logistic(cells, np.bincount(cell, event), np.bincount(cell))
    assert_matches(fit, plain)
    assert fit.deviance == pytest.approx(plain["deviance"][0])


def test_offset_matches_glm(from_r, patients, design, event):
    assert_matches(fit_rows(design, event, offset=logit(patients["risk"])), from_r("logistic")[4:])


def test_penalty_matches_rms_and_stays_out_of_the_deviance(from_r, design, event):
    fit = fit_rows(design, event, penalty=np.diag([0, 25, 25, 25]))
    assert_matches(fit, from_r("ridge"))
    risk = expit(design @ fit.coefficients)
    assert fit.deviance == pytest.approx(-2 * np.log(np.where(event, risk, 1 - risk)).sum())


@pytest.mark.parametrize("start", [[30, 0, 0, 0], [-900, 0, 0, 0], [5, -20, 40, 9]])
def test_a_poor_start_reaches_the_same_fit(plain, design, event, start):
    assert_matches(fit_rows(design, event, start=start), plain)


def test_units_and_fractional_weights_do_not_matter(plain, design, event):
    units = np.array([1, 1e9, 1e-9, 1])
    fit = fit_logistic(design * units, event * 0.3, np.full(len(event), 0.3))
    assert fit.coefficients * units == pytest.approx(plain["coefficient"])


def test_duplicated_and_constant_columns_get_no_weight(plain, design, event):
    wide = np.column_stack([design, design[:, 1], 7 * design[:, 0], 0 * design[:, 0], design @ [1, 2, 3, 0]])
    fit = fit_rows(wide, event)
    assert (~fit.aliased).tolist() == [True] * 4 + [False] * 4
    assert fit.coefficients == pytest.approx([*plain["coefficient"], 0, 0, 0, 0])


def test_a_penalty_shares_weight_between_duplicates(design, event):
    fit = fit_rows(design[:, [0, 1, 1]], event, penalty=np.diag([0, 1, 1]))
    assert fit.coefficients[1] == pytest.approx(fit.coefficients[2])


def test_a_very_rare_level_is_still_seen_to_complete_the_intercept():
    levels = np.eye(3).repeat([150_000, 149_999, 1], axis=0)
    fit = fit_rows(np.c_[np.ones(len(levels)), levels], np.arange(len(levels)) % 2 == 0)
    assert fit.aliased.tolist() == [False, False, False, True]


def test_a_level_without_patients_is_aliased():
    fit = fit_logistic([[1, 0], [1, 1]], [5, 0], [10, 0])
    assert (fit.converged, fit.aliased.tolist()) == (True, [False, True])


@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize("events", [[0, 0], [8, 4992], [0, 4992], [0, 500], [4, 0]])
def test_separation_is_finite_and_reported(events, scale):
    fit = fit_logistic([[1, 0], [1, 1]], np.multiply(events, scale), [8 * scale, 4992 * scale])
    assert not fit.converged
    assert np.isfinite([*fit.coefficients, *np.sqrt(fit.covariance.diagonal()), fit.deviance]).all()


def test_separation_far_from_the_origin_is_reported():
    assert not fit_logistic([[1, 100], [1, 101]], [1, 0], [2, 7]).converged


def test_a_penalty_tames_a_rare_level_without_events():
    fit = fit_logistic([[1, 0], [1, 1]], [500, 0], [4992, 8], penalty=np.diag([0, 1]))
    assert fit.converged
    assert -1 < fit.coefficients[1] < 0


@pytest.mark.parametrize(
    ("design", "events", "message"),
    [([[np.nan]], [1], "NaN"), ([[1]], [3], "between 0 and its size"), ([[1], [1]], [1], "each row")],
)
def test_impossible_cells_are_refused(design, events, message):
    with pytest.raises(ValueError, match=message):
        fit_logistic(design, events, [2])
