"""Which patients train a model, which tune it, and which test it."""

import datetime
from collections.abc import Mapping
from typing import Annotated, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from prehospital.cohort.cohort import Cohort
from prehospital.cohort.sampling import shuffled_within
from prehospital.cohort.settings import Settings
from prehospital.cohort.sites import site_numbers
from prehospital.errors import InputError, suggest
from prehospital.stats.arrays import Integers, Mask

Share = Annotated[float, Field(gt=0, lt=1)]


class Split(Settings, coerce_numbers_to_str=True):
    """A study file's [split] table."""

    method: Literal["random", "temporal", "site", "none"] = "random"
    test: Share | Literal["latest_year"] = 0.2
    """The share of all patients."""
    validation: float = Field(0, ge=0, lt=1)
    """The share of the patients left once the test set is taken, drawn at random."""
    per_site: bool = False
    """Split each site by itself."""
    test_from: datetime.date | None = None
    test_sites: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _fits_the_method(self) -> Self:
        if self.method != "temporal" and (self.test == "latest_year" or self.test_from):
            raise ValueError("'latest_year' and test_from need method = \"temporal\"")
        if (self.test_sites and self.method != "site") or (self.per_site and self.method == "site"):
            raise ValueError('method = "site" holds out whole sites: it takes test_sites, and not per_site')
        return self

    @property
    def needs(self) -> list[str]:
        return ["date"] * (self.method == "temporal") + ["site"] * (self.method == "site" or self.per_site)


def split_cohort(cohort: Cohort, split: Split, seed: int) -> dict[str, Cohort]:
    """The sets that have patients, among `train`, `validation` and `test`."""
    if split.method == "none":
        return {"test": cohort}
    random = np.random.default_rng(seed)
    sites = site_numbers(cohort) if split.per_site else np.zeros(len(cohort), dtype=np.int64)
    strata = 2 * sites + cohort.event
    if split.method == "temporal":
        test = _latest(cohort.patients["date"], sites, split)
    elif split.method == "site":
        test = _whole_sites(cohort, split, random)
    else:
        test = _draw(strata, float(split.test), random)
    validation = np.zeros(len(cohort), dtype=bool)
    if split.validation:
        validation[~test] = _draw(strata[~test], split.validation, random)
    rows = {"train": ~test & ~validation, "validation": validation, "test": test}
    require_both_sets({name: int(mask.sum()) for name, mask in rows.items()}, split.method, len(cohort))
    return {name: cohort.take(mask) for name, mask in rows.items() if mask.any()}


def require_both_sets(sizes: Mapping[str, int], method: str, patients: int) -> None:
    for name in ("train", "test"):
        if not sizes[name]:
            raise InputError(f"The {method} split of {patients:,} patients leaves none to {name} on.")


def _draw(strata: Integers, share: float, random: np.random.Generator) -> Mask:
    """The same share of each stratum. Rounding is carried from one to the next, so small ones count too."""
    drawn = np.empty(len(strata), dtype=bool)
    drawn[shuffled_within(strata, random)] = np.diff(np.floor(np.arange(len(strata) + 1) * share + 0.5)) > 0
    return drawn


def _latest(dates: pl.Series, sites: Integers, split: Split) -> Mask:
    """The latest patients. One day's patients stay together."""
    date = pl.col("date")
    if split.test_from:
        late = date >= split.test_from
    elif split.test == "latest_year":
        late = date.dt.year() == date.dt.year().max()
    else:
        late = (date.rank("average") - 0.5) / pl.len() > 1 - split.test
    return pl.DataFrame({"date": dates, "site": sites}).select(late.over("site")).to_series().to_numpy()


def _whole_sites(cohort: Cohort, split: Split, random: np.random.Generator) -> Mask:
    """The named sites, or else sites in random order for as long as each brings the share nearer."""
    sites = cohort.patients["site"]
    sizes: dict[str, int] = dict(sites.value_counts().sort("site").iter_rows())
    for name in split.test_sites:
        if name not in sizes:
            raise InputError(f"There is no site '{name}' to test on. {suggest(name, sizes)}")
    chosen = list(split.test_sites)
    if not chosen:
        wanted = float(split.test) * len(cohort)
        for name in random.permutation(list(sizes)).tolist():
            if abs(wanted - sizes[name]) < abs(wanted):
                chosen.append(name)
                wanted -= sizes[name]
    return sites.is_in(chosen or [min(sizes, key=sizes.__getitem__)]).to_numpy()
