"""Jobs share the cores, while their results, notices and errors keep the order given."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from prehospital.notices import Held, listening

T = TypeVar("T")


def side_by_side(*jobs: Callable[[], T]) -> Iterator[T]:
    with ThreadPoolExecutor(4) as pool:
        for result in [_started(pool, job) for job in jobs]:
            yield result()


def ahead(items: Iterator[T]) -> Iterator[T]:
    """The items, each made in another thread while the one before is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = _started(pool, lambda: next(items, None))
        while (item := coming()) is not None:
            coming = _started(pool, lambda: next(items, None))
            yield item


def _started(pool: ThreadPoolExecutor, job: Callable[[], T]) -> Callable[[], T]:
    def run() -> T:
        with listening(held):
            return job()

    def result() -> T:
        try:
            return future.result()
        finally:
            held.release()

    held = Held()
    future = pool.submit(run)
    return result
