"""The page's files. Each carries its own digest, by which a later run knows that it may replace it."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from hashlib import sha256
from pathlib import Path
from string import Template

from prehospital.errors import InputError
from prehospital.field.export import page_data
from prehospital.models import Model
from prehospital.outputs import staging

INDEX = "index.html"
MEDIA_TYPES = {
    "icon.svg": "image/svg+xml",
    "manifest.webmanifest": "application/manifest+json",
    INDEX: "text/html",
    "service-worker.js": "text/javascript",
}

_STATIC = Path(__file__).with_name("static")
_STYLES = ("base.css", "calculator.css", "board.css")
_SCRIPTS = (
    "values.js", "plan.js", "network.js", "red-signs.js", "wording.js", "events.js", "triage.js", "storage.js",
    "incident.js", "csv.js", "dom.js", "draft.js", "questions.js", "result.js", "calculator.js", "board.js",
    "casualty.js", "handover.js", "main.js",
)  # fmt: skip
_UNSTAMPED = b"prehospital-sha256:"
_STAMP = re.compile(rb"prehospital-sha256:[0-9a-f]{64}")


def site_files(models: Sequence[Model]) -> dict[str, bytes]:
    data = json.dumps(page_data(models), separators=(",", ":")).replace("<", r"\u003c")
    script, style = f'"use strict";\nconst DATA = {data};\n{_joined(_SCRIPTS)}', _joined(_STYLES)
    fields = {"script": script, "style": style, "script_hash": _hash(script), "style_hash": _hash(style)}
    fields["icon"] = b64encode((_STATIC / "icon.svg").read_bytes()).decode()
    fields["version"] = _hash(script + style + _joined(MEDIA_TYPES))
    return {name: _stamped(Template(_joined([name])).substitute(fields).encode()) for name in MEDIA_TYPES}


def write_site(models: Sequence[Model], folder: Path) -> Path:
    """Write the page into `folder`, over nothing but an earlier page, and return the path of its index."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, where the page needs a folder. Choose another --out.")
    files = site_files(models)
    for target in (folder / name for name in files):
        if target.is_symlink() or (target.exists() and not _is_ours(target)):
            raise InputError(
                f"{target} was not written by prehospital, or was edited. Move it, or choose another --out."
            )
    with staging(folder) as scratch:
        for name, content in files.items():
            (scratch / name).write_bytes(content)
        for name in files:
            (scratch / name).replace(folder / name)
    return folder / INDEX


def _joined(names: Iterable[str]) -> str:
    return "\n".join((_STATIC / name).read_text(encoding="utf-8") for name in names)


def _hash(text: str) -> str:
    return "sha256-" + b64encode(sha256(text.encode()).digest()).decode()


def _stamped(content: bytes) -> bytes:
    return content.replace(_UNSTAMPED, _UNSTAMPED + sha256(content).hexdigest().encode(), 1)


def _is_ours(file: Path) -> bool:
    content = file.read_bytes() if file.is_file() else b""
    return bool(_STAMP.search(content)) and _stamped(_STAMP.sub(_UNSTAMPED, content, 1)) == content
