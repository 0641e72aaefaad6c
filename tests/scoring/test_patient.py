"""One patient: unknown is never normal, and a fault is an error."""

import math

import numpy as np
import pytest

from prehospital import InputError, calc

WELL = {"age": 30, "follows_commands": True, "sbp": 120, "pulse": 80, "spo2": 98}
ARREST = {
    "age": 50, "sex": "female", "etiology": "cardiac", "location": "home", "witness": "none", "bystander_cpr": False,
    "rhythm": "vf", "response_time": 0, "drug": False,
}  # fmt: skip


def outline(found):
    return found.value, found.min, found.max, found.group


@pytest.mark.parametrize("blank", [None, math.nan, np.float32("nan"), "", "unknown"])
def test_capso_at_80_with_no_spo2_has_a_range_no_group_and_asks_for_spo2(blank):
    found = calc("capso", WELL, age=80, spo2=blank)
    assert (*outline(found), found.measure_next) == (None, 3, 6, None, "spo2")
    assert [(item.points, item.min, item.max) for item in found.items if item.variable == "spo2"] == [(None, 0, 3)]


def test_capso_at_30_with_no_spo2_has_a_range_and_is_low():
    assert outline(calc("capso", WELL, spo2=None)) == (None, 0, 3, "low")


def test_with_age_unknown_there_is_no_group_as_the_patient_may_be_a_child():
    found = calc("capso", WELL, age=None)
    assert (*outline(found), found.measure_next) == (None, 0, 3, None, "age")
    assert any("assumes 16" in flag for flag in found.flags)


@pytest.mark.parametrize(
    ("missing", "wanted"),
    [
        ([], None),
        (["spo2", "follows_commands"], "follows_commands"),
        (["pulse", "sbp"], "sbp"),
        (["sbp", "age"], "age"),
    ],
)
def test_measure_next(missing, wanted):
    assert calc("capso", WELL | dict.fromkeys(missing)).measure_next == wanted


@pytest.mark.parametrize(("name", "value", "points"), [("sbp", 89.5, 2), ("spo2", 94.5, 1), ("age", 49.9, 0)])
def test_a_fraction_between_printed_bands_is_in_exactly_one(name, value, points):
    assert calc("capso", WELL | {name: value}).value == points


@pytest.mark.parametrize("zero", [0, 0.0, "0"])
@pytest.mark.parametrize(("name", "points"), [("sbp", 4), ("pulse", 3), ("spo2", 3)])
def test_zero_is_the_worst_band_and_not_missing(name, points, zero):
    found = calc("capso", WELL | {name: zero})
    assert (found.value, found.flags) == (points, [])


@pytest.mark.parametrize("untestable", ["NT", "T", "nt"])
def test_an_untestable_verbal_score_is_neither_best_nor_worst_and_capso_uses_the_motor_score(untestable):
    patient = WELL | {"follows_commands": None, "gcs_eye": 4, "gcs_verbal": untestable, "gcs_motor": 6}
    assert outline(calc("gap", patient)) == (None, 11 + 7, 15 + 7, None)
    assert [calc("capso", patient, gcs_motor=motor).value for motor in (6, 5)] == [0, 5]


def test_key_spo_is_an_error_naming_spo2():
    with pytest.raises(InputError, match="'spo2'"):
        calc("capso", age=30, spo=98)


def test_a_4_year_old_given_capso_gets_a_flag_and_no_score():
    found = calc("capso", WELL, age=4)
    assert outline(found) == (None,) * 4
    assert len(found.flags) == 1


def test_items_add_up_to_the_value():
    found = calc("capso", age=80, follows_commands=False, sbp=85, pulse=125, spo2=85)
    points = {item.variable: item.points for item in found.items}
    assert points == {"age": 3, "follows_commands": 5, "sbp": 2, "pulse": 1, "spo2": 2}
    assert outline(found) == (13, 13, 13, "high")


@pytest.mark.parametrize(
    ("model", "change", "expected"),
    [
        ("p_rosc", {"rhythm": "non_shockable"}, (22, 22, 22)),
        ("raca", {"rhythm": "non_shockable"}, (None, 1 / (1 + math.exp(0.8)), 1 / (1 + math.exp(0.5)))),
        ("ub_rosc", {"location": "public"}, (None, 5, 12)),
        ("ub_rosc", {"location": "doctors_office"}, (None, -2, 12)),
        ("ub_rosc", {"witness": "lay", "bystander_cpr": None}, (None, 7, 9)),
        ("ub_rosc", {"witness": None, "bystander_cpr": True}, (None, 0, 18)),
    ],
)
def test_partial_knowledge_narrows_the_range(model, change, expected):
    assert outline(calc(model, ARREST | change))[:3] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "value"),
    [("sbp", 351), ("sbp", -1), ("sbp", "high"), ("sbp", True), ("sbp", math.inf), ("spo2", 0.97), ("gcs", 14.5),
     ("age", 10**400), ("follows_commands", 2), ("mechanism", "fall"), ("resp_rate", 500)],
    ids=lambda value: str(value)[:12],
)  # fmt: skip
def test_an_impossible_or_unreadable_value_is_an_error(name, value):
    with pytest.raises(InputError, match=name):
        calc("capso", WELL | {name: value})
