"""The CAPSO study at the paper's size on simulated patients, stage by stage and whole, beside its peers."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

import prehospital
from benchmarks.bench import Bench
from benchmarks.calls import Call
from benchmarks.measure import fresh, python_peer, r_peer, timed
from benchmarks.tables import Line, accuracy, faster, memory, targets, within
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

TRAIN, TEST = 1_093_504, 449_842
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


def our_stages(file: Path, trained: int, tested: int, folder: Path) -> dict[str, Any]:
    """Times and results, named as the peers name theirs. The peers' inputs are written to `folder`."""
    threadpool_limits(1, "blas")  # as in a study
    patients = prehospital.read(file).filter(pl.col("died").is_not_null())
    everyone = Cohort(
        patients, patients["died"].to_numpy(), {name: VARIABLES[name] for name in patients.columns}, "died"
    )
    imputing, filled = timed(lambda: Imputer(everyone, IMPUTED, 5, seed=1).from_own_data(everyone, 1, True).stacked())
    adults = np.flatnonzero((filled.numbers("age") >= 16) & (filled.numbers("mechanism") < 2))
    training, test = filled.take(adults[:trained]), filled.take(adults[-tested:])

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
    fit = calibration(counts)
    return {
        "imputation": imputing, "network": learning, "additive": additive, "paired": paired, "cutoff": cutoff,
        "shapley": shapley, "values": values, "z": [test.z for test in tests.values()], "auroc": auroc(counts).value,
        "calibration": (fit.observed_expected.value, fit.slope.value),
    }  # fmt: skip


def lines(bench: Bench) -> Iterator[Line]:
    file = bench.file("trauma", rows := bench.paper_rows("trauma"))
    with tempfile.TemporaryDirectory() as scratch:
        ours = fresh(our_stages, file, bench.rows(TRAIN), bench.rows(TEST), folder := Path(scratch)).result
        python, whole = python_peer("trauma.py", folder), bench.usage(Call("study", rows=rows))
        floor = python["imputation"] + sum(seconds for seconds, _ in python["networks"])
        yield within(f"`study capso`, {rows:,} patients", whole.seconds, "IterativeImputer and 3 networks", floor, 0.7)
        yield memory(whole, 2000)
        yield from _against_python(ours, python, np.load(folder / "shap.npy"))
        yield from _against_r(ours, r_peer("trauma.R", folder))


def _against_python(ours: dict[str, Any], peer: dict[str, Any], their_values: Floats) -> Iterator[Line]:
    (epochs, their_area), (level, slope) = peer["networks"][0], ours["calibration"]
    calibrated, gap = max(abs(level - 1), abs(slope - 1)) <= 0.05, np.abs(ours["values"] - their_values).max()
    yield faster("Chained imputation, 5 rounds", ours["imputation"], "IterativeImputer", peer["imputation"], 2)
    yield faster("One 256-128 network", ours["network"], "PyTorch, 3 epochs", epochs, 3)
    yield accuracy("Its AUROC", ours["auroc"], "PyTorch", their_area, -0.0005)
    yield Line("Its observed/expected, and slope", f"{level:.2f}, {slope:.2f}", "", "", "0.95 to 1.05", calibrated)
    yield faster("Shapley values, 1,000 rows against 100", ours["shapley"], "shap exact", peer["shapley"], 2)
    yield Line("Largest difference in a value", "", "", f"{gap:.0e}", "under 1e-5", gap < 1e-5)


def _against_r(ours: dict[str, Any], peer: dict[str, Any]) -> Iterator[Line]:
    gap = np.abs(np.subtract(ours["z"], peer["z"])).max()
    yield faster("Additive model", ours["additive"], "mgcv bam", peer["additive"], 2)
    yield faster("10 AUROCs, intervals, 45 paired tests", ours["paired"], "pROC", peer["paired"], 20)
    yield Line("Largest difference in z", "", "", f"{gap:.0e}", "under 1e-6", gap < 1e-6)
    yield faster("Intervals at a cut-off", ours["cutoff"], "pROC, 100 bootstraps", peer["cutoff"], 100)


def section(bench: Bench) -> Iterator[str]:
    yield targets({"The trauma study": lambda: lines(bench)})
