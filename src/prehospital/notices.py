"""What a run says on the way. It can quote cells, so it goes to the terminal and never through `logging`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Listener:
    """Prints notices to stderr and ignores progress. An interface can do better."""

    def notice(self, text: str) -> None:
        print(text, file=sys.stderr)

    def step(self, text: str) -> None:
        """A stage of a long run begins."""


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def notify(text: str) -> None:
    (_listener.get() or Listener()).notice(text)


def step(text: str) -> None:
    (_listener.get() or Listener()).step(text)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


class Held(Listener):
    """Keeps each notice once, to be said later or never."""

    def __init__(self) -> None:
        self._notices: dict[str, None] = {}

    def notice(self, text: str) -> None:
        self._notices[text] = None

    def forget(self) -> None:
        self._notices.clear()

    def release(self) -> None:
        for text in self._notices:
            notify(text)


@contextmanager
def holding() -> Iterator[Held]:
    with listening(held := Held()):
        yield held
