"""A table's flags. Few combinations occur, so their texts are written once and looked up, not joined row by row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import narwhals as nw

from prehospital.variables.steps import Lookup, numbered

_SEPARATOR = "; "
_MOST_TEXTS = 2048
"""In one lookup table."""


@dataclass(frozen=True)
class Flag:
    choice: nw.Expr
    """Each row's position in `texts`."""
    texts: Sequence[str | None]

    @classmethod
    def where(cls, raised: nw.Expr, text: str) -> "Flag":
        return cls(raised.cast(nw.Int16), (None, text))


def joined(flags: Sequence[Flag], prefix: str) -> tuple[list[nw.Expr], list[Lookup], nw.Expr]:
    """The columns that number each row's flags, the lookups of their texts, and from those the whole text."""
    numbers, lookups = [], []
    parts = _in_parts(flags)
    for position, part in enumerate(parts):
        number = numbered((flag.choice, len(flag.texts)) for flag in part)
        texts = [_SEPARATOR.join(filter(None, texts)) for texts in product(*(flag.texts for flag in part))]
        numbers.append(number.alias(index := f"{prefix}{position}"))
        lookups.append(Lookup(f"{index}:text", index, texts if len(parts) == 1 else [t or None for t in texts], str))
    pieces = [nw.col(lookup.name) for lookup in lookups]
    whole = pieces[0] if len(parts) == 1 else nw.concat_str(pieces, separator=_SEPARATOR, ignore_nulls=True)
    return numbers, lookups, whole


def _in_parts(flags: Sequence[Flag]) -> list[list[Flag]]:
    parts: list[list[Flag]] = [[]]
    for flag in flags:
        if math.prod(len(other.texts) for other in (*parts[-1], flag)) > _MOST_TEXTS:
            parts.append([])
        parts[-1].append(flag)
    return parts
