"""A text file becomes UTF-8 bytes."""

from mmap import mmap

import charset_normalizer
import numpy as np

from prehospital.errors import InputError
from prehospital.notices import notify
from prehospital.readers.files import File

_BLOCK = 1 << 18


def read_utf8(file: File, encoding: str | None = None) -> bytes | mmap:
    """The file's text as UTF-8. A file that is UTF-8 already is mapped, not copied."""
    data = file.content()
    if encoding is None and _is_utf8(data):
        return data
    match = None
    if encoding is None:
        match = charset_normalizer.from_bytes(data[:], cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        text = str(match) if match else None
    else:
        text = _decode(file, data, encoding)
    if text is None or "\0" in text:
        raise InputError(
            f"{file} is a binary file, or is not text in {encoding or 'UTF-8, UTF-16 or cp1252'}. "
            "Save it as CSV in UTF-8, or name its encoding with --encoding."
        )
    if match and not match.bom:
        notify(f"{file} is not UTF-8 and was read as {match.encoding}. If letters look wrong, set --encoding.")
    return text.encode()


def _is_utf8(data: bytes | mmap) -> bool:
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + _BLOCK) + 1 or len(data)
        if np.frombuffer(data, np.int8, end - start, start).min() <= 0:  # a NUL, or not ASCII
            try:
                if "\0" in data[start:end].decode():
                    return False
            except UnicodeDecodeError:
                return False
        start = end
    return True


def _decode(file: File, data: bytes | mmap, encoding: str) -> str:
    try:
        return str(data, encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding} is not known. Try utf-8, utf-16 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise InputError(f"{file}, line {line}: the text is not {encoding}. Try another --encoding.") from None
