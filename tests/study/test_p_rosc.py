"""The built-in P-ROSC study on simulated registries, plain and awkward, and its method on a real trial."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import prehospital
from prehospital.study import runner

MAY_BE_BLANK = ("location", "bystander_aed")
LARGE = [f"Community {letter}" for letter in "ABCD"]


@pytest.fixture(scope="module")
def arrests():
    return prehospital.simulate("arrest", 20_000)


@pytest.fixture(scope="module")
def whole(arrests):
    """The result, and the patients of each set. Community B's results are made far better than any other's."""
    sets, split = {}, runner.split_cohort
    lucky = (pl.col("site") == LARGE[1]) & (pl.col("id") % 2 == 0)
    patients = arrests.with_columns(pl.col("rosc") | lucky)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "split_cohort", lambda *given: sets.update(split(*given)) or sets)
        return prehospital.run_study("p_rosc", patients), patients, {name: s.patients for name, s in sets.items()}


def notes(result):
    return " ".join(result.cautions)


def test_the_exclusions_leave_the_patients_that_the_paper_would(whole):
    result, patients, _ = whole
    candidates = set(result.tables["ranking"]["variable"])
    kept = patients.drop_nulls([*candidates - set(MAY_BE_BLANK), "rosc"]).filter(
        pl.col("age") >= 18, pl.col("etiology") != "trauma", "arrest", "ems_attended", "resuscitation_attempted",
        dnr=False, pronounced_on_arrival=False,
    )  # fmt: skip
    kept = kept.filter(pl.len().over("site") >= 1000)
    assert (len(candidates), result.tables["flow"]["remaining"][-1]) == (14, kept.height)
    assert result.tables["sites"]["site"].to_list() == LARGE
    assert "not compared with the other sites: Community E, Community F" in notes(result)


def test_each_community_is_split_70_10_20_with_its_latest_cases_as_the_test_set(whole):
    for site in LARGE:
        train, validation, test = (whole[2][name].filter(site=site) for name in ("train", "validation", "test"))
        sizes = np.array([train.height, validation.height, test.height])
        assert sizes / sizes.sum() == pytest.approx([0.7, 0.1, 0.2], abs=0.003)
        assert max(train["date"].max(), validation["date"].max()) < test["date"].min()
        assert train["rosc"].mean() == pytest.approx(validation["rosc"].mean(), abs=0.01)


def test_the_site_is_ranked_but_never_on_a_card(whole):
    result = whole[0]
    assert result.tables["ranking"]["variable"][0] == "site"
    assert "site" not in result.tables["parsimony"]["added"]
    assert all("site" not in model.input_names for model in result.models.values())


def test_the_papers_comparisons_are_all_there(whole):
    tables = whole[0].tables
    tested = set(tables["discrimination"].filter(set="test")["model"])
    assert tested >= {"card", "card_pooled", "card_logistic", "p_rosc", "raca", "ub_rosc"}
    assert tables["delong"].filter(set="test").height == len(tested) * (len(tested) - 1) / 2
    assert tables["roc_by_site"]["site"].unique().sort().to_list() == LARGE
    assert tables["card_card"].group_by("variable").agg(pl.max("points"))["points"].sum() == 100
    assert "drug" not in tables["site_adjustment"]["inputs"].item()


def dealt(*sites):
    return pl.Series("site", sites * 3000).head(3000)


@pytest.mark.parametrize(
    ("change", "said", "sites"),
    [
        (lambda p: p.drop("site", "date"), "no date, so the test set is drawn at random", 0),
        (lambda p: p.with_columns(dealt("only")).drop("drug").with_columns(witness=None), "without witness, drug", 0),
        (
            lambda p: p.with_columns(dealt(*map(str, range(300)))),
            "300 sites with under 1,000 patients were pooled",
            300,
        ),
        (lambda p: p.with_columns(dealt(*"AB")).head(60), "too few events", 2),
        (
            lambda p: p.with_columns(dealt(*"AAAAABBBBBC")).with_columns(
                sex=pl.when(pl.col("site") != "C").then("sex")
            ),
            "The exclusions left no patient at C.",
            2,
        ),
    ],
    ids=["no site or date", "one site, columns lacking", "tiny sites", "few events", "a site lacks a column"],
)
def test_an_awkward_registry_runs_and_says_what_was_done(arrests, change, said, sites):
    result = prehospital.run_study("p_rosc", change(arrests.head(3000)))
    assert said in notes(result)
    assert len(result.tables.get("sites", ())) == pytest.approx(sites, rel=0.02)


def test_markup_in_a_sites_name_stays_text(arrests, tmp_path):
    patients = arrests.head(3000).with_columns(dealt("<script>a</script>", "_$b$ & ../c"))
    report = prehospital.run_study("p_rosc", patients, out=tmp_path).report.read_text(encoding="utf-8")
    assert "<script>a" not in report
    assert "&lt;script&gt;a" in report
    assert "_$b$ &amp; ../c" in (tmp_path / "figures" / "site_trend.svg").read_text(encoding="utf-8")
    assert (tmp_path / "models" / "card_2__b_c.json").is_file()


def test_demo_arrest_prints_only_the_reports_path(cli, monkeypatch):
    monkeypatch.setattr("prehospital.verbs.studies.DEMO_ROWS", 3000)
    done = cli("demo arrest --out shown")
    assert (done.status, done.out) == (0, f"{Path('shown', 'report.html')}\n")
    assert "simulated patients" in Path("shown", "report.html").read_text(encoding="utf-8")


def test_the_method_runs_on_the_countries_of_the_international_stroke_trial(repository):
    if not (data := repository.parent / "shared" / "data" / "ist.csv").is_file():
        pytest.skip("../shared/data/ist.csv is absent: the trial's data are not part of the project")
    tables = prehospital.run_study(repository / "examples" / "ist.toml", data).tables
    sizes = pl.read_csv(data, infer_schema=False).filter(pl.col("FDEAD").is_in(["Y", "N"]))["COUNTRY"].value_counts()
    large = sizes.filter(pl.col("count") >= 500).sort("COUNTRY")
    assert tables["sites"].select("site", pl.col("n") + pl.col("unscored")).rows() == large.rows()
    assert tables["site_weights"]["site"].to_list() == large["COUNTRY"].to_list()
    assert tables["discrimination"].filter(model="card", set="test")["auroc"].item() == pytest.approx(0.775, abs=0.01)
