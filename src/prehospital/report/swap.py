"""Replacing a set of files in a folder that may hold others too: all of them, or none.

No portable call swaps several files at once. So the new ones are written to a scratch folder, the old ones all move
aside, and only then do the new ones move in: the folder never mixes the two. Ctrl-C and SIGTERM wait for the moves, and
an error undoes them. If the process is killed among them, a journal lets the next one undo them.
"""

import hashlib
import json
import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

SCRATCH = ".prehospital-unfinished"
_STOPS = [stop for stop in signal.Signals if stop.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """The folder with any unfinished swap undone. Other runs wait for it, where the system can lock a folder."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            with suppress(OSError):  # some network disks cannot
                fcntl.flock(handle, fcntl.LOCK_EX)
        _settle(folder)
        yield


def swap(folder: Path, leaving: Sequence[str], arriving: Mapping[str, bytes]) -> None:
    """Replace files in a held folder. The first of `leaving` goes first, and the first of `arriving` comes last."""
    scratch = folder / SCRATCH
    journal = {"leaving": leaving, "arriving": {name: digest(content) for name, content in arriving.items()}}
    with _stops_deferred():
        try:
            for name, content in arriving.items():
                _write(scratch / "new" / name, content)
            _write(scratch / "journal", json.dumps(journal).encode())
            for name in leaving:
                _move(folder / name, scratch / "old" / name)
            for name in reversed(list(arriving)):
                _move(scratch / "new" / name, folder / name)
            (scratch / "journal").unlink()
        finally:
            _settle(folder)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_as_written(folder: Path, name: str, written: str | None) -> bool:
    """Whether this file is in the folder, and still has that digest."""
    return is_inside(folder, name) and (folder / name).is_file() and digest((folder / name).read_bytes()) == written


def is_inside(folder: Path, name: str) -> bool:
    return (folder / name).resolve().is_relative_to(folder.resolve())


def _settle(folder: Path) -> None:
    """Undo a swap that has a journal, and clear the scratch folder. It can itself be cut short and run again."""
    scratch = folder / SCRATCH
    try:
        journal = json.loads((scratch / "journal").read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):  # nothing has moved, or everything has
        pass
    else:
        for name, written in journal["arriving"].items():
            if not (scratch / "new" / name).exists() and is_as_written(folder, name, written):
                _move(folder / name, scratch / "new" / name)
        for name in reversed(journal["leaving"]):
            if is_inside(folder, name) and (scratch / "old" / name).exists() and not (folder / name).exists():
                _move(scratch / "old" / name, folder / name)
        (scratch / "journal").unlink()
    shutil.rmtree(scratch, ignore_errors=True)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # some disks say only now that they are full


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


@contextmanager
def _stops_deferred() -> Iterator[None]:
    """Python lets only the main thread handle signals."""
    received: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    stops = [stop for stop in _STOPS if is_main and signal.getsignal(stop) is not None]
    handlers = {stop: signal.signal(stop, lambda number, _: received.append(number)) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        for number in received:
            signal.raise_signal(number)
