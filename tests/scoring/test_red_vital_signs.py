"""The field triage guideline's vital signs: each at its edge, and never "not met" for lack of a value."""

import pytest

from prehospital import calc, list_models

MET, NOT_MET, UNCHECKED = "met", "not_met", "unchecked"
CASES = {
    "No pulse": {"pulse=0": MET, "pulse=1": NOT_MET, "": UNCHECKED},
    "Not breathing": {"resp_rate=0": MET, "resp_rate=1": NOT_MET, "": UNCHECKED},
    "Cannot follow": {
        "follows_commands=no": MET, "follows_commands=yes": NOT_MET, "gcs_motor=5": MET, "gcs_motor=6": NOT_MET,
        "gcs=7": MET, "gcs=8": UNCHECKED, "gcs=14": UNCHECKED, "gcs=15": NOT_MET,
    },
    "Respiratory rate": {
        "resp_rate=0": MET, "resp_rate=9.9": MET, "resp_rate=10": NOT_MET, "resp_rate=29": NOT_MET,
        "resp_rate=30": MET, "": UNCHECKED,
    },
    "SpO2": {"spo2=0": MET, "spo2=89.9": MET, "spo2=90": NOT_MET, "": UNCHECKED},
    "Systolic": {
        "age=0 sbp=69": MET, "age=0 sbp=70": NOT_MET, "age=4 sbp=77": MET, "age=4 sbp=78": NOT_MET,
        "age=9 sbp=87": MET, "age=9 sbp=88": NOT_MET, "age=10 sbp=89": MET, "age=10 sbp=90": NOT_MET,
        "age=64.9 sbp=90": NOT_MET, "age=65 sbp=109": MET, "age=65 sbp=110": NOT_MET, "age=120 sbp=109": MET,
        "sbp=0": MET, "sbp=69": MET, "sbp=70": UNCHECKED, "sbp=109": UNCHECKED, "sbp=110": NOT_MET, "age=30": UNCHECKED,
    },
    "Pulse above": {
        "age=10 sbp=100 pulse=101": MET, "age=10 sbp=100 pulse=100": NOT_MET, "age=9 sbp=100 pulse=140": NOT_MET,
        "age=80 sbp=120 pulse=121": MET, "sbp=100 pulse=101": UNCHECKED, "sbp=100 pulse=100": NOT_MET,
        "age=30 pulse=140": UNCHECKED, "age=30 sbp=100": UNCHECKED,
    },
}  # fmt: skip


@pytest.mark.parametrize(("label", "patient"), [(label, patient) for label in CASES for patient in CASES[label]])
def test_each_criterion(label, patient):
    signs = calc("capso", dict(pair.split("=") for pair in patient.split())).red_vital_signs
    assert [sign.status for sign in signs if sign.label.startswith(label)] == [CASES[label][patient]]


def test_a_patient_with_capso_1_can_meet_one():
    found = calc("capso", age=30, sbp=95, pulse=115, spo2=98, follows_commands=True)
    assert (found.value, [sign.status for sign in found.red_vital_signs].count(MET)) == (1, 1)


@pytest.mark.parametrize("model", list_models(), ids=lambda model: model.name)
def test_all_stand_beside_every_trauma_score_and_no_other(model):
    assert [sign.status for sign in calc(model).red_vital_signs] == [UNCHECKED] * len(CASES) * (model.outcome == "died")
