"""The CAPSO study from end to end, on simulated patients."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from prehospital import load_model, run_study, score
from prehospital.cohort.simulation import simulate

NETWORKS = ["nn_gapso", "nn_capso", "nn_capo", "nn_any"]
MODELS = [*NETWORKS, "gam", "joint", "capso", "rts", "nts", "mgap", "gap", "triages", "triss"]
VITALS = ["sbp", "pulse", "resp_rate", "gcs", "gcs_eye", "gcs_verbal", "gcs_motor"]
RULES = [
    pl.col("mechanism").is_in(["blunt", "penetrating"]),
    pl.col("ems_attended"),
    pl.sum_horizontal(pl.col(VITALS).is_null()) <= 3,
    ~pl.col("ed_disposition").is_in(["transferred", "refused"]).fill_null(False),
    pl.col("age").is_between(16, 89),
    pl.col("died").is_not_null(),
]


@pytest.fixture(scope="module")
def patients():
    return simulate("trauma", 30_000).with_columns(id=pl.format("patient-{}", "id"))


@pytest.fixture(scope="module")
def latest(patients):
    return patients.filter(*RULES, pl.col("date").dt.year() == 2017)


@pytest.fixture(scope="module")
def run(patients, tmp_path_factory):
    return run_study("capso", patients, out=tmp_path_factory.mktemp("capso"))


def test_the_flow_and_the_sets_follow_the_paper(run, patients, latest):
    remaining = [len(patients.filter(True, *RULES[:done])) for done in range(len(RULES) + 1)]
    assert run.tables["flow"]["remaining"].to_list() == remaining
    sizes = dict(run.tables["sets"].select("set", "n").rows())
    assert (sum(sizes.values()), sizes["test"]) == (remaining[-1], len(latest))
    assert sizes["train"] / sizes["validation"] == pytest.approx(4, abs=0.01)


def test_every_model_is_judged_on_all_of_both_held_out_sets(run):
    for name, n, events in run.tables["sets"].filter(pl.col("set") != "train").select("set", "n", "events").rows():
        rows = run.tables["discrimination"].filter(set=name)
        assert rows.select("model", "n", "events").rows() == [(model, n, events) for model in MODELS]
        assert rows["auroc"].min() > 0.8


@pytest.mark.parametrize("name", MODELS)
def test_the_saved_model_gives_the_reported_complete_case_result(run, latest, name):
    model = load_model(run.report.parent / "models" / f"{name}.json")
    assert model == run.models[name]
    assert model.simulated
    scored = score(latest, model).drop_nulls([name, *model.input_names] if name == "nn_any" else name)
    row = run.tables["discrimination"].filter(model=name, set="test_complete_cases").row(0, named=True)
    assert row["n"] == len(scored) < len(latest)
    assert row["auroc"] == pytest.approx(roc_auc_score(scored["died"], model.sign * scored[name]), abs=1e-4)


def test_table_1_before_and_after_imputation(run, latest):
    before, after = (
        run.tables[name].filter(set="test", group="all", variable="spo2").row(0, named=True)
        for name in ("baseline", "baseline_imputed")
    )
    assert (before["missing"], before["mean"]) == (latest["spo2"].null_count(), pytest.approx(latest["spo2"].mean()))
    assert (after["n"], after["missing"], after["median"]) == (len(latest), 0, before["median"])


def test_reclassification_adds_up(run, latest):
    table, rank = run.tables["reclassification"], {"low": 0, "intermediate": 1, "high": 2}
    assert set(table["model_b"]) == set(MODELS) - {"nn_capso"}
    for net in run.tables["net_reclassification"].to_dicts():
        cells = table.filter(model_a="nn_capso", model_b=net["model_b"])
        assert (cells["n"].sum(), cells["events"].sum()) == (len(latest), latest["died"].sum())
        assert (cells["events"] + cells["others"] == cells["n"]).all()
        higher = np.sign([rank[a] - rank[b] for a, b in cells.select("group_a", "group_b").rows()])
        assert net["net_events"] == pytest.approx(np.average(higher, weights=cells["events"]))
        assert net["net_others"] == pytest.approx(np.average(-higher, weights=cells["others"]))


def test_the_masked_network_is_reported_for_each_gap(run, latest):
    model, table = run.models["nn_any"], run.tables["missing_patterns"]
    others = latest.drop_nulls(["follows_commands", "pulse", "spo2"])
    for how, rows in (("hidden", pl.col("sbp").is_not_null()), ("as recorded", pl.col("sbp").is_null())):
        scored = score(others.filter(rows).with_columns(sbp=None), model)
        row = table.filter(how=how, missing="sbp").row(0, named=True)
        assert (row["n"], row["expected"]) == (len(scored), pytest.approx(scored["nn_any_risk"].sum(), rel=1e-4))
        assert row["auroc"] == pytest.approx(roc_auc_score(scored["died"], scored["nn_any"]), abs=1e-4)
    assert table["plain_network"].drop_nulls().to_list() == ["nn_capso", "nn_capo"]


def test_the_outputs_say_simulated_and_hold_no_patient(run):
    assert "simulated patients" in run.answer[0]
    assert "simulated patients" in run.report.read_text(encoding="utf-8")
    files = [file for file in run.report.parent.rglob("*") if file.is_file()]
    assert not any("patient-1" in file.read_text(encoding="utf-8") for file in files)
    assert run.tables["shapley_dependence"]["n"].min() >= 20
    assert set(run.tables["shapley_summary"]["model"]) == set(NETWORKS)
    for name in NETWORKS:
        network = json.loads((run.report.parent / "models" / f"{name}.json").read_text())["network"]
        assert set(network) <= {"encodings", "masked", "layers", "background"}
        assert min(centroid["patients"] for centroid in network["background"]) >= 20


def test_a_registry_without_spo2_and_iss_gets_the_rest(patients, write):
    study = write('extends = "capso"\n[[derive]]\nname = "nn_any"\nhidden = [8]', "study.toml")
    found = run_study(study, patients.head(9000).drop("spo2", "iss"))
    lacking = dict.fromkeys(["capso", "nts", *NETWORKS[:3]], "spo2") | {"triss": "iss"}
    reasons = dict(found.tables["left_out"].select("name", "reason").rows())
    assert reasons == {model: f"the file has no {name}" for model, name in lacking.items()}
    assert set(found.models) == set(MODELS) - set(lacking)
    assert "nn_any was derived without spo2, which the file lacks." in found.cautions


def test_a_small_registry_is_told_that_it_has_too_few_events(patients, write):
    found = run_study(write('extends = "capso"\nimputation.method = "paper"', "study.toml"), patients.head(600))
    reasons = dict(found.tables["left_out"].select("name", "reason").rows())
    assert set(reasons) == {*NETWORKS, "gam"}
    assert all(reason.startswith("too few events") for reason in reasons.values())
    assert any("too few events" in caution for caution in found.cautions)


def test_the_demo_prints_only_the_path_of_its_report(cli, monkeypatch):
    monkeypatch.setattr("prehospital.verbs.studies.DEMO_ROWS", 600)
    result = cli("demo trauma")
    (line,) = result.out.splitlines()
    assert (result.status, Path(line).name, Path(line).is_file()) == (0, "report.html", True)
