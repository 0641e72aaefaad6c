"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and the remedy."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice, or else lists the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(wrong.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    listed = list(by_folded.values())
    return f"Choose from: {', '.join(listed[:30])}{', ...' if len(listed) > 30 else '.'}"
