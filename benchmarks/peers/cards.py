"""FasterRisk on one fold of one data set: cards.py FILE FOLD. Prints JSON."""

import contextlib
import json
import sys
import time

import numpy as np
import pandas as pd
from fasterrisk.fasterrisk import RiskScoreOptimizer
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

QUANTILES = np.array([2, 5, *range(10, 100, 10), 95, 98]) / 100

patients = pd.read_csv(sys.argv[1])
outcome, tested = patients.pop("y").to_numpy(), np.arange(len(patients)) % 5 == int(sys.argv[2])
indicators, groups = [], []
for group, (_, column) in enumerate(patients.items()):
    if pd.api.types.is_numeric_dtype(column):
        cuts = np.unique(column[~tested].quantile(QUANTILES))
        own = [column <= cut for cut in cuts if cut < column[~tested].max()]
    else:
        own = [column == level for level in sorted(column[~tested].unique())]
    indicators += own
    groups += [group] * len(own)
features = np.array(indicators, dtype=float).T

with threadpool_limits(1), contextlib.redirect_stdout(sys.stderr):
    started = time.perf_counter()
    search = RiskScoreOptimizer(
        features[~tested],
        2.0 * outcome[~tested] - 1,
        k=15,
        group_sparsity=5,
        featureIndex_to_groupIndex=np.array(groups),
    )
    search.optimize()
    seconds = time.perf_counter() - started
points = search.get_models(0)[2]
print(json.dumps({"seconds": seconds, "auroc": roc_auc_score(outcome[tested], features[tested] @ points)}))
