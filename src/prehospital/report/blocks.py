"""What a report is made of. All text is plain: the template escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass

from prehospital.models import Model

MOST_OPEN_ROWS = 40


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str
    lead: str = ""
    """Opening words, set in bold."""


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[str]


@dataclass(frozen=True)
class Table:
    caption: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """How many columns, from the left, hold words. The rest hold numbers."""
    note: str = ""
    folded: bool = False
    """Detail that stays closed until asked for."""

    @property
    def is_open(self) -> bool:
        """A long table is closed too, or hundreds of sites or columns would bury the rest."""
        return not self.folded and len(self.rows) <= MOST_OPEN_ROWS


@dataclass(frozen=True)
class Figure:
    name: str
    svg: str
    caption: str


@dataclass(frozen=True)
class Card:
    """A model on one printed page."""

    model: Model
    points: Sequence[tuple[str, Sequence[tuple[str, str]]]]
    """For each input, its bands and their points."""
    risks: Sequence[tuple[str, str]]
    lines: Sequence[str]


Block = Heading | Text | Bullets | Table | Figure | Card


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
