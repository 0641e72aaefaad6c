"""Whatever stops a run as it writes, the folder holds one run's files, and the next run finds them whole."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from prehospital.report.swap import SCRATCH, holding, swap

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

MINE = {"notes.txt": b"mine", "tables/mine.csv": b"mine"}
OLD = {"index": b"old", "tables/both.csv": b"old", "tables/same.csv": b"same", "tables/stale.csv": b"old"}
NEW = {"index": b"new", "tables/both.csv": b"new", "tables/same.csv": b"same", "figures/fresh.svg": b"new"}
STOPPED = f"""
import os, sys
from pathlib import Path
from prehospital.report.swap import holding, swap

def stop_at(step):
    def count(event, _):
        nonlocal step
        if event in ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir") and (step := step - 1) == -1:
            os.kill(os.getpid(), int(sys.argv[1]))
    sys.addaudithook(count)

for step, folder in enumerate(map(Path, sys.argv[2:])):
    if not os.fork():
        stop_at(step)
        try:
            with holding(folder):
                swap(folder, {list(OLD)}, {NEW})
        except KeyboardInterrupt:
            os._exit(1)
        os._exit(0)
    print(os.wait()[1], flush=True)
"""
STEPS = 80


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def used(folder):
    for name, content in (OLD | MINE).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def stop_at_each_step(stop, folders):
    """Sends the signal to a process before its first file operation in the first folder, its second in the next..."""
    words = [sys.executable, "-c", STOPPED, str(stop.value), *folders]
    statuses = list(map(int, subprocess.run(words, capture_output=True, check=True).stdout.split()))
    assert statuses[-1] == 0, "every step was reached"
    assert statuses == sorted(statuses, reverse=True), "no signal was swallowed"
    assert statuses[30]
    return folders


def settled(folder):
    with holding(folder):
        assert not (folder / SCRATCH).exists()
        return contents(folder)


@pytest.fixture
def folders(tmp_path):
    return [used(tmp_path / str(step)) for step in range(STEPS)]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_at_any_step_leaves_one_whole_run_and_no_scratch(folders, stop):
    for folder in stop_at_each_step(stop, folders):
        assert contents(folder) in (OLD | MINE, NEW | MINE)
        assert not (folder / SCRATCH).exists()


def test_a_kill_at_any_step_never_mixes_runs_and_the_next_run_finds_one_whole(folders):
    for folder in stop_at_each_step(signal.SIGKILL, folders):
        shown = {name: content for name, content in contents(folder).items() if not name.startswith(SCRATCH)}
        assert any(shown.items() <= (run | MINE).items() for run in (OLD, NEW))
        assert "index" not in shown or shown in (OLD | MINE, NEW | MINE)
        assert settled(folder) in ([OLD | MINE] if "index" not in shown else [OLD | MINE, NEW | MINE])


@pytest.fixture
def half_done(folders):
    """A folder whose run was killed with some new files in place."""
    stop_at_each_step(signal.SIGKILL, folders)
    return next(f for f in folders if not (f / "index").exists() and contents(f).get("tables/both.csv") == b"new")


def test_a_kill_while_undoing_loses_nothing(half_done, tmp_path):
    copies = [shutil.copytree(half_done, tmp_path / f"copy{step}") for step in range(2 * STEPS)]
    assert all(settled(copy) in (OLD | MINE, NEW | MINE) for copy in stop_at_each_step(signal.SIGKILL, copies))


def test_undoing_spares_what_the_user_wrote_since(half_done):
    since = {"tables/both.csv": b"edited", "figures/fresh.svg": b"edited", "tables/stale.csv": b"mine"}
    for name, content in since.items():
        (half_done / name).write_bytes(content)
    assert settled(half_done) == OLD | MINE | since


@pytest.mark.parametrize("operation", ["fsync", "mkdir", "replace"])
def test_a_full_disk_at_any_step_leaves_the_old_files(tmp_path, monkeypatch, operation):
    works = getattr(os, operation)
    for step in itertools.count():
        folder, calls = used(tmp_path / str(step)), itertools.count(-step)

        def fail_once(*arguments, calls=calls):
            if next(calls) == 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            works(*arguments)

        with monkeypatch.context() as patch, holding(folder):
            patch.setattr(os, operation, fail_once)
            try:
                swap(folder, list(OLD), NEW)
            except OSError:
                assert contents(folder) == OLD | MINE
            else:
                assert contents(folder) == NEW | MINE
        assert not (folder / SCRATCH).exists()
        if next(calls) <= 0:
            break
    assert step > len(NEW)


def test_a_second_run_waits_and_does_not_clear_the_first_ones_scratch(tmp_path):
    with ThreadPoolExecutor() as pool:
        with holding(used(tmp_path)):
            (tmp_path / SCRATCH).mkdir()
            second = pool.submit(settled, tmp_path)
            with pytest.raises(TimeoutError):
                second.result(0.1)
            pool.submit(swap, tmp_path, list(OLD), NEW).result()
        assert second.result() == NEW | MINE
