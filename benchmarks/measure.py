"""Running a job in a fresh process, for its time and its own peak memory; and running the peers."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
import traceback
import venv
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

PEERS = Path(__file__).with_name("peers")
PRODUCT = (sys.executable, "-m", "prehospital")
Result = TypeVar("Result")

# A child's peak starts from its parent's size, so a small process launches it.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status and f"Exit status {status}.")
"""
_CALLER = """
import pathlib, pickle, sys
function, arguments = pickle.loads((letter := pathlib.Path(sys.argv[1])).read_bytes())
letter.write_bytes(pickle.dumps(function(*arguments)))
"""

failures: list[str] = []


@dataclass(frozen=True)
class Usage:
    seconds: float
    megabytes: float
    result: Any = None


def timed(job: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = job()
    return time.perf_counter() - started, result


def process(*words: object) -> Usage:
    """A command from a cold start. If it has children, the peak is that of the largest process."""
    seconds, peak = _output(sys.executable, "-c", _LAUNCHER, *words).split()
    return Usage(float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6)


def quickest(runs: int, *words: object) -> Usage:
    return min((process(*words) for _ in range(runs)), key=lambda usage: usage.seconds)


def fresh(function: Callable[..., object], *arguments: object) -> Usage:
    """A function called in a process of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        (letter := Path(scratch, "letter")).write_bytes(pickle.dumps((function, arguments)))
        usage = process(sys.executable, "-c", _CALLER, letter)
        return replace(usage, result=pickle.loads(letter.read_bytes()))


def attempt(name: str, job: Callable[[], Result]) -> Result | None:
    """None if the job fails. The cause goes to stderr, and the other jobs go on."""
    try:
        return job()
    except Exception as error:
        failures.append(name)
        cause = error.stderr[-3000:] if isinstance(error, subprocess.CalledProcessError) else traceback.format_exc()
        print(f"{name} failed:\n{cause}", file=sys.stderr)
        return None


def python_peer(script: str, *arguments: object, needs: str = "learning") -> dict[str, Any]:
    """Run a peer in an environment with the packages in `needs`.txt, made on first use under BENCHMARK_PEERS."""
    home = Path(os.environ.get("BENCHMARK_PEERS", PEERS.with_name(".peers")), needs).absolute()
    if not home.exists():
        venv.create(home, with_pip=True)
        _output(home / "bin/pip", "install", "-r", PEERS / f"{needs}.txt")
    return dict(json.loads(_output(home / "bin/python", PEERS / script, *arguments)))


def r_peer(script: str, *arguments: object) -> dict[str, Any]:
    return dict(json.loads(_output("Rscript", PEERS / script, *arguments)))


def _output(*words: object) -> str:
    return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True).stdout
