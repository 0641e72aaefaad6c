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


@dataclass(frozen=True)
class Irregular:
    sound_until: int
    """Where a row starts, shortly before the first that is in doubt."""


def survey(data: bytes | mmap, start: int, separator: str, width: int) -> Regular | Irregular:
    """Check, from `start`, that quotes enclose whole cells and that every non-empty row has `width` cells."""
    surplus, sound_until = 0, start
    in_quotes = line_breaks = empty_cells = False
    while start < len(data):
        sound_until = sound_until if in_quotes else start
        end = data.find(b"\n", start + _BLOCK) + 1 or len(data)
        block = np.frombuffer(data, np.uint8, end - start, start)
        if block[-1] != ord("\n"):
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
        counts = _separators_before(line_ends, separators) + surplus
        if stray.any() or not np.array_equal(counts, np.arange(1, len(counts) + 1) * (width - 1)):
            return Irregular(sound_until)
        surplus += int(np.bitwise_count(separators).sum()) - len(counts) * (width - 1)
        start = end
    return Irregular(sound_until) if surplus or in_quotes else Regular(line_breaks, empty_cells)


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


def _separators_before(line_ends: Mask, separators: Mask) -> NDArray[np.int64]:
    """How many separators the block has before each line end."""
    ends = np.flatnonzero(np.unpackbits(line_ends.view(np.uint8), bitorder="little").view(bool))
    words, bits = ends >> 6, (ends & 63).view(np.uint64)
    through_word = np.cumsum(np.bitwise_count(separators), dtype=np.int64)
    counts: NDArray[np.int64] = through_word[words] - np.bitwise_count(separators[words] >> bits)
    return counts
