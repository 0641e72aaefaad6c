"""The published scores against their sources. Every number here is typed from those, and none from a model file."""

import math
from itertools import pairwise, product

import pytest

from prehospital import calc, list_models, load_model

# A number's bands are {printed lower limit: points}.
CAPSO = {
    "age": {16: 0, 50: 1, 65: 2, 75: 3},
    "follows_commands": {"yes": 0, "no": 5},
    "sbp": {0: 4, 50: 2, 90: 1, 110: 0, 200: 1},
    "pulse": {0: 3, 50: 1, 60: 0, 120: 1, 190: 3},
    "spo2": {0: 3, 80: 2, 90: 1, 95: 0},
}
CAPSO_BETAS = {
    "age": {16: 0, 50: 0.42, 65: 0.92, 75: 1.27},
    "follows_commands": {"yes": 0, "no": 2.39},
    "sbp": {0: 2.25, 50: 1.00, 90: 0.52, 110: 0, 200: 0.54},
    "pulse": {0: 1.26, 50: 0.63, 60: 0, 120: 0.60, 190: 1.39},
    "spo2": {0: 1.50, 80: 0.95, 90: 0.41, 95: 0},
}
RTS_CODES = {
    "gcs": {3: 0, 4: 1, 6: 2, 9: 3, 13: 4},
    "sbp": {0: 0, 1: 1, 50: 2, 76: 3, 90: 4},
    "resp_rate": {0: 0, 1: 1, 6: 2, 10: 4, 30: 3},
}
GCS = {total: total for total in range(3, 16)}
PUBLIC = ("public", "school", "street", "public_building", "sport")


def weighted(table, **weights):
    return {name: {band: weights[name] * code for band, code in bands.items()} for name, bands in table.items()}


def logistic(total):
    return 1 / (1 + math.exp(-total))


def rhythms(shockable, other):
    return dict.fromkeys(("vf", "vt", "shockable"), shockable) | dict.fromkeys(
        ("pea", "asystole", "non_shockable"), other
    )


TABLES = {
    "capso": CAPSO,
    "capso_logistic": CAPSO_BETAS,
    "t_rts": RTS_CODES,
    "rts": weighted(RTS_CODES, gcs=0.9368, sbp=0.7326, resp_rate=0.2908),
    "gap": {"gcs": GCS, "age": {15: 3, 60: 0}, "sbp": {0: 0, 60: 4, 121: 6}},
    "mgap": {"gcs": GCS, "age": {15: 5, 60: 0}, "sbp": {0: 0, 60: 3, 121: 5},
             "mechanism": {"blunt": 4, "penetrating": 0}},
    "nts": weighted(
        {"gcs": GCS, "sbp": {0: 0, 70: 1, 90: 2, 110: 4, 150: 3}, "spo2": {0: 0, 40: 1, 60: 2, 80: 3, 94: 4}},
        gcs=0.4006, sbp=0.2983, spo2=0.8709,
    ),
    "triages": {
        "age": {16: 0, 55: 1, 75: 2},
        "gcs": {3: 6, 4: 5, 5: 4, 8: 3, 12: 2, 14: 1, 15: 0},
        "resp_rate": {0: 2, 4: 1, 12: 0, 28: 1},
        "sbp": {0: 4, 50: 2, 80: 1, 100: 0, 200: 1},
    },
    "p_rosc": {
        "age": {18: 13, 60: 10, 85: 7, 90: 0},
        "response_time": {0: 9, 5: 7, 9: 3, 12: 0},
        "rhythm": rhythms(30, 0),
        "witness": {"none": 0, "lay": 19, "professional": 27},
        "drug": {"no": 0, "yes": 21},
    },
    "raca": {
        "sex": {"female": 0, "male": -0.2},
        "age": {0: 0, 80: -0.2},
        "etiology": {"cardiac": 0, "other": 0, "trauma": -0.6, "respiratory": 0.7, "drowning": 0.7, "overdose": 0.5},
        "witness": {"none": 0, "lay": 0.6, "professional": 0.5},
        "location": {"home": 0, "workplace": 0, "other": 0, "nursing_home": -0.3, "doctors_office": 1.2,
                     "medical_institution": 0.5} | dict.fromkeys(PUBLIC, 0.3),
        "rhythm": {"vf": 0, "vt": 0, "shockable": 0, "pea": -0.8, "asystole": -1.1},
        "bystander_cpr": {"no": 0, "yes": 0.2},
    },
    "ub_rosc": {
        "sex": {"female": 0, "male": -3},
        "age": {0: 0, 80: -9},
        "etiology": {"cardiac": 0, "overdose": 0, "other": 0, "trauma": -3, "drowning": 1, "respiratory": 19},
        "location": {"home": 0, "nursing_home": -7, "workplace": 6, "school": 0, "street": 4, "public_building": 5,
                     "sport": 7},
        "rhythm": rhythms(21, 0),
        "response_time": {0: 0, 11: -4, 16: -7},
    },
}  # fmt: skip
LINKS = {
    "capso_logistic": lambda total: logistic(total - 4.93),
    "raca": lambda total: logistic(total + 0.3 - 0.04 * 7.5),
    "ub_rosc": lambda total: total - 16,
}
HELD = {"raca": {"response_time": 7.5}, "ub_rosc": {"witness": "none", "bystander_cpr": "no"}}
HIGHEST = {"age": 120, "sbp": 350, "pulse": 300, "resp_rate": 120, "spo2": 100, "gcs": 15, "response_time": 240}
TRISS = {"blunt": (-0.4499, 0.8085, -0.0835, -1.7430), "penetrating": (-2.5355, 0.9934, -0.0651, -1.1360)}


def probes(name, bands):
    """Each level; or each band's lower edge, just above it, and just under the next band's. With their points."""
    if name not in HIGHEST:
        return list(bands.items())
    found = []
    for low, below in pairwise([*bands, None]):
        step = 1 if name == "gcs" else 0.01
        last = HIGHEST[name] if below is None else below - step
        inside = {low, last} if (name, low) == ("spo2", 0) else {low, min(low + step, last), last}
        found += [(value, bands[low]) for value in sorted(inside)]
    return found


def triss(row, rts, iss, old):
    return logistic(sum(b * x for b, x in zip(TRISS[row], (1, rts, iss, old), strict=True)))


def given(text):
    return dict(pair.split("=") for pair in text.split())


@pytest.mark.parametrize(("model", "name"), [(model, name) for model in TABLES for name in TABLES[model]])
def test_every_band_edge_and_either_side(model, name):
    rest = {other: next(iter(bands.items())) for other, bands in TABLES[model].items() if other != name}
    patient = {other: value for other, (value, _) in rest.items()} | HELD.get(model, {})
    for value, points in probes(name, TABLES[model][name]):
        total = points + sum(points for _, points in rest.values())
        found = calc(model, patient | {name: value})
        assert found.value == pytest.approx(LINKS.get(model, float)(total), abs=1e-9), f"{name}={value}"
        assert found.min == found.max == found.value


@pytest.mark.parametrize("mechanism", TRISS)
@pytest.mark.parametrize("name", RTS_CODES)
def test_triss_at_every_edge_of_the_rts_and_of_age(mechanism, name):
    ages = [0, 14.99, 15, 54.99, 55, 55.01, 120]
    for (value, points), age, iss in product(probes(name, TABLES["rts"][name]), ages, [0, 25, 75]):
        found = calc("triss", {"gcs": 3, "sbp": 0, "resp_rate": 0, name: value}, age=age, iss=iss, mechanism=mechanism)
        survival = triss("blunt" if age < 15 else mechanism, points, iss, age >= 55)
        assert (found.value, found.risk) == pytest.approx((survival, 1 - survival), abs=1e-8), (value, age, iss)


@pytest.mark.parametrize(
    ("witness", "cpr", "points"),
    [("none", 0, 0), ("none", 1, -5), ("lay", 0, 2), ("lay", 1, 4), ("professional", 0, 13), ("professional", 1, 13)],
)
def test_ub_rosc_takes_witness_and_cpr_together(witness, cpr, points):
    patient = given("sex=female age=50 etiology=cardiac location=home rhythm=pea response_time=5")
    assert calc("ub_rosc", patient, witness=witness, bystander_cpr=cpr).value == points - 16


@pytest.mark.parametrize(
    ("model", "least", "most"),
    [
        ("capso", 0, 18),
        ("capso_logistic", logistic(-4.93), logistic(-4.93 + 1.27 + 2.39 + 2.25 + 1.39 + 1.5)),
        ("rts", 0, 7.8408),
        ("t_rts", 0, 12),
        ("triss", triss("penetrating", 0, 75, 1), triss("blunt", 7.8408, 0, 0)),
        ("mgap", 3, 29),
        ("gap", 3, 24),
        ("nts", 1.2018, 10.6858),
        ("triages", 0, 14),
        ("p_rosc", 0, 100),
        ("raca", logistic(0.3 - 0.2 - 0.2 - 0.6 - 0.3 - 1.1 - 0.04 * 240), logistic(0.3 + 0.7 + 0.6 + 1.2 + 0.2)),
        ("ub_rosc", -50, 44),
    ],
)
def test_minimum_and_maximum(model, least, most):
    found = calc(model)
    assert (found.min, found.max) == pytest.approx((least, most), rel=1e-8)
    assert (found.value, found.risk, found.group) == (None, None, None)


@pytest.mark.parametrize(
    ("patient", "values"),
    [
        ("age=30 follows_commands=yes sbp=120 pulse=80 spo2=98", {"capso": 0, "capso_logistic": 0.0072}),
        ("age=80 follows_commands=no sbp=85 pulse=125 spo2=85", {"capso": 13, "capso_logistic": 0.7824}),
        ("age=30 follows_commands=yes sbp=40 pulse=80 spo2=98", {"capso": 4}),
        ("gcs=10 sbp=80 resp_rate=32", {"rts": 5.8806, "t_rts": 9}),
        ("gcs=4 sbp=49 resp_rate=5", {"rts": 1.9602, "t_rts": 3}),
        ("age=28 mechanism=blunt gcs=15 sbp=120 resp_rate=16 iss=9", {"triss": 0.9942}),
        ("age=10 mechanism=penetrating gcs=10 sbp=80 resp_rate=32 iss=25", {"triss": 0.9018}),
        ("gcs=12 age=60 sbp=120 mechanism=blunt", {"mgap": 19, "gap": 16}),
        ("gcs=5 age=40 sbp=59 mechanism=penetrating", {"mgap": 10, "gap": 8}),
        ("gcs=10 sbp=150 spo2=93", {"nts": 7.5136}),
        ("age=59 response_time=4 rhythm=shockable witness=professional drug=yes", {"p_rosc": 100}),
        ("age=60 response_time=5 rhythm=non_shockable witness=lay drug=no", {"p_rosc": 36}),
        (
            "sex=male age=60 etiology=cardiac witness=lay location=public rhythm=vf bystander_cpr=yes response_time=8",
            {"raca": 0.7068},
        ),
    ],
)
def test_worked_examples(patient, values):
    assert {model: calc(model, given(patient)).value for model in values} == pytest.approx(values, abs=5e-5)


def test_capso_points_are_its_betas_over_a_half_rounded_to_even():
    points, betas = (
        [band.points for term in load_model(name).terms for band in term.bands] for name in ("capso", "capso_logistic")
    )
    assert [round(beta / 0.5) for beta in betas] == points
    assert sum(map(bool, points)) == 15


@pytest.mark.parametrize(
    ("model", "starts"),
    [
        ("capso", {"low": 0, "intermediate": 5, "high": 11}),
        ("capso_logistic", {"low": 0, "intermediate": 0.05, "high": 0.5}),
        ("mgap", {"high": 3, "intermediate": 18, "low": 23}),
        ("gap", {"high": 3, "intermediate": 11, "low": 19}),
        ("ub_rosc", {"low": -50, "intermediate": -18, "high": 13}),
    ],
)
def test_groups_of_every_combination_of_bands(model, starts):
    table, seen = TABLES[model], set()
    if model == "ub_rosc":
        table = table | {"rhythm": ["vf", "pea"], "response_time": [0, 11]}
    for values in product(*table.values()):
        found = calc(model, dict(zip(table, values, strict=True)) | HELD.get(model, {}))
        assert found.group == [name for name, start in starts.items() if found.value >= start][-1]
        seen.add(found.value)
    edges = [start for start in list(starts.values())[1:] if isinstance(start, int)]
    assert seen >= {*edges, *(edge - 1 for edge in edges)}


def test_risk_is_the_chance_of_the_named_outcome_and_only_where_one_is_published():
    anyone = given(
        "age=60 sex=male gcs=10 follows_commands=no sbp=150 pulse=80 resp_rate=20 spo2=93 iss=9 mechanism=blunt"
        " response_time=8 rhythm=vf witness=lay drug=no etiology=cardiac location=home bystander_cpr=yes"
    )
    found = {model.name: calc(model, anyone) for model in list_models()}
    assert all(result.value is not None and not result.flags for result in found.values())
    assert {name: result.risk for name, result in found.items() if result.risk is not None} == pytest.approx(
        {
            "capso_logistic": logistic(-4.93 + 0.42 + 2.39 + 0.41),
            "nts": 1 - logistic(7.5136 - 6.5406),
            "triss": 1 - triss("blunt", 0.9368 * 3 + 0.7326 * 4 + 0.2908 * 4, 9, 1),
            "raca": logistic(0.3 - 0.2 + 0.6 + 0.2 - 0.32),
        }
    )


def test_evidence_outcome_and_direction():
    assert {m.name: (m.evidence, m.outcome, m.higher_means) for m in list_models()} == {
        **dict.fromkeys(["capso", "capso_logistic"], ("verified", "died", "event")),
        **dict.fromkeys(["rts", "t_rts", "triss", "mgap", "gap"], ("verified", "died", "no_event")),
        "nts": ("single_source", "died", "no_event"),
        "triages": ("unverified", "died", "event"),
        "p_rosc": ("verified", "rosc", "event"),
        **dict.fromkeys(["raca", "ub_rosc"], ("unverified", "rosc", "event")),
    }
    assert all(m.citation and not m.simulated and calc(m).evidence == m.evidence for m in list_models())


@pytest.mark.parametrize(
    ("model", "youngest"),
    [("capso", 16), ("capso_logistic", 16), ("gap", 15), ("mgap", 15), ("triages", 16), ("p_rosc", 18)],
)
def test_youngest_age(model, youngest):
    patient = {name: next(iter(bands)) for name, bands in TABLES[model].items()}
    child, adult = (calc(model, patient, age=age) for age in (youngest - 0.01, youngest))
    assert [child.value, child.min, child.max, child.risk, child.group, child.items] == [None] * 5 + [[]]
    assert any(f"under {youngest}" in flag for flag in child.flags)
    assert adult.value is not None
    assert not adult.flags


@pytest.mark.parametrize(
    ("model", "change", "flag", "scored"),
    [
        ("capso", "age=89.9", "", True),
        ("capso", "age=90", "over 89", True),
        ("capso_logistic", "age=90", "over 89", True),
        ("capso", "mechanism=burn", "neither blunt nor penetrating", True),
        ("capso", "mechanism=penetrating injured=yes arrest=no", "", True),
        ("mgap", "mechanism=other", "neither blunt nor penetrating", True),
        *((model, "injured=no", "not injured", True) for model in ("capso", "rts", "t_rts", "gap", "nts", "triages")),
        ("p_rosc", "etiology=trauma", "traumatic", True),
        ("p_rosc", "arrest=yes injured=no", "", True),
        *((model, "arrest=no", "no cardiac arrest", False) for model in ("p_rosc", "raca", "ub_rosc")),
    ],
)
def test_departures_from_the_population(model, change, flag, scored):
    patient = {name: next(iter(bands)) for name, bands in TABLES[model].items()} | HELD.get(model, {})
    found = calc(model, patient | given(change))
    assert [flag in text for text in found.flags] == [True] * bool(flag)
    assert [end is not None for end in (found.value, found.min, found.max)] == [scored] * 3


@pytest.mark.parametrize("mechanism", ["burn", "other"])
@pytest.mark.parametrize("age", [10, 40])
def test_triss_does_not_cover_other_mechanisms(mechanism, age):
    found = calc("triss", age=age, mechanism=mechanism, gcs=15, sbp=120, resp_rate=16, iss=9)
    assert (found.value, found.min, found.risk) == (None, None, None)
    assert "mechanism" in found.flags[0]


def test_p_rosc_shows_the_published_sensitivity_and_specificity_at_the_patients_cutoff():
    sensitivity = [98.8, 89.9, 84.9, 58.3, 47.2, 33.0, 9.3, 4.4, 1.2]
    specificity = [9.7, 52.8, 60.3, 83.1, 90.2, 93.8, 98.2, 98.8, 99.5]
    for values in product(*TABLES["p_rosc"].values()):
        found = calc("p_rosc", dict(zip(TABLES["p_rosc"], values, strict=True)))
        row = min(found.value // 10, 9) - 1
        printed = {
            "at_least": 10 * row + 10,
            "sensitivity": sensitivity[row] / 100,
            "specificity": specificity[row] / 100,
        }
        assert found.published_cutoff == (pytest.approx(printed) if row >= 0 else None)
