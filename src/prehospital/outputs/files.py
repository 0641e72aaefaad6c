"""A file appears whole or not at all, and never over an input."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from prehospital.errors import InputError


def refuse_to_overwrite(targets: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    sources = [source for source in inputs if source and source.exists()]
    for target in targets:
        if target.exists() and any(map(target.samefile, sources)):
            raise InputError(f"{target} is an input of this command. Write the result somewhere else.")


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A scratch folder on the same disk as `folder`, from which finished files can be moved in one step."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".prehospital-", dir=folder) as scratch:
        yield Path(scratch)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A draft, which takes the place and the permissions of `path` if it is finished."""
    with staging(path.parent) as scratch:
        with (draft := scratch / path.name).open("wb") as file:
            yield file
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)


def write_text(text: str, path: Path) -> None:
    with replacing(path) as file:
        file.write(text.encode())
