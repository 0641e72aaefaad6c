"""What holds for any model and patient. Expected totals are worked out here, by brute force, from the model's JSON."""

import json
import math
import random
from itertools import pairwise, product

import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from prehospital import calc, list_models, load_model, score

NAMES = [model.name for model in list_models()]
GCS = ("gcs_eye", "gcs_verbal", "gcs_motor", "gcs", "follows_commands")
EXAMS = [
    dict(zip(GCS, (eye, verbal, motor, eye + verbal + motor, "yes" if motor == 6 else "no"), strict=True))
    for eye, verbal, motor in product(range(1, 5), range(1, 6), range(1, 7))
]
LIMITS = {
    "age": (0, 120), "sbp": (0, 350), "pulse": (0, 300), "resp_rate": (0, 120), "spo2": (0, 100), "iss": (0, 75),
    "response_time": (0, 240), "gcs": (3, 15), "gcs_eye": (1, 4), "gcs_verbal": (1, 5), "gcs_motor": (1, 6),
}  # fmt: skip
LEVELS = {
    "sex": ["female", "male"],
    "mechanism": ["blunt", "penetrating", "burn", "other"],
    "rhythm": ["vf", "vt", "pea", "asystole"],
    "witness": ["none", "lay", "professional"],
    "etiology": ["cardiac", "respiratory", "drowning", "overdose", "trauma", "other"],
    "location": ["home", "nursing_home", "doctors_office", "medical_institution", "workplace", "school", "street",
                 "public_building", "sport", "other"],
    **{name: ["no", "yes"] for name in ("follows_commands", "drug", "bystander_cpr", "injured", "arrest")},
}  # fmt: skip
BROAD = {
    "shockable": ["vf", "vt"],
    "non_shockable": ["pea", "asystole"],
    "public": ["school", "street", "public_building", "sport"],
}
POINTS = st.integers(-9, 9)
RANDOMS = st.integers(0, 2**32).map(random.Random)


def quickly(examples):
    """Seeded, and without shrinking, which would take minutes: a failure prints its patient."""
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )


def conditions(name):
    """A way to part one variable into bands."""
    if name in LEVELS:
        return st.just([{"levels": [level]} for level in LEVELS[name]])
    low, high = LIMITS[name]
    cuts = st.lists(st.integers(low + 1, high), min_size=1, max_size=2, unique=True).map(sorted)
    return cuts.map(lambda cuts: [{"from": a, "below": b} for a, b in pairwise([None, *cuts, None])])


@st.composite
def banded(draw, *names, **more):
    name = draw(st.sampled_from(names))
    bands = [band | {"points": draw(POINTS)} for band in draw(conditions(name))]
    return {"input": name, "bands": bands, "weight": draw(st.sampled_from([1, -2, 0.37])), **more}


@st.composite
def with_unlisted(draw, name):
    term = draw(banded(name))
    return term | {"unlisted": term["bands"].pop(draw(st.integers(0, len(term["bands"]) - 1)))["levels"]}


@st.composite
def joint(draw):
    names = draw(st.lists(st.sampled_from([*GCS, "sbp", "age", "rhythm", "drug"]), min_size=2, max_size=2, unique=True))
    cells = product(*(draw(conditions(name)) for name in names))
    rows = [{"when": dict(zip(names, cell, strict=True)), "points": draw(POINTS)} for cell in cells]
    return {"inputs": names, "rows": rows}


def linear(*names):
    return st.fixed_dictionaries({"input": st.sampled_from(names), "per_unit": st.sampled_from([1, -0.25])})


@st.composite
def user_models(draw):
    shared = st.one_of(banded(*GCS), banded(*GCS), linear(*GCS[:4]), banded("sbp", "age", "rhythm"), joint())
    alone = [banded("pulse", not_measured=4), with_unlisted("location"), linear("response_time")]
    return {
        "terms": draw(st.lists(shared, min_size=2, max_size=3)) + [draw(term) for term in alone if draw(st.booleans())],
        "constant": draw(POINTS),
        "link": draw(st.sampled_from(["identity", "logistic"])),
        "population": {"description": "Anyone", "min_age": draw(st.sampled_from([None, 16]))},
        "risk": draw(st.sampled_from([{"intercept": -1, "slope": 0.2}, {"totals": [-3, 4], "log_odds": [-2, 1]}])),
        "groups": [{"name": "low", "below": 0.5}, {"name": "high", "from": 0.5}],
    }


def holds(condition, value):
    if isinstance(value, str):
        return any(value in BROAD.get(level, [level]) for level in condition["levels"])
    return condition.get("from", -math.inf) <= value < condition.get("below", math.inf)


def meets(row, patient):
    return all(holds(condition, patient[name]) for name, condition in row["when"].items())


def points_of(term, patient):
    if "rows" in term:
        return next(row["points"] for row in term["rows"] if meets(row, patient))
    value = patient[term["input"]]
    if "per_unit" in term:
        return value * term["per_unit"]
    points = term["not_measured"] if value is None else next(b["points"] for b in term["bands"] if holds(b, value))
    return points * term.get("weight", 1)


def values_by_hand(file, patient):
    """The value for a patient with every input: one, or none if no coefficient row covers them."""
    for row in file.get("coefficient_rows", [{"when": {}, "weights": [1] * len(file["terms"])}]):
        if meets(row, patient):
            total = file.get("constant", 0) + row.get("constant", 0)
            total += sum(w * points_of(term, patient) for w, term in zip(row["weights"], file["terms"], strict=True))
            yield 1 / (1 + math.exp(-total)) if file.get("link") == "logistic" else total


def telling_values(file, name):
    """Every level, or a number's limits and each edge that the file gives it."""
    if name in LEVELS:
        return LEVELS[name]
    rows = [*file.get("coefficient_rows", []), *(row for term in file["terms"] for row in term.get("rows", []))]
    bands = [band for term in file["terms"] if term.get("input") == name for band in term.get("bands", [])]
    bands += [row["when"].get(name, {}) for row in rows]
    youngest = [file["population"].get("min_age", 0)] * (name == "age")
    return sorted({*LIMITS[name], *youngest, *(band["from"] for band in bands if "from" in band)})


def any_record(file, chance):
    """What was written down of a patient: some of one GCS examination, and all but a few of the other inputs."""
    names = [name for name in dict.fromkeys([*file["inputs"], "age"]) if name not in GCS]
    record = {}
    for name in names:
        values = telling_values(file, name)
        if name in LEVELS:
            values = values + [broad for broad, finer in BROAD.items() if finer[0] in values]
        elif name != "iss":
            values = values + [value - 0.5 for value in values if value > 2]
        record[name] = chance.choice(values)
    record |= dict.fromkeys(chance.sample(names, chance.randint(0, min(3, len(names)))))
    exam, share = chance.choice(EXAMS), chance.choice([0.3, 0.6, 1])
    return record | {name: finding if chance.random() < share else None for name, finding in exam.items()}


def completions(file, record):
    options = {}
    for name in set(file["inputs"]) - set(GCS):
        term = next((term for term in file["terms"] if term.get("input") == name), {})
        value, unlisted = record[name], set(term.get("unlisted", ()))
        options[name] = BROAD.get(value, [value])
        if (value is None and "not_measured" not in term) or unlisted & set(options[name]):
            youngest = file["population"].get("min_age", 0)
            possible = telling_values(file, name)
            options[name] = [v for v in possible if v not in unlisted and (name != "age" or v >= youngest)]
    used = [name for name in GCS if name in file["inputs"]]
    exams = [exam for exam in EXAMS if all(record[name] in (None, exam[name]) for name in GCS)]
    for exam, rest in product({tuple(exam[name] for name in used) for exam in exams}, product(*options.values())):
        yield dict(zip([*used, *options], exam + rest, strict=True))


def check_range(model, chance):
    file = json.loads(model.to_json())
    record = any_record(file, chance)
    found = calc(model, record)
    values = [value for patient in completions(file, record) for value in values_by_hand(file, patient)]
    youngest = file["population"].get("min_age")
    if not values or (youngest and record["age"] is not None and record["age"] < youngest):
        assert (found.value, found.min, found.max, found.group) == (None,) * 4, record
        assert found.flags
        return
    assert (found.min, found.max) == pytest.approx((min(values), max(values)), rel=1e-7, abs=1e-9), record
    assert found.value is None or found.value == found.min == found.max, record
    assert found.value is not None or (found.flags and found.measure_next and found.risk is None), record
    groups = {g["name"] for g in file.get("groups", []) for value in values if holds(g, round(value, 9))}
    settled = len(groups) == 1 and not (youngest and record["age"] is None)
    assert found.group == (groups.pop() if settled else None), record


def results(scored, model):
    """Each row's results, with None for whatever a kind of frame leaves empty."""
    rows = scored.to_dict("records") if isinstance(scored, pd.DataFrame) else scored.to_dicts()
    columns = {"value": model.name} | {key: f"{model.name}_{key}" for key in ("min", "max", "risk", "group", "flags")}
    found = [{key: None if pd.isna(row.get(c)) else row[c] for key, c in columns.items()} for row in rows]
    return [row | {"flags": row["flags"] or None} for row in found]


def check_agreement(model, chance):
    file = json.loads(model.to_json())
    context = {"injured": ["yes", "no", None], "arrest": ["yes"] * 5 + ["no", None]}
    records = [any_record(file, chance) | {k: chance.choice(v) for k, v in context.items()} for _ in range(80)]
    table = pl.DataFrame(records, infer_schema_length=None)
    whole = results(score(table, model), model)
    for record, row in zip(records, whole, strict=True):
        found = calc(model, record)
        alone = {key: getattr(found, key) for key in row} | {"flags": "; ".join(found.flags) or None}
        assert row == pytest.approx(alone, abs=1e-9), record
    rows = chance.sample(range(len(records)), 50)
    shuffled = pd.DataFrame(records).iloc[rows]
    assert results(score(shuffled, model), model) == [whole[row] for row in rows]
    assert results(score(table[rows[0]], model), model) == [whole[rows[0]]]


@pytest.mark.parametrize("name", NAMES)
@quickly(50)
@given(chance=RANDOMS)
def test_a_published_range_holds_every_completion_and_attains_both_ends(name, chance):
    check_range(load_model(name), chance)


@quickly(80)
@given(fields=user_models(), chance=RANDOMS)
def test_a_users_range_holds_every_completion_and_attains_both_ends(model_file, fields, chance):
    model = load_model(model_file(*fields["terms"], **fields))
    for _ in range(10):
        check_range(model, chance)


@pytest.mark.parametrize("name", NAMES)
def test_calc_polars_shuffled_pandas_and_one_row_alone_agree_on_a_published_model(name):
    check_agreement(load_model(name), random.Random(name))


@quickly(10)
@given(fields=user_models(), chance=RANDOMS)
def test_calc_polars_shuffled_pandas_and_one_row_alone_agree_on_a_users_model(model_file, fields, chance):
    check_agreement(load_model(model_file(*fields["terms"], **fields)), chance)


@quickly(30)
@given(fields=user_models())
def test_a_model_file_round_trips(model_file, fields):
    path = model_file(*fields["terms"], **fields)
    model = load_model(path)
    path.write_text(model.to_json(), encoding="utf-8")
    assert load_model(path) == model
    assert load_model(path).to_json() == model.to_json()
