"""The files that a user names: on disk, in folders, compressed or piped."""

import bz2
import gzip
import hashlib
import io
import lzma
import sys
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from prehospital.errors import InputError
from prehospital.readers import limits

STANDARD_INPUT = Path("-")
_BLOCK = 1 << 20  # stays in the processor's cache
_SPOOL_FROM = 1 << 25


def _open_zip(packed: IO[bytes]) -> Any:
    archive = zipfile.ZipFile(packed)
    members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX")]
    if len(members) != 1 or members[0].flag_bits & 1:
        raise zipfile.BadZipFile("it must hold one file, with no password")
    return archive.open(members[0])


def _open_zstd(packed: IO[bytes]) -> Any:
    import pyarrow

    return io.BufferedReader(pyarrow.input_stream(packed, compression="zstd"))


_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": _open_zstd, ".zip": _open_zip,
}  # fmt: skip


@dataclass(frozen=True)
class File:
    path: Path
    piped: IO[bytes] | None = None
    """A copy of all that a pipe held, since a pipe can be read only once."""

    def __str__(self) -> str:
        return "Standard input" if self.path == STANDARD_INPUT else str(self.path)

    @property
    def is_packed(self) -> bool:
        return self.piped is None and self.path.suffix.lower() in _UNPACKERS

    @property
    def plain_name(self) -> Path:
        """The name in lower case, without `.gz` or the like."""
        return Path((self.path.stem if self.is_packed else self.path.name).lower())

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes, as a stream."""
        try:
            with self._raw() as raw:
                yield _UNPACKERS[self.path.suffix.lower()](raw) if self.is_packed else raw
        except (OSError, EOFError, NotImplementedError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            if isinstance(error, OSError) and error.strerror:
                raise InputError(f"{self} cannot be opened: {error.strerror}. Check its permissions.") from None
            raise InputError(f"{self} cannot be unpacked: {error}. Copy it again, or unpack it yourself.") from None

    def blocks(self) -> Iterator[bytes]:
        """The unpacked bytes, cut at line ends where there are any."""
        with self.open() as stream:
            size = 0
            while block := stream.read(_BLOCK) + stream.readline(_BLOCK):
                size += len(block)
                if self.is_packed:
                    limits.require_unpacked(self, size, limits.most_unpacked(self.path.stat().st_size))
                yield block

    def content(self) -> bytes:
        return b"".join(self.blocks())

    def sha256(self) -> str:
        with self._raw() as raw:
            return hashlib.file_digest(raw, "sha256").hexdigest()

    def _raw(self) -> io.BufferedReader:
        return self.path.open("rb") if self.piped is None else io.BufferedReader(_Rereading(self.piped))


class _Rereading(io.RawIOBase):
    """Reads a shared file from its start, at a position of its own."""

    _lock = threading.Lock()

    def __init__(self, shared: IO[bytes]) -> None:
        self._shared, self._position = shared, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._lock:
            self._shared.seek(self._position)
            found = self._shared.read(len(buffer))
        buffer[: len(found)] = found
        self._position += len(found)
        return len(found)


def named_file(path: Path) -> File:
    if path == STANDARD_INPUT:
        return _copied(path, sys.stdin.buffer)
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name and the folder.")
    if path.is_file():
        return File(path)
    with path.open("rb") as pipe:
        return _copied(path, pipe)


def _copied(path: Path, pipe: IO[bytes]) -> File:
    """A large copy goes to a temporary file that has no name, and so cannot outlive the run."""
    copy = tempfile.SpooledTemporaryFile(_SPOOL_FROM)  # noqa: SIM115
    weakref.finalize(file := File(path, copy), copy.close)
    while block := pipe.read(_BLOCK):
        copy.write(block)
        limits.require_unpacked(file, copy.tell(), limits.UNPACKED_BYTES)
    return file


def files_in(folder: Path) -> list[File]:
    """Every file under a folder, in order of name, but for hidden ones and Excel's lock files."""
    found: list[File] = []
    level = [folder]
    for _ in range(limits.FOLDER_DEPTH + 1):
        entries = [e for inner in level for e in inner.iterdir() if not e.name.startswith((".", "~$", "__MACOSX"))]
        found += [File(entry) for entry in entries if entry.is_file()]
        limits.require(folder, len(found), limits.FOLDER_FILES, "files", "Name a folder that holds only the export.")
        level = [entry for entry in entries if entry.is_dir()]
    depth = limits.FOLDER_DEPTH + bool(level)
    limits.require(folder, depth, limits.FOLDER_DEPTH, "folders within folders", "Name the export's own folder.")
    return sorted(found, key=lambda file: file.path)
