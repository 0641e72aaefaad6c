"""Riley's minimum, against the worked examples of the R package pmsampsize."""

import pytest

from prehospital.stats.sample_size import minimum_sample_size, r_squared_at


@pytest.mark.parametrize(
    ("parameters", "r_squared", "published"), [(24, 0.288, 662), (24, 0.2902, 661), (1, 0.288, 221)]
)
def test_minimum_agrees_with_pmsampsize(parameters, r_squared, published):
    """With one parameter only its third criterion binds. It rounds the greatest R² to three decimals."""
    assert minimum_sample_size(parameters, r_squared, 0.174) == pytest.approx(published, abs=1)


def test_shrinkage_binds_for_a_weaker_model():
    assert minimum_sample_size(20, 0.1, 0.174) == 1699  # 20 / (-0.1 ln(1 - 0.1 / 0.9)) is 1698.04


def test_r_squared_from_an_auroc_agrees_with_its_simulation():
    assert r_squared_at(0.89, 0.174) == pytest.approx(0.2902, abs=0.002)
    assert r_squared_at(0.5, 0.174) == pytest.approx(0, abs=1e-12)
    assert r_squared_at(0.8, 0.05) == pytest.approx(r_squared_at(0.8, 0.95))
