"""The study file: a TOML description of everything that a run does. See docs/study-file.md."""

import tomllib
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from prehospital.cohort.imputation import Imputation
from prehospital.cohort.settings import Settings
from prehospital.cohort.sites import Sites
from prehospital.cohort.splits import Share, Split
from prehospital.errors import InputError, explain, suggest
from prehospital.learn.methods import AnyDerivation
from prehospital.models import published_names
from prehospital.models.terms import is_ascending
from prehospital.readers import Reading

_BUILT_IN = Path(__file__).with_name("built_in")


class DataSettings(Reading):
    file: str | tuple[str, ...] | None = None


class Exclusion(Settings):
    reason: str
    where: str | None = None
    missing: tuple[str, ...] = ()
    """Exclude patients who lack any of these variables."""

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if bool(self.where) == bool(self.missing):
            raise ValueError("give either 'where' or 'missing'")
        return self


class Comparison(Settings):
    models: tuple[str, ...] | None = None
    """If unset: the verified models that fit the outcome and the file."""
    recalibrate: bool = True
    assume: dict[str, dict[str, str]] = Field(default_factory=dict)
    """For a model, the level that a missing input counts as."""


class Evaluation(Settings):
    sensitivity: float = Field(0.95, gt=0, le=1)
    cutoff_rule: Literal["at_least", "nearest"] = "at_least"
    risk_groups: tuple[Share, Share] = (0.05, 0.5)
    age_groups: tuple[float, ...] = (16, 45, 65, 80)
    conversion_table: bool = False
    reclassify: tuple[str, ...] = ()
    """The first of these models that the run has is cross-tabulated with every other, by risk group."""

    @model_validator(mode="after")
    def _ascends(self) -> Self:
        if not (is_ascending(self.risk_groups) and is_ascending(self.age_groups)):
            raise ValueError("risk_groups and age_groups must ascend")
        return self


class Study(Settings):
    format_version: Literal[1] = 1
    title: str = "Study"
    outcome: str
    seed: int = Field(1, ge=0, lt=2**32)
    skip_unsupported: bool = False
    """Leave out, and list, what the file cannot support, where the run would otherwise stop."""
    refit: bool = False
    """After testing, derive each model again on all rows, and write that one."""
    resamples: int = Field(0, ge=0, le=1000)
    """Above 0, each card is appraised, and its search repeated this often."""
    data: DataSettings = DataSettings()
    exclude: tuple[Exclusion, ...] = ()
    sites: Sites = Sites()
    split: Split = Split()
    imputation: Imputation = Imputation()
    derive: tuple[AnyDerivation, ...] = ()
    compare: Comparison = Comparison()
    evaluation: Evaluation = Evaluation()

    @model_validator(mode="after")
    def _is_runnable(self) -> Self:
        if self.split.method == "none" and (self.derive or self.imputation.method != "none"):
            raise ValueError('with split method = "none" there are no training patients to derive or impute from')
        for derivation in self.derive:
            if derivation.name.lower().replace("-", "_") in published_names():
                raise ValueError(f"'{derivation.name}' is a published model's name; give the derived one another")
        return self


def built_in_studies() -> dict[str, Path]:
    return {file.stem: file for file in sorted(_BUILT_IN.glob("*.toml"))}


def study_path(source: str | PathLike[str]) -> Path:
    path = built_in_studies().get(str(source), Path(source))
    if not path.is_file():
        raise InputError(f"'{source}' is neither a built-in study nor a file. {suggest(path.name, built_in_studies())}")
    return path


def read_study(path: Path) -> dict[str, Any]:
    """A study file's settings, with the paths in it made relative to where the file lies."""
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a UTF-8 TOML study file: {error}.") from None
    if (base := settings.pop("extends", None)) is not None:
        if str(base) not in built_in_studies():
            raise InputError(f"{path} can extend only a built-in study. {suggest(str(base), built_in_studies())}")
        settings = _extended(read_study(built_in_studies()[base]), settings)
    study = make_study(settings, str(path))
    if files := study.data.file:
        settings["data"]["file"] = [str(path.parent / file) for file in ([files] if isinstance(files, str) else files)]
    if models := study.compare.models:
        beside = [path.parent / name for name in models]
        settings["compare"]["models"] = [str(f) if f.suffix else n for n, f in zip(models, beside, strict=True)]
    return settings


def _extended(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Exclusions are added to the base's. A derivation changes the one of its name, or else is added."""
    settings = overlay(base, changes)
    with suppress(TypeError, AttributeError):  # a list of the wrong shape is refused when the study is checked
        if changes.get("exclude"):
            settings["exclude"] = base["exclude"] + changes["exclude"]
        if changes.get("derive"):
            derivations = list(base["derive"])
            unchanged = {derivation["name"]: at for at, derivation in enumerate(derivations)}
            for own in changes["derive"]:
                if (at := unchanged.pop(own.get("name", "card"), None)) is None:
                    derivations.append(own)
                else:
                    derivations[at] = overlay(derivations[at], own)
            settings["derive"] = derivations
    return settings


def make_study(settings: dict[str, Any], origin: str = "The request") -> Study:
    try:
        return Study.model_validate(settings)
    except ValidationError as error:
        raise InputError(f"{origin} is not a valid study:\n{explain(error.errors())}") from None


def overlay(settings: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`settings` with `changes` laid over it, table by table."""
    nested = {k: overlay(settings[k], v) for k, v in changes.items() if type(v) is type(settings.get(k)) is dict}
    return settings | changes | nested
