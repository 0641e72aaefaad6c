"""Writes the inputs of additive.R, imputation.R and shapley.py: simulated patients, and two small networks.

Run from this folder, then run those three again: python simulate_trauma.py
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import prehospital
from prehospital.cohort.simulation import simulate

INPUTS = ["follows_commands", "age", "pulse", "sbp", "spo2"]
STUDY = f"""outcome = "died"
compare.models = []
derive = [
    {{ name = "plain", method = "network", hidden = [24, 12], predictors = {INPUTS} }},
    {{ name = "masked", method = "network", hidden = [24, 12], predictors = {INPUTS}, masked = true }},
]"""

# A quarter die. SpO2 is blanked more often for them and for the old, and SBP for those who do not follow commands.
registry = simulate("trauma", 30_000, seed=3).drop_nulls(["died", "follows_commands"])
registry = registry.filter(pl.col("age").is_between(16, 89), ~pl.col("arrest")).select(*INPUTS, "died")
patients = pl.concat([registry.filter("died").head(1000), registry.filter(~pl.col("died")).head(3000)])
patients = patients.sample(fraction=1, shuffle=True, seed=3)
first, second = map(pl.Series, np.random.default_rng(3).random((2, len(patients))))
patients = patients.with_columns(
    pl.when(0.05 + 0.15 * pl.col("died") + pl.col("age") / 500 < first).then("spo2"),
    pl.when(0.25 - 0.15 * pl.col("follows_commands") < second).then("sbp"),
)
patients.cast(pl.Int16).write_csv("trauma/simulated_patients.csv")

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "study.toml").write_text(STUDY)
    prehospital.run_study(Path(folder, "study.toml"), patients.with_columns(simulated=True), out=Path(folder, "out"))
    for name in ("plain", "masked"):
        model = json.loads(Path(folder, f"out/models/{name}.json").read_text())
        Path(f"trauma/{name}.json").write_text(json.dumps(model) + "\n")
