"""The study as it was run, with each card's variables and cuts written out to be edited."""

import os
from pathlib import Path
from typing import Any

import tomlkit

from prehospital.learn.settings import CardSettings
from prehospital.study.results import Results
from prehospital.study.tuning import as_settings

TUNING = "tuning.toml"
_VALIDATION = 0.125
_PREAMBLE = f"""\
# The study as it was run, with the variables and cuts that it chose. Edit those under [[derive]], then run:
#
#   prehospital study {TUNING} FILE --out DIR
#
# A cut starts a band: [60, 85] gives under 60, 60 to under 85, and 85 or more. The report shows the change in
# validation AUROC. Judge your edits by that alone: choosing by the test set would spoil it as a test.

"""
_NEW_VALIDATION = """\
# That run had no validation patients, so this file takes some from the training patients. Even unedited it can then
# give other points and show a change. Run it once as it is, and judge your edits against that run.

"""


def tuning_file(results: Results, folder: Path) -> str | None:
    study = results.study
    if not any(isinstance(derivation, CardSettings) for derivation in study.derive):
        return None
    settings = study.model_dump(mode="json", exclude_defaults=True, exclude={"derive": True, "data": {"file"}})
    settings["split"] = settings.get("split", {}) | {"validation": study.split.validation or _VALIDATION}
    if models := study.compare.models:
        settings["compare"]["models"] = [
            os.path.relpath(name, folder) if Path(name).suffix else name for name in models
        ]
    derivations = []
    for derivation in study.derive:
        own: dict[str, Any] = {"name": derivation.name} | derivation.model_dump(mode="json", exclude_defaults=True)
        derivations.append(
            own | (as_settings(results.tested[derivation.name]) if isinstance(derivation, CardSettings) else {})
        )
    plain = {key: value for key, value in settings.items() if not isinstance(value, dict | list)}
    preamble = _PREAMBLE + _NEW_VALIDATION * (not study.split.validation)
    return preamble + tomlkit.dumps(plain | {"derive": derivations} | {k: v for k, v in settings.items() if v != {}})
