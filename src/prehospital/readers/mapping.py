"""Which column holds which variable."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

from prehospital.variables import VARIABLES, Variable, fold, gcs

_NAME_AND_UNIT = re.compile(r"(.+?) ?[(\[] ?(.+?) ?[)\]]|(.+?),? (?:in )?(\S+)")
_VITALS = ("sbp", "pulse", "resp_rate", "spo2", *gcs.NAMES)


def fitting_headers(variable: Variable, headers: Sequence[str]) -> list[str]:
    names = _names(variable)
    return [header for header in headers if {_key(header), _key(_split_unit(header, variable)[0])} & names]


def likely_headers(variables: Iterable[Variable], names: Iterable[str], headers: Sequence[str]) -> list[str]:
    """Those that fit one of `variables`, or are like one of `names`."""
    known = {header for variable in variables for header in fitting_headers(variable, headers)}
    keys = set(map(_key, names))
    return [header for header in headers if header in known or _key(header) in keys]


def _names(variable: Variable) -> set[str]:
    """`EMS SBP` fits too. Beside it, a bare `SBP` is probably the hospital's, so the user must choose."""
    places = ("", "ems", "field", "scene", "prehospital") if variable.name in _VITALS else ("",)
    return {place + _key(name) for place in places for name in (variable.name, variable.label, *variable.headers)}


def number_in(header: str) -> Variable | None:
    """The numeric variable that a header names, if any."""
    return _numbers_by_name().get(_key(header))


@cache
def _numbers_by_name() -> dict[str, Variable]:
    numbers = [variable for variable in VARIABLES.values() if variable.kind == "number"]
    return {name: variable for variable in numbers for name in _names(variable)}


def unit_headers(variable: Variable, header: str, headers: Sequence[str]) -> list[str]:
    """The columns that give each row's unit, as `Age Units` does for age."""
    if variable.name != "age" or unit_factor(variable, header) != 1:
        return []
    names = {
        _key(name + word) for name in (header, "age", "patient age") for word in ("unit", "units", "u", "modifier")
    }
    return [found for found in headers if _key(found) in names]


def unit_factor(variable: Variable, header: str) -> float:
    """What a column's numbers are multiplied by, as for `Age (months)`."""
    return _split_unit(header, variable)[1]


def _split_unit(header: str, variable: Variable) -> tuple[str, float]:
    if match := _NAME_AND_UNIT.fullmatch(fold(header)):
        name, unit = filter(None, match.groups())
        if factor := variable.factor(unit):
            return name, factor
    return header, 1


@lru_cache(maxsize=1 << 16)
def _key(header: str) -> str:
    """Only the letters and digits, and a last sign, which tells `BE+` from `BE-`."""
    return re.sub(r"(?![+-]$)[\W_]", "", fold(header)) or header
