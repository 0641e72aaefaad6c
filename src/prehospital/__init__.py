"""Turn an ambulance or trauma registry into validated risk scores.

The verbs load on first use, so that scoring one patient never waits for the libraries that a study needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from prehospital.errors import InputError

if TYPE_CHECKING:
    from prehospital.verbs.inspection import inspect
    from prehospital.verbs.patient import calc, list_models, load_model
    from prehospital.verbs.studies import StudyResult, demo, derive, run_study, validate
    from prehospital.verbs.study_file import init
    from prehospital.verbs.tables import read, score, simulate

_MODULES = {
    "inspection": ("inspect",),
    "study_file": ("init",),
    "patient": ("calc", "list_models", "load_model"),
    "tables": ("read", "score", "simulate"),
    "studies": ("StudyResult", "demo", "derive", "run_study", "validate"),
}

__all__ = [
    "InputError", "StudyResult", "calc", "demo", "derive", "init", "inspect", "list_models", "load_model",
    "read", "run_study", "score", "simulate", "validate",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"prehospital.verbs.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'prehospital' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
