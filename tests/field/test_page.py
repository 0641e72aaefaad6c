"""The page in a real browser, with simulated patients."""

import json
import os
import random
import shutil
import subprocess
import sys

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from prehospital import InputError, calc, list_models, load_model, score
from prehospital.field.selection import scene_models
from prehospital.field.site import write_site
from prehospital.variables import gcs

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
ADULT = {"follows_commands": "No", "age": "75–89", "pulse": "120–189", "sbp": "50–89", "spo2": "80–89"}


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser, tmp_path):
    with browser.new_context(viewport={"width": 390, "height": 844}) as context:
        context.set_default_timeout(8000)
        opened = context.new_page()
        opened.goto(write_site(scene_models(), tmp_path).as_uri())
        yield opened


def enter(page, tag=None, **taps):
    for name, label in taps.items():
        page.locator(f"[data-name={name}] button", has_text=label).click()
    if tag:
        page.fill("#tag", tag)
        page.click("#save")


def test_a_drill_survives_a_reload_and_a_second_tab(page, tmp_path):
    enter(page, **ADULT)
    page.reload()
    expect(page.locator("#value")).to_have_text("13")
    assert not Axe().run(page).violations_count
    enter(page, "<b>1</b>")
    other = page.context.new_page()
    other.goto(page.url)
    enter(other, "=child", age="Child", pulse="No pulse")
    page.click("#to-board")
    expect(page.locator("#rows .tag")).to_have_text(["=child", "<b>1</b>"])
    assert not Axe().run(page).violations_count
    with page.expect_download() as download:
        page.click("#export-csv")
    download.value.save_as(tmp_path / "board.csv")
    child, adult = score(tmp_path / "board.csv", "capso").to_dicts()
    assert (child["tag"], adult["sbp"] or None, adult["sbp_band"]) == ("'=child", None, "50 to <90")
    assert adult["capso_min"] <= 13 <= adult["capso_max"]


def test_a_hosted_page_reloads_offline(page):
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


def test_javascript_agrees_with_python(page, tmp_path, model_file):
    chance = random.Random(1)
    layers = [
        {"weights": [[chance.gauss(0, 1) for _ in range(b)] for _ in range(a)], "biases": [0.1] * b}
        for a, b in ((7, 8), (8, 1))
    ]
    scale = {"centre": 70, "spread": 30, "low": 10, "high": 200}
    background = [{"patients": 30, "values": [40, 120, "male"]}, {"patients": 20, "values": [70, 90, "female"]}]
    weights = {"encodings": [scale, scale, ["female", "male"]], "masked": True, "layers": layers}
    network = model_file(
        inputs=["age", "sbp", "sex"], link="logistic", risk={"intercept": 0, "slope": 1},
        network=weights | {"background": background},
    )  # fmt: skip
    bands = [{"below": 90, "points": 3}, {"from": 90, "points": 0}]
    curve = {"totals": [0, 2, 3], "log_odds": [-3, -1, 1]}
    card = model_file({"input": "sbp", "bands": bands, "not_measured": 1}, name="card", risk=curve)
    models = [*list_models(), load_model(network), load_model(card)]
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


def test_export_wipe_import_undo_and_a_full_store(page, tmp_path):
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


def test_a_band_never_becomes_a_number_under_another_model(page):
    enter(page, **ADULT)
    page.select_option("#model", "t_rts")
    enter(page, gcs="12", resp_rate="10–29")
    expect(page.locator("#value")).to_have_text("9–10")
