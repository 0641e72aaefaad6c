"""Editing the tuning.toml that a run writes, and running it again."""

import re
import shutil

import numpy as np
import polars as pl
import pytest

import prehospital

STUDY = """outcome = "rosc"
split = { per_site = true, validation = 0.2 }
compare.models = ["mine.json"]
[[derive]]
method = "autoscore"
predictors = ["age", "rhythm", "location", "sex"]
not_measured = ["location"]
by_site = true
"""


@pytest.fixture(scope="module")
def first(tmp_path_factory, model_file):
    """A folder with simulated patients, a comparator and a first run. Site C alone records no location."""
    folder, random, n = tmp_path_factory.mktemp("tuning"), np.random.default_rng(1), 4500
    site, age, shockable, away = random.choice([*"ABC"], n), random.integers(20, 99, n), *(random.random((2, n)) < 0.3)
    log_odds = 0.3 - 0.035 * age + 1.5 * shockable + 1.5 * away * (site != "C") + 0.8 * (site == "C")
    pl.DataFrame(
        {
            "site": site,
            "age": age,
            "sex": random.choice(["female", "male"], n),
            "rhythm": np.where(shockable, "vf", "pea"),
            "location": np.where(site == "C", "", np.where(away, "street", "home")),
            "rosc": random.logistic(size=n) < log_odds,
        }
    ).write_csv(folder / "patients.csv")
    term = {"input": "age", "bands": [{"below": 60, "points": 1}, {"from": 60, "points": 0}]}
    model_file(term, outcome="rosc").rename(folder / "mine.json")
    (folder / "study.toml").write_text(STUDY, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return folder, prehospital.run_study("study.toml", "patients.csv", out="out")


def test_unchanged_and_from_another_directory_it_gives_the_same_card_and_no_change(first, monkeypatch, tmp_path):
    folder, before = first
    monkeypatch.chdir(tmp_path)
    after = prehospital.run_study(folder / "out" / "tuning.toml", folder / "patients.csv")
    assert "coincides with one site" in " ".join(after.tables["adjustments"]["note"])
    assert after.models == before.models
    assert after.tables["tuning"].select("difference", "difference_low", "difference_high").row(0) == (0, 0, 0)
    assert after.tables["discrimination"].equals(before.tables["discrimination"])


def test_edited_in_place_and_run_into_the_same_folder_it_is_kept_and_the_change_is_shown(first, cli, tmp_path):
    folder, before = first
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    file = tmp_path / "out" / "tuning.toml"
    edited = re.sub(r"(?m)^age = .*", "age = [85, 60]", file.read_text(encoding="utf-8"))
    edited = re.sub(r"(?m)^variables = .*", 'variables = ["age", "rhythm"]', edited)
    file.write_text(edited, encoding="utf-8")
    done = cli("study out/tuning.toml patients.csv --out out")
    assert (done.status, file.read_text(encoding="utf-8")) == (0, edited)
    card, change, areas = (pl.read_csv(f"out/tables/{name}.csv") for name in ("card_card", "tuning", "discrimination"))
    assert card["band"].to_list() == ["<60", "60 to <85", "85+", "shockable", "non_shockable"]
    old, new = (
        t.filter(model="card", set="validation")["auroc"].item() for t in (before.tables["discrimination"], areas)
    )
    assert change.select("automatic_auroc", "edited_auroc", "difference").row(0) == pytest.approx((old, new, new - old))
    assert f"went from {old:.4f} with the automatic variables and cuts to {new:.4f}" in done.out


def test_the_site_cannot_be_put_on_a_card_by_hand(first, write):
    study = write(STUDY.replace('"mine.json"', "") + 'variables = ["age", "site"]', "study.toml")
    with pytest.raises(prehospital.InputError, match="'site' cannot be a predictor"):
        prehospital.run_study(study, first[0] / "patients.csv")


def test_after_derive_it_says_that_its_validation_set_is_new(first, tmp_path):
    patients = first[0] / "patients.csv"
    before = prehospital.derive(patients, "rosc", method="autoscore", resamples=0, site="site", out=tmp_path)
    assert before.tables["site_weights"].height == 3
    assert "had no validation patients" in (tmp_path / "tuning.toml").read_text(encoding="utf-8")
    assert prehospital.run_study(tmp_path / "tuning.toml", patients).tables["tuning"].height == 1
