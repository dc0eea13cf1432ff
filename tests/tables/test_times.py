"""Times in the usual spellings are read alike, and doubtful ones are refused by name."""

from datetime import UTC, date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overread.errors import InputError
from overread.tables.reading import read_table
from overread.tables.times import read_times

AFTERNOON = datetime(2025, 3, 14, 15, 4)


def read(values, **options):
    return read_times(read_table({"time": values}, role="log"), "time", **options).to_list()


@pytest.mark.parametrize(
    "text",
    [
        "2025-03-14 15:04",
        "2025-03-14T15:04:00",
        "2025-03-14T15:04:00.000Z",
        "2025-03-14 15:04:00,000",
        "2025-03-14 15:04:00 UTC",
        "2025-03-14T16:04:00+01:00",
        "2025-03-14 10:04:00 -0500",
        "2025-03-14 17:04:00+02",
        "2025/3/14 15:04",
        "14.03.2025 15:04",
        "14.03.25, 15:04",
        "14. 3. 2025 15:04",
        "14/03/2025 15:04:00",
        "3/14/2025 3:04 PM",
        "3/14/25 3:04:00pm",
        "14-Mar-2025 15:04",
        "14-MAR-25 03:04 PM",
        "14 March 2025 at 15:04",
        "March 14, 2025 3:04 PM",
        "Fri, 14 Mar 2025 15:04:00 GMT",
        "20250314150400",
        "202503141504",
        "20250314160400.000000+0100",
        "20250314T150400Z",
        "45730.627778",
        "1741964640",
        "1741964640000",
        " 2025-03-14 15:04 ",
    ],
)
def test_one_moment_in_every_spelling(text):
    assert read([text]) == [AFTERNOON]


@pytest.mark.parametrize("value", ["20250314", 20250314, "45730", "14/3/25", date(2025, 3, 14)])
def test_a_bare_date_is_midnight_in_every_zone(value):
    assert read([value], timezone="America/Chicago") == [datetime(2025, 3, 14)]


def test_spellings_may_be_mixed():
    values = [
        "2025-03-14",
        "14/03/25",
        "20250314",
        "01/02/2025",
        "2025-03-14 15:04",
        "202503141504",
    ]
    midnight = datetime(2025, 3, 14)
    assert read(values) == [*[midnight] * 3, datetime(2025, 2, 1), AFTERNOON, AFTERNOON]


@pytest.mark.parametrize("value", ["01/02/2025", "01.02.2025 08:00", "01-02-25"])
def test_an_ambiguous_day_and_month_names_the_option(value):
    with pytest.raises(InputError, match=r"01 February 2025 or 02 January 2025.*--date-order dmy"):
        read(["2025-01-20", value])
    assert read([value], date_order="dmy")[0].date() == date(2025, 2, 1)
    assert read([value], date_order="MDY")[0].date() == date(2025, 1, 2)


def test_a_short_year_between_dashes_could_come_first():
    with pytest.raises(InputError, match="--date-order dmy or --date-order ymd"):
        read(["25-03-14"])


def test_one_date_settles_the_whole_column():
    assert read(["01/02/2025", "13/02/2025"])[0] == datetime(2025, 2, 1)
    assert read(["01/02/2025", "02/13/2025"])[0] == datetime(2025, 1, 2)


def test_offsets_move_to_the_named_zone_across_a_clock_change():
    values = ["2025-03-30T00:30:00Z", "2025-03-30T01:30:00Z", "2025-03-30 09:00"]
    hours = [time.hour for time in read(values, timezone="Europe/Berlin")]
    assert hours == [1, 3, 9]
    stored = pl.Series([AFTERNOON.replace(tzinfo=UTC)])
    assert read(stored, timezone="Asia/Tokyo") == [datetime(2025, 3, 15, 0, 4)]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["13/02/2025", "02/14/2025"], {}, "row 2.*order that '13/02/2025' needs"),
        (["02/14/2025"], {"date_order": "dmy"}, "no date or time with --date-order dmy"),
        (["2025-01-05", "2025-02-30"], {}, "row 2.*'2025-02-30'"),
        (["yesterday"], {}, "no date or time"),
        (["15:04"], {}, "no date or time"),
        (["2025-03-14 15:04 CST"], {}, "abbreviation"),
        (["2025-03-14 15:04Z", "2025-03-14 15:04"], {}, "row 2.*--timezone"),
        (["1899-12-30"], {}, "between the years"),
        (["2025-03-14"], {"timezone": "Berlin"}, "no known zone"),
        (["2025-03-14"], {"date_order": "us"}, "Choose dmy, mdy or ymd"),
    ],
)
def test_bad_times_are_explained(values, options, message):
    with pytest.raises(InputError, match=message):
        read(values, **options)


@given(
    st.lists(st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=6),
    st.sampled_from(
        [
            ("%d/%m/%Y %H:%M:%S", "dmy"),
            ("%m/%d/%y %I:%M:%S %p", "mdy"),
            ("%d %B %Y %H:%M:%S", None),
            ("%Y%m%d%H%M%S", None),
        ]
    ),
)
def test_what_python_writes_is_read_back(times, spelling):
    times = [time.replace(microsecond=0) for time in times]
    assert read([time.strftime(spelling[0]) for time in times], date_order=spelling[1]) == times
