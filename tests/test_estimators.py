"""The learners as scikit-learn estimators, on simulated patients."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_diabetes
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from prehospital import InputError, load_model, score
from prehospital.estimators import AutoScoreClassifier, GamCardClassifier, JointCardClassifier, NetworkClassifier

ESTIMATORS = [JointCardClassifier, AutoScoreClassifier, GamCardClassifier, NetworkClassifier]


@pytest.fixture(scope="module")
def data(registry):
    return registry.select("age", "gcs", "sbp"), registry["died"].to_numpy()


@pytest.mark.filterwarnings("ignore:.*fell back on a card", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_scikit_learns_checks(kind):
    check_estimator(kind() if kind is NetworkClassifier else kind(max_variables=2, max_rows=8))


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_any_table_gives_the_same_model_and_it_round_trips(kind, data, tmp_path):
    X, y = data
    fitted = kind().fit(X, y)
    risks = fitted.predict_proba(X)[:, 1]
    assert bool(fitted.model_.network) == (kind is NetworkClassifier)
    assert risks.mean() == pytest.approx(y.mean(), abs=0.02)
    assert kind().fit(X.to_pandas(), y).predict_proba(X.to_pandas())[:, 1] == pytest.approx(risks)
    assert pickle.loads(pickle.dumps(fitted)).predict_proba(X)[:, 1] == pytest.approx(risks)
    (tmp_path / "model.json").write_text(fitted.model_.to_json(), encoding="utf-8")
    assert score(X, load_model(tmp_path / "model.json"))["card_risk"].to_numpy() == pytest.approx(risks)


@pytest.mark.parametrize(
    ("kind", "table"), list(zip(ESTIMATORS, ["pandas", "polars", "pandas", "default"], strict=True))
)
def test_pipelines_in_cross_validation(kind, table, data):
    """Scaled columns keep their names, but are no longer years or mmHg."""
    X, y = data
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), kind()).set_output(transform=table)
    X = {"pandas": X.to_pandas(), "polars": X, "default": X.to_numpy()}[table]
    assert cross_val_score(pipeline, X, y, scoring="roc_auc", cv=2, error_score="raise").mean() > 0.78


def test_a_network_is_masked_if_training_has_blanks(data):
    X, y = data
    gappy = X.with_columns(pl.when(pl.int_range(pl.len()) % 4 > 0).then("sbp"))
    assert np.isfinite(NetworkClassifier().fit(gappy, y).predict_proba(gappy)).all()
    with pytest.raises(InputError, match="masked=True"):
        NetworkClassifier().fit(X, y).predict_proba(gappy)


def test_an_unscored_row_gets_its_highest_risk(data):
    X, y = data
    fitted, rows = JointCardClassifier().fit(X, y), pl.DataFrame({"age": 50, "gcs": [3, 15, None], "sbp": 120})
    with pytest.warns(UserWarning, match="highest possible risk"):
        worst, best, unknown = fitted.predict_proba(rows)[:, 1]
    assert best < unknown == pytest.approx(worst)


def test_too_few_events_give_a_single_cut_unless_that_breaks_a_wish():
    X, y = np.arange(20.0)[:, None], np.where(np.arange(20) >= 15, "sick", "well")
    with pytest.warns(UserWarning, match="single cut"):
        assert JointCardClassifier().fit(X, y).score(X, y) == 1
    with pytest.raises(InputError, match="too few events"):
        JointCardClassifier(cuts={"x0": [3]}).fit(X, y)


def test_columns_in_a_coding_of_their_own_lose_no_values():
    """In scikit-learn's diabetes data, `age`, `sex` and `bp` are centred and scaled."""
    X, progress = load_diabetes(return_X_y=True, as_frame=True)
    with pytest.warns(UserWarning, match="free text: note"):
        fitted = JointCardClassifier(force=["age", "sex", "bp"]).fit(
            X := X.assign(note="n" + X.index.astype(str)), progress > 140
        )
    assert all(term.not_measured is None for term in fitted.model_.terms)
    assert fitted.score(X, progress > 140) > 0.72
