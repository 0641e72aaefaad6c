"""A published score gets local risks, and keeps its points."""

import numpy as np
import polars as pl
import pytest

from prehospital import calc, load_model, score

GAP = 'compare.models = ["gap"]'


def patients(risk_at):
    """GAP is the GCS here: 1,000 patients at each value, with deaths exactly at the given rate."""
    gcs, place = np.repeat(np.arange(3, 16), 1000), np.tile(np.arange(1000), 13)
    return pl.DataFrame({"gcs": gcs, "died": place < 1000 * risk_at(gcs)}).with_columns(age=70, sbp=50)


def straight(gcs):
    return 1 / (1 + np.exp(0.4 * gcs - 2))


def levelling(gcs):
    return straight(gcs.clip(8))


@pytest.mark.parametrize(("truth", "field"), [(straight, "slope"), (levelling, "log_odds")])
def test_a_line_is_kept_unless_the_data_reject_it_for_a_monotone_curve(study, truth, field):
    model = study(GAP, patients(truth)).models["gap"]
    risks = [calc(model, age=70, sbp=50, gcs=gcs).risk for gcs in range(3, 16)]
    assert hasattr(model.risk, field)
    assert risks == pytest.approx(truth(np.arange(3, 16)), abs=0.03)
    assert risks == sorted(risks, reverse=True)


def test_points_groups_and_the_catalogue_are_left_as_they_were(study, registry):
    local = study('compare.models = ["capso"]', registry).models["capso"]
    assert score(registry, local).drop("capso_risk").equals(score(registry, "capso"))
    assert (local.provenance.patients, load_model("capso").risk) == (1600, None)


@pytest.mark.parametrize("name", ["capso_logistic", "triss", "nts"])
def test_a_model_with_a_risk_gets_the_local_rate_of_death(study, registry, name):
    table = registry.with_columns(iss=16)
    local = study(f'compare.models = ["{name}"]', table).models[name]
    assert score(table, local)[f"{name}_risk"].mean() == pytest.approx(table["died"].mean(), abs=0.015)


def test_a_score_that_runs_backwards_is_not_turned_round(study):
    result = study(GAP, patients(lambda gcs: 1 - straight(gcs)))
    assert not result.models
    assert result.tables["discrimination"]["auroc"].item() < 0.3
    assert "not recalibrated" in " ".join(result.cautions)


def test_it_can_be_switched_off(study, registry):
    result = study(f"{GAP}\ncompare.recalibrate = false", registry)
    assert not result.models
    assert "calibration" not in result.tables
