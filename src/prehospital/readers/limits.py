"""How large and how deep an input may be. Each limit is well above what registries hold."""

from prehospital.errors import InputError

COLUMNS = 20_000
LINE_LENGTH = 10_000_000
UNPACKED_BYTES = 8_000_000_000
"""Of standard input, or of a compressed file."""
PACKING_RATIO = 250
ALWAYS_UNPACKED_BYTES = 100_000_000
FOLDER_DEPTH = 8
FOLDER_FILES = 1_000_000
JSON_DEPTH = 16


def most_unpacked(packed: int) -> int:
    return min(max(packed * PACKING_RATIO, ALWAYS_UNPACKED_BYTES), UNPACKED_BYTES)


def require(source: object, found: int, most: int, what: str, remedy: str) -> None:
    if found > most:
        raise InputError(f"{source} is past the limit of {most:,} {what}. {remedy}")


def require_width(source: object, columns: int) -> None:
    require(source, columns, COLUMNS, "columns", "Give a row for each patient, and only the columns needed.")


def require_unpacked(source: object, size: int, most: int) -> None:
    require(source, size, most, "bytes unpacked", "Save it as a plain CSV file, and name that.")
