"""Whole studies as commands: P-ROSC beside a stand-in for R's AutoScore, a large `derive`, and how studies grow."""

import math
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

import prehospital
from benchmarks.bench import Bench
from benchmarks.calls import PAPERS, Call
from benchmarks.measure import python_peer
from benchmarks.tables import Line, growth, memory, targets, under, within
from prehospital.study.definition import read_study, study_path

TRAIN, DERIVED_FROM = 119_477, 1_800_000


def arrest(bench: Bench) -> Iterator[Line]:
    whole = bench.usage(Call("study", kind="arrest", rows=(rows := bench.paper_rows("arrest"))))
    candidates = read_study(study_path("p_rosc"))["derive"][0]["predictors"]
    training = prehospital.simulate("arrest", rows).drop_nulls("rosc").head(bench.rows(TRAIN))
    with tempfile.TemporaryDirectory() as scratch:
        numbers = training.select(pl.col(*candidates, "rosc").to_physical().cast(pl.Int32)).fill_null(-1)
        numbers.write_parquet(file := Path(scratch, "train.parquet"))
        forest = python_peer("forest.py", file)["forest"]
    yield within(f"`study p_rosc`, {rows:,} patients", whole.seconds, "one forest on one core", forest, 1.5)
    yield memory(whole, 750)


def derive(bench: Bench) -> Iterator[Line]:
    usage = bench.usage(Call("derive", rows=(rows := bench.rows(DERIVED_FROM)), change="15 candidates"))
    yield under(f"`derive`, {rows:,} patients and 15 candidates", usage.seconds, 30)
    yield memory(usage, 2000)


def grown(bench: Bench, verb: str, kind: str) -> Iterator[Line]:
    few, many = (bench.paper_rows(kind, times) for times in (1, 10))
    small, large = (bench.usage(Call(verb, kind=kind, rows=rows)) for rows in (few, many))
    job = f"`{verb}{f' {PAPERS[kind]}' * (verb == 'study')}`, {few:,} to {many:,} patients"
    yield growth(job, small.seconds, large.seconds, "s", 10 * math.log(many, few), "n log n")
    yield growth("Its peak memory", small.megabytes, large.megabytes, "MB", 10, "n")


def section(bench: Bench) -> Iterator[str]:
    yield targets({"`study p_rosc`": partial(arrest, bench), "`derive`": partial(derive, bench)})


def growth_section(bench: Bench) -> Iterator[str]:
    jobs = [("validate", "arrest"), ("derive", "arrest"), ("study", "arrest"), ("study", "trauma")]
    yield targets({f"`{verb}`, {kind}": partial(grown, bench, verb, kind) for verb, kind in jobs})
