"""The commands. Each turns its arguments into one call of a verb."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

import prehospital
from prehospital.cli import display, field
from prehospital.cli.inspection import init, inspect
from prehospital.cli.options import (
    Codes,
    Columns,
    DateOrder,
    Decimal,
    Encoding,
    Files,
    Folder,
    Missing,
    Models,
    Outcome,
    Sheet,
    Site,
    pairs,
    reading,
    split_commas,
)
from prehospital.cli.progress import showing_progress
from prehospital.notices import notify

app = Typer(
    help="Turn an ambulance or trauma registry into validated risk scores.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they can print variables, and so patients
    context_settings={"help_option_names": ["-h", "--help"]},
)

Kind = Literal["trauma", "arrest"]
Table = Annotated[Path | None, Option("--out", "-o", metavar="OUT", help="A .csv, .parquet or .xlsx file.")]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("prehospital"))
        raise Exit


@app.callback()
def _root(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def demo(kind: Annotated[Kind, Argument()] = "trauma", out: Folder = Path("prehospital-demo")) -> None:
    """Run a whole study on simulated patients, and print the report's path."""
    with showing_progress():
        result = prehospital.demo(kind, out=out)
    notify("\n".join(["These patients are simulated: nothing here is clinical evidence.", *result.answer]))
    print(result.report)


@app.command()
def models(
    model: Annotated[str | None, Argument(help="A catalogue name or a model file.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the model's file.")] = False,
    schema: Annotated[bool, Option("--schema", help="Print the JSON Schema of model files.")] = False,
) -> None:
    """List the catalogue, or show one card with its citation."""
    if schema:
        from prehospital.models import Model

        print(json.dumps(Model.json_schema(), indent=2))
    elif model is None:
        found = prehospital.list_models()
        print(f"[{','.join(m.to_json() for m in found)}]" if as_json else "\n".join(display.catalogue(found)))
    else:
        loaded = prehospital.load_model(model)
        print((loaded.to_json() if as_json else "\n".join(display.card(loaded))).rstrip())


@app.command()
def calc(
    model: Annotated[str, Argument(help="A catalogue name or a model file.")],
    values: Annotated[list[str] | None, Argument(metavar="NAME=VALUE...", help="As in age=80 sbp=85.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Score one patient, with points item by item."""
    loaded = prehospital.load_model(model)
    result = prehospital.calc(loaded, pairs(values, "NAME=VALUE"))
    print(json.dumps(result.as_dict(), indent=2) if as_json else "\n".join(display.result(loaded, result)))


@app.command()
def score(
    files: Files, model: Models, out: Table = None,
    column: Columns = None, code: Codes = None, missing: Missing = None, encoding: Encoding = None,
    date_order: DateOrder = None, decimal: Decimal = None, sheet: Sheet = None,
) -> None:  # fmt: skip
    """Score every row. Writes CSV to stdout unless -o is given."""
    options = reading(column, code, missing, encoding, date_order, decimal, sheet)
    prehospital.score(files, split_commas(model), out=out or sys.stdout.buffer, **options)


@app.command()
def validate(
    files: Files, outcome: Outcome, out: Folder, model: Models = None, site: Site = None,
    sensitivity: Annotated[float, Option(help="The sensitivity that a cut-off should reach.")] = 0.95,
    cutoff_rule: Annotated[Literal["at_least", "nearest"], Option(help="How it should reach it.")] = "at_least",
    column: Columns = None, code: Codes = None, missing: Missing = None, encoding: Encoding = None,
    date_order: DateOrder = None, decimal: Decimal = None, sheet: Sheet = None,
) -> None:  # fmt: skip
    """Test models as they are. Without -m: the verified ones that fit the outcome and the file."""
    options = reading(column, code, missing, encoding, date_order, decimal, sheet)
    with showing_progress():
        result = prehospital.validate(
            files, outcome, split_commas(model),
            site=site, sensitivity=sensitivity, cutoff_rule=cutoff_rule, out=out, **options,
        )  # fmt: skip
    print(result, result.report, sep="\n")


@app.command()
def derive(
    files: Files, outcome: Outcome, out: Folder,
    method: Annotated[Literal["joint", "autoscore", "gam"], Option(help="The card learner.")] = "joint",
    predictors: Annotated[
        list[str] | None, Option(metavar="A,B", help="The candidates. Default: what is known on arrival.")
    ] = None,
    site: Site = None,
    max_variables: Annotated[int, Option(min=1, help="The most variables on the card.")] = 5,
    max_rows: Annotated[int, Option(min=2, help="The most bands on the card.")] = 20,
    force: Annotated[list[str] | None, Option(metavar="A,B", help="Must be on the card.")] = None,
    forbid: Annotated[list[str] | None, Option(metavar="A,B", help="Must not be on it.")] = None,
    cut: Annotated[list[str] | None, Option(metavar="NAME=50,90", help="Fix a variable's cuts.")] = None,
    shape: Annotated[list[str] | None, Option(metavar="NAME=rising|falling|u", help="How its points must run.")] = None,
    not_measured: Annotated[list[str] | None, Option(metavar="A,B", help="May have a 'not measured' row.")] = None,
    resamples: Annotated[int, Option(min=0, help="Repeats of the search. 0 skips the card's appraisal.")] = 12,
    name: Annotated[str, Option(help="The card's name.")] = "card",
    model: Models = None,
    seed: int = 1,
    column: Columns = None, code: Codes = None, missing: Missing = None, encoding: Encoding = None,
    date_order: DateOrder = None, decimal: Decimal = None, sheet: Sheet = None,
) -> None:  # fmt: skip
    """Derive a point score, test it on held-out patients, then refit it on all."""
    options = reading(column, code, missing, encoding, date_order, decimal, sheet)
    with showing_progress():
        result = prehospital.derive(
            files, outcome, method=method, predictors=split_commas(predictors), site=site, name=name, seed=seed,
            max_variables=max_variables, max_rows=max_rows, models=split_commas(model), out=out,
            force=split_commas(force), forbid=split_commas(forbid), not_measured=split_commas(not_measured),
            cuts={key: cuts.split(",") for key, cuts in pairs(cut, "NAME=50,90").items()},
            shapes=pairs(shape, "NAME=SHAPE"), resamples=resamples, **options,
        )  # fmt: skip
    print(*display.card(result.models[name]), result, result.report, sep="\n")


@app.command()
def study(
    study: Annotated[str, Argument(help="A study file, or a built-in study: capso or p_rosc.")],
    out: Folder,
    files: Annotated[list[Path] | None, Argument(help="The patients, unless the study file names them.")] = None,
    seed: Annotated[int | None, Option(help="Instead of the study file's.")] = None,
    column: Columns = None, code: Codes = None, missing: Missing = None, encoding: Encoding = None,
    date_order: DateOrder = None, decimal: Decimal = None, sheet: Sheet = None,
) -> None:  # fmt: skip
    """Run a study: exclude, split, derive, compare and report."""
    options = reading(column, code, missing, encoding, date_order, decimal, sheet)
    with showing_progress():
        result = prehospital.run_study(study, files or None, out=out, seed=seed, **options)
    print(result, result.report, sep="\n")


app.command()(inspect)
app.command()(init)


@app.command()
def simulate(
    kind: Annotated[Kind, Argument()],
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="A .csv, .parquet or .xlsx file.")],
    rows: Annotated[int, Option(help="How many patients, the ineligible included.")] = 10_000,
    seed: int = 1,
) -> None:
    """Write a cohort of simulated patients."""
    prehospital.simulate(kind, rows, seed, out=out)
    notify(f"Wrote {rows:,} simulated patients to {out}.")


app.command()(field.app)
app.command()(field.serve)
