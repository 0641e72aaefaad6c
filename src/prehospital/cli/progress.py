"""Progress on stderr: a spinner on a terminal, and a line for each stage elsewhere."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from prehospital.notices import Listener, listening


@contextmanager
def showing_progress() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    spinner = Progress(
        SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn(),
        console=console, transient=True, redirect_stdout=False,
    )  # fmt: skip
    task, started = spinner.add_task("Starting"), time.monotonic()

    class Terminal(Listener):
        def notice(self, text: str) -> None:
            console.print(text)

        def step(self, text: str) -> None:
            spinner.update(task, description=text)
            if not console.is_terminal:
                console.print(f"[{time.monotonic() - started:5.1f} s] {text}")

    with listening(Terminal()), spinner if console.is_terminal else nullcontext():
        yield
