"""Sites, and the communities that they form once the small ones are set aside or pooled."""

from collections.abc import Iterator
from typing import Literal

import polars as pl
from pydantic import Field

from prehospital.cohort.cohort import Cohort, rows_by
from prehospital.cohort.exclusions import Flow
from prehospital.cohort.settings import Settings
from prehospital.stats.arrays import Integers

COMMUNITY = ":community"
POOLED = "small sites, pooled"
MOST_NAMED = 8


class Sites(Settings):
    """A study file's [sites] table."""

    min_patients: int = Field(0, ge=0)
    small: Literal["set_aside", "pool"] = "set_aside"
    """What becomes of a site with fewer patients."""
    model: str | None = None
    """The model that gives each site's expected events. If unset: the one that discriminates best."""
    adjust_for_treatment: bool = False


def form_communities(sites: pl.Series, settings: Sites, flow: Flow, notes: list[str]) -> pl.Series:
    """Each record's community. Small sites are pooled rather than set aside if they hold most of the patients."""
    sizes = sites.filter(flow.kept).drop_nulls().value_counts(name="size")
    if 0 < sizes.height < (named := sites.drop_nulls().unique()).len():
        lost = named.filter(~named.is_in(sizes["site"].implode()))
        notes.append(f"The exclusions left no patient at {some_of(lost)}.")
    few = sizes.filter(pl.col("size") < settings.min_patients)
    small, rule = sites.is_in(few["site"].implode()), f"under {settings.min_patients:,} patients"
    if settings.small == "set_aside" and 2 * few["size"].sum() <= flow.remaining:
        if settings.min_patients:
            flow.exclude(f"In a community with {rule}", small)
        if few.height:
            notes.append(
                f"Set aside for having {rule}, and so not compared with the other sites: {some_of(few['site'])}."
                ' To keep them, set small = "pool" under [sites].'
            )
        return sites.alias(COMMUNITY)
    if few.height < 2:
        return sites.alias(COMMUNITY)
    why = " Setting them aside would have dropped most of the registry." * (settings.small == "set_aside")
    notes.append(f"The {few.height:,} sites with {rule} were pooled into one community.{why}")
    return sites.set(small.fill_null(False), POOLED).alias(COMMUNITY)


def some_of(sites: pl.Series) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(sites.sort()[:MOST_NAMED]) + f" and {len(sites) - MOST_NAMED:,} more" * (len(sites) > MOST_NAMED)


def by_community(cohort: Cohort) -> Iterator[tuple[str, Cohort]]:
    """The communities in order of name. A cohort without sites has none."""
    if COMMUNITY in cohort.patients:
        for name, rows in rows_by(cohort.patients[COMMUNITY]):
            if name is not None:
                yield name, cohort.take_patients(rows)


def site_numbers(cohort: Cohort) -> Integers:
    """Each patient's site as a number from 1, in order of name. 0 is an unknown site."""
    names = cohort.patients["site"].unique().drop_nulls().sort()
    return (cohort.patients["site"].cast(pl.Enum(names)).to_physical().cast(pl.Int64) + 1).fill_null(0).to_numpy()
