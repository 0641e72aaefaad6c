"""The one error that users are meant to see."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

_PLAINER = {"extra_forbidden": "no such setting", "union_tag_not_found": "say which method it uses"}


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and the remedy."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice, or else lists the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(wrong.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    listed = list(by_folded.values())
    return f"Choose from: {', '.join(listed[:30])}{', ...' if len(listed) > 30 else '.'}"


def explain(problems: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's findings in a model or study file, a line each, with list entries counted from 1."""
    lines = []
    for problem in list(problems)[:8]:
        place = " > ".join(f"entry {key + 1}" if isinstance(key, int) else key for key in problem["loc"])
        cause = _PLAINER.get(problem["type"], problem["msg"])
        lines.append(f"  {place}{': ' if place else ''}{cause.removeprefix('Value error, ')}")
    return "\n".join(lines)
