"""Time and peak memory of each verb: by interface and size, and on inputs of awkward shapes."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.calls import COMMAND, HTTP, PANDAS, POLARS, PYTHON, Call
from benchmarks.inputs import UNTUNED
from benchmarks.measure import attempt
from benchmarks.tables import FAILED, cost, markdown

_FRAMES = (COMMAND, PANDAS, POLARS)
WITHOUT_TABLE = {
    "calc": (COMMAND, PYTHON, HTTP),
    "models": (COMMAND, PYTHON, HTTP),
    "demo": (COMMAND, PYTHON),
    "app": (COMMAND,),
    "serve": (HTTP,),
}
WITH_TABLE = {
    "simulate": (COMMAND, PYTHON),
    "read": (PANDAS, POLARS),
    "inspect": _FRAMES,
    "init": _FRAMES,
    "score": (*_FRAMES, HTTP),
    "validate": _FRAMES,
    "derive": _FRAMES,
    "study": _FRAMES,
}
FEW, UNTUNED_ROWS = 1_000, 50_000
NOT_RUN = "not run"


def cell(bench: Bench, call: Call) -> str:
    usage = attempt(str(call), lambda: bench.usage(call))
    return cost(usage) if usage else FAILED


def is_routine(call: Call, times: int) -> bool:
    """Whether a call on `times` a paper's size is run without --every-cell. The trauma paper is ten arrest papers."""
    if call.kind == "trauma":
        return call.interface == COMMAND and (call.verb == "study" or (call.verb == "score" and times == 1))
    is_slow = call.interface == HTTP or (call.interface == PANDAS and call.verb in ("derive", "study"))
    return times == 1 or not is_slow


def by_size(bench: Bench, call: Call) -> Iterator[str]:
    yield cell(bench, replace(call, rows=FEW))
    for times in (1, 10):
        wanted = bench.every_cell or is_routine(call, times)
        yield cell(bench, replace(call, rows=bench.paper_rows(call.kind, times))) if wanted else NOT_RUN


def section(bench: Bench) -> Iterator[str]:
    calls = [Call(verb, interface) for verb, interfaces in WITHOUT_TABLE.items() for interface in interfaces]
    calls += [Call("score", interface, rows=1) for interface in WITH_TABLE["score"]]
    rows = [(f"`{call.verb}`", call.interface, cell(bench, call)) for call in calls]
    yield markdown(["One patient, or none", "Interface", "Time and peak memory"], rows)
    for kind in ("arrest", "trauma"):
        calls = [Call(verb, interface, kind) for verb, interfaces in WITH_TABLE.items() for interface in interfaces]
        calls = [call for call in calls if kind == "arrest" or bench.every_cell or is_routine(call, 1)]
        sizes = [f"{rows:,} rows" for rows in (FEW, bench.paper_rows(kind), bench.paper_rows(kind, 10))]
        rows = [(f"`{call.verb}`", call.interface, *by_size(bench, call)) for call in calls]
        yield markdown([f"Simulated {kind}", "Interface", *sizes], rows)


def untuned_section(bench: Bench) -> Iterator[str]:
    rows = max(bench.rows(UNTUNED_ROWS), 20 * FEW)  # fewer would hold too few rare events to learn from
    calls = {f"`{verb}`": Call(verb, rows=rows) for verb in ("score", "validate", "derive")}
    calls |= {"`study capso`": Call("study", rows=rows), "`study p_rosc`": Call("study", kind="arrest", rows=rows)}
    lines = [(change, *(cell(bench, replace(call, change=change)) for call in calls.values())) for change in UNTUNED]
    yield markdown([f"{rows:,} simulated patients", *calls], lines)
