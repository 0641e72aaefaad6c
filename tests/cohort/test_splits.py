"""Which patients a study tests on."""

import polars as pl
import pytest

from prehospital import InputError

DATE, SITE = pl.col("date"), pl.col("site")


@pytest.fixture(scope="module")
def split(study, registry):
    def run(settings, data=registry, seed=1):
        compare = 'compare = { models = ["gap"], recalibrate = false }'
        return study(f"{compare}\nsplit = {{ {settings} }}", data, seed=seed).tables

    return run


def sizes(tables):
    return {name: (n, events) for name, n, events in tables["sets"].select("set", "n", "events").rows()}


def test_a_random_split_is_stratified_by_outcome(split, registry):
    found, deaths = sizes(split("test = 0.2, validation = 0.25")), registry["died"].sum()
    for name, share in {"train": 0.6, "validation": 0.2, "test": 0.2}.items():
        assert found[name] == pytest.approx((2000 * share, deaths * share), abs=1)
    assert [sum(column) for column in zip(*found.values(), strict=True)] == [2000, deaths]


def test_the_seed_decides_a_random_split(split):
    first, again, other = (split("", seed=seed)["baseline"] for seed in (5, 5, 6))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("settings", "tested"),
    [
        ('method = "temporal", test = 0.3', DATE.rank("min") > 1400),
        ('method = "temporal", test = "latest_year"', DATE.dt.year() == 2020),
        ('method = "temporal", test_from = 2019-07-01', pl.date(2019, 7, 1) <= DATE),
        ('method = "site", test_sites = ["B", "D"]', SITE.is_in(["B", "D"])),
    ],
)
def test_exactly_the_stated_patients_are_tested_whatever_the_row_order(split, registry, settings, tested):
    tables = split(settings, registry.sample(fraction=1, shuffle=True, seed=1))
    for name, rows in {"test": registry.filter(tested), "train": registry.filter(~tested)}.items():
        assert sizes(tables)[name] == (rows.height, rows["died"].sum())
        age = tables["baseline"].filter(set=name, group="all", variable="age")["mean"].item()
        assert age == pytest.approx(rows["age"].mean())


def test_one_days_patients_stay_together(split, registry):
    table = registry.with_columns(DATE.dt.truncate("1mo"))
    train, test = split('method = "temporal"', table)["sets"].to_dicts()
    assert train["last_month"] < test["first_month"]
    assert test["n"] == pytest.approx(400, abs=31)


@pytest.mark.parametrize("method", ["random", "temporal"])
def test_per_site_takes_the_same_share_of_each_site(split, registry, method):
    one_after_another = registry.sort("site").with_columns(date=registry["date"])
    by_site = split(f'method = "{method}", per_site = true', one_after_another)["subgroups"].filter(by="site")
    assert dict(by_site.select("level", "n").rows()) == pytest.approx({"A": 160, "B": 120, "C": 80, "D": 40}, abs=1)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_site_split_holds_out_whole_sites(split, registry, seed):
    tables = split('method = "site", test = 0.3', seed=seed)
    assert set(tables["subgroups"].filter(by="site").select("level", "n").rows()) < set(
        registry["site"].value_counts().rows()
    )
    assert tables["sets"]["sites"].sum() == 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("test = 20", "test"),
        ("test_from = 2020-01-01", "temporal"),
        ('method = "temporal", test_from = 2030-01-01', "none to test"),
        ('method = "site", test_sites = ["E"]', "no site 'E'"),
        ('method = "site", test_sites = ["A", "B", "C", "D"]', "none to train"),
    ],
)
def test_an_impossible_split_is_refused(split, settings, message):
    with pytest.raises(InputError, match=message):
        split(settings)


def test_a_temporal_split_without_dates_is_not_made_random(split, registry):
    with pytest.raises(InputError, match="no column for date"):
        split('method = "temporal"', registry.drop("date"))
