from datetime import date

import polars as pl
import pytest

from prehospital.errors import InputError
from prehospital.readers.dates import parse_dates

APRIL_3, MARCH_4 = date(2020, 4, 3), date(2020, 3, 4)


def parse(*texts, order=None):
    dates = parse_dates(pl.Series("when", texts, pl.String), order)
    assert (dates.name, dates.dtype, len(dates)) == ("when", pl.Date, len(texts))
    return dates.to_list()


@pytest.mark.parametrize(
    "text",
    [
        *[
            "2020-04-03",
            " 2020-4-3 ",
            "2020/04/03",
            "2020.04.03",
            "20200403",
            "20200403.0",
            "2020-04-03-05:00",
        ],
        *[
            "2020-04-03T23:59:59.123-08:00",
            "2020-04-03 00:10:00+1000",
            " 2020-04-03T00:10Z",
            "2020/04/03 1:05",
        ],
        *["20200403T130500Z", "20200403130500", "3 Apr 2020", "April 3, 2020", "03-Apr-20", "2020-Apr-03"],
        *["03APR2020:13:05:00", "03apr2020", "Friday, April 3rd, 2020 at 1:05 p.m.", "3rd of April 2020"],
        *["Fri Apr  3 23:05:00 EDT 2020", "Fri, 03 Apr 2020 23:05:00 -0700", "43924", "43924.99", "43924,5"],
    ],
)
def test_spellings_that_need_no_order(text):
    assert parse(text) == parse(text, order="mdy") == [APRIL_3]


@pytest.mark.parametrize(
    "text",
    [
        "03.04.2020",
        "3/4/2020",
        "3/4/20",
        "3-4-20 13:05",
        "3/4/2020, 1:05:00 PM",
        "3/4/20 1305",
        "3.4.20 13.05",
    ],
)
def test_spellings_that_follow_the_order(text):
    assert parse(text, order="dmy") == [APRIL_3]
    assert parse(text, order="mdy") == [MARCH_4]


def test_partial_dates_begin_their_period():
    assert parse("2020", "2020.0") == [date(2020, 1, 1)] * 2
    assert parse("2020-04", "4/2020", "April 2020") == [date(2020, 4, 1)] * 3


def test_two_digit_years():
    assert parse("1/1/99", "1/1/69") == [date(1999, 1, 1), date(2069, 1, 1)]


@pytest.mark.parametrize(
    "text",
    [
        *[
            None,
            "",
            "NA",
            "7",
            "99999",
            "21000",
            "9999-12-31",
            "2020-02-30",
            "31/2/2020",
            "99/99/2020",
            "13:05",
        ],
        *["Apr-20", "3/4", "2020.5", "200403", "3 Foo 2020", "before 3 Apr 2020", "3-5 Apr 2020"],
    ],
)
def test_unreadable_is_null(text):
    assert parse(text) == [None]
    assert parse(text, "2020-04-03") == [None, APRIL_3]


def test_no_rows():
    assert parse() == []


def test_one_clear_date_settles_the_column():
    assert parse("3/4/2020", None, "13/4/2020") == [APRIL_3, None, date(2020, 4, 13)]
    assert parse("3/4/2020", "4/13/2020 10:00") == [MARCH_4, date(2020, 4, 13)]


def test_ambiguous_throughout_stops():
    with pytest.raises(InputError, match=r"'when'.*'3/4/2020'.*--date-order dmy\|mdy.*date_order"):
        parse("1/1/2020", "3/4/2020", "31/2/2020", "2020-04-13")


def test_order_that_changes_nothing_is_not_asked_for():
    assert parse("4/4/2020") == [date(2020, 4, 4)]


def test_both_orders_stop_unless_one_is_chosen(capsys):
    with pytest.raises(InputError, match=r"'when'.*'13/4/2020'.*'4/13/2020'.*--date-order"):
        parse("13/4/2020", "4/13/2020")
    assert parse("13/4/2020", "4/13/2020", order="dmy") == [date(2020, 4, 13), None]
    assert "4/13/2020" in capsys.readouterr().err
