"""A file's text, which can be looked into as far as need be, and is used up from the front."""

import io
from collections import deque
from collections.abc import Iterator
from itertools import islice

from prehospital.errors import InputError
from prehospital.readers.files import File


class Text:
    def __init__(self, file: File, pieces: Iterator[bytes], line: int = 1) -> None:
        self.file = file
        self.line = line
        """The number of the first line that is left."""
        self._pieces = pieces
        self._seen: deque[bytes] = deque()
        self._failure: InputError | None = None

    def front(self) -> bytes:
        """The first piece that is left. It is empty only at the end."""
        return self._piece(0)

    def lines(self) -> Iterator[str]:
        position = 0
        while piece := self._piece(position):
            yield from _lines_in(piece)
            position += 1

    def take(self, size: int, lines: int) -> bytes:
        """The first bytes of the first piece, which are so many lines. What is left of it joins the next."""
        piece = self._seen.popleft()
        if rest := piece[size:]:
            self._seen.appendleft(rest + (self._seen.popleft() if self.front() else b""))
        self.line += lines
        return piece[:size]

    def skip_to(self, line: int | None) -> None:
        """To the start of this line, or given none, to the end."""
        while line != self.line and self.front():
            skipped = list(islice(_lines_in(self.front()), line and line - self.line))
            if rest := self._seen.popleft()[len("".join(skipped).encode()) :]:
                self._seen.appendleft(rest)
            self.line += len(skipped)

    def fault(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.file}, line {line}: {problem}")

    def _piece(self, position: int) -> bytes:
        if position == len(self._seen):
            if self._failure:  # the pieces have stopped, and that must never pass for the end of the file
                raise self._failure
            try:
                self._seen.extend(islice(self._pieces, 1))
            except InputError as error:
                self._failure = error
                raise
        return self._seen[position] if position < len(self._seen) else b""


def _lines_in(piece: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(piece), "utf-8", newline="")
