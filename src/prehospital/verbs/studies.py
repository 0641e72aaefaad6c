"""The verbs that run a study. `validate`, `derive` and `demo` only build one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Unpack

import polars as pl
from threadpoolctl import threadpool_limits

from prehospital.errors import InputError
from prehospital.models import Model
from prehospital.notices import step
from prehospital.readers import Data
from prehospital.readers.engines import is_engine_frame
from prehospital.report.folder import REPORT, check_folder, write_folder
from prehospital.report.sections.answer import findings
from prehospital.report.sections.cautions import cautions
from prehospital.study.definition import make_study, overlay, read_study, study_path
from prehospital.study.runner import MAX_SAMPLE, run
from prehospital.verbs.tables import Models, ReadingOptions, Target, load_models, model_files, simulate

DEMO_ROWS = 40_000


@dataclass(frozen=True)
class StudyResult:
    answer: list[str]
    """The report's opening paragraphs."""
    cautions: list[str]
    tables: dict[str, pl.DataFrame]
    models: dict[str, Model]
    """Those that the run derived or recalibrated."""
    report: Path | None

    def __repr__(self) -> str:
        return "\n".join([*self.answer, *(f"Note: {caution}" for caution in self.cautions)])


def run_study(
    study: Target,
    data: Data | None = None,
    *,
    out: Target | None = None,
    seed: int | None = None,
    **options: Unpack[ReadingOptions],
) -> StudyResult:
    """Run a built-in study or a study file. With `out`, write the report, tables, figures and models there."""
    if is_engine_frame(data):
        raise InputError(
            "A study file's exclusions, splits and imputation need the patients in memory. Give a file or a pandas or"
            " Polars frame, or use `validate` or `derive`, which take a Spark DataFrame or DuckDB relation."
        )
    path = study_path(study)
    settings = overlay(read_study(path), {"data": dict(options)} | ({} if seed is None else {"seed": seed}))
    if data is None and (data := settings["data"].get("file")) is None:
        raise InputError(f"Give a data file: the study {path.stem} names none.")
    return _run(settings, data, settings.get("compare", {}).get("models"), out, path)


def validate(
    data: Data,
    outcome: str,
    models: Models | None = None,
    *,
    site: str | None = None,
    sensitivity: float = 0.95,
    cutoff_rule: str = "at_least",
    out: Target | None = None,
    **options: Unpack[ReadingOptions],
) -> StudyResult:
    """Test models, as they are, on all patients. By default: the verified ones that fit the outcome and columns."""
    settings = {
        "title": "Validation of risk scores",
        "outcome": outcome,
        "data": _with_site(options, site),
        "split": {"method": "none"},
        "evaluation": {"sensitivity": sensitivity, "cutoff_rule": cutoff_rule},
    }
    return _run(settings, data, models or None, out)


def derive(
    data: Data,
    outcome: str,
    *,
    method: str = "joint",
    predictors: Sequence[str] = (),
    site: str | None = None,
    max_variables: int = 5,
    max_rows: int = 20,
    force: Sequence[str] = (),
    forbid: Sequence[str] = (),
    cuts: Mapping[str, Sequence[Any]] | None = None,
    shapes: Mapping[str, str] | None = None,
    not_measured: Sequence[str] = (),
    resamples: int = 12,
    name: str = "card",
    models: Models | None = None,
    seed: int = 1,
    max_sample: int = MAX_SAMPLE,
    out: Target | None = None,
    **options: Unpack[ReadingOptions],
) -> StudyResult:
    """Derive a card, test it on held-out patients beside `models`, then refit it on all patients.

    The settings are those of a study file's [[derive]] table. With `resamples=0` the card is not appraised.
    Of a Spark DataFrame or DuckDB relation, the search sees a seeded sample of at most `max_sample` patients.
    """
    if not isinstance(max_sample, int) or max_sample < 1:
        raise InputError(f"max_sample must be a whole number above 0, not {max_sample!r}.")
    wishes = {
        "predictors": predictors,
        "force": force,
        "forbid": forbid,
        "cuts": cuts,
        "shapes": shapes,
        "not_measured": not_measured,
    }
    card = {"name": name, "method": method} | {setting: wish for setting, wish in wishes.items() if wish}
    by_site = {"by_site": True} if site and method == "autoscore" else {}
    if is_engine_frame(data) and (by_site or method == "network"):
        raise InputError(
            f"{'A card for each site' if by_site else 'A network'} cannot be derived in Spark or DuckDB. Give a file or"
            f" a pandas or Polars frame, or {'leave out `site`' if by_site else 'derive a card'}."
        )
    settings = {
        "title": "Derivation of a point score",
        "outcome": outcome,
        "seed": seed,
        "refit": True,
        "resamples": resamples,
        "data": _with_site(options, site),
        "split": {"per_site": site is not None and not is_engine_frame(data)},
        "sites": {"min_patients": 1000, "small": "pool"} if by_site else {},
        "derive": [card | by_site | {"max_variables": max_variables, "max_rows": max_rows}],
    }
    return _run(settings, data, models or None, out, max_sample=max_sample)


def demo(kind: Literal["trauma", "arrest"] = "trauma", *, out: Target | None = None) -> StudyResult:
    """A paper's whole study on simulated patients."""
    step("Simulating patients")
    patients = simulate(kind, DEMO_ROWS)
    return run_study("capso" if kind == "trauma" else "p_rosc", patients, out=out)


def _with_site(options: ReadingOptions, site: str | None) -> dict[str, Any]:
    return overlay(dict(options), {"columns": {"site": site}} if site else {})


def _run(
    settings: dict[str, Any],
    data: Data,
    models: Models | None,
    out: Target | None,
    study_file: Path | None = None,
    max_sample: int = MAX_SAMPLE,
) -> StudyResult:
    comparators = None if models is None else load_models(models) if models else []
    if is_engine_frame(data) and (networks := [model.name for model in comparators or () if model.network]):
        raise InputError(
            f"{networks[0]} is a network, and gives nearly every patient a risk of their own, so Spark or DuckDB cannot"
            " count them in cells. Validate it on a file or a pandas or Polars frame, such as a sample of this one."
        )
    if models:  # so that the tuning file names them again
        named = [models] if isinstance(models, str | PathLike | Model) else models
        settings = overlay(
            settings, {"compare": {"models": [str(name) for name in named if not isinstance(name, Model)]}}
        )
    study = make_study(settings)
    if out is not None:
        check_folder(Path(out))
    with threadpool_limits(1, "blas"):  # the fits are small, and waking threads would cost more than they save
        results = run(study, data, comparators, max_sample)
    if out is not None:
        step("Writing the report")
        write_folder(results, Path(out), [*results.inputs, study_file, *model_files(models or ())])
    return StudyResult(
        answer=[f"{finding.lead} {finding.text}" for finding in findings(results)],
        cautions=list(cautions(results)),
        tables=results.tables,
        models=results.written | results.by_products,
        report=None if out is None else Path(out) / REPORT,
    )
