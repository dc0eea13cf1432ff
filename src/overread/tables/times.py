"""Dates and times as hospital systems and spreadsheets write them.

A value's spelling is turned into a format, and Polars then reads every value that shares it. So a
column costs one pass for each spelling in it.
"""

import re
from collections.abc import Callable
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import polars as pl

from overread.errors import InputError
from overread.tables.reading import Table

_Error = Callable[[int, str], InputError]

MOST_SPELLINGS = 40
YEARS = (1970, 2200)

_TIME = pl.Datetime("us")
_ORDERS = ("dmy", "mdy", "ymd")
_MONTH = r"[A-Za-z]{3,9}"
_CLOCK = (
    r"(?:(?P<gap>T|_|,? +(?:at |- )?)\d{1,2}:\d\d(?P<seconds>:\d\d(?P<fraction>[.,]\d+)?)?"
    r"(?P<half> ?[AaPp][Mm])?(?P<zone> ?(?:UTC|GMT)?(?:Z|[+-]\d\d(?::?\d\d)?)?))?"
)
_WRITTEN = re.compile(
    r"(?P<weekday>(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<a>\d{{4}}|\d\d?|{_MONTH})(?P<ab>[-/. ] ?)(?P<b>\d\d?|{_MONTH})(?P<bc>[-/., ] ?)"
    rf"(?P<c>\d{{4}}|\d\d?){_CLOCK}"
)
# DICOM and HL7 run the digits together.
_PACKED = re.compile(
    r"(?:19|20|21)\d\d[01]\d[0-3]\d(?:(?P<gap>[T_ ]?)\d{4}(?P<seconds>\d\d(?P<fraction>\.\d+)?)?"
    r"(?P<zone>(?:Z|[+-]\d{4})?))?"
)
_NUMBER = re.compile(r"(?P<whole>\d{5}|\d{9,10}|\d{12,13})(?:[.,]\d+)?")
_SPREADSHEET_DAYS_TO_1970 = 25_569


class _UnreadableError(Exception):
    """The value in `row` is no time under the date order that was tried."""

    def __init__(self, row: int) -> None:
        self.row = row


def read_times(
    table: Table, column: str, *, date_order: str | None = None, timezone: str | None = None
) -> pl.Series:
    """Read a column as local times without a zone; empty cells are null.

    Parameters
    ----------
    date_order
        `dmy`, `mdy` or `ymd`. It is needed only when the whole column reads in more than one way.
    timezone
        The local zone, such as `Europe/Berlin`. Times that carry an offset are converted to it
        (to UTC if none is given), and the others are taken to be local already.
    """
    order = date_order and date_order.lower()
    if order is not None and order not in _ORDERS:
        raise InputError(f"--date-order is {date_order!r}. Choose dmy, mdy or ymd.")
    _check_zone(timezone)
    stored = table.frame[table.column(column)]

    def error(row: int, problem: str) -> InputError:
        return table.error(row, f"column {column!r} holds {str(stored[row])[:60]!r}, {problem}")

    if isinstance(stored.dtype, pl.Datetime | pl.Date):
        times = _local(stored, timezone)
    else:
        times = _from_text(table.text(column), order, timezone, error)
    outside = ~times.is_between(datetime(YEARS[0], 1, 1), datetime(YEARS[1], 1, 1))
    if outside.any():
        problem = f"which is not between the years {YEARS[0]} and {YEARS[1]}. Correct or empty it."
        raise error(outside.arg_true()[0], problem)
    return times


def _check_zone(timezone: str | None) -> None:
    try:
        if timezone is not None:
            ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"--timezone is {timezone!r}, which is no known zone. "
            "Give a name such as Europe/Berlin, America/Chicago or UTC."
        ) from None


def _local(times: pl.Series, timezone: str | None) -> pl.Series:
    if getattr(times.dtype, "time_zone", None):
        times = times.dt.convert_time_zone(timezone or "UTC").dt.replace_time_zone(None)
    return times.cast(_TIME)


def _from_text(
    text: pl.Series, date_order: str | None, timezone: str | None, error: _Error
) -> pl.Series:
    """Read the text under each date order that could apply, and insist on one reading."""
    readings: dict[str, pl.Series] = {}
    failures = []
    for order in [date_order] if date_order else _ORDERS:
        # Only a two-digit year can make 01/02/03 year-first, and then it is written with dashes.
        if not date_order and order == "ymd" and not text.str.contains(r"^\d\d-\d\d-\d\d\b").any():
            continue
        try:
            readings[order], depends, zoned = _read(text, order, timezone)
        except _UnreadableError as failure:
            failures.append(failure.row)
            continue
        if timezone is None and len(zoned) > 1:
            problem = (
                "which has no time zone, while other times have one. "
                "Name the zone of the times that lack it with --timezone."
            )
            raise error(zoned[False], problem)
        if not depends:
            break
    if not readings:
        raise error(max(failures), _unreadable(text, failures, date_order))
    (first, times), *others = readings.items()
    for other, rival in others:
        if (differing := (times != rival).arg_true()).len():
            row = differing[0]
            problem = (
                f"which could be {times[row]:%d %B %Y} or {rival[row]:%d %B %Y}. "
                f"Say which with --date-order {first} or --date-order {other}."
            )
            raise error(row, problem)
    return times


def _unreadable(text: pl.Series, failures: list[int], date_order: str | None) -> str:
    if re.search(r"\d (?![AP]M|UTC|GMT)[A-Z]{2,5}$|[AP]M [A-Z]{2,5}$", text[max(failures)]):
        return (
            "whose zone is an abbreviation, and those differ between countries. "
            "Export an offset such as -05:00, or local times without a zone."
        )
    if len(set(failures)) > 1:
        return (
            f"which is no date in the order that {text[min(failures)]!r} needs. "
            "Write every date in one order, best as 2025-01-31."
        )
    order = f" with --date-order {date_order}" if date_order else ""
    return f"which is no date or time{order}. Write it like 2025-01-31 or 2025-01-31 14:05."


def _read(
    text: pl.Series, order: str, timezone: str | None
) -> tuple[pl.Series, bool, dict[bool, int]]:
    """Give the times, whether `order` mattered, and a row with a zone and one without, if any."""
    left = pl.DataFrame({"text": text}).with_row_index("row").drop_nulls()
    times = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    depends = False
    zoned: dict[bool, int] = {}
    for _ in range(MOST_SPELLINGS):
        if left.is_empty():
            break
        row, example = left.row(0)
        parsed = _parse_like(example, left["text"], order)
        if parsed is None or parsed[0] is None:
            raise _UnreadableError(row)
        written = _WRITTEN.fullmatch(example)
        depends |= bool(
            written and (written["a"] + written["b"]).isdigit() and len(written["a"]) < 3
        )
        # A bare date has no hour that a zone could move.
        if getattr(parsed.dtype, "time_zone", None) or len(example) > len("2025-01-31"):
            zoned.setdefault(getattr(parsed.dtype, "time_zone", None) is not None, row)
        times.scatter(left["row"], _local(parsed, timezone).to_physical())
        left = left.filter(parsed.is_null())
    if not left.is_empty():
        raise _UnreadableError(left["row"][0])
    return times.cast(_TIME), depends, zoned


def _parse_like(example: str, text: pl.Series, order: str) -> pl.Series | None:
    """Read the values that are spelled like `example`; the others are null."""
    if match := _PACKED.fullmatch(example):
        clock = "" if match["gap"] is None else f"{match['gap']}%H%M{_seconds(match, '')}"
        # Without separators only the length tells 8 digits of a date from 10 of a timestamp.
        digits = re.split(r"\D", example)[0]
        text = text.set(~text.str.contains(rf"^\d{{{len(digits)}}}(?:\D|$)"), None)
        return _parse(text, f"%Y%m%d{clock}", match["zone"] or "")
    if match := _NUMBER.fullmatch(example):
        return _from_number(text, len(match["whole"]))
    if not (match := _WRITTEN.fullmatch(example)):
        return None
    spelling = _date_format(match, order)
    if match["gap"] is not None:
        half = (match["half"] or "")[:-2] + "%p" * bool(match["half"])
        spelling += f"{match['gap']}{'%I' if half else '%H'}:%M{_seconds(match, ':')}{half}"
    if (match["fraction"] or "").startswith(","):
        text = text.str.replace(r"(:\d\d),(\d)", "${1}.${2}")
    times = _parse(text, spelling, match["zone"] or "")
    # %Y also takes the 25 of 31/01/25, or the 01 of 01-02-25, for a year.
    return times.set(times.dt.year() < 100, None) if "%Y" in spelling else times


def _seconds(match: re.Match[str], separator: str) -> str:
    return f"{separator}%S{'%.f' if match['fraction'] else ''}" if match["seconds"] else ""


def _date_format(match: re.Match[str], order: str) -> str:
    a, b, c = match["a"], match["b"], match["c"]
    if a.isalpha():
        order = "mdy"
    elif len(a) == 4:
        order = "ymd"
    elif b.isalpha() and order != "ymd":
        order = "dmy"
    written = dict(zip(order, (a, b, c), strict=True))
    codes = {
        "d": "%d",
        "m": "%B" if written["m"].isalpha() else "%m",
        "y": "%Y" if len(written["y"]) == 4 else "%y",
    }
    weekday = re.sub(r"[A-Za-z]+", "%A", match["weekday"] or "")
    first, second, third = (codes[part] for part in order)
    return f"{weekday}{first}{match['ab']}{second}{match['bc']}{third}"


def _parse(text: pl.Series, spelling: str, zone: str) -> pl.Series:
    offset = re.sub(r"Z|[+-].*", "%#z", zone)
    times = text.str.to_datetime(spelling + offset, time_unit="us", strict=False, cache=False)
    return times.dt.replace_time_zone("UTC") if zone.strip() in ("UTC", "GMT") else times


def _from_number(text: pl.Series, digits: int) -> pl.Series:
    """Read a spreadsheet's days since 1899, or seconds or milliseconds since 1970 in UTC."""
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    number = number.set(~number.is_between(10 ** (digits - 1), 10**digits, closed="left"), None)
    if digits == 5:
        seconds = ((number - _SPREADSHEET_DAYS_TO_1970) * 86_400).round()
        return (seconds.cast(pl.Int64) * 1_000_000).cast(_TIME)
    micro = number * (1_000_000 if digits <= 10 else 1_000)
    return micro.round().cast(pl.Int64).cast(_TIME).dt.replace_time_zone("UTC")
