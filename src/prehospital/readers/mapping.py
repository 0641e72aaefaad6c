"""Which column holds which variable."""

import re
import unicodedata
from collections.abc import Sequence

from prehospital.variables import Variable, fold

_NAME_AND_UNIT = re.compile(r"(.+?) ?[(\[] ?(.+?) ?[)\]]|(.+?),? (?:in )?(\S+)")


def fitting_headers(variable: Variable, headers: Sequence[str]) -> list[str]:
    names = {_key(name) for name in (variable.name, variable.label, *variable.headers)}
    return [header for header in headers if {_key(header), _key(_split_unit(header, variable)[0])} & names]


def unit_factor(variable: Variable, header: str) -> float:
    """What a column's numbers are multiplied by, as for `Age (months)`."""
    return _split_unit(header, variable)[1]


def _split_unit(header: str, variable: Variable) -> tuple[str, float]:
    if match := _NAME_AND_UNIT.fullmatch(fold(header)):
        name, unit = filter(None, match.groups())
        if factor := variable.factor(unit):
            return name, factor
    return header, 1


def _key(header: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", header).casefold())) or header
