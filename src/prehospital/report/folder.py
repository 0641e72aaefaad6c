"""A study's output folder. It is written whole, and only over what an earlier run wrote there."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from prehospital.errors import InputError
from prehospital.notices import notify
from prehospital.outputs import refuse_to_overwrite, staging, write_csv
from prehospital.report.blocks import Figure
from prehospital.report.page import render, sections
from prehospital.report.sections.answer import findings
from prehospital.report.sections.cautions import cautions
from prehospital.report.tuning_file import TUNING, tuning_file
from prehospital.study.results import Results

REPORT, RESULTS = "report.html", "results.json"


def check_folder(folder: Path, names: Iterable[str] = (REPORT, RESULTS)) -> None:
    """Refuse a folder in which any of these files is somebody else's, or has been edited."""
    ours = _earlier_files(folder)
    for name in names:
        file = folder / name
        if file.parent.exists() and not file.parent.is_dir():
            raise InputError(f"{file.parent} is a file, where the results need a folder. Choose another --out.")
        if file.exists() and not (ours if name == RESULTS else file.is_file() and ours.get(name) == _digest(file)):
            whose = "was edited since it was written" if name in ours else "was not written by prehospital"
            raise InputError(f"{file} {whose}. Move it, or choose another --out.")


def write_folder(results: Results, folder: Path, inputs: list[Path | None]) -> None:
    earlier = _earlier_files(folder)
    with staging(folder) as scratch:
        _write_files(results, scratch)
        given = {path.resolve() for path in inputs if path}
        if (tuning := tuning_file(results, folder)) and _is_untouched(folder / TUNING, earlier.get(TUNING), given):
            (scratch / TUNING).write_text(tuning, encoding="utf-8")
        written = {file.relative_to(scratch).as_posix(): _digest(file) for file in sorted(scratch.rglob("*.*"))}
        stale = {name: digest for name, digest in earlier.items() if name not in written and (folder / name).is_file()}
        kept = {
            name: digest
            for name, digest in stale.items()
            if name.startswith("models/") or not _is_untouched(folder / name, digest, given)
        }
        (scratch / RESULTS).write_text(_results_json(results, written | kept), encoding="utf-8")
        refuse_to_overwrite([folder / name for name in (RESULTS, *written)], inputs)
        check_folder(folder, [RESULTS, *written])
        for name in (RESULTS, *written):
            (folder / name).parent.mkdir(exist_ok=True)
            (scratch / name).replace(folder / name)
    for name in stale.keys() - kept.keys():
        (folder / name).unlink()
    if kept:
        notify(f"Kept from an earlier run in {folder}: {', '.join(kept)}.")


def _write_files(results: Results, folder: Path) -> None:
    parts = sections(results)
    texts = {REPORT: render(results, parts)}
    texts |= {f"models/{name}.json": model.to_json() for name, model in (results.written | results.by_products).items()}
    texts |= {f"figures/{b.name}.svg": b.svg for part in parts for b in part.blocks if isinstance(b, Figure)}
    for name, text in texts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "tables").mkdir()
    for name, table in results.tables.items():
        write_csv(table, folder / "tables" / f"{name}.csv")


def _results_json(results: Results, files: Mapping[str, str]) -> str:
    study = results.study.model_dump(mode="json")
    study["data"]["file"] = results.data["file"]
    study["compare"]["models"] = list(results.given)
    content = {
        "format_version": 1,
        "answer": [f"{finding.lead} {finding.text}" for finding in findings(results)],
        "cautions": list(cautions(results)),
        "study": study,
        "seed": results.study.seed,
        "data": results.data,
        "versions": results.versions,
        "files": files,
        "tables": {name: table.to_dicts() for name, table in results.tables.items()},
    }
    return json.dumps(content, ensure_ascii=False, allow_nan=False)


def _earlier_files(folder: Path) -> dict[str, str]:
    """What the last run says that it wrote here, with each file's SHA-256."""
    try:
        content = json.loads((folder / RESULTS).read_bytes())
        files = dict(content["files"]) if "prehospital" in content["versions"] else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    return {
        name: digest for name, digest in files.items() if (folder / name).resolve().is_relative_to(folder.resolve())
    }


def _is_untouched(file: Path, digest: str | None, inputs: set[Path]) -> bool:
    """Whether a file is absent, or is still as an earlier run left it and no input of this one."""
    return not file.exists() or (file.resolve() not in inputs and _digest(file) == digest)


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
