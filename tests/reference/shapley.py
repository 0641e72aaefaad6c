"""Writes trauma/shap.csv, the risks and Shapley values that tests/models/test_network.py expects.

It reads the model files by docs/model.schema.json alone, without the product.
Run from this folder: python shapley.py   (last run with shap 0.51.0)
"""

import json
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import shap

INPUTS = ["follows_commands", "age", "pulse", "sbp", "spo2"]
LEVELS = {"no": 0, "yes": 1}
BLANK = -1
COMPLETE = [[1, 30, 80, 120, 98], [0, 80, 45, 85, 88], [0, 55, 0, 0, 0], [1, 89, 250, 320, 94.5]]
PARTIAL = [[0, 80, 130, BLANK, 88], [1, 40, 110, BLANK, BLANK], [BLANK, 70, BLANK, BLANK, BLANK]]


def risk(network, rows):
    features = []
    for encoding, column in zip(network["encodings"], rows.T, strict=True):
        if isinstance(encoding, dict):
            own = [(column.clip(encoding["low"], encoding["high"]) - encoding["centre"]) / encoding["spread"]]
        else:
            own = [column == LEVELS[level] for level in encoding]
        features += [*(own * (column != BLANK)), column == BLANK] if network.get("masked") else own
    units = np.array(features, float).T
    for depth, layer in enumerate(network["layers"]):
        units = (units.clip(0) if depth else units) @ np.array(layer["weights"]) + layer["biases"]
    return 1 / (1 + np.exp(-units[:, 0]))


rows = []
for name, patients in (("plain", COMPLETE), ("masked", COMPLETE + PARTIAL)):
    network = json.loads(Path(f"trauma/{name}.json").read_text())["network"]
    centroids = [[LEVELS.get(value, value) for value in centroid["values"]] for centroid in network["background"]]
    everyone = np.repeat(centroids, [centroid["patients"] for centroid in network["background"]], axis=0)
    for patient in np.array(patients, float):
        background = shap.maskers.Independent(np.where(patient == BLANK, BLANK, everyone), max_samples=len(everyone))
        found = shap.ExactExplainer(partial(risk, network), background)(patient[None])
        rows.append(
            {"model": name, "risk": risk(network, patient[None])[0], "baseline": found.base_values[0]}
            | {key: None if value == BLANK else value for key, value in zip(INPUTS, patient, strict=True)}
            | {f"shap_{key}": value for key, value in zip(INPUTS, found.values[0], strict=True)}
        )
pl.DataFrame(rows).write_csv("trauma/shap.csv", float_precision=10)
