"""Independent jobs share the cores, while their results, notices and errors keep the order given."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from prehospital.notices import Listener, listening, notify

T = TypeVar("T")


class _Held(Listener):
    def __init__(self) -> None:
        self.notices: list[str] = []

    def notice(self, text: str) -> None:
        self.notices.append(text)


def side_by_side(*jobs: Callable[[], T]) -> Iterator[T]:
    def run(job: Callable[[], T]) -> tuple[T, list[str]]:
        with listening(held := _Held()):
            return job(), held.notices

    with ThreadPoolExecutor(3) as pool:
        for result, notices in pool.map(run, jobs):
            for notice in notices:
                notify(notice)
            yield result
