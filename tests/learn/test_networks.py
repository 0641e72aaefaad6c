"""Networks learned from simulated registries, and judged on other simulated patients."""

import polars as pl
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from prehospital import load_model, score
from prehospital.cohort.cohort import Cohort
from prehospital.cohort.simulation import simulate
from prehospital.learn.learned import CannotLearn, Material
from prehospital.learn.networks import NeuralNetwork, learn_network
from prehospital.variables import VARIABLES

CAPO = ("follows_commands", "age", "pulse", "spo2")
CAPSO = (*CAPO, "sbp")


def registry(rows, seed):
    return simulate("trauma", rows, seed).filter(pl.col("age") >= 16).select(*CAPSO, "died").drop_nulls()


def learn(patients, predictors=CAPSO, seed=1, **settings):
    variables = {name: VARIABLES[name] for name in patients.columns}
    cohort = Cohort(patients, patients["died"].to_numpy(), variables, "died")
    network = NeuralNetwork(method="network", name="nn", predictors=predictors, **settings)
    return learn_network(network, Material(cohort, cohort, None, seed))


def judge(model, patients):
    """AUROC, calibration slope, and observed over expected."""
    risks, died = score(patients, model)["nn_risk"].to_numpy(), patients["died"].to_numpy()
    slope = LogisticRegression(C=1e9).fit(logit(risks)[:, None], died).coef_[0, 0]
    return roc_auc_score(died, risks), slope, died.mean() / risks.mean()


@pytest.fixture(scope="module", autouse=True)
def one_thread_as_in_a_study():
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture(scope="module")
def new():
    return registry(70_000, 99)


@pytest.fixture(scope="module")
def small():
    return registry(7_500, 1)


def test_the_masked_network_is_as_good_as_plain_ones_and_all_are_calibrated(new):
    patients = registry(65_000, 2)
    masked = learn(patients, masked=True).model
    for inputs, judged in ((CAPSO, new), (CAPO, new.with_columns(sbp=None))):
        plain, ours = judge(learn(patients, inputs).model, judged), judge(masked, judged)
        assert ours[0] > plain[0] - 0.002 > 0.89
        assert (*ours[1:], *plain[1:]) == pytest.approx((1,) * 4, abs=0.1)


def test_a_registry_with_few_events_gives_a_calibrated_network(small, new):
    assert 200 < small["died"].sum() < 300
    model = learn(small).model
    auroc, *calibration = judge(model, new)
    assert auroc > roc_auc_score(new["died"], score(new, "capso")["capso"])
    assert calibration == pytest.approx([1, 1], abs=0.15)
    sizes = [centroid.patients for centroid in model.network.background]
    assert min(sizes) >= 20
    assert sum(sizes) <= len(small)


def test_the_same_seed_gives_the_same_file_which_loads_as_it_was(small, write):
    first, again, other = (learn(small, seed=seed, hidden=(8,)).model for seed in (1, 1, 2))
    assert first.to_json() == again.to_json() != other.to_json()
    assert load_model(write(first.to_json(), "nn.json")) == first


def test_a_nearly_empty_input_is_named(small):
    patients = small.with_columns(pl.when(pl.int_range(pl.len()) < 30).then("spo2"))
    with pytest.raises(CannotLearn, match="fewer than 200 training patients have spo2"):
        learn(patients)
    learned = learn(patients, masked=True, hidden=(8,))
    assert "spo2" not in learned.model.input_names
    assert learned.notes == ["spo2 was dropped: too few training patients have it."]


def test_too_few_events_are_refused(small):
    with pytest.raises(CannotLearn, match=r"too few events.* at least 200"):
        learn(small.head(2000))
