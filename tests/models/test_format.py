"""The model file: what it can say, what is refused, and that its documentation is true."""

import json
import math
import re
from importlib.resources import files

import jsonschema
import polars as pl
import pytest

from prehospital import InputError, calc, list_models, load_model, score
from prehospital.models import Model

NAMES = [model.name for model in list_models()]


def spans(name, *limits, **more):
    return {"input": name, "bands": [{"from": a, "below": b, "points": n} for n, (a, b) in enumerate(limits)], **more}


def levels(name, *groups, **more):
    return {"input": name, "bands": [{"levels": g.split(), "points": n} for n, g in enumerate(groups)], **more}


def joint(*whens):
    rows = [{"when": {name: {"levels": [level]} for name, level in when.items()}, "points": 1} for when in whens]
    return {"inputs": ["sex", "drug"], "rows": rows}


SBP = spans("sbp", (None, 90), (90, None))


@pytest.fixture(scope="module")
def schema(repository):
    return json.loads((repository / "docs/model.schema.json").read_bytes())


@pytest.mark.parametrize(
    ("term", "fault"),
    [
        (spans("sbp", (None, 89), (90, None)), "gap.*sbp 89"),
        (spans("sbp", (None, 89.999), (90, None)), "gap"),
        (spans("sbp", (1, 90), (90, None)), "gap.*sbp 0"),
        (spans("sbp", (None, 90), (90, 350)), "gap.*sbp 350"),
        (spans("gcs", (3, 8), (9, 16)), "gap.*gcs 8"),
        (spans("sbp", (None, 91), (90, None)), "overlap.*sbp 90"),
        (spans("sbp", (None, None), (50, 60)), "overlap"),
        (levels("witness", "none", "lay"), "gap.*professional"),
        (levels("drug", "yes"), "gap.*drug no"),
        (levels("rhythm", "shockable", "vf non_shockable"), "overlap.*vf"),
        (levels("sex", "female", "male", unlisted=["male"]), "overlap"),
        (joint({"sex": "male"}, {"sex": "female", "drug": "yes"}), "gap.*female.*no"),
        (joint({"sex": "male"}, {"sex": "female"}, {"drug": "yes"}), "overlap"),
    ],
)
def test_a_gap_or_an_overlap_is_refused_and_located(model_file, term, fault):
    path = model_file(term)
    with pytest.raises(InputError) as error:
        load_model(path)
    assert re.search(fault, str(error.value).replace(str(path), ""))


@pytest.mark.parametrize(
    ("terms", "fields", "message"),
    [
        ([SBP], {"groups": [{"name": "a", "below": 1}, {"name": "b", "from": 2}]}, "gap or overlap"),
        ([SBP], {"groups": [{"name": "a", "below": 2}, {"name": "b", "from": 1}]}, "gap or overlap"),
        ([SBP], {"coefficient_rows": [{"weights": [1]}, {"weights": [2]}]}, "overlap"),
        ([SBP], {"coefficient_rows": [{"weights": [1, 2]}]}, "one weight"),
        ([SBP], {"format_version": 2, "something_new": 1}, "Upgrade"),
        ([SBP], {"constnat": 3}, "constnat"),
        ([SBP], {"constant": math.nan}, "constant"),
        ([SBP], {"higher_means": None}, "higher_means"),
        ([SBP], {"name": "two/words"}, "name"),
        ([SBP], {"inputs": ["sbp", "age"]}, "inputs"),
        ([SBP], {"risk": {"totals": [1, 0], "log_odds": [0, 1]}}, "ascend"),
        ([spans("spo", (None, None))], {}, "spo2"),
        ([spans("sbp", (None, 90), (90, 90), (90, None))], {}, "less than"),
        ([levels("sbp", "low")], {}, "is a number"),
        ([levels("sex", "female", "male", "boy")], {}, "female, male"),
        ([{"input": "sex", "per_unit": 1}], {}, "needs a number"),
        ([SBP, SBP | {"not_measured": 1}], {}, "only once"),
        ([SBP, {"input": "sbp", "per_unit": 1}], {}, "only once"),
    ],
)
def test_a_faulty_model_is_refused(model_file, terms, fields, message):
    with pytest.raises(InputError, match=message):
        load_model(model_file(*terms, **fields))


@pytest.mark.parametrize("text", ["", "{", "[]", "age,sbp\n1,2\n"])
def test_a_file_that_is_no_model_is_named(write, text):
    with pytest.raises(InputError, match=r"other\.json"):
        load_model(write(text, "other.json"))


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(InputError, match="'capso'"):
        load_model("capsso")


def test_the_documented_example_works(repository, schema, write):
    text = re.search(r"```json\n(.*?)```", (repository / "docs/model-format.md").read_text("utf-8"), re.DOTALL)[1]
    jsonschema.validate(json.loads(text), schema)
    table = write("age,sbp,follows_commands,lactate\n40,89.5,no,4\n40,90,yes,3.9\n40,90,yes,\n40,,yes,0\n4,90,yes,1\n")
    scored = score(table, write(text, "mine.json"))
    assert scored.select("my_score", "my_score_min", "my_score_max", "my_score_group").rows() == [
        (7, 7, 7, "high"),
        (0, 0, 0, "low"),
        (1, 1, 1, "low"),
        (None, 0, 2, "low"),
        (None, None, None, None),
    ]
    assert "lactate" in scored["my_score_flags"][2]


def test_the_published_schema_is_current_and_valid(schema):
    jsonschema.Draft202012Validator.check_schema(schema)
    assert schema == Model.json_schema()


@pytest.mark.parametrize("name", NAMES)
def test_a_catalogue_file_fits_the_schema_and_round_trips(schema, write, name):
    validator, model = jsonschema.Draft202012Validator(schema), load_model(name)
    shipped = json.loads((files("prehospital.models") / "published" / f"{name}.json").read_bytes())
    assert [
        error.message for form in (shipped, json.loads(model.to_json())) for error in validator.iter_errors(form)
    ] == []
    assert not validator.is_valid(shipped | {"evidence": "trusted"})
    assert load_model(write(model.to_json(), "copy.json")) == model


@pytest.mark.parametrize(("age", "log_odds"), [(0, -3), (20, -3), (30, -2), (40, -1), (60, -0.5), (80, 0), (120, 0)])
def test_a_risk_curve_runs_straight_between_its_totals_and_level_beyond(model_file, age, log_odds):
    model = model_file({"input": "age", "per_unit": 1}, risk={"totals": [20, 40, 80], "log_odds": [-3, -1, 0]})
    risks = [calc(model, age=age).risk, score(pl.DataFrame({"age": [age]}), model)["mine_risk"][0]]
    assert risks == pytest.approx([1 / (1 + math.exp(-log_odds))] * 2)


def test_a_sum_of_fractions_reaches_the_group_that_it_equals(model_file):
    terms = [levels("drug", "no", "yes", weight=0.1), levels("dnr", "no", "yes", weight=0.7)]
    model = model_file(*terms, groups=[{"name": "low", "below": 0.8}, {"name": "high", "from": 0.8}])
    assert calc(model, drug=True, dnr=True).group == "high"
    assert score(pl.DataFrame({"drug": [True], "dnr": [True]}), model)["mine_group"][0] == "high"


@pytest.mark.parametrize(
    ("patient", "value"),
    [({"gcs_verbal": 5}, 1), ({"gcs_verbal": "NT"}, 7), ({}, 7), ({"gcs": 15}, 1), ({"gcs": 3}, 0)],
)
def test_not_measured_applies_only_where_the_rest_of_the_gcs_does_not_tell(model_file, patient, value):
    model = model_file(spans("gcs_verbal", (None, 4), (4, None), not_measured=7))
    found, row = calc(model, patient), score(pl.DataFrame([{"gcs_verbal": None} | patient]), model).row(0, named=True)
    assert found.value == found.min == found.max == row["mine"] == row["mine_min"] == row["mine_max"] == value
    assert bool(found.flags) == bool(row["mine_flags"]) == (value == 7)


def test_a_model_file_that_is_edited_is_read_afresh(model_file):
    path = model_file({"input": "age", "per_unit": 1})
    assert calc(path, age=10).value == 10
    path.write_text(path.read_text().replace('"per_unit": 1', '"per_unit": 2'))
    assert calc(path, age=10).value == 20
