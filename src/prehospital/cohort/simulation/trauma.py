"""A trauma registry after Tables 1, 3 and 4 of Li et al., Front Med 2021;8:810195 (CAPSO).

An unseen injury to the head, circulation and chest gives rise to the vitals at the scene. Those, age and the
injury decide who dies. Then comes the hospital stay, and last the gaps in the record. Agency and date affect
nothing, so any difference between agencies is chance.
"""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from prehospital.cohort.simulation.draws import (
    Draws,
    Numbers,
    Wholes,
    blank,
    excess,
    first_level,
    from_percentiles,
    graded,
    whole,
)
from prehospital.stats.arrays import Mask

AGE_PERCENTILES = {0: 0, 1.2: 15.5, 10: 21, 25.7: 31, 50: 52, 74.6: 70, 90: 82, 99.2: 89.5, 100: 101}
AGENCY_PERCENT = dict(zip("ABCDEFGHIJKL", (22, 17, 13, 11, 9, 7.5, 6, 5, 4, 2.5, 2, 1), strict=True))
FIRST_DAY, LAST_DAY = date(2013, 1, 1), date(2017, 12, 31)
YEARLY_GROWTH = 1.12

BASELINE_RISK = 0.00052  # of death, for a young patient with normal vitals
RISK_IN_ARREST = 0.95

# Grades run from the least hurt to the worst. An ISS is a sum of three squares, so only some values occur.
EYE_PERCENT = {4: 86, 3: 5.5, 2: 2, 1: 6.5}
VERBAL_PERCENT = {5: 72, 4: 16, 3: 2.5, 2: 2.7, 1: 6.8}
MOTOR_PERCENT = {6: 87.7, 5: 4.3, 4: 2.4, 3: 0.7, 2: 0.6, 1: 4.3}
ISS_PERCENT = {
    1: 8, 2: 2.5, 4: 16.5, 5: 9, 6: 1.5, 8: 2, 9: 23, 10: 9, 12: 1, 13: 4, 14: 4, 16: 2.5, 17: 4, 18: 1,
    19: 1, 21: 1.3, 22: 2, 25: 2, 26: 1.5, 27: 0.8, 29: 1.3, 34: 0.9, 38: 0.4, 41: 0.3, 50: 0.3, 75: 0.2,
}  # fmt: skip

# Chances of a gap in the record of an alert patient with a slight injury.
UNRECORDED = {"sbp": 0.025, "pulse": 0.012, "resp_rate": 0.022, "spo2": 0.13}
UNRECORDED_GCS = 0.004
UNRECORDED_GCS_PART = 0.003
UNTESTABLE_VERBAL_IF_VENTILATED = 0.04

# Chances of meeting one of the paper's exclusions. Those by age come from AGE_PERCENTILES.
BURN = 0.004
OTHER_MECHANISM = 0.003
NO_EMS = 0.006
BARE_RECORD = 0.003
TRANSFERRED = 0.006
REFUSED = 0.002
UNKNOWN_OUTCOME = 0.003


@dataclass(frozen=True)
class _Patient:
    age: Wholes
    male: Mask
    penetrating: Mask
    iss: Wholes
    severity: Numbers
    """Standard normal, as is `head`."""
    head: Numbers
    shock: Numbers
    """Near 0 for most and about 1 when life is threatened, as is `hypoxia`."""
    hypoxia: Numbers
    arrest: Mask


@dataclass(frozen=True)
class _Vitals:
    sbp: Wholes
    pulse: Wholes
    resp_rate: Wholes
    spo2: Wholes
    gcs_eye: Wholes
    gcs_verbal: Wholes
    gcs_motor: Wholes

    @property
    def gcs(self) -> Wholes:
        return self.gcs_eye + self.gcs_verbal + self.gcs_motor


def registry(draw: Draws) -> pl.DataFrame:
    patient = _patient(draw)
    vitals = _scene_vitals(draw, patient)
    died = patient.arrest & draw.chance(RISK_IN_ARREST) | draw.chance(BASELINE_RISK, _death_log_odds(patient, vitals))
    disposition = _disposition(draw, patient, died)
    table = pl.DataFrame(
        {
            "age": patient.age,
            "sex": first_level("sex", {"male": patient.male}, "female"),
            "mechanism": _mechanism(draw, patient),
            **vars(vitals),
            "gcs": vitals.gcs,
            "follows_commands": vitals.gcs_motor == 6,
            "iss": patient.iss,
            "injured": np.full(draw.rows, True),
            "arrest": patient.arrest,
            "ems_attended": ~draw.chance(NO_EMS),
            "ed_disposition": disposition,
            "site": draw.level("site", {f"Agency {name}": share for name, share in AGENCY_PERCENT.items()}),
            "date": draw.dates(FIRST_DAY, LAST_DAY, YEARLY_GROWTH),
            "died": died,
            **_emergency_vitals(draw, patient, vitals, died),
            **_stay(draw, patient, died, admitted=(disposition == "admitted").to_numpy()),
        }
    )
    return blank(table, _gaps(draw, table))


def _patient(draw: Draws) -> _Patient:
    """Young men get most penetrating wounds, which bleed more and spare the head. The old fall."""
    age = whole(from_percentiles(draw.normal(), AGE_PERCENTILES), 0, 120)
    seniority = (age - 52) / 22
    male = draw.chance(0.728, -0.05 * excess(age, 52, 5))
    penetrating = draw.chance(0.033, 1.1 * male - 0.95 * seniority)
    severity = draw.normal(-0.08 * seniority)
    head = draw.correlated(severity, 0.68) - 0.15 * penetrating
    bleeding = draw.correlated(severity, 0.6) + 0.45 * penetrating
    breathing = draw.correlated((severity + head) / 1.83, 0.7)
    arrest = draw.chance(0.032, 3.2 * (0.6 * bleeding + 0.55 * head - 1.75))
    iss = graded(draw.correlated(severity, 0.88), ISS_PERCENT)
    shock, hypoxia = excess(bleeding, 1.3, 0.3), excess(breathing, 1.4, 0.3)
    return _Patient(age, male, penetrating, iss, severity, head, shock, hypoxia, arrest)


def _scene_vitals(draw: Draws, patient: _Patient) -> _Vitals:
    """Shock lowers the pressure and speeds the pulse, until the heart fails.

    A swelling brain does the reverse, and slows the breathing.
    """
    years, shock, hypoxia = patient.age - 52.0, patient.shock, patient.hypoxia
    swelling = excess(patient.head, 1.8, 0.25)
    failing = excess(shock + 0.6 * hypoxia, 1.5, 0.2)
    distress = draw.normal()  # pain and fear raise every rate
    racing = draw.chance(0.003) * draw.normal(65, 25)  # a tachyarrhythmia

    sbp = 139.5 + 0.33 * years + 21 * draw.correlated(distress, 0.3) - 48 * shock + 14 * swelling
    sbp += 1.1 * excess(sbp, 165, 8) * draw.chance(0.5)  # the long tail of hypertension
    pulse = 86.7 * np.exp(0.185 * draw.correlated(distress, 0.6) - 0.0025 * years)
    pulse += 28 * shock + 8 * hypoxia - 20 * swelling - 85 * failing + racing
    resp_rate = 17.7 * np.exp(draw.correlated(distress, 0.4) * (0.15 + 0.25 * hypoxia))
    resp_rate += 4 * shock + 5 * hypoxia - 9 * swelling - 10 * failing
    desaturation = np.exp(draw.normal(0.85 + 0.008 * years, 0.68)) - 0.9
    desaturation += (13 * hypoxia + 4 * shock) * np.exp(draw.normal(0, 0.5))

    alive = ~patient.arrest
    stupor = np.where(alive, patient.head + 0.3 * shock + 0.2 * hypoxia - 0.08, np.inf)
    return _Vitals(
        sbp=whole(sbp, 30, 280) * alive,
        pulse=whole(pulse, 20, 240) * alive,
        resp_rate=whole(resp_rate, 2, 70) * alive,
        spo2=whole(100 - desaturation, 30, 100) * alive,
        gcs_eye=graded(draw.correlated(stupor, 0.95), EYE_PERCENT),
        gcs_verbal=graded(draw.correlated(stupor, 0.95), VERBAL_PERCENT),
        gcs_motor=graded(draw.correlated(stupor, 0.96), MOTOR_PERCENT),
    )


def _death_log_odds(patient: _Patient, vitals: _Vitals) -> Numbers:
    """Smooth, U-shaped in pressure and pulse, and not additive: no card can capture all of it."""
    ageing = excess(patient.age, 42, 8) / 10
    coma = 0.75 * (15 - vitals.gcs) / 12 + 0.25 * (vitals.gcs_motor < 6)
    hypotension = excess(-vitals.sbp, -112, 6) / 30
    pressure = 0.45 * hypotension + 0.014 * excess(vitals.sbp, 175, 8)
    pulse = 0.055 * excess(-vitals.pulse, -64, 4) + 0.028 * excess(vitals.pulse, 105, 6)
    oxygen = 0.7 * np.log1p(excess(-vitals.spo2, -96, 1) / 2)
    anatomy = 0.075 * patient.iss + 0.5 * patient.severity + 0.5 * patient.penetrating
    # Age matters most to the awake, and a low pressure to the injured brain.
    interactions = -0.32 * ageing * coma + 0.4 * hypotension * coma
    log_odds: Numbers = 0.7 * ageing + 3.25 * coma + pressure + pulse + oxygen + anatomy + interactions
    return log_odds


def _mechanism(draw: Draws, patient: _Patient) -> pl.Series:
    cases = {"burn": draw.chance(BURN), "other": draw.chance(OTHER_MECHANISM)}
    return first_level("mechanism", {**cases, "penetrating": patient.penetrating}, "blunt")


def _disposition(draw: Draws, patient: _Patient, died: Mask) -> pl.Series:
    cases = {
        "died": died & draw.chance(0.08, 1.0 * patient.shock + 3 * patient.arrest),
        "transferred": ~died & draw.chance(TRANSFERRED),
        "refused": ~died & draw.chance(REFUSED, -patient.head.clip(0)),
        "discharged": ~died & draw.chance(0.05, -patient.severity - patient.head.clip(0)),
    }
    return first_level("ed_disposition", cases, "admitted")


def _emergency_vitals(draw: Draws, patient: _Patient, scene: _Vitals, died: Mask) -> dict[str, Wholes]:
    """Vitals drift towards the usual on the way in, less so in those who will die."""
    alive = ~(patient.arrest & died & draw.chance(0.8))
    sbp = draw.normal(137 + 0.6 * (scene.sbp - 137) - 10 * died, 18)
    pulse = draw.normal(87 + 0.7 * (scene.pulse - 89) + 4 * died, 12)
    gcs_change = draw.normal(0.4 - 2.0 * died, np.where(scene.gcs == 15, 0.6, 1.6))
    return {
        "ed_sbp": whole(sbp, 30, 280) * alive,
        "ed_pulse": whole(pulse, 20, 240) * alive,
        "ed_gcs": whole((scene.gcs + gcs_change) * alive, 3, 15),
    }


def _stay(draw: Draws, patient: _Patient, died: Mask, admitted: Mask) -> dict[str, Wholes]:
    """Days on a ventilator lie within those in intensive care, and those within the stay."""
    need = 0.6 * patient.severity + 0.5 * patient.head + 1.5 * died + draw.normal(0, 0.6)
    days = np.exp(draw.normal(1.42 + 0.4 * patient.severity + 0.004 * (patient.age - 52) - 0.7 * died, 0.75))
    icu_days = days * draw.generator.uniform(0.2, 1, draw.rows)
    ventilator_days = icu_days * draw.generator.uniform(0.3, 1, draw.rows)
    return {
        "hospital_days": whole(days * admitted, 1, 365),
        "icu_days": whole(icu_days, 1, 365) * (admitted & (need > 0.55)),
        "ventilator_days": whole(ventilator_days, 1, 365) * (admitted & (need > 1.25)),
    }


def _gaps(draw: Draws, table: pl.DataFrame) -> dict[str, Mask]:
    """Crews record less when busy. Gaps depend only on what is recorded, so they are missing at random."""
    no_record = ~table["ems_attended"].to_numpy() | draw.chance(BARE_RECORD)
    injury = 0.04 * table["iss"].to_numpy()
    no_gcs = no_record | draw.chance(UNRECORDED_GCS, injury)
    parts = ("gcs_eye", "gcs_verbal", "gcs_motor")
    gaps = {part: no_gcs | draw.chance(UNRECORDED_GCS_PART, injury) for part in parts}
    ventilated = table["ventilator_days"].to_numpy() > 0
    gaps["gcs_verbal"] |= ventilated & draw.chance(UNTESTABLE_VERBAL_IF_VENTILATED)
    gaps["gcs"] = gaps["gcs_eye"] | gaps["gcs_verbal"] | gaps["gcs_motor"]
    gaps["follows_commands"] = gaps["gcs_motor"]

    seen_not_to_follow = ~gaps["gcs_motor"] & ~table["follows_commands"].to_numpy()
    busy = 0.375 * injury + 0.45 * seen_not_to_follow
    gaps |= {name: no_record | draw.chance(chance, busy) for name, chance in UNRECORDED.items()}
    return gaps | dict.fromkeys(("died", "ed_disposition"), draw.chance(UNKNOWN_OUTCOME))
