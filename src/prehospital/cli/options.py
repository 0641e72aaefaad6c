"""Arguments that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option

from prehospital.errors import InputError

if TYPE_CHECKING:
    from prehospital.verbs.tables import ReadingOptions

_READING = "Reading the file"

Files = Annotated[
    list[Path],
    Argument(
        metavar="FILE...",
        help="A table of patients, a registry's export or folder, or - for standard input. Several are read as one.",
    ),
]
Folder = Annotated[Path, Option("--out", "-o", metavar="DIR", help="Where the report and results go.")]
Outcome = Annotated[str, Option(metavar="COL", help="The yes/no column to predict.")]
Site = Annotated[str | None, Option(metavar="COL", help="The column that names the agency or community.")]
Models = Annotated[
    list[str] | None,
    Option("--model", "-m", metavar="MODEL", help="A catalogue name or a model file. Repeatable."),
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="VARIABLE=HEADER",
        help="Read a variable from this column.",
        rich_help_panel=_READING,
    ),
]
Codes = Annotated[
    list[str] | None,
    Option(
        "--code",
        metavar="VARIABLE:CODE=MEANING",
        help="Explain a code, as in sex:1=male.",
        rich_help_panel=_READING,
    ),
]
Missing = Annotated[
    list[str] | None,
    Option("--missing", metavar="CODE", help="A code for 'not known' in any column.", rich_help_panel=_READING),
]
Encoding = Annotated[str | None, Option(help="The file's text encoding, such as cp1250.", rich_help_panel=_READING)]
DateOrder = Annotated[
    str | None,
    Option(metavar="dmy|mdy", help="How to read a date like 03/04/2020.", rich_help_panel=_READING),
]
Decimal = Annotated[
    str | None,
    Option(metavar="point|comma", help="The decimal mark, for a number like 1,234.", rich_help_panel=_READING),
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet.", rich_help_panel=_READING)]


def pairs(given: Sequence[str] | None, form: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in given or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"'{pair}' is not of the form {form}.")
        if found.setdefault(key.strip(), value) != value:
            raise InputError(f"'{key}' is given twice, as '{found[key.strip()]}' and as '{value}'.")
    return found


def split_commas(given: Sequence[str] | None) -> list[str]:
    """`-m a,b` means `-m a -m b`, unless a file has that name."""
    lists = ([entry] if Path(entry).is_file() else entry.split(",") for entry in given or ())
    return [name.strip() for names in lists for name in names if name.strip()]


def reading(
    columns: list[str] | None,
    codes: list[str] | None,
    missing: list[str] | None,
    encoding: str | None,
    date_order: str | None,
    decimal: str | None,
    sheet: str | None,
) -> "ReadingOptions":
    """Only what was given, so that a study file's other settings stand."""
    meanings: dict[str, dict[str, str]] = {}
    for key, meaning in pairs(codes, "VARIABLE:CODE=MEANING").items():
        variable, colon, code = key.partition(":")
        if not colon:
            raise InputError(f"'{key}={meaning}' is not of the form VARIABLE:CODE=MEANING.")
        meanings.setdefault(variable, {})[code] = meaning
    given = {
        "columns": pairs(columns, "VARIABLE=HEADER"), "codes": meanings, "missing": missing, "encoding": encoding,
        "date_order": date_order, "decimal": decimal, "sheet": sheet,
    }  # fmt: skip
    return cast("ReadingOptions", {name: value for name, value in given.items() if value})
