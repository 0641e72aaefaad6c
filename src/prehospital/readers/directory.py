"""Which of a table's columns holds which variable, by its header or by the user's word."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from prehospital.errors import InputError, suggest
from prehospital.readers.mapping import fitting_headers
from prehospital.variables import VARIABLES, Variable, gcs

_fitting = lru_cache(maxsize=256)(fitting_headers)


class Directory:
    def __init__(self, name: str, headers: Sequence[str], chosen: Mapping[str, str], decoded: bool) -> None:
        """A `decoded` table has its variables under their own names."""
        self.name, self.headers = name, list(headers)
        self._defined: set[str] = set()
        self._mapped = {name: name for name in VARIABLES if decoded and name in headers}
        self._mapped |= {name: header and self.find(header) for name, header in chosen.items()}

    def define(self, name: str) -> None:
        """A computed column, which outranks any other for the variable of its name."""
        self._defined.add(name)
        self.headers += [name] * (name not in self.headers)

    def find(self, header: str) -> str:
        """The column that a user means by this header."""
        alike = [found for found in self.headers if found.strip().casefold() == header.strip().casefold()]
        if header not in self.headers and len(alike) != 1:
            raise InputError(f"{self.name} has no column '{header}'. {suggest(header, self.headers)}")
        return header if header in self.headers else alike[0]

    def choose(self, name: str, header: str) -> None:
        """Read `name` from this column and no other, or, given no header, not at all."""
        self._mapped[name] = header

    def candidates(self, variable: Variable) -> list[str]:
        """The headers that could hold this variable."""
        if variable.name in self._defined:
            return [variable.name]
        if variable.name in self._mapped:
            return list(filter(None, [self._mapped[variable.name]]))
        if variable.name not in VARIABLES:
            exact = [header for header in (*variable.headers, variable.name) if header in self.headers]
            return exact[:1] or fitting_headers(variable, self.headers)
        return [header for header in _fitting(variable, tuple(self.headers)) if header not in self._mapped.values()]

    def has(self, variable: Variable) -> bool:
        """Whether there is a column for this variable, or for one that says something of it."""
        return any(self.candidates(VARIABLES.get(name, variable)) for name in gcs.sources(variable.name))

    def has_in_full(self, variable: Variable) -> bool:
        """Whether there is a column for this variable, or for all that it follows from."""
        parts = gcs.FOLLOWS_FROM.get(variable.name, (variable.name,))
        return bool(self.candidates(variable)) or all(self.candidates(VARIABLES.get(p, variable)) for p in parts)

    def header_of(self, variable: Variable) -> str:
        header, *others = self.candidates(variable)
        if others:
            raise InputError(
                f"{self.name}: both '{header}' and '{others[0]}' could be {variable.name}."
                f" Choose with --column {variable.name}=HEADER."
            )
        return header
