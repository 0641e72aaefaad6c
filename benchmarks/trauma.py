"""The CAPSO study at the paper's size on simulated patients, stage by stage and whole, beside its peers."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from measure import Line, accuracy, command, memory, python_peer, r_peer, show, speed, timed
from threadpoolctl import threadpool_limits

import prehospital
from prehospital.cohort.cohort import Cohort
from prehospital.cohort.imputation import Filled, Imputer
from prehospital.learn.curves import fit_curves
from prehospital.learn.learned import Material
from prehospital.learn.networks import NeuralNetwork, learn_network
from prehospital.models import Model
from prehospital.models.network import predictor_of
from prehospital.models.network_format import Centroid
from prehospital.models.shapley import shapley_values
from prehospital.stats.arrays import Floats
from prehospital.stats.calibration import calibration
from prehospital.stats.cutoffs import at_cutoff, cutoff_for_sensitivity
from prehospital.stats.roc import auroc, paired_tests
from prehospital.stats.tally import tally
from prehospital.study.scores import score_set
from prehospital.variables import VARIABLES

ROWS, TRAIN, TEST = 1_816_723, 1_093_504, 449_842
INPUTS = ["follows_commands", "age", "pulse", "sbp", "spo2"]
IMPUTED = [*INPUTS, "sex", "mechanism", "resp_rate", "gcs", "iss"]
PUBLISHED = ["capso", "rts", "nts", "mgap", "gap", "triages", "triss"]


def as_numbers(cohort: Cohort) -> pl.DataFrame:
    return pl.DataFrame({name: cohort.numbers(name) for name in [*IMPUTED, "died"]})


def network(inputs: list[str], training: Cohort) -> Model:
    settings = NeuralNetwork(method="network", name="nn", predictors=tuple(inputs))
    return learn_network(settings, Material(training, training, None, seed=1)).model


def explained(model: Model, test: Cohort, folder: Path) -> tuple[float, Floats]:
    """1,000 rows against 100. The peer gets the same network, rows and background."""
    assert model.network
    rows = np.array([test.numbers(name)[:1100] for name in INPUTS]).T
    centroids = tuple(Centroid(patients=20, values=(("no", "yes")[int(row[0])], *row[1:])) for row in rows[1000:])
    model = model.changed(network=model.network.model_copy(update={"background": centroids}))
    predictor = predictor_of(model).rough
    scaled = predictor.encoder.features(rows)[:, 1:]
    layers = [part for layer in predictor.layers for part in layer]
    np.savez(folder / "network.npz", *layers, by_input=scaled[:1000], background=scaled[1000:])
    shapley_values(model, rows[:5], rough=True)
    return timed(lambda: shapley_values(model, rows[:1000], rough=True)[0])


def run(folder: Path) -> list[Line]:
    patients = prehospital.read(prehospital.simulate("trauma", ROWS, out=folder / "trauma.csv"))
    whole, peak = command("study", "capso", folder / "trauma.csv", "--out", folder / "out")

    patients = patients.filter(pl.col("died").is_not_null())
    everyone = Cohort(
        patients, patients["died"].to_numpy(), {name: VARIABLES[name] for name in patients.columns}, "died"
    )
    imputing, filled = timed(lambda: Imputer(everyone, IMPUTED, 5, seed=1).from_own_data(everyone, 1, True).stacked())
    adults = np.flatnonzero((filled.numbers("age") >= 16) & (filled.numbers("mechanism") < 2))
    training, test = filled.take(adults[:TRAIN]), filled.take(adults[-TEST:])

    learning, model = timed(lambda: network(INPUTS, training))  # with JAX's import and compilation
    models = [model, network(["gcs", *INPUTS[1:]], training), network([*INPUTS[:3], "spo2"], training)]
    models += map(prehospital.load_model, PUBLISHED)
    scores = {f"m{at}": score_set(model, Filled.as_recorded(test)).rank for at, model in enumerate(models)}
    counts = tally(scores["m0"], test.event)
    additive, _ = timed(lambda: fit_curves(INPUTS, training))
    paired, (_, tests) = timed(
        lambda: ([auroc(tally(s, test.event)) for s in scores.values()], paired_tests(scores, test.event))
    )
    cutoff, _ = timed(lambda: at_cutoff(counts, cutoff_for_sensitivity(counts, 0.95) or 0))
    shapley, values = explained(model, test, folder)

    for name, cohort in {"recorded": everyone, "train": training, "test": test}.items():
        as_numbers(cohort).write_parquet(folder / f"{name}.parquet")
    as_numbers(training)[[*INPUTS, "died"]].write_csv(folder / "train.csv")
    pl.DataFrame({"died": test.event.astype(int)} | scores).write_csv(folder / "scores.csv")
    python, r = python_peer("trauma.py", folder), r_peer("trauma.R", folder)

    (epochs, their_area), area, fit = python["networks"][0], auroc(counts).value or 0, calibration(counts)
    level, slope = fit.observed_expected.value or 0, fit.slope.value or 0
    calibrated = max(abs(level - 1), abs(slope - 1)) <= 0.05
    z_gap = max(abs((test.z or 0) - z) for test, z in zip(tests.values(), r["z"], strict=True))
    shap_gap = np.abs(values - np.load(folder / "shap.npy")).max()
    floor = python["imputation"] + sum(seconds for seconds, _ in python["networks"])
    return [
        speed("Chained imputation, 5 rounds", imputing, "IterativeImputer", python["imputation"], 2),
        speed("One 256-128 network", learning, "PyTorch, 3 epochs", epochs, 3),
        accuracy("Its AUROC", area, "PyTorch", their_area, -0.0005),
        Line("Its observed/expected, and slope", f"{level:.2f}, {slope:.2f}", "", "", "0.95 to 1.05", calibrated),
        speed("Additive model", additive, "mgcv bam", r["additive"], 2),
        speed("10 AUROCs, intervals, 45 paired tests", paired, "pROC", r["paired"], 20),
        Line("Largest difference in z", "", "", f"{z_gap:.0e}", "under 1e-6", z_gap < 1e-6),
        speed("Intervals at a cut-off", cutoff, "pROC, 100 bootstraps", r["cutoff"], 100),
        speed("Shapley values, 1,000 rows against 100", shapley, "shap exact", python["shapley"], 2),
        Line("Largest difference in a value", "", "", f"{shap_gap:.0e}", "under 1e-5", shap_gap < 1e-5),
        speed("`study capso` with its report", whole, "IterativeImputer and 3 networks", floor, 1 / 0.7),
        memory("Its peak memory", peak, 2000),
    ]  # fmt: skip


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1, "blas"):
        show(run(Path(scratch)))
