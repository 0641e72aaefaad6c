"""One verb, called as a user would through one interface. It imports little, since that would count as memory."""

import csv
import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import prehospital
from benchmarks.measure import PRODUCT, timed

COMMAND, PYTHON, PANDAS, POLARS, HTTP = "command", "Python", "pandas", "Polars", "HTTP"
DUCKDB, SPARK = "DuckDB", "Spark"
OUTCOMES = {"trauma": "died", "arrest": "rosc"}
PAPERS = {"trauma": "capso", "arrest": "p_rosc"}
"""The name of each paper's study, and of its score."""
PATIENT = {"age": 80, "follows_commands": "no", "sbp": 85, "pulse": 125, "spo2": 85}
_BATCH = 5_000
_SPARK = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": str(os.cpu_count()),
}


@dataclass(frozen=True)
class Call:
    verb: str
    interface: str = COMMAND
    kind: str = "trauma"
    rows: int = 0
    """0 for a verb that takes no patients."""
    change: str = ""
    method: str = "joint"

    @property
    def site(self) -> str | None:
        return "site" if "sites" in self.change else None


def command_words(call: Call, file: Path | None, out: Path) -> list[object]:
    paper, judged = PAPERS[call.kind], [file, "--outcome", OUTCOMES[call.kind], "--out", out]
    judged += ["--site", call.site] if call.site else []
    arguments = {
        "calc": [paper, *(f"{name}={value}" for name, value in PATIENT.items())],
        "models": [],
        "app": ["--out", out],
        "demo": [call.kind, "--out", out],
        "simulate": [call.kind, "--rows", call.rows, "-o", out.with_suffix(".csv")],
        "inspect": [file],
        "init": [file, "--out", out.with_suffix(".toml")],
        "score": [file, "-m", paper, "-o", out.with_suffix(".csv")],
        "validate": judged,
        "derive": [*judged, "--method", call.method],
        "study": [paper, file, "--out", out],
    }
    return [*PRODUCT, call.verb, *arguments[call.verb]]


def from_python(call: Call, file: Path | None, out: Path) -> tuple[float, object]:
    """The seconds of the first call in a process, once the frame is there; and what an engine must agree on."""
    paper, outcome = PAPERS[call.kind], OUTCOMES[call.kind]
    with _frame(call.interface, file) as data:
        verbs = {
            "calc": lambda: prehospital.calc(paper, PATIENT),
            "models": lambda: prehospital.list_models(),
            "demo": lambda: prehospital.demo(call.kind, out=out),
            "simulate": lambda: prehospital.simulate(call.kind, call.rows),
            "read": lambda: prehospital.read(data),
            "inspect": lambda: prehospital.inspect(data),
            "init": lambda: prehospital.init(data, out=out.with_suffix(".toml")),
            "score": lambda: _total(prehospital.score(data, paper), paper, call.interface),
            "validate": lambda: prehospital.validate(data, outcome, site=call.site, out=out),
            "derive": lambda: prehospital.derive(data, outcome, method=call.method, site=call.site, out=out),
            "study": lambda: prehospital.run_study(paper, data, out=out),
        }
        seconds, result = timed(verbs[call.verb])
    if call.verb in ("validate", "derive"):
        return seconds, dict(result.tables["discrimination"].select("model", "auroc").iter_rows())
    return seconds, result if call.verb == "score" else None


def over_http(call: Call, file: Path | None, _: Path) -> tuple[float, None]:
    """The seconds that `serve` takes to start, or that its requests take once it has."""
    path = f"/v1/models/{PAPERS[call.kind]}/score"
    server = subprocess.Popen([*PRODUCT, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True)

    def ask(method: str, path: str, body: object = None) -> float:
        text = None if body is None else json.dumps(body).encode()
        seconds, response = timed(lambda: (connection.request(method, path, text), connection.getresponse())[1])
        reading, answer = timed(response.read)
        assert response.status == 200, answer[:300]
        return seconds + reading

    try:
        starting, connection = timed(lambda: HTTPConnection(urlsplit(server.stdout.readline().strip()).netloc))
        starting += ask("GET", "/health")
        verbs = {
            "serve": lambda: starting,
            "models": lambda: ask("GET", "/v1/models"),
            "calc": lambda: ask("POST", path, PATIENT),
            "score": lambda: sum(ask("POST", path, batch) for batch in _batches(file, PAPERS[call.kind])),
        }
        return verbs[call.verb](), None
    finally:
        server.terminate()
        server.wait()


def _batches(file: Path, model: str) -> Iterator[list[dict[str, str]]]:
    inputs = prehospital.load_model(model).input_names
    with file.open(newline="") as lines:
        patients = ({name: row[name] for name in inputs if row[name]} for row in csv.DictReader(lines))
        while batch := list(islice(patients, _BATCH)):
            yield batch


def _total(scored: Any, model: str, interface: str) -> list[float]:
    """The sums of the score and its range, which also make a lazy engine do the work."""
    names = [model, f"{model}_min", f"{model}_max"]
    if interface == DUCKDB:
        return list(scored.aggregate(", ".join(f"sum({name})" for name in names)).fetchall()[0])
    if interface == SPARK:
        return list(scored.groupBy().sum(*names).first())
    return [scored[name].sum() for name in names]


@contextmanager
def _frame(interface: str, file: Path | None) -> Iterator[Any]:
    if interface == PYTHON:
        yield None
    elif interface == PANDAS:
        import pandas as pd

        yield pd.read_parquet(file)
    elif interface == POLARS:
        import polars as pl

        yield pl.read_parquet(file)
    elif interface == DUCKDB:
        import duckdb

        yield duckdb.read_parquet(str(file))
    else:
        with _spark() as session:
            yield session.read.parquet(str(file))


@contextmanager
def _spark() -> Iterator[Any]:
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=PRODUCT[0])
    with SparkSession.builder.master("local[*]").config(map=_SPARK).getOrCreate() as session:
        java = session.sparkContext._gateway.proc
        yield session
    java.stdin.close()
    java.wait()  # or its memory would not be counted
