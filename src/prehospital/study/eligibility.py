"""A study's exclusions, applied to a table."""

from collections.abc import Mapping

import polars as pl

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.exclusions import Flow
from prehospital.cohort.sites import form_communities
from prehospital.cohort.splits import Split
from prehospital.errors import InputError
from prehospital.readers import Registry
from prehospital.stats.arrays import Integers
from prehospital.stats.tally import counts_of
from prehospital.study.definition import Exclusion, Study
from prehospital.study.results import Results
from prehospital.study.vetting import MOST_MISSING
from prehospital.variables import VARIABLES, Variable


def eligible(
    patients: pl.DataFrame,
    variables: Mapping[str, Variable],
    split: Split,
    registry: Registry,
    results: Results,
    counts: Integers | None = None,
) -> Cohort:
    """The patients whom no rule excludes, each with their community. A row is one, or as many as its `counts`."""
    study, flow = results.study, Flow(patients.height, counts)
    _exclude_by_rule(study, registry, flow)
    flow.exclude("Outcome unknown", patients[results.outcome].is_null(), for_missing_value=True)
    for name in split.needs:
        if (unknown := patients[name].is_null()).filter(flow.kept).any():
            flow.exclude(f"{VARIABLES[name].label} unknown, and the split needs it", unknown, for_missing_value=True)
    if "site" in patients:
        patients = patients.with_columns(form_communities(patients["site"], study.sites, flow, results.notes))
    registry.finish()
    results.add("flow", flow.table())
    cohort = Cohort.of(patients.filter(flow.kept), variables, results.outcome, counts_of(counts, flow.kept))
    _require_both_outcomes(cohort, registry, flow)
    return cohort


def _exclude_by_rule(study: Study, registry: Registry, flow: Flow) -> None:
    for exclusion in study.exclude:
        if exclusion.where is None:
            _exclude_incomplete(exclusion, registry, flow, study.skip_unsupported)
        elif study.skip_unsupported and (absent := registry.absent_from(exclusion.where)):
            flow.skip(exclusion.reason, f"not applied: the file has no {', '.join(absent)}")
        elif (excluded := registry.evaluate(exclusion.where)).dtype == pl.Boolean:
            flow.exclude(exclusion.reason, excluded)
        else:
            raise InputError(f'The exclusion "{exclusion.where}" must be true or false for each patient.')


def _exclude_incomplete(exclusion: Exclusion, registry: Registry, flow: Flow, lenient: bool) -> None:
    """If `lenient`, a variable that the file lacks or seldom records excludes nobody."""
    variables = [registry.variable(name) for name in exclusion.missing]
    variables = [variable for variable in variables if registry.has(variable) or not lenient]
    names = [variable.name for variable in variables]
    blanks = [column.is_null() for column in registry.patients(variables, names) if column.name in names]
    blanks = [
        blank for blank in blanks if not lenient or blank.filter(flow.kept).sum() <= MOST_MISSING * flow.remaining
    ]
    if blanks:
        flow.exclude(exclusion.reason, pl.select(pl.any_horizontal(blanks)).to_series(), for_missing_value=True)
    else:
        flow.skip(exclusion.reason, "not applied: the file records none of them")


def _require_both_outcomes(cohort: Cohort, registry: Registry, flow: Flow) -> None:
    if not len(cohort):
        steps = "".join(f"\n  {step.reason}: {step.excluded:,}" for step in flow.steps if step.excluded)
        raise InputError(f"{registry.name} has {flow.steps[0].remaining:,} rows, and none is left to study.{steps}")
    if cohort.events in (0, cohort.size):
        raise InputError(
            f"{registry.name}: {cohort.outcome} is '{'yes' if cohort.events else 'no'}' for all {cohort.size:,}"
            " patients with a known outcome, so nothing can be told apart. A blank counts as unknown, not as no."
        )
