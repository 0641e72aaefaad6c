"""A text file becomes UTF-8, a piece at a time."""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from prehospital.errors import InputError
from prehospital.notices import notify
from prehospital.readers import limits
from prehospital.readers.files import File

_UTF8 = "UTF-8"


def utf8_pieces(file: File, encoding: str | None = None) -> Iterator[bytes]:
    """The file's text without a BOM, in pieces of whole lines."""
    blocks, rest = _as_utf8(file, encoding), b""
    for block in chain([next(blocks, b"").removeprefix(codecs.BOM_UTF8)], blocks):
        end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
        if end:
            yield rest + block[:end]
        rest = block[end:] if end else rest + block
        limits.require(file, len(rest), limits.LINE_LENGTH, "characters in a line", "Is it a table?")
    if rest:
        yield rest


def _as_utf8(file: File, encoding: str | None) -> Iterator[bytes]:
    """Unless it is named, the encoding is judged from the first block that is not plain ASCII."""
    decoder = _decoder(encoding) if encoding else None
    for number, block in enumerate(chain(file.blocks(), [b""])):
        if decoder is None and block.isascii() and b"\0" not in block:
            yield block
            continue
        decoder = decoder or _decoder(encoding := _detected(file, block))
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            before = zip(range(number), file.blocks(), strict=False)
            line = sum(b.count(b"\n") for _, b in before) + block.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InputError(f"{file}, line {line}: the text is not {encoding}. Try another --encoding.") from None
        if "\0" in text:
            raise _not_text(file, None if encoding == _UTF8 else encoding)
        yield block if encoding == _UTF8 else text.encode()


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)
        return codecs.getincrementaldecoder(encoding)()
    except LookupError:
        raise InputError(f"--encoding {encoding} is not known. Try utf-8, utf-16 or cp1252.") from None


def _detected(file: File, block: bytes) -> str:
    lines = block[: max(block.rfind(b"\n"), block.rfind(b"\r")) + 1]  # the block may end inside a character
    with suppress(UnicodeDecodeError):  # charset_normalizer takes some valid UTF-8 for cp1252
        (block if lines.isascii() else lines).decode()
        return _UTF8
    import charset_normalizer

    sample = block[: len(block) // 2 * 2] if b"\0" in block else block  # UTF-16 has two bytes a character
    match = charset_normalizer.from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise _not_text(file, None)
    if not match.bom:
        notify(f"{file} is not UTF-8 and was read as {match.encoding}. If letters look wrong, set --encoding.")
    return match.encoding


def _not_text(file: File, encoding: str | None) -> InputError:
    return InputError(
        f"{file} is a binary file, or is not text in {encoding or 'UTF-8, UTF-16 or cp1252'}. "
        "Save it as CSV in UTF-8, or name its encoding with --encoding."
    )
