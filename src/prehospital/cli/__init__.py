"""The command line: a thin layer over the verbs."""

import atexit
import gc
import io
import os
import signal
import sys

from prehospital.errors import InputError


def main() -> None:
    gc.set_threshold(100_000)  # imports make many objects and no garbage, and a short command is mostly imports
    atexit.register(gc.freeze)  # nor need they be collected at the end
    from prehospital.cli.commands import app

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) == signal.SIG_DFL:  # nohup ignores one
            signal.signal(stop, lambda number, _: sys.exit(128 + number))  # so that drafts are cleared away
    try:
        app(_with_each_model_named(sys.argv[1:]), prog_name="prehospital")
    except InputError as error:
        _fail(str(error))
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")


def _with_each_model_named(words: list[str]) -> list[str]:
    """`-m capso rts card.json` means three models, not one model and two data files."""
    from prehospital.models import published_names

    spelt: list[str] = []
    for word in words:
        follows_a_model = spelt[-2:-1] in (["-m"], ["--model"])
        spelt += ["-m", word] if follows_a_model and (word in published_names() or word.endswith(".json")) else [word]
    return spelt


def _fail(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
