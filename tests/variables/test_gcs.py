"""The five GCS variables complete one another, and never paper over a contradiction."""

import polars as pl
import pytest

from prehospital import InputError, calc, read, score

NAMES = ["gcs_eye", "gcs_verbal", "gcs_motor", "gcs", "follows_commands"]
_ = None


def table(record):
    """The record, above enough sound ones that no column is mostly faulty."""
    return pl.DataFrame([record, *[(4, 5, 6, 15, True)] * 2], NAMES, orient="row").with_columns(age=70, sbp=0)


@pytest.mark.parametrize(
    ("record", "completed"),
    [
        ((3, 4, 6, _, _), (3, 4, 6, 13, True)),
        ((4, 5, 5, _, _), (4, 5, 5, 14, False)),
        ((3, _, 5, 10, _), (3, 2, 5, 10, False)),
        ((_, _, _, 15, _), (4, 5, 6, 15, True)),
        ((_, _, _, 14, _), (_, _, _, 14, _)),
        ((_, _, _, 8, _), (_, _, _, 8, _)),
        ((_, _, _, 7, _), (_, _, _, 7, False)),
        ((4, _, 6, _, _), (4, _, 6, _, True)),
        ((2, 2, _, _, True), (2, 2, 6, 10, True)),
    ],
)
def test_what_follows_is_filled_in_and_nothing_more(record, completed):
    assert read(table(record)).select(NAMES).row(0) == completed
    assert calc("gap", dict(zip(NAMES, record, strict=True)), age=70, sbp=0).value == completed[3]


@pytest.mark.parametrize(
    "record", [(4, 5, 6, 14, _), (_, _, 6, _, False), (_, _, _, 15, False), (_, _, _, 7, True), (1, _, _, 13, _)]
)
def test_a_contradiction_is_an_error_for_one_patient_and_missing_in_a_table(record):
    with pytest.raises(InputError, match="contradict"):
        calc("gap", dict(zip(NAMES, record, strict=True)))
    scored = score(table(record), "gap")
    assert scored.select("gap", "gap_min", "gap_max").rows()[:2] == [(None, 3, 15), (15, 15, 15)]
    assert "contradictory" in scored["gap_flags"][0]


def test_a_total_that_leaves_out_the_verbal_score_stands_and_is_flagged():
    row = score(table((3, _, 5, 8, _)), "gap").row(0, named=True)
    assert (row["gap"], row["gap_min"], row["gap_max"]) == (8, 8, 8)
    assert "verbal" in row["gap_flags"]
