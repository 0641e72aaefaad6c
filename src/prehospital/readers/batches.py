"""A table of any length is worked through in flat memory, with the same result as if it were read whole."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import TypeVar

from prehospital.notices import holding, notify
from prehospital.readers.census import RunningCensus
from prehospital.readers.registry import Registry
from prehospital.readers.settings import Reading
from prehospital.readers.sources import Source
from prehospital.readers.threads import ahead

T = TypeVar("T")


class _ReadAgain(Exception):
    pass


def in_batches(
    batches: Callable[[], Iterator[Source]],
    reading: Reading,
    work: Callable[[Registry], T],
    write: Callable[[Iterator[T]], None],
) -> None:
    """`write` gets each batch's result. It must leave no trace if they end in an error, as it may be called again."""
    census = RunningCensus()
    while True:
        try:
            with holding() as held:
                return write(ahead(_results(ahead(batches()), reading, work, census)))
        except _ReadAgain:
            held.forget()
        finally:
            held.release()


def _results(
    batches: Iterator[Source], reading: Reading, work: Callable[[Registry], T], census: RunningCensus
) -> Iterator[T]:
    if len(first := list(islice(batches, 2))) == 1:
        yield work(Registry(first.pop(), reading))
        return
    for batch in chain([first.pop(0), first.pop()], batches):
        yield work(Registry(batch, reading, census))
    if (notices := census.close()) is None:
        raise _ReadAgain
    for notice in notices:
        notify(notice)
