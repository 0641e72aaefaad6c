"""A quick proof that Polars can be trusted with a delimited file.

Polars pads short rows and drops misplaced quotes without a word. The bytes are checked for both as bit masks,
64 bytes to a word, which costs a fraction of the parse.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.uint64]


@dataclass(frozen=True)
class Regular:
    """The whole rows with which a piece of text begins."""

    size: int
    lines: int
    line_breaks: bool
    """Whether a quoted cell holds one."""
    empty_cells: bool
    """Whether a quoted cell may be empty."""


def survey(piece: bytes, separator: str, width: int) -> Regular | None:
    """None, unless quotes enclose whole cells and every non-empty row has `width` cells."""
    piece = piece if piece.endswith(b"\n") else piece + b"\n"
    block = np.frombuffer(piece, np.uint8)
    separators, newlines = _mask(block, separator), _mask(block, "\n")
    stray, ends = np.zeros_like(newlines), newlines
    if b"\r" in piece:
        returns = _mask(block, "\r")
        stray, ends = _after(returns, first=0) & ~newlines, newlines | returns
    line_ends = ends & ~_after(ends)
    unfinished = line_breaks = empty_cells = False
    if b'"' in piece:
        quotes = _mask(block, '"')
        outside = ~_quoted(quotes)
        unfinished = not outside[-1] >> 63
        edges = separators | ends | quotes
        opens_late = quotes & ~outside & ~_after(edges)
        closes_early = _after(quotes & outside, first=0) & ~edges
        stray = stray & (outside ^ quotes) | opens_late | closes_early
        separators &= outside
        line_breaks = bool((line_ends & ~outside).any())
        empty_cells = bool((quotes & outside & _after(quotes, first=0)).any())
        line_ends &= outside
    rows = np.flatnonzero(np.unpackbits(line_ends.view(np.uint8), bitorder="little").view(bool))
    expected = np.arange(1, len(rows) + 1) * (width - 1)
    if stray.any() or not len(rows) or not np.array_equal(_separators_before(rows, separators), expected):
        return None
    size = piece.index(b"\n", rows[-1]) + 1 if unfinished else len(piece)
    return Regular(size, int(np.bitwise_count(newlines).sum()) - piece.count(b"\n", size), line_breaks, empty_cells)


def _mask(block: NDArray[np.uint8], character: str) -> Mask:
    bits = np.packbits(block == ord(character), bitorder="little")
    return np.concatenate([bits, np.zeros(-len(bits) % 8, np.uint8)]).view("<u8")


def _after(mask: Mask, first: int = 1) -> Mask:
    """The bytes that follow those in `mask`. A block's first byte follows a line end."""
    moved: Mask = mask << np.uint64(1)
    moved[1:] |= mask[:-1] >> 63
    moved[0] |= first
    return moved


def _quoted(quotes: Mask) -> Mask:
    """The bytes from each opening quote up to its closing one: a running XOR within words, then across."""
    inside = quotes.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    odd = inside >> 63
    inside ^= -(np.bitwise_xor.accumulate(odd) ^ odd)
    return inside


def _separators_before(ends: NDArray[np.int64], separators: Mask) -> NDArray[np.int64]:
    """How many separators the block has before each line end."""
    words, bits = ends >> 6, (ends & 63).view(np.uint64)
    through_word = np.cumsum(np.bitwise_count(separators), dtype=np.int64)
    counts: NDArray[np.int64] = through_word[words] - np.bitwise_count(separators[words] >> bits)
    return counts
