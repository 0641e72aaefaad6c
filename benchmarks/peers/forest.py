"""The stand-in for R's AutoScore: one 100-tree forest on one core. Reads a Parquet file, and prints JSON."""

import json
import sys
import time

import polars as pl
from sklearn.ensemble import RandomForestClassifier

patients = pl.read_parquet(sys.argv[1])
started = time.perf_counter()
RandomForestClassifier(100, random_state=1).fit(patients.drop("rosc").to_numpy(), patients["rosc"].to_numpy())
print(json.dumps({"forest": time.perf_counter() - started}))
