"""The Python peers of the trauma benchmark. Reads the folder that benchmarks/trauma.py fills, and prints JSON."""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import shap
import torch
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.metrics import roc_auc_score

folder = Path(sys.argv[1])
train, test = pl.read_parquet(folder / "train.parquet"), pl.read_parquet(folder / "test.parquet")


def imputation() -> float:
    blanks = pl.read_parquet(folder / "recorded.parquet").to_numpy()
    started = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        IterativeImputer(max_iter=5, tol=0, skip_complete=True, random_state=1).fit_transform(blanks)
    return time.perf_counter() - started


def network(inputs: list[str]) -> tuple[float, float]:
    """Seconds for three epochs at batch 256, and the test AUROC."""
    torch.manual_seed(1)
    x, unseen = (torch.tensor(patients[inputs].to_numpy(), dtype=torch.float32) for patients in (train, test))
    x, unseen = ((rows - x.mean(0)) / x.std(0) for rows in (x, unseen))
    y = torch.tensor(train["died"].to_numpy(), dtype=torch.float32)
    nn = torch.nn
    layers = nn.Sequential(
        nn.Linear(len(inputs), 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Dropout(0.1), nn.Linear(128, 1)
    )
    adam = torch.optim.Adam(layers.parameters())
    started = time.perf_counter()
    for _ in range(3):
        for batch in torch.randperm(len(x)).split(256):
            adam.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(layers(x[batch])[:, 0], y[batch]).backward()
            adam.step()
    seconds = time.perf_counter() - started
    with torch.no_grad():
        return seconds, float(roc_auc_score(test["died"], layers.eval()(unseen)[:, 0]))


def shapley() -> float:
    """The exact explainer, warm, on the product's own network in single precision."""
    saved = np.load(folder / "network.npz")
    w1, b1, w2, b2, w3, b3 = (saved[f"arr_{number}"] for number in range(6))
    by_input = saved["by_input"]

    def risk(rows: np.ndarray) -> np.ndarray:
        features = np.column_stack([1 - rows[:, 0], rows]).astype(np.float32)
        return 1 / (1 + np.exp(-(np.maximum(np.maximum(features @ w1 + b1, 0) @ w2 + b2, 0) @ w3 + b3)[:, 0]))

    explainer = shap.explainers.Exact(risk, shap.maskers.Independent(saved["background"], max_samples=100))
    explainer(by_input[:5], silent=True)
    started = time.perf_counter()
    values = explainer(by_input, silent=True).values
    seconds = time.perf_counter() - started
    np.save(folder / "shap.npy", values)
    return seconds


shared = ["age", "pulse", "spo2"]
networks = [network([*shared, *own]) for own in (["follows_commands", "sbp"], ["gcs", "sbp"], ["follows_commands"])]
print(json.dumps({"imputation": imputation(), "networks": networks, "shapley": shapley()}))
