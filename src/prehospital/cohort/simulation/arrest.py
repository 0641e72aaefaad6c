"""An out-of-hospital cardiac arrest registry after Liu et al., eClinicalMedicine 2022;48:101422 (P-ROSC).

Who collapses where decides who sees it and helps, and so the first rhythm. Those and the crew's treatment
decide whether a pulse returns. Communities differ in case mix, practice and results.
"""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit

from prehospital.cohort.simulation.draws import (
    Draws,
    Numbers,
    Wholes,
    blank,
    excess,
    first_level,
    from_percentiles,
    whole,
)
from prehospital.stats.arrays import Mask


class _Community(NamedTuple):
    cases: float
    older: float
    """Shift of age, in standard deviations."""
    median_response: float
    witnessed: float
    bystander_cpr: float
    drug: float
    advanced_airway: float
    quality: float
    """Shift of the log odds of ROSC that no recorded variable explains."""
    no_location_record: float
    no_aed_record: float


# fmt: off
COMMUNITIES = {
    #                         cases    older  resp. seen  CPR   drug   airway quality no loc. no AED
    "Community A": _Community(130_370,  0.10, 6.2,  0.41, 0.42, 0.065, 0.42,   0.28,  0.78,   0.165),
    "Community B": _Community( 14_388, -0.35, 6.4,  0.48, 0.45, 0.025, 0.22,  -0.3,   0.01,   0.01),
    "Community C": _Community( 13_853, -0.40, 8.3,  0.57, 0.48, 0.44,  0.82,  -2.1,   0.01,   0.01),
    "Community D": _Community( 12_067, -0.05, 5.4,  0.33, 0.32, 0.11,  0.35,  -1.05,  0.01,   1),
} | {
    # Too small to derive a card from.
    f"Community {name}": _Community(cases, -0.7, 10.5, 0.55, 0.25, 0.3, 0.3, -1.2, 0.02, 0.02)
    for name, cases in zip("EFGHIJK", (600, 450, 350, 280, 200, 130, 70), strict=True)
}
# fmt: on

FIRST_DAY, LAST_DAY = date(2009, 1, 1), date(2018, 6, 17)
YEARLY_GROWTH = 1.05
AGE_PERCENTILES = {
    0: 0, 1.7: 17.5, 6.5: 39, 13: 50, 26.5: 62.5, 51: 76, 75.5: 84.5, 90: 90, 98.5: 97, 100: 106,
}  # fmt: skip
ETIOLOGY_PERCENT = {"cardiac": 66, "respiratory": 8, "drowning": 2, "overdose": 1, "trauma": 2, "other": 21}
AWAY_PERCENT = {
    "street": 30, "public_building": 24, "workplace": 16, "medical_institution": 8, "sport": 7,
    "doctors_office": 3, "school": 1, "other": 11,
}  # fmt: skip

ROSC_CEILING = 0.378  # the paper's cut-off table implies that even the best-placed patients fare no better

# Chances of a gap in the record of a patient with ROSC. Without ROSC, the odds are half as high again.
UNRECORDED = {
    "rhythm": 0.035, "witness": 0.008, "response_time": 0.006, "bystander_cpr": 0.004, "drug": 0.004,
    "etiology": 0.002, "defibrillation": 0.002, "advanced_airway": 0.002, "daytime": 0.001, "age": 0.001,
    "sex": 0.0005,
}  # fmt: skip
RHYTHM_ONLY_BY_AED = 0.12  # which tells only whether it would shock

# Chances of meeting one of the paper's exclusions. Those by age and cause come from the tables above.
NO_EMS = 0.0157
PRONOUNCED = 0.0306
DNR = 0.0022
UNKNOWN_OUTCOME = 0.02


@dataclass(frozen=True)
class _Collapse:
    age: Wholes
    male: Mask
    etiology: pl.Series
    away: Mask
    """Neither at home nor in a nursing home."""
    location: pl.Series
    lay_witness: Mask
    professional_witness: Mask
    bystander_cpr: Mask
    response_time: Wholes
    shockable: Mask
    pea: Mask


def registry(draw: Draws) -> pl.DataFrame:
    site = draw.level("site", {name: community.cases for name, community in COMMUNITIES.items()})
    local = _local_conditions(site)
    dates = draw.dates(FIRST_DAY, LAST_DAY, YEARLY_GROWTH)
    collapse = _collapse(draw, local)

    attended = ~draw.chance(NO_EMS)
    pronounced = attended & draw.chance(PRONOUNCED) & ~collapse.professional_witness
    dnr = draw.chance(DNR)
    attempted = ~pronounced & ~(dnr & draw.chance(0.6))  # an order is not always found in time
    treatment = _treatment(draw, local, collapse, dates, treated=attended & attempted)
    rosc = attempted & draw.chance(_rosc_probability(collapse, treatment["drug"], local["quality"]))

    witness = {"professional": collapse.professional_witness, "lay": collapse.lay_witness}
    table = pl.DataFrame(
        {
            "age": collapse.age,
            "sex": first_level("sex", {"male": collapse.male}, "female"),
            "etiology": collapse.etiology,
            "location": collapse.location,
            "witness": first_level("witness", witness, "none"),
            "bystander_cpr": collapse.bystander_cpr,
            "bystander_aed": collapse.bystander_cpr & draw.chance(0.02, 2.0 * collapse.away),
            "response_time": collapse.response_time,
            "daytime": draw.chance(0.58, 0.6 * collapse.away),
            "rhythm": _rhythm(draw, collapse),
            **treatment,
            "arrest": np.full(draw.rows, True),
            "resuscitation_attempted": attempted,
            "dnr": dnr,
            "pronounced_on_arrival": pronounced,
            "ems_attended": attended,
            "site": site,
            "date": dates,
            "rosc": rosc,
        }
    )
    return blank(table, _gaps(draw, local, attended, rosc))


def _local_conditions(site: pl.Series) -> dict[str, Numbers]:
    """Each field of `_Community`, for every patient."""
    by_field = np.array(list(COMMUNITIES.values())).T
    return dict(zip(_Community._fields, by_field[:, site.to_physical().to_numpy()], strict=True))


def _collapse(draw: Draws, local: dict[str, Numbers]) -> _Collapse:
    """Younger men collapse in public, are seen to, and are found in a shockable rhythm if help is quick."""
    age = whole(from_percentiles(draw.normal(local["older"], 0.98), AGE_PERCENTILES), 0, 120)
    old_age = excess(age, 65, 6) / 10
    male = draw.chance(0.72, -0.48 * old_age)
    etiology = draw.level("etiology", ETIOLOGY_PERCENT)
    cardiac = (etiology == "cardiac").to_numpy()

    away = draw.chance(0.28, 0.3 * male - 0.6 * old_age)
    residence = first_level("location", {"nursing_home": draw.chance(0.025, 0.9 * old_age)}, "home")
    location = draw.level("location", AWAY_PERCENT).zip_with(pl.Series(away), residence)
    witnessed = draw.chance(local["witnessed"], 0.4 * (away - 0.2))
    professional = witnessed & draw.chance(0.165)
    lay = witnessed & ~professional
    cpr = ~professional & draw.chance(local["bystander_cpr"], 0.3 * lay)
    held_up = draw.chance(0.02) * draw.normal(0.7, 0.4)
    minutes = whole(local["median_response"] * np.exp(draw.normal(held_up, 0.36)), 1, 240)

    fibrillation = 1.5 * lay + 0.8 * professional + 1.2 * cardiac + 0.5 * male + 0.5 * away + 0.2 * cpr
    shockable = draw.chance(0.017, fibrillation - 0.45 * old_age - 0.04 * (minutes - 6))
    pea = ~shockable & draw.chance(0.11, 1.1 * lay + 2.0 * professional)
    return _Collapse(age, male, etiology, away, location, lay, professional, cpr, minutes, shockable, pea)


def _rhythm(draw: Draws, collapse: _Collapse) -> pl.Series:
    broad = draw.chance(RHYTHM_ONLY_BY_AED)
    cases = {
        "shockable": broad & collapse.shockable,
        "non_shockable": broad,
        "vt": collapse.shockable & draw.chance(0.05),
        "vf": collapse.shockable,
        "pea": collapse.pea,
    }
    return first_level("rhythm", cases, "asystole")


def _treatment(
    draw: Draws, local: dict[str, Numbers], collapse: _Collapse, dates: pl.Series, treated: Mask
) -> dict[str, Mask]:
    """Crews give drugs more as the years pass, and more after a lay witness or a shockable rhythm."""
    years = (dates - FIRST_DAY).dt.total_days().to_numpy() / 365.25
    drug = draw.chance(local["drug"], 0.05 * (years - 5) + 0.7 * collapse.lay_witness + 0.5 * collapse.shockable)
    return {
        "drug": treated & drug,
        "defibrillation": treated & draw.chance(np.where(collapse.shockable, 0.88, 0.07)),
        "advanced_airway": treated & draw.chance(local["advanced_airway"], 0.8 * (drug - 0.1)),
    }


def _rosc_probability(collapse: _Collapse, drug: Mask, quality: Numbers) -> Numbers:
    """A logistic curve under a ceiling, led by the five variables of P-ROSC."""
    leading = (
        2.9 * collapse.shockable
        + 1.95 * collapse.lay_witness
        + 2.3 * collapse.professional_witness
        + 2.7 * drug
        - 0.005 * (collapse.age - 70)
        - 0.05 * excess(collapse.age, 84, 3)
        - 0.6 * np.log(collapse.response_time / 6)
    )
    respiratory = (collapse.etiology == "respiratory").to_numpy()
    minor = 0.7 * collapse.pea + 0.7 * respiratory + 0.25 * collapse.away + 0.1 * collapse.bystander_cpr
    probability: Numbers = ROSC_CEILING * expit(-3.45 + leading + minor + quality)
    return probability


def _gaps(draw: Draws, local: dict[str, Numbers], attended: Mask, rosc: Mask) -> dict[str, Mask]:
    """Failed attempts are written up less fully, and some communities do not collect every item."""
    failed = np.log(1.5) * ~rosc
    gaps = {name: draw.chance(chance, failed) for name, chance in UNRECORDED.items()}
    gaps["response_time"] |= ~attended
    gaps["rhythm"] |= ~attended
    return gaps | {
        "location": draw.chance(local["no_location_record"]),
        "bystander_aed": draw.chance(local["no_aed_record"]),
        "rosc": draw.chance(UNKNOWN_OUTCOME),
    }
