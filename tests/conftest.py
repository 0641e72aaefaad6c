"""Made-up patients, and the ways in which a user reaches the product: files, study files and the command line."""

import datetime
import json
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import duckdb
import numpy as np
import polars as pl
import pytest

import prehospital
from prehospital.cli import main


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parents[1]


@pytest.fixture
def write(tmp_path):
    def write(text, name="patients.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return tmp_path / name

    return write


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command in the test's own folder. An exception that would reach the user fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["prehospital", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code or 0, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def model_file(tmp_path_factory):
    """Writes a user's model with these terms. By default its inputs are those that the terms name."""

    def write(*terms, **fields):
        inputs = [name for term in terms for name in term.get("inputs") or [term["input"]]]
        model = {
            "format_version": 1,
            "name": "mine",
            "title": "Mine",
            "outcome": "died",
            "higher_means": "event",
            "population": {"description": "Anyone"},
            "evidence": "unverified",
            "inputs": list(dict.fromkeys(inputs)),
            "terms": terms,
        }
        path = tmp_path_factory.mktemp("model") / "model.json"
        path.write_text(json.dumps(model | fields), encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Runs a study file with these settings, and death as its outcome."""

    def run(settings, data, **options):
        path = tmp_path_factory.mktemp("study") / "study.toml"
        path.write_text(f'outcome = "died"\n{settings}', encoding="utf-8")
        return prehospital.run_study(path, data, **options)

    return run


@pytest.fixture(scope="session")
def registry():
    """2,000 injured adults with nothing missing: two a day from 2018, at sites of 800, 600, 400 and 200."""
    n, random = 2000, np.random.default_rng(7)
    age, sbp = random.integers(16, 90, n), random.normal(120, 32, n).clip(30, 250).round()
    gcs = np.where(random.random(n) < 0.55, 15, random.integers(3, 15, n))
    spo2 = (100 - random.exponential(6, n)).clip(50).round()
    log_odds = -3.4 + 0.3 * (15 - gcs) + 0.03 * (age - 40) + 0.04 * (110 - sbp).clip(0) + 0.05 * (100 - spo2)
    return pl.DataFrame(
        {
            "age": age,
            "sex": random.choice(["female", "male"], n),
            "mechanism": random.choice(["blunt", "penetrating"], n, p=[0.8, 0.2]),
            "sbp": sbp,
            "pulse": random.normal(92, 22, n).clip(25).round(),
            "resp_rate": random.normal(19, 6, n).clip(2).round(),
            "spo2": spo2,
            "gcs": gcs,
            "follows_commands": gcs >= 12,
            "site": ["A", "B", "C", "A", "B", "D", "A", "B", "C", "A"] * (n // 10),
            "date": [datetime.date(2018, 1, 1) + datetime.timedelta(row // 2) for row in range(n)],
            "died": random.random(n) < 1 / (1 + np.exp(-log_odds)),
        }
    )


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A real local session that listens only on loopback. It is required in CI."""
    if not (find_spec("pyspark") and shutil.which("java")) and os.environ.get("CI") != "true":
        pytest.skip("needs PySpark and Java")
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # quicker to start
        "spark.python.sql.dataFrameDebugging.enabled": "false",  # quicker to build expressions
        "spark.sql.codegen.fallback": "false",  # a plan too large to compile is a failure
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(params=["duckdb", "spark"])
def engine(request, tmp_path_factory):
    """Each engine in turn: `frame` hands it a Polars table, and `collect` takes one back."""
    session = request.getfixturevalue("spark") if request.param == "spark" else duckdb.connect()

    def frame(table):
        table.write_parquet(path := str(tmp_path_factory.mktemp("engine") / "table.parquet"))
        return session.read.parquet(path) if request.param == "spark" else session.read_parquet(path)

    def collect(native):
        return pl.from_arrow(native.toArrow()) if request.param == "spark" else native.pl()

    return SimpleNamespace(name=request.param, frame=frame, collect=collect)


@pytest.fixture(scope="session")
def auroc_by_hand():
    """The share of pairs in which the patient with the event has the higher value, a tie counting as half."""

    def area(values, event):
        cases, others = (values.filter(rows).drop_nulls().cast(pl.Float64).to_numpy() for rows in (event, ~event))
        return (np.sign(cases[:, None] - others).mean() + 1) / 2

    return area
