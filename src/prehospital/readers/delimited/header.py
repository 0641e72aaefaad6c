"""Tell a table's header from the title and comment lines above it."""

import re
from collections import Counter

_NUMBER = re.compile(r"[-+]?\.?\d[\d.:/ %-]*")  # dates and times too


def find_header(rows: list[list[str]]) -> int:
    """The header's index among a file's first non-empty rows.

    In doubt it is 0: a title taken for the header ends in an error, but the reverse would lose a patient.
    """
    widths = Counter(len(row) for row in reversed(rows) if len(row) > 1)
    width = max(widths, key=widths.__getitem__, default=1)
    fullest = max(_filled(row) for row in rows if len(row) == width)
    index = next((i for i, row in enumerate(rows) if not _is_title(row, width, fullest)), 0)
    above, names, below = rows[:index], rows[index], rows[index + 1 :]
    if _has_number(names):
        return 0
    if any(map(_has_number, below)):
        return index
    # With no numbers to tell names from patients, only the plainest titles go.
    plain = all(_filled(row) == 1 or row[0].startswith("# ") for row in above)
    return index if plain and _phrases(names) > (1 if below else 2) else 0


def _is_title(row: list[str], width: int, fullest: int) -> bool:
    if row[0].startswith("# ") and _phrases(row) == 1:
        return True
    if len(row) == width and (all(row[1:]) or _filled(row) == fullest):  # pandas and R leave row[0] empty
        return False
    comment = row[0].startswith("#") and len(row) != width
    return comment or row[0].endswith(":") or _phrases(row) <= max(1, fullest / 2)


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _phrases(row: list[str]) -> int:
    """Filled cells, where a separator before a space counts as punctuation."""
    return _filled([row[0], *(cell for cell in row[1:] if not cell.startswith(" "))])


def _has_number(row: list[str]) -> bool:
    # Split again, since the row may have been cut at the wrong separator.
    return any(_NUMBER.fullmatch(part.strip()) for cell in row for part in re.split(r"[,;\t|]", cell))
