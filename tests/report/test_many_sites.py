"""A report on many sites stays readable."""

import re
from itertools import combinations

import polars as pl

from prehospital import validate
from prehospital.report.canvas import single
from prehospital.report.site_figures import _name_sites


def names_of(sites):
    _, plot = single(3.8)
    plot.set(xlim=(0, 100), ylim=(0, 2))
    _name_sites(plot, [{"site": f"Site {n}", "precision": 50, "observed_expected": ratio} for n, ratio in sites])
    assert not any(a.get_window_extent().overlaps(b.get_window_extent()) for a, b in combinations(plot.texts, 2))
    return [name.get_text() for name in plot.texts]


def test_a_few_sites_in_one_place_are_all_named():
    assert len(names_of(enumerate([1.01, 1.02]))) == 2


def test_in_a_crowd_the_most_unusual_site_is_named():
    assert names_of((n, 1.5 + n / 1000) for n in range(30)) == ["Site 29"]


def test_no_long_table_starts_open(registry, tmp_path):
    sited = registry.with_columns(site=pl.format("Site {}", pl.int_range(pl.len()) % 60))
    page = validate(sited, "died", "gap", out=tmp_path).report.read_text("utf-8")
    tables = [
        (bool(is_open), body.count("<tr>") - 1)
        for is_open, body in re.findall(r"(?s)<details( open)?>(.*?)</details>", page)
    ]
    assert (False, 60) in tables
    assert 0 < max(rows for is_open, rows in tables if is_open) <= 40
