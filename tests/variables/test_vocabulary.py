"""What each variable may be, whether typed for one patient or read from a table."""

import polars as pl
import pytest

from prehospital import InputError, calc, read

SPELLINGS = {
    "age": {"6 months": 0.5, "45 y": 45, " 45 ": 45, "49,9": 49.9, "UNK": None},
    "sbp": {"120/80": 120, "90/P": 90, "89,5": 89.5, "110 mmHg": 110, "0": 0, "??": None, "Not Recorded": None},
    "spo2": {"95%": 95, "95 %": 95, "100% RA": 100, "91 on room air": 91, "NA": None, "": None},
    "response_time": {"90 s": 1.5, "8 min": 8},
    "gcs": {"15": 15, "14.0": 14, "10T": None},
    "gcs_verbal": {"4": 4, "NT": None, "T": None},
    "sex": {"F": "female", "m": "male", "MALE": "male", "U": None},
    "mechanism": {"Blunt": "blunt", "Blunt and penetrating": "penetrating", "burn": "burn"},
    "rhythm": {"VF": "vf", "Non-shockable": "non_shockable", "VF/VT": "shockable", "unknown": None},
    "witness": {"None": "none", "Bystander": "lay", "EMS": "professional", "N/A": None},
    "drug": {"Y": True, "N": False, "TRUE": True, "false": False, "1": True, "0": False, "1.0": True, "unknown": None},
    "died": {"yes": True, "Dead": True, "alive": False, "Survived": False},
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings(name, capsys):
    assert read(pl.DataFrame({name: list(SPELLINGS[name])}))[name].to_list() == list(SPELLINGS[name].values())
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "possible", "impossible"),
    [
        ("age", [0, 0.1, 120], [-0.1, 120.1]),
        ("sbp", [0, 1, 350], [-1, 351]),
        ("pulse", [0, 1, 300], [-1, 301]),
        ("resp_rate", [0, 1, 120], [-1, 121]),
        ("spo2", [0, 1.1, 2, 50, 100], [0.01, 0.97, 1, 101]),
        ("gcs", [3, 4, 14, 15], [2, 7.5, 16]),
        ("gcs_eye", [1, 2, 4], [0, 5]),
        ("gcs_verbal", [1, 2, 5], [0, 6]),
        ("gcs_motor", [1, 2, 6], [0, 7]),
        ("iss", [0, 1, 75], [-1, 76]),
        ("response_time", [0, 0.5, 240], [-1, 241]),
    ],
)
def test_limits(name, possible, impossible):
    column = pl.Series(name, possible + impossible, dtype=pl.Float64)
    assert read(column.to_frame())[name].to_list() == possible + [None] * len(impossible)
    assert all(calc("rts", {name: value}).min is not None for value in possible)
    for value in impossible:
        with pytest.raises(InputError, match=name):
            calc("rts", {name: value})
