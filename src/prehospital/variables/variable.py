"""A variable's declaration, and the reading of one typed value."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

Kind = Literal["number", "yes_no", "levels", "text", "date"]
Role = Literal["arrival", "treatment", "hospital", "context", "outcome"]
Value = float | bool | str

BLANKS = frozenset(
    {"", ".", "-", "--", "?", "??", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "unk", "unknown"}
    | {"missing", "not known", "not recorded", "not applicable", "not available", "not measured"}
)
YES_NO = dict.fromkeys(("yes", "y", "true", "t", "1", "1.0", "1,0", "1.00"), True) | dict.fromkeys(
    ("no", "n", "false", "f", "0", "0.0", "0,0", "0.00"), False
)
_MORE_BLANKS = {"number": {"none"}, "yes_no": {"u"}}
_NUMBER_AND_UNIT = re.compile(r"([+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?) ?(.*)", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")
_CLOCK = re.compile(r"(?:1899-12-3[01] )?(\d\d?):([0-5]\d):([0-5]\d(?:\.\d+)?)")  # Excel's times fall on its day 0
_WORD_BREAKS = re.compile(r"[\s_]+|(?<=[a-z])-(?=[a-z])")


def fold(text: str) -> str:
    """Text without the differences that carry no meaning: case, padding and how words are joined."""
    return _WORD_BREAKS.sub(" ", unicodedata.normalize("NFKC", text).casefold()).strip()


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    label: str
    kind: Kind
    role: Role = "arrival"
    unit: str = ""
    minimum: float = -math.inf
    maximum: float = math.inf
    whole: bool = False
    percent: bool = False
    """Above 0 and up to 1 is then a fraction typed for a percentage, and impossible."""
    levels: tuple[str, ...] = ()
    broad_levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Levels that say only that one of several finer ones holds."""
    spellings: Mapping[str, str | None] = field(default_factory=dict)
    """Other ways to write a level, or (None) that nothing was measured."""
    untestable: frozenset[str] = frozenset()
    """Words for "could not be tested", which is missing for a reason."""
    units: Mapping[str, float] = field(default_factory=dict)
    """Patterns that may follow a number, each with its factor to `unit`."""
    bounds: Mapping[str, float] = field(default_factory=dict)
    """Patterns for an open-ended value, such as `90+`, each with the number that stands for it."""
    clock: bool = False
    """Whether minutes may be written hh:mm:ss."""
    headers: tuple[str, ...] = ()
    """Column headers, besides the name and the label, that mean this variable."""

    @property
    def is_measure(self) -> bool:
        """Whether a model can take it as an input."""
        return self.kind not in ("text", "date")

    @cached_property
    def choices(self) -> tuple[str, ...]:
        """Every level that can be recorded, the finest first."""
        return ("no", "yes") if self.kind == "yes_no" else (*self.levels, *self.broad_levels)

    @cached_property
    def finest(self) -> tuple[str, ...]:
        return self.levels or self.choices

    def refine(self, level: str) -> tuple[str, ...]:
        return self.broad_levels.get(level, (level,))

    @cached_property
    def expected(self) -> str:
        """What a value may be, for messages."""
        if self.kind != "number":
            return f"one of {', '.join(self.choices)}" if self.choices else f"a {self.kind}"
        limits = f" from {self.minimum:g} to {self.maximum:g}" if math.isfinite(self.maximum) else ""
        hint = " (97, not the fraction 0.97)" if self.percent else ""
        return f"a {'whole ' * self.whole}number{limits} {self.unit}".strip() + hint

    @cached_property
    def words(self) -> dict[str, Value | None]:
        """Each word that it can hold, folded, with its meaning."""
        blanks = dict.fromkeys([*BLANKS, *self.untestable, *_MORE_BLANKS.get(self.kind, ())])
        levels = YES_NO if self.kind == "yes_no" else {fold(level): level for level in self.choices}
        others = {fold(word): level and levels[fold(level)] for word, level in self.spellings.items()}
        return {**blanks, **levels, **others}

    def parse(self, text: str, bare_factor: float = 1) -> Value | None:
        """The value that `text` stands for, None if it says "not known", or else a ValueError."""
        word = fold(text)
        if word in self.words:
            return self.words[word]
        if self.kind == "text":
            return text.strip()
        if word.removesuffix(".") in self.words:
            return self.words[word[:-1]]
        if (bound := self.bound(text)) is not None:
            return bound
        if self.clock and (match := _CLOCK.fullmatch(word)):
            return round(int(match[1]) * 60 + int(match[2]) + float(match[3]) / 60, 9)
        if self.kind == "number" and "_" not in text and (match := _NUMBER_AND_UNIT.fullmatch(word)):
            digits, unit = match.groups()
            factor = self.factor(unit) if unit else bare_factor
            grouped = _THOUSANDS.fullmatch(digits) and ("," in digits or factor != 1)
            if factor and not (grouped and self.maximum >= 1000 * factor):
                number = float(digits.replace(",", "."))
                return number if factor == 1 else round(number * factor, 9)
        raise ValueError(text)

    def bound(self, text: str) -> float | None:
        return next((number for pattern, number in self.bounds.items() if re.fullmatch(pattern, fold(text))), None)

    def factor(self, unit: str) -> float | None:
        """What a number written in `unit` is multiplied by, if that is a unit of this variable."""
        return next((by for pattern, by in self.units.items() if re.fullmatch(pattern, unit)), None)

    def is_possible(self, number: float) -> bool:
        return (
            self.minimum <= number <= self.maximum
            and math.isfinite(number)
            and not (self.whole and number % 1)
            and not (self.percent and 0 < number <= 1)
        )
