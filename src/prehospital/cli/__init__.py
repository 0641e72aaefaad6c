"""The command line: a thin layer over the verbs."""

import os
import sys

from prehospital.cli.commands import app
from prehospital.errors import InputError


def main() -> None:
    try:
        app(prog_name="prehospital")
    except InputError as error:
        _fail(str(error))
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))


def _fail(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
