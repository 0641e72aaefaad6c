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
    if stray.any() or not line_ends.any() or not _rows_are_full(line_ends, separators, width):
        return None
    size = piece.index(b"\n", _last(line_ends)) + 1 if unfinished else len(piece)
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


def _rows_are_full(ends: Mask, separators: Mask, width: int) -> bool:
    """Whether each line end has `width - 1` more separators before it than the last. Every word gives one at a time."""
    surplus = np.bitwise_count(separators) - np.bitwise_count(ends) * np.int64(width - 1)
    owed = surplus - np.cumsum(surplus, dtype=np.int64)
    while (has_one := ends != 0).any():
        owed += width - 1
        flipped = ends - 1  # from the lowest bit down
        if (has_one & (np.bitwise_count(separators & (ends ^ flipped)) != owed)).any():
            return False
        ends = ends & flipped
    return True


def _last(mask: Mask) -> int:
    word = int(np.flatnonzero(mask)[-1])
    return 64 * word + int(mask[word]).bit_length() - 1
