"""A study's output folder. It is written whole, and only over what an earlier run wrote there."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from errno import EDQUOT, EFBIG, ENOSPC
from pathlib import Path

from prehospital.errors import InputError
from prehospital.notices import notify
from prehospital.outputs import refuse_to_overwrite
from prehospital.report.contents import attachments, results_json
from prehospital.report.page import render, sections
from prehospital.report.swap import digest, holding, is_as_written, is_inside, swap
from prehospital.report.tuning_file import TUNING, tuning_file
from prehospital.study.results import Results

REPORT, RESULTS = "report.html", "results.json"


def check_folder(folder: Path) -> None:
    """Before a study starts, refuse a folder that its results could not go to."""
    with _writing_to(folder), holding(folder) if folder.is_dir() else nullcontext():
        _refuse_others_files(folder, (REPORT, RESULTS), _earlier_files(folder))


def write_folder(results: Results, folder: Path, inputs: list[Path | None]) -> None:
    parts, tuning = sections(results), tuning_file(results, folder)
    files = {REPORT: render(results, parts).encode()} | attachments(results, parts)
    given = {path.resolve() for path in inputs if path}
    with _writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with holding(folder):
            ours = _earlier_files(folder)
            earlier = {name: written for name, written in ours.items() if (folder / name).is_file()}
            untouched = [
                name
                for name, written in earlier.items()
                if is_as_written(folder, name, written) and (folder / name).resolve() not in given
            ]
            if tuning and (TUNING in untouched or not (folder / TUNING).exists()):
                files[TUNING] = tuning.encode()
            stale = [name for name in untouched if name not in files and not name.startswith("models/")]
            kept = {name: written for name, written in earlier.items() if name not in files and name not in stale}
            listed = {name: digest(files[name]) for name in sorted(files)} | kept
            # This and the report leave first and arrive last, so neither is ever there without the rest.
            files = {RESULTS: results_json(results, listed).encode()} | files
            refuse_to_overwrite([folder / name for name in files], inputs)
            _refuse_others_files(folder, files, ours)
            swap(folder, [name for name in (*files, *stale) if (folder / name).exists()], files)
    if kept:
        notify(f"Kept from an earlier run in {folder}: {', '.join(kept)}.")


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Free some space, or choose" if error.errno in (ENOSPC, EDQUOT, EFBIG) else "Choose"
        raise InputError(
            f"Cannot write the results to {folder}: {error.strerror}. Any earlier results there are kept."
            f" {remedy} another --out."
        ) from error


def _refuse_others_files(folder: Path, names: Iterable[str], ours: Mapping[str, str]) -> None:
    """Refuse a folder in which any of these files is somebody else's, or has been edited."""
    for name in names:
        file = folder / name
        if file.parent.exists() and not file.parent.is_dir():
            raise InputError(f"{file.parent} is a file, where the results need a folder. Choose another --out.")
        if file.exists() and not (ours if name == RESULTS else is_as_written(folder, name, ours.get(name))):
            whose = "was edited since it was written" if name in ours else "was not written by prehospital"
            raise InputError(f"{file} {whose}. Move it, or choose another --out.")


def _earlier_files(folder: Path) -> dict[str, str]:
    """What the last run says that it wrote here, with each file's SHA-256."""
    try:
        content = json.loads((folder / RESULTS).read_bytes())
        files = dict(content["files"]) if "prehospital" in content["versions"] else {}
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, ValueError, KeyError, TypeError):
        return {}
    return {name: written for name, written in files.items() if is_inside(folder, name)}
