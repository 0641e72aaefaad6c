from datetime import date

import numpy as np
import polars as pl
import pytest
from polars import col
from scipy.stats import mannwhitneyu

from prehospital.cohort.simulation import MAX_ROWS, simulate
from prehospital.errors import InputError
from prehospital.variables import VARIABLES

KINDS = ("trauma", "arrest")
ROWS = 150_000
GCS_PARTS = ("gcs_eye", "gcs_verbal", "gcs_motor")
SEVEN_VITALS = ("sbp", "pulse", "resp_rate", "gcs", *GCS_PARTS)
LARGE_COMMUNITIES = [f"Community {letter}" for letter in "ABCD"]
SHOCKABLE = col("rhythm").is_in(["vf", "vt", "shockable"])

EXCLUSIONS = {
    "trauma": {
        "child": col("age") < 16,
        "over 89": col("age") > 89,
        "burn": col("mechanism") == "burn",
        "other mechanism": col("mechanism") == "other",
        "no EMS": ~col("ems_attended"),
        "few vitals": col("ems_attended") & (pl.sum_horizontal(col(SEVEN_VITALS).is_null()) > 3),
        "transferred": col("ed_disposition") == "transferred",
        "refused": col("ed_disposition") == "refused",
        "unknown outcome": col("died").is_null(),
    },
    "arrest": {
        "child": col("age") < 18,
        "unknown age": col("age").is_null(),
        "trauma": col("etiology") == "trauma",
        "no EMS": ~col("ems_attended"),
        "not attempted": ~col("resuscitation_attempted"),
        "pronounced": col("pronounced_on_arrival"),
        "DNR": col("dnr"),
        "unknown outcome": col("rosc").is_null(),
        "small community": ~col("site").is_in(LARGE_COMMUNITIES),
    },
}


@pytest.fixture(scope="module")
def registries():
    return {kind: simulate(kind, ROWS) for kind in KINDS}


@pytest.fixture(scope="module")
def trauma(registries):
    return registries["trauma"].remove(pl.any_horizontal(EXCLUSIONS["trauma"].values()))


@pytest.fixture(scope="module")
def arrest(registries):
    return registries["arrest"].remove(pl.any_horizontal(EXCLUSIONS["arrest"].values()))


def mean(table, expression):
    return table.select(expression.mean()).item()


def points(name, edges, by_band):
    steps = zip(edges, np.diff(by_band).tolist(), strict=True)
    return by_band[0] + sum(step * (col(name) >= edge).cast(int) for edge, step in steps)


def auroc(table, score, outcome):
    known = table.select(outcome, score=score).drop_nulls()
    events, others = known.filter(outcome)["score"], known.remove(outcome)["score"]
    return mannwhitneyu(events, others).statistic / len(events) / len(others)


CAPSO = (
    points("age", [50, 65, 75], [0, 1, 2, 3])
    + points("gcs_motor", [6], [5, 0])
    + points("sbp", [50, 90, 110, 200], [4, 2, 1, 0, 1])
    + points("pulse", [50, 60, 120, 190], [3, 1, 0, 1, 3])
    + points("spo2", [80, 90, 95], [3, 2, 1, 0])
)
RTS = (
    0.9368 * points("gcs", [4, 6, 9, 13], [0, 1, 2, 3, 4])
    + 0.7326 * points("sbp", [1, 50, 76, 90], [0, 1, 2, 3, 4])
    + 0.2908 * points("resp_rate", [1, 6, 10, 30], [0, 1, 2, 4, 3])
)
P_ROSC = (
    points("age", [60, 85, 90], [13, 10, 7, 0])
    + points("response_time", [5, 9, 12], [9, 7, 3, 0])
    + 30 * SHOCKABLE
    + 19 * (col("witness") == "lay")
    + 27 * (col("witness") == "professional")
    + 21 * col("drug")
)


@pytest.mark.parametrize("kind", KINDS)
class TestEitherKind:
    @pytest.mark.parametrize("rows", [1, 2, 1000])
    def test_any_size_has_the_same_columns(self, registries, kind, rows):
        table = simulate(kind, rows)
        assert table.height == rows
        assert table.schema == registries[kind].schema

    def test_rows_are_numbered_and_marked_as_simulated(self, registries, kind):
        table = registries[kind]
        assert (table.columns[0], table.columns[-1]) == ("id", "simulated")
        assert table["id"].to_list() == list(range(1, ROWS + 1))
        assert table["simulated"].all(ignore_nulls=False)

    def test_the_seed_decides_the_patients(self, kind):
        assert simulate(kind, 500, seed=0).equals(simulate(kind, 500, seed=0))
        assert not simulate(kind, 500, seed=0).equals(simulate(kind, 500, seed=1))

    def test_every_value_is_possible(self, registries, kind):
        for column in registries[kind].select(col(*VARIABLES.keys() & registries[kind].columns)):
            variable, values = VARIABLES[column.name], column.drop_nulls().unique()
            if variable.kind == "number":
                assert column.dtype.is_integer()
                assert all(map(variable.is_possible, values)), column.name
            elif variable.kind == "levels":
                assert set(values) <= set(variable.choices)
            elif variable.kind == "yes_no":
                assert column.dtype == pl.Boolean

    def test_each_exclusion_has_a_few_patients(self, registries, kind):
        for reason, rule in EXCLUSIONS[kind].items():
            assert 0.0005 < mean(registries[kind], rule) < 0.05, reason


class TestTrauma:
    @pytest.mark.parametrize(
        ("name", "published", "tolerance"),
        [
            ("age", [31, 52, 70], 1),
            ("sbp", [120, 137, 154], 2),
            ("pulse", [77, 89, 102], 2),
            ("resp_rate", [16, 18, 20], 0),
            ("spo2", [96, 98, 99], 1),
            ("gcs", [14, 15, 15], 0),
            ("iss", [4, 9, 13], 1),
            ("hospital_days", [2, 4, 7], 0),
        ],
    )
    def test_quartiles_are_near_table_1(self, trauma, name, published, tolerance):
        assert trauma[name].quantile([0.25, 0.5, 0.75]) == pytest.approx(published, abs=tolerance)

    @pytest.mark.parametrize(
        ("trait", "published"),
        [
            (col("died"), 0.048),
            (col("sex") == "male", 0.615),
            (col("mechanism") == "penetrating", 0.1),
            (col("icu_days") > 0, 0.313),
            (col("ventilator_days") > 0, 0.146),
            (col("date").dt.year() == 2017, 0.248),
        ],
    )
    def test_shares_are_near_table_1(self, trauma, trait, published):
        assert mean(trauma, trait) == pytest.approx(published, rel=0.05)

    def test_about_one_in_twenty_is_ineligible(self, trauma):
        assert 0.04 < 1 - trauma.height / ROWS < 0.06

    def test_scores_discriminate_as_in_table_3(self, trauma):
        assert auroc(trauma, CAPSO, "died") == pytest.approx(0.904, abs=0.02)
        assert auroc(trauma, -RTS, "died") == pytest.approx(0.851, abs=0.02)

    @pytest.mark.parametrize(("low", "high", "published"), [(0, 4, 0.0128), (5, 10, 0.1903), (11, 18, 0.8544)])
    def test_capso_groups_die_as_in_table_4(self, trauma, low, high, published):
        assert trauma.filter(CAPSO.is_between(low, high))["died"].mean() == pytest.approx(published, rel=0.15)

    @pytest.mark.parametrize(("name", "low", "high"), [("sbp", 90, 190), ("pulse", 55, 125)])
    def test_risk_is_u_shaped(self, trauma, name, low, high):
        alive = trauma.remove("arrest")
        middle = alive.filter(col(name).is_between(low, high))["died"].mean()
        assert alive.filter(col(name) < low)["died"].mean() > 1.5 * middle
        assert alive.filter(col(name) > high)["died"].mean() > 1.5 * middle

    @pytest.mark.parametrize("name", ["spo2", *SEVEN_VITALS])
    def test_the_dying_lack_more_vitals(self, trauma, name):
        gap = col(name).is_null()
        assert mean(trauma.filter("died"), gap) > 1.3 * mean(trauma.remove("died"), gap)
        assert 0.12 < mean(trauma, gap) < 0.2 if name == "spo2" else mean(trauma, gap) < 0.05

    def test_the_coma_scale_agrees_with_itself(self, registries):
        table = registries["trauma"]
        assert table["gcs"].equals(table["gcs_eye"] + table["gcs_verbal"] + table["gcs_motor"])
        assert table["follows_commands"].equals(table["gcs_motor"] == 6)

    def test_arrest_is_rare_and_has_no_vital_signs(self, trauma):
        arrested = trauma.filter("arrest")
        assert 0.002 < arrested.height / trauma.height < 0.009
        assert arrested.select("sbp", "pulse", "resp_rate", "gcs").max().row(0) == (0, 0, 0, 3)

    def test_the_hospital_course_is_consistent(self, trauma):
        assert trauma.filter(ed_disposition="died")["died"].all()
        assert not trauma.filter(ed_disposition="discharged")["died"].any()
        assert trauma["icu_days"].is_between(trauma["ventilator_days"], trauma["hospital_days"]).all()

    def test_agencies_differ_in_size_alone(self, trauma):
        _, sizes, rates = trauma.group_by("site").agg(pl.len(), col("died").mean())
        overall = trauma["died"].mean()
        assert len(sizes) == 12
        assert sizes.max() > 10 * sizes.min()
        assert ((rates - overall).abs() < 4 * (overall * (1 - overall) / sizes).sqrt()).all()


class TestArrest:
    def test_quartiles_are_near_table_1(self, arrest):
        assert arrest["age"].quantile([0.25, 0.5, 0.75]) == pytest.approx([62, 76, 84], abs=1)
        assert arrest["response_time"].quantile([0.25, 0.5, 0.75]) == [5, 6, 8]

    @pytest.mark.parametrize(
        ("trait", "with_rosc", "without"),
        [
            (col("sex") == "male", 0.658, 0.585),
            (SHOCKABLE, 0.324, 0.071),
            (col("witness") == "lay", 0.63, 0.338),
            (col("witness") == "professional", 0.138, 0.064),
            (col("drug"), 0.334, 0.109),
        ],
    )
    def test_shares_by_outcome_are_near_the_papers(self, arrest, trait, with_rosc, without):
        assert mean(arrest.filter("rosc"), trait) == pytest.approx(with_rosc, rel=0.12)
        assert mean(arrest.remove("rosc"), trait) == pytest.approx(without, rel=0.12)

    def test_p_rosc_discriminates_and_rosc_levels_off(self, arrest):
        assert arrest["rosc"].mean() == pytest.approx(0.083, abs=0.004)
        assert auroc(arrest, P_ROSC, "rosc") == pytest.approx(0.806, abs=0.015)
        for cut in (60, 70, 80):
            assert 0.28 < arrest.filter(P_ROSC.ge(cut))["rosc"].mean() < 0.39

    def test_communities_differ(self, arrest):
        by_site = arrest.group_by("site").agg(pl.len(), col("rosc", "drug").mean()).sort("site")
        shares = (by_site["len"] / arrest.height).to_list()
        assert shares == pytest.approx([0.764, 0.084, 0.081, 0.071], abs=0.005)
        assert by_site["rosc"].max() > 1.5 * by_site["rosc"].min()
        assert by_site["drug"].max() > 5 * by_site["drug"].min()

    def test_some_communities_do_not_collect_every_item(self, arrest):
        assert mean(arrest, col("location").is_null()) == pytest.approx(0.596, abs=0.02)
        assert mean(arrest, col("bystander_aed").is_null()) == pytest.approx(0.198, abs=0.02)
        assert arrest.filter(site="Community D")["bystander_aed"].is_null().all()

    def test_failed_attempts_lack_more_rhythms(self, arrest):
        gap = col("rhythm").is_null()
        assert 1.2 * mean(arrest.filter("rosc"), gap) < mean(arrest.remove("rosc"), gap) < 0.07

    def test_without_an_attempt_there_is_no_treatment_or_rosc(self, registries):
        untreated = registries["arrest"].remove("resuscitation_attempted")
        assert not any(untreated[name].any() for name in ("drug", "defibrillation", "advanced_airway", "rosc"))

    def test_dates_span_the_study(self, arrest):
        assert (arrest["date"].min(), arrest["date"].max()) == (date(2009, 1, 1), date(2018, 6, 17))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("truama", 10), "Did you mean 'trauma'"),
        (("stroke", 10), "trauma, arrest"),
        (("trauma", 0), "from 1 to 50,000,000"),
        (("trauma", MAX_ROWS + 1), "from 1 to 50,000,000"),
        (("trauma", 2.5), "whole number"),
        (("arrest", 10, -1), "seed"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate(*arguments)
