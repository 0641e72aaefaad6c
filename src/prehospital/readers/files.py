"""The files that a user names: on disk, in folders, compressed or piped."""

import bz2
import gzip
import hashlib
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any, BinaryIO

from prehospital.errors import InputError
from prehospital.readers import limits

STANDARD_INPUT = Path("-")


def _open_zip(packed: BinaryIO) -> Any:
    archive = zipfile.ZipFile(packed)
    members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX")]
    if len(members) != 1 or members[0].flag_bits & 1:
        raise zipfile.BadZipFile("it must hold one file, with no password")
    return archive.open(members[0])


def _open_zstd(packed: BinaryIO) -> Any:
    import pyarrow  # type: ignore[import-untyped]

    return pyarrow.input_stream(packed, compression="zstd")


_UNPACKERS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": _open_zstd, ".zip": _open_zip,
}  # fmt: skip


@dataclass(frozen=True)
class File:
    path: Path
    piped: bytes | None = None
    """All that a pipe held: it can be read only once."""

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
    def open(self) -> Iterator[BinaryIO]:
        """The unpacked bytes, as a stream."""
        try:
            with self._raw() as raw:
                yield _UNPACKERS[self.path.suffix.lower()](raw) if self.is_packed else raw
        except (OSError, EOFError, NotImplementedError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            if isinstance(error, OSError) and error.strerror:
                raise InputError(f"{self} cannot be opened: {error.strerror}. Check its permissions.") from None
            raise InputError(f"{self} cannot be unpacked: {error}. Copy it again, or unpack it yourself.") from None

    def content(self) -> bytes | mmap:
        """The unpacked bytes. A plain file is mapped, not copied."""
        if self.piped is not None:
            return self.piped
        with self.open() as stream:
            if self.is_packed:
                return _read_at_most(stream, limits.most_unpacked(self.path.stat().st_size), self)
            return mmap(stream.fileno(), 0, access=ACCESS_READ) if self.path.stat().st_size else b""

    def sha256(self) -> str:
        with self._raw() as raw:
            return hashlib.file_digest(raw, "sha256").hexdigest()

    def _raw(self) -> io.BytesIO | io.BufferedReader:
        return self.path.open("rb") if self.piped is None else io.BytesIO(self.piped)


def named_file(path: Path) -> File:
    if path == STANDARD_INPUT:
        return File(path, _read_at_most(sys.stdin.buffer, limits.UNPACKED_BYTES, File(path)))
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name and the folder.")
    if path.is_file():
        return File(path)
    with path.open("rb") as pipe:
        return File(path, _read_at_most(pipe, limits.UNPACKED_BYTES, path))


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


def _read_at_most(stream: BinaryIO, most: int, source: object) -> bytes:
    content = io.BytesIO()
    while block := stream.read(1 << 24):
        content.write(block)
        limits.require_unpacked(source, content.tell(), most)
    return content.getvalue()
