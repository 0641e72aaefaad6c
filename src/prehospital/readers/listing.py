"""Which files a user means by some paths."""

from collections import Counter
from pathlib import Path

from prehospital.errors import InputError
from prehospital.notices import notify
from prehospital.readers.files import File, files_in, named_file
from prehospital.readers.formats import is_table
from prehospital.readers.layouts import is_export_file


def files_meant(paths: list[Path]) -> list[File]:
    files = [file for path in paths for file in (_export_in(path) if path.is_dir() else [named_file(path)])]
    if twice := [path for path, count in Counter(file.path.resolve() for file in files).items() if count > 1]:
        raise InputError(f"{twice[0]} is given twice, and its patients would count twice. Name it once.")
    return files


def _export_in(folder: Path) -> list[File]:
    """A registry's own files, if the folder has any; or else all its tables."""
    found = files_in(folder)
    exports = list(filter(is_export_file, found))
    tables = [file for file in found if is_table(file) and not is_export_file(file)]
    if exports and tables:
        names = ", ".join(file.path.name for file in tables[:3])
        notify(f"{folder}: left out {len(tables):,} table(s) that are not part of the export, such as {names}.")
    if not (exports or tables):
        raise InputError(f"{folder} is a folder with no table or registry export in it. Name the file to read.")
    return exports or tables
