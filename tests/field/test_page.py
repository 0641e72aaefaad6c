"""The page in a real browser, with simulated patients."""

import json
import random
import subprocess
import sys

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from prehospital import InputError, calc, derive, list_models, load_model, score
from prehospital.field.selection import scene_models
from prehospital.field.site import site_files, write_site
from prehospital.variables import gcs

ADULT = {"follows_commands": "No", "age": "75–89", "pulse": "120–189", "sbp": "50–89", "spo2": "80–89"}


def test_a_drill_survives_a_reload_and_a_second_tab(page, enter, tmp_path):
    enter(page, **ADULT)
    page.reload()
    expect(page.locator("#value")).to_have_text("13")
    enter(page, "<b>1</b>")
    other = page.context.new_page()
    other.goto(page.url)
    enter(other, "=child", age="Child", pulse="No pulse")
    page.click("#to-board")
    expect(page.locator("#rows .tag")).to_have_text(["=child", "<b>1</b>"])
    with page.expect_download() as download:
        page.click("#export-csv")
    download.value.save_as(tmp_path / "board.csv")
    child, adult = score(tmp_path / "board.csv", "capso").to_dicts()
    assert (child["tag"], adult["sbp"] or None, adult["sbp_band"]) == ("'=child", None, "50 to <90")
    assert (child["age_band"], child["board_min"] or None, child["capso_max"]) == ("<16", None, None)
    assert "not scored" in child["capso_flags"]
    assert adult["capso_min"] <= 13 <= adult["capso_max"]


def test_a_hosted_page_reloads_offline(page, enter):
    command = [sys.executable, "-m", "prehospital", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().strip())
            expect(page.locator("#offline")).to_have_text("Ready to work offline.")
        finally:
            server.terminate()
    page.reload()
    enter(page, **ADULT)
    expect(page.locator("#value")).to_have_text("13")


def test_a_file_that_was_edited_is_kept(tmp_path):
    write_site(scene_models(), tmp_path)
    index = write_site(scene_models(), tmp_path)
    index.write_bytes(index.read_bytes() + b" ")
    with pytest.raises(InputError, match="edited"):
        write_site(scene_models(), tmp_path)


def any_patient(model, chance):
    patient = dict(zip(gcs.NAMES, chance.choice(gcs.EXAMS), strict=True))
    edges = [edge for term in model.terms for band in getattr(term, "bands", ()) for edge in band.edges]
    for name, variable in model.variables.items():
        if variable.kind == "number":
            near = [edge - step for edge in (0, 3, 16, 29, 65, 90, 110, *edges) for step in (0, 0.5, 1)]
            patient.setdefault(name, chance.choice([n for n in near if variable.is_possible(n)]))
        else:
            patient.setdefault(name, chance.choice((variable.levels and variable.choices) or [True, True, False]))
    return {name: value for name, value in patient.items() if chance.random() < 0.8}


def any_network(model_file, masked):
    chance = random.Random(1)
    layers = [
        {"weights": [[chance.gauss(0, 1) for _ in range(b)] for _ in range(a)], "biases": [0.1] * b}
        for a, b in ((4 + 3 * masked, 8), (8, 1))
    ]
    scale = {"centre": 70, "spread": 30, "low": 10, "high": 200}
    background = [{"patients": 30, "values": [40, 120, "male"]}, {"patients": 20, "values": [70, 90, "female"]}]
    weights = {"encodings": [scale, scale, ["female", "male"]], "masked": masked, "layers": layers}
    return load_model(model_file(
        name="masked" if masked else "plain", inputs=["age", "sbp", "sex"], link="logistic",
        risk={"intercept": 0, "slope": 1}, network=weights | {"background": background},
    ))  # fmt: skip


def test_javascript_agrees_with_python(page, tmp_path, model_file, registry):
    chance = random.Random(1)
    derive(registry, "died", name="derived", resamples=0, out=tmp_path / "study")
    derived = load_model(tmp_path / "study/models/derived.json")
    bands = [{"below": 90, "points": 3}, {"from": 90, "points": 0}]
    curve = {"totals": [0, 2, 3], "log_odds": [-3, -1, 1]}
    card = model_file({"input": "sbp", "bands": bands, "not_measured": 1}, name="card", risk=curve)
    models = [*list_models(), any_network(model_file, True), any_network(model_file, False), load_model(card), derived]
    page.goto(write_site(models, tmp_path).as_uri())
    run = """([name, patients]) => JSON.stringify(JSON.parse(patients).map((values) => {
        const model = MODELS.get(name), patient = readPatient(model, values);
        return {...evaluate(model, patient), red_vital_signs: model.setting === "trauma" ? redVitalSigns(patient) : []};
    }))"""
    for model in models:
        patients = [any_patient(model, chance) for _ in range(300)]
        results = json.loads(page.evaluate(run, [model.name, json.dumps(patients)]))
        for patient, found in zip(patients, results, strict=True):
            wanted = calc(model, patient).as_dict()
            assert found.pop("items") == [pytest.approx(item, abs=1e-8) for item in wanted["items"]], patient
            assert found == {k: pytest.approx(v) if type(v := wanted[k]) is float else v for k in found}, patient


def test_export_wipe_import_undo_and_a_full_store(page, enter, tmp_path):
    enter(page, "7", **ADULT)
    page.click("#to-board")
    page.click("#rows .row")
    page.click("#casualty .delayed")
    page.click("#casualty >> text=Close")
    with page.expect_download() as download:
        page.click("#export")
    download.value.save_as(tmp_path / "board.json")
    page.click("#wipe")
    page.fill("#question input", "wipe")
    page.click("#question .danger")
    expect(page.locator("#rows li")).to_have_count(0)
    page.set_input_files("#import-file", tmp_path / "board.json")
    page.click("#question .primary")
    expect(page.locator("#rows .badge")).to_have_text("Delayed")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error(); }; }")
    page.click("#undo")
    page.click("#question .primary")
    expect(page.locator("#rows .badge")).to_have_text("No category")
    expect(page.locator("#alarm")).to_contain_text("NOT STORED")


def test_a_band_never_becomes_a_number_under_another_model(page, enter):
    enter(page, **ADULT)
    page.select_option("#model", "t_rts")
    enter(page, gcs="12", resp_rate="10–29")
    expect(page.locator("#value")).to_have_text("9–10")


def test_typed_numbers_score_as_calc_does_or_are_refused(page, enter):
    patient = {"age": 30, "pulse": 80, "sbp": 120, "spo2": 98}
    enter(page, follows_commands="Yes", **patient)
    for name, text, number in [("sbp", "89.5", 89.5), ("sbp", "89,5", 89.5), ("sbp", "0", 0), ("spo2", "0", 0)]:
        page.fill(f"[data-name={name}] input", text)
        patient[name] = number
        expect(page.locator("#value")).to_have_text(str(calc("capso", patient, follows_commands=True).value))
        expect(page.locator("#summary .red")).to_contain_text("Systolic pressure low")
    for name, text in [("spo2", "0.97"), ("spo2", "101"), ("sbp", "-1"), ("sbp", "120/80"), ("sbp", "1e2")]:
        page.fill(f"[data-name={name}] input", text)
        page.click("#save")
        expect(page.locator("#summary")).to_contain_text("No score")
        expect(page.locator("#to-board")).to_have_text("Board (0)")
        enter(page, **{name: 98})


def test_a_red_vital_sign_that_a_band_can_hide_is_unchecked(page, enter):
    status = page.locator(".signs li", has_text="low for age").locator("b")
    enter(page, age="Child", sbp="50–89")
    expect(status).to_have_class("unchecked")
    for sbp, wanted in [(69, "met"), (80, "unchecked"), (90, "not_met")]:
        enter(page, sbp=sbp)
        expect(status).to_have_class(wanted)


def test_a_network_gives_its_reasons_on_request(page, enter, tmp_path, model_file):
    network = any_network(model_file, masked=True)
    page.goto(write_site([network], tmp_path).as_uri())
    enter(page, age=80, sbp=85)
    page.click("text=Show each input's share")
    shares = [f"{100 * item['min']:.1f}" for item in calc(network, age=80, sbp=85).as_dict()["items"]]
    expect(page.locator(".items td:last-child")).to_have_text(shares)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_view_is_accessible(page, enter, theme):
    page.emulate_media(color_scheme=theme)
    enter(page, "1", "delayed", **ADULT)
    enter(page, **ADULT)
    for view in ("#to-score", "#to-board", "#rows .row"):
        page.click(view)
        found = Axe().run(page)
        assert not found.violations_count, found.generate_report()


def test_the_default_page_is_small():
    assert sum(map(len, site_files(scene_models()).values())) < 200_000
