"""The commands for a first look at a file."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

import prehospital
from prehospital.cli.options import Codes, Columns, DateOrder, Decimal, Encoding, Files, Missing, Sheet, reading


def inspect(
    files: Files, as_json: Annotated[bool, Option("--json", help="Print the findings as JSON.")] = False,
    column: Columns = None, code: Codes = None, missing: Missing = None, encoding: Encoding = None,
    date_order: DateOrder = None, decimal: Decimal = None, sheet: Sheet = None,
) -> None:  # fmt: skip
    """Show how a file is read: what was found, what is missing or unreadable, and the models that it supports."""
    found = prehospital.inspect(files, **reading(column, code, missing, encoding, date_order, decimal, sheet))
    print(json.dumps(asdict(found), indent=2) if as_json else found)


def init(
    files: Files,
    start_from: Annotated[
        str | None, Option("--from", metavar="STUDY", help="A study file, or a built-in study: capso or p_rosc.")
    ] = None,
    outcome: Annotated[str | None, Option(metavar="COL", help="The yes/no column to predict.")] = None,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="Where the study file goes.")] = Path("study.toml"),
    column: Columns = None, code: Codes = None, missing: Missing = None, encoding: Encoding = None,
    date_order: DateOrder = None, decimal: Decimal = None, sheet: Sheet = None,
) -> None:  # fmt: skip
    """Write a commented study file for this data, ready to edit, and print its path."""
    options = reading(column, code, missing, encoding, date_order, decimal, sheet)
    print(prehospital.init(files, start_from=start_from, outcome=outcome, out=out, **options))
