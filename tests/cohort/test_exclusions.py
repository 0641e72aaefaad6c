"""The flow of patients: everyone is counted, once."""

import polars as pl
import pytest

from prehospital import InputError

ROW = pl.int_range(pl.len())


def excluding(*wheres, split="none"):
    rules = "".join(f'[[exclude]]\nreason = "Rule {n}"\nwhere = """{where} """\n' for n, where in enumerate(wheres))
    return f'compare.models = ["gap"]\nsplit.method = "{split}"\n{rules}'


def test_each_patient_is_counted_under_the_first_rule_that_excludes_them(study, registry):
    table = registry.with_columns(
        age=pl.when(ROW < 100).then(10).when(ROW < 130).then(999).otherwise("age"),  # impossible, so unknown and kept
        died=pl.when(~ROW.is_between(190, 219)).then("died"),
        date=pl.when(ROW < 1993).then("date"),
        **{"Left by": pl.when(ROW.is_between(90, 199)).then(pl.lit("air"))},
    )
    result = study(excluding("age < 16 OR age > 100", "\"Left by\" = 'air'", "sbp > 350", split="temporal"), table)
    flow = result.tables["flow"]
    assert flow["excluded"].to_list()[1:] == [100, 100, 0, 20, 7]
    assert flow["remaining"].to_list() == [2000, 1900, 1800, 1800, 1780, 1773]
    assert result.tables["sets"].select(pl.sum("n", "events")).row(0) == (1773, table[220:1993]["died"].sum())


def test_a_patient_for_whom_a_rule_cannot_be_decided_is_kept(study, registry):
    table = registry.with_columns(age=pl.when(ROW >= 30).then("age"))
    assert study(excluding("age < 16", "age IS NULL"), table).tables["flow"]["excluded"].to_list()[1:3] == [0, 30]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("agee < 16", "'age'"),
        ("age <", "SQL"),
        ("age + 1", "true or false"),
        ("dnr", "dnr"),
        ("age > 0", "none is left"),
    ],
)
def test_a_rule_that_cannot_be_applied_stops_the_study(study, registry, where, message):
    with pytest.raises(InputError, match=message):
        study(excluding(where), registry)


def test_a_rule_that_is_skipped_is_listed_as_not_applied(study, registry):
    step = study("skip_unsupported = true\n" + excluding("dnr"), registry).tables["flow"].row(1, named=True)
    assert (step["excluded"], step["remaining"]) == (None, 2000)
    assert "not applied" in step["note"]
