"""The P-ROSC study at the paper's size on simulated patients, beside a stand-in for R's AutoScore."""

import tempfile
from pathlib import Path

import polars as pl
from measure import Line, command, memory, python_peer, show, speed

import prehospital
from prehospital.study.definition import read_study, study_path

ROWS, TRAIN = 170_678, 119_477


def run(folder: Path) -> list[Line]:
    patients = prehospital.simulate("arrest", ROWS, out=folder / "arrest.csv")
    whole, peak = command("study", "p_rosc", folder / "arrest.csv", "--out", folder / "out")
    candidates = read_study(study_path("p_rosc"))["derive"][0]["predictors"]
    training = patients.drop_nulls("rosc").head(TRAIN).select(pl.col(*candidates, "rosc").to_physical().cast(pl.Int32))
    training.fill_null(-1).write_parquet(folder / "train.parquet")
    forest = python_peer("forest.py", folder / "train.parquet")["forest"]
    return [
        speed("`study p_rosc` with its report", whole, "one forest on one core", forest, 1 / 1.5),
        memory("Its peak memory", peak, 750),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        show(run(Path(scratch)))
