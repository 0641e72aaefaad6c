"""Timing the product and its peers, and printing them side by side."""

import json
import os
import subprocess
import sys
import time
import venv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

PEERS = Path(__file__).with_name("peers")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Line:
    job: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool


def speed(job: str, ours: float, peer_name: str, peer: float, times: float) -> Line:
    """A line whose target is to be `times` as fast as the peer."""
    target = f"{times:g}x faster" if times >= 1.5 else f"at most {1 / times:.2g} of its time"
    result = f"{peer / ours:,.1f}x faster" if times >= 1.5 else f"{ours / peer:.2f} of its time"
    return Line(
        job,
        f"{ours:.2g} s" if ours < 1 else f"{ours:.1f} s",
        f"{peer_name}, {peer:.{2 if peer < 1 else 1}f} s",
        result,
        target,
        peer / ours >= times,
    )


def accuracy(job: str, ours: float, peer_name: str, peer: float, least_gain: float) -> Line:
    target = f"{least_gain:+g} or better"
    return Line(
        job, f"{ours:.4f}", f"{peer_name}, {peer:.4f}", f"{ours - peer:+.4f}", target, ours - peer >= least_gain
    )


def memory(job: str, megabytes: float, most: float) -> Line:
    return Line(job, f"{megabytes:,.0f} MB", "", "", f"under {most:,.0f} MB", megabytes < most)


def timed(job: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = job()
    return time.perf_counter() - started, result


def command(*arguments: object) -> tuple[float, float]:
    """The seconds and peak megabytes of a `prehospital` command, from a cold start."""
    launcher = (  # a child's peak starts from its parent's size, so the parent must be small
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    seconds, peak = timed(
        lambda: _output(sys.executable, "-c", launcher, sys.executable, "-m", "prehospital", *arguments)
    )
    return seconds, int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6


def python_peer(script: str, *arguments: object, needs: str = "learning") -> dict[str, Any]:
    """Run a peer in an environment with the packages in `needs`.txt, made on first use under BENCHMARK_PEERS."""
    home = Path(os.environ.get("BENCHMARK_PEERS", PEERS.with_name(".peers"))) / needs
    if not home.exists():
        venv.create(home, with_pip=True)
        _output(home / "bin/pip", "install", "-r", PEERS / f"{needs}.txt")
    return dict(json.loads(_output(home / "bin/python", PEERS / script, *arguments)))


def r_peer(script: str, *arguments: object) -> dict[str, Any]:
    return dict(json.loads(_output("Rscript", PEERS / script, *arguments)))


def show(lines: list[Line]) -> None:
    print("| Job | prehospital | Peer | Result | Target | Met |\n|---|---|---|---|---|---|")
    for line in lines:
        cells = line.job, line.ours, line.peer, line.result, line.target, "yes" if line.met else "NO"
        print(f"| {' | '.join(cells)} |")


def _output(*words: object) -> str:
    return subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True).stdout
