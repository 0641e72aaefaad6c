"""A quick proof that Polars can be trusted with a delimited file.

Polars pads short rows and drops misplaced quotes without a word. The bytes are checked for both as bit masks,
64 bytes to a word, which costs a fraction of the parse.
"""

from dataclasses import dataclass
from mmap import mmap

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.uint64]
_BLOCK = 1 << 20  # stays in the processor's cache


@dataclass(frozen=True)
class Regular:
    """What the quoted cells of a regular file hold."""

    line_breaks: bool
    empty_cells: bool


def survey(data: bytes | mmap, start: int, separator: str, width: int) -> Regular | None:
    """Check, from `start`, that quotes enclose whole cells and that non-empty rows average `width` cells.

    None if not. Polars refuses a long row, so in a file that it reads, that average rules out a short one.
    """
    surplus = 0
    in_quotes = line_breaks = empty_cells = False
    while start < len(data):
        end = data.find(b"\n", start + _BLOCK) + 1 or len(data)
        block = np.frombuffer(data, np.uint8, end - start, start)
        if block[-1] != ord("\n"):
            # Polars lets one long row through: the last, when the file ends with its extra separator.
            last = data[data.rfind(b"\n", 0) + 1 :]
            if block[-1] == ord(separator) and (last.count(block[-1]) >= width or last.count(b'"') % 2):
                return None
            block = np.append(block, np.uint8(ord("\n")))
        separators, ends = _mask(block, separator), _mask(block, "\n")
        stray = np.zeros_like(ends)
        if data.find(b"\r", start, end) >= 0:
            returns = _mask(block, "\r")
            stray = _after(returns, first=0) & ~ends
            ends |= returns
        line_ends = ends & ~_after(ends)
        if in_quotes or data.find(b'"', start, end) >= 0:
            quotes = _mask(block, '"')
            outside = ~_quoted(quotes, in_quotes)
            in_quotes = not outside[-1] >> 63
            edges = separators | ends | quotes
            opens_late = quotes & ~outside & ~_after(edges)
            closes_early = _after(quotes & outside, first=0) & ~edges
            stray = stray & (outside ^ quotes) | opens_late | closes_early
            separators &= outside
            line_breaks |= bool((line_ends & ~outside).any())
            empty_cells |= bool((quotes & outside & _after(quotes, first=0)).any())
            line_ends &= outside
        if stray.any():
            return None
        surplus += _count(separators) - _count(line_ends) * (width - 1)
        start = end
    return None if surplus or in_quotes else Regular(line_breaks, empty_cells)


def _mask(block: NDArray[np.uint8], character: str) -> Mask:
    bits = np.packbits(block == ord(character), bitorder="little")
    return np.concatenate([bits, np.zeros(-len(bits) % 8, np.uint8)]).view("<u8")


def _after(mask: Mask, first: int = 1) -> Mask:
    """The bytes that follow those in `mask`. A block's first byte follows a line end."""
    moved: Mask = mask << np.uint64(1)
    moved[1:] |= mask[:-1] >> 63
    moved[0] |= first
    return moved


def _quoted(quotes: Mask, in_quotes: bool) -> Mask:
    """The bytes from each opening quote up to its closing one: a running XOR within words, then across."""
    inside = quotes.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    odd = inside >> 63
    inside ^= -(np.bitwise_xor.accumulate(odd) ^ odd ^ in_quotes)
    return inside


def _count(mask: Mask) -> int:
    return int(np.bitwise_count(mask).sum(dtype=np.uint32))
