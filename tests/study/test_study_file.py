"""Study files, and that nothing is learned from the test rows."""

import re

import polars as pl
import pytest

from prehospital import InputError, run_study

LEARNING = """
split = { method = "temporal", test_from = 2020-01-01, validation = 0.2 }
compare.models = ["gap", "capso_logistic"]
derive = [{ method = "autoscore", max_variables = 3 }]
"""
IS_TEST = pl.col("date").dt.year() == 2020


def learned(result):
    """All that a study learns. A model's provenance holds the whole file's checksum, so it is left out."""
    models = {name: model.model_dump(exclude={"provenance"}) for name, model in result.models.items()}
    cutoffs = result.tables["operating_point"].filter(set="test").select("model", "cutoff").rows()
    return models, cutoffs, result.tables["ranking"].rows(), result.tables["coefficients"].rows()


def test_nothing_is_learned_from_the_test_rows(study, registry):
    before = registry.with_columns(marker=pl.col("pulse") % 7)
    changes = {
        "died": ~pl.col("died"),
        "age": 95,
        "sbp": pl.col("sbp") // 2,
        "marker": 1000,
        "mechanism": pl.lit("burn"),
    }
    after = before.with_columns(pl.when(IS_TEST).then(new).otherwise(name).alias(name) for name, new in changes.items())
    first, second = (study(LEARNING, table) for table in (before, after))
    assert set(first.models) == {"card", "gap", "capso_logistic"}
    assert learned(first) == learned(second)
    areas = [result.tables["discrimination"].filter(model="card").sort("set")["auroc"] for result in (first, second)]
    assert areas[0][0] > 0.5 > areas[1][0]
    assert areas[0][1] == areas[1][1]


def test_the_documented_example_runs_with_paths_relative_to_the_file(repository, registry, write):
    text = re.search(r"```toml\n(.*?)```", (repository / "docs/study-file.md").read_text("utf-8"), re.DOTALL)[1]
    table = registry.rename({"pulse": "HF"}).with_columns(
        pl.col("sex").replace({"male": "1", "female": "2"}),
        status=pl.col("died").replace_strict({True: "dead", False: "home"}),
    )
    write(table.drop("died").write_csv(), "registry.csv")
    tables = run_study(write(text, "study.toml")).tables
    assert set(tables["discrimination"]["model"]) >= {"card", "rts", "gap"}
    assert tables["sets"]["events"].sum() == registry["died"].sum()
    men = tables["baseline"].filter(set="all", group="all", level="male")["count"].item()
    assert men == (registry["sex"] == "male").sum()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("sede = 3", "sede"),
        ("split = {", "TOML"),
        ('split.method = "latest"', "temporal"),
        ('split.method = "none"\nderive = [{ method = "autoscore" }]', '"none"'),
        ('derive = [{ method = "autoscore" }, { method = "autoscore" }]', "Two models"),
        ('derive = [{ method = "autoscore", name = "RTS" }]', "published"),
        ('derive = [{ method = "autoscore", variables = ["age"], cuts = { agee = [50] } }]', "'age'"),
        ('derive = [{ method = "autoscore", variables = ["sex"], cuts = { sex = [1] } }]', "groups"),
        ('compare.models = ["triss"]', "no column for iss"),
        ("evaluation.sensitivity = 95", "sensitivity"),
        ("evaluation.risk_groups = [0.5, 0.05]", "ascend"),
    ],
)
def test_a_mistaken_setting_is_named(study, registry, settings, message):
    with pytest.raises(InputError, match=message):
        study(settings, registry)


def test_what_the_file_cannot_support_is_listed_when_it_is_skipped(study, registry):
    settings = 'skip_unsupported = true\nsplit.method = "temporal"\ncompare.models = ["gap", "triss"]'
    result = study(settings, registry.drop("date"))
    assert result.tables["discrimination"]["model"].to_list() == ["gap"]
    assert all(words in " ".join(result.cautions) for words in ("triss (the file has no iss)", "at random"))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('extends = ["capso"]', "can extend only a built-in study"),
        ('extends = "capso"\nderive = [{ method = "gam" }, { method = "autoscore" }]', "card"),
        ('extends = "capso"\nderive = [{ name = "joint", max_rows = 8 }, { name = "joint", max_rows = 9 }]', "joint"),
    ],
)
def test_an_extension_with_two_derivations_of_one_name_or_no_single_base_is_refused(
    tmp_path, registry, text, complaint
):
    (file := tmp_path / "study.toml").write_text(text)
    with pytest.raises(InputError, match=complaint):
        run_study(file, registry)
