"""`score`, `validate` and `derive` on DuckDB and a local Spark, beside Polars on the same Parquet file."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from benchmarks.bench import Bench
from benchmarks.calls import DUCKDB, POLARS, SPARK, Call
from benchmarks.tables import Line, cost, targets

SAME = {"score": "the same sums of scores and ranges", "validate": "the same AUROCs"}


def lines(bench: Bench, call: Call) -> Iterator[Line]:
    ours, polars = bench.usage(call), bench.usage(replace(call, interface=POLARS))
    cells = f"`{call.verb}` on {call.interface}, {call.rows:,} patients", cost(ours), f"Polars, {cost(polars)}"
    if call.verb in SAME:
        same = ours.result == polars.result
        yield Line(*cells, "identical" if same else "different", SAME[call.verb], same)
    else:  # its test set and its sample are other rows than those on Polars
        gap = ours.result["card"] - polars.result["card"]
        yield Line(*cells, f"AUROC {gap:+.4f}", "within 0.01", abs(gap) <= 0.01)


def section(bench: Bench) -> Iterator[str]:
    rows = bench.paper_rows("arrest", 10)
    calls = [Call(verb, engine, "arrest", rows) for verb in (*SAME, "derive") for engine in (DUCKDB, SPARK)]
    yield targets({f"`{call.verb}` on {call.interface}": partial(lines, bench, call) for call in calls})
