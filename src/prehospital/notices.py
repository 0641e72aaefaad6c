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
