"""Cutting a log's span into days, weeks or months."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from overread.arrays import Array, Ints
from overread.errors import InputError

MOST_PERIODS = 5_000
PER_YEAR = {"day": 365.25, "week": 365.25 / 7, "month": 12.0}
_STEP = {"day": "1d", "week": "1w", "month": "1mo"}


@dataclass(frozen=True)
class Calendar:
    """Periods without gaps, from the log's first day to its last. Weeks begin on Monday.

    `edges` holds each period's first day, and then the day after the log ends. The first
    `baseline` periods are the baseline; a period that straddles its end is cut in two.
    """

    every: str
    edges: tuple[date, ...]
    baseline: int

    def __len__(self) -> int:
        return len(self.edges) - 1

    def first_day(self, period: int) -> date:
        return self.edges[period]

    def last_day(self, period: int) -> date:
        return self.edges[period + 1] - timedelta(1)

    def periods_in(self, years: float) -> int:
        """Give the whole number of periods, at least one, nearest to a length of time."""
        return max(1, round(PER_YEAR[self.every] * years))

    def place(self, days: Array) -> Ints:
        """Give the period of each `datetime64[D]` day."""
        edges = np.array(self.edges, dtype="datetime64[D]").astype(np.int64)
        by_day = np.repeat(np.arange(len(self), dtype=np.int32), np.diff(edges))
        return np.asarray(by_day[days.view(np.int64) - edges[0]])


def cut(first: date, last: date, every: str, baseline_until: date | None) -> Calendar:
    """Lay periods over the days from `first` to `last`. The baseline includes its last day."""
    if baseline_until is not None and baseline_until < first:
        raise InputError(
            f"--baseline-until is {baseline_until}, but the log begins on {first}, so the baseline "
            "would be empty. Choose a later date, or give accepted results with --baseline."
        )
    days = pl.date_range(first, last, eager=True)
    end = last + timedelta(1)
    watched_from = first if baseline_until is None else min(baseline_until, last) + timedelta(1)
    starts = days.filter(days == days.dt.truncate(_STEP[every]))
    edges = sorted({first, watched_from, end, *starts})
    if len(edges) - 1 > MOST_PERIODS:
        raise InputError(
            f"The log runs from {first} to {last}, which is {len(edges) - 1:,} {every}s; the limit "
            f"is {MOST_PERIODS:,}. Choose a longer --every, or a later --baseline-from."
        )
    return Calendar(every, tuple(edges), edges.index(watched_from))
