"""The tables that the monitoring report draws."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from overread.arrays import Array, Floats
from overread.monitoring.alarms import Alarm
from overread.monitoring.charts import Chart, Policy, Watch
from overread.monitoring.log import Log
from overread.monitoring.periods import Calendar
from overread.monitoring.wording import Narrator
from overread.results.frames import conform, schema_of
from overread.stats import cusum, tallies
from overread.stats.proportions import exact_interval

# Each horizon's length in years.
HORIZONS = {"month": 1 / 12, "quarter": 1 / 4, "year": 1.0}


_TEXT, _REAL, _WHOLE = pl.String, pl.Float64, pl.Int64
_CHARTS = schema_of(
    ("chart code metric finding direction", _TEXT),
    ("baseline tolerance limit noticed_in_month noticed_in_quarter noticed_in_year", _REAL),
)
_POINTS = schema_of(("chart start end", _TEXT), ("estimate low high", _REAL), ("n", _WHOLE))
_CUSUM = schema_of(("chart direction end", _TEXT), ("evidence limit", _REAL))
_ALARMS = schema_of(
    ("chart code metric finding direction since raised until status source message", _TEXT),
    ("baseline level", _REAL),
)
_SOURCES = schema_of(
    ("chart since group", _TEXT),
    ("share_before share_during before during elsewhere", _REAL),
    ("accounts", _WHOLE),
)
_VERSIONS = schema_of(("version start", _TEXT))


def tables(
    log: Log,
    narrator: Narrator,
    watches: Sequence[Watch],
    open_alarms: Sequence[Alarm],
    policy: Policy,
) -> dict[str, pl.DataFrame]:
    """Lay out the charts, their points and evidence, the alarms and their sources."""
    calendar = log.calendar
    starts = np.array([str(day) for day in calendar.edges[:-1]])
    ends = np.array([str(calendar.last_day(period)) for period in range(len(calendar))])
    exams = np.bincount(log.timeline.period, minlength=len(calendar))
    stage = np.where(np.arange(len(calendar)) < calendar.baseline, "baseline", "monitored")
    versions = [{"version": v.label, "start": str(starts[v.period])} for v in narrator.versions]
    points = (_points(chart, starts, ends, policy.min_patients) for chart in narrator.charts)
    paths = (_path(watch, ends[calendar.baseline :]) for watch in watches)
    return {
        "periods": pl.DataFrame({"start": starts, "end": ends, "stage": stage, "exams": exams}),
        "charts": conform(_CHARTS, _chart_rows(calendar, narrator.charts, watches)),
        "points": _stacked(_POINTS, list(points)),
        "cusum": _stacked(_CUSUM, list(paths)),
        "alarms": conform(_ALARMS, (_alarm_row(narrator, a, open_alarms) for a in narrator.alarms)),
        "sources": conform(_SOURCES, _source_rows(calendar, narrator.alarms)),
        "versions": conform(_VERSIONS, versions),
    }


def _stacked(schema: pl.Schema, parts: Sequence[dict[str, Array]]) -> pl.DataFrame:
    columns = {name: np.concatenate([part[name] for part in parts]) for name in schema if parts}
    return conform(schema, pl.DataFrame(columns))


def _direction(sign: int) -> str:
    return "rise" if sign > 0 else "fall"


def _labels(chart: Chart) -> dict[str, Any]:
    measure = chart.measure
    names = {"chart": measure.title, "metric": measure.metric, "finding": measure.finding}
    return {**names, "code": measure.kind.code, "baseline": chart.reference.mean}


def _chart_rows(
    calendar: Calendar, charts: Sequence[Chart], watches: Sequence[Watch]
) -> Iterator[dict[str, Any]]:
    for watch in watches:
        chart, rule = watch.chart, watch.rule
        noticed = {
            f"noticed_in_{name}": cusum.noticeable(
                chart.reference, calendar.periods_in(years) * chart.pace, rule
            )
            for name, years in HORIZONS.items()
        }
        settings = {"tolerance": rule.tolerance, "limit": rule.limit}
        yield {**_labels(chart), "direction": _direction(rule.direction), **settings, **noticed}
    yield from (_labels(chart) for chart in charts if not chart.measure.kind.directions)


def _runs(patients: Floats, least: int) -> Iterator[tuple[int, int]]:
    """Join neighbouring periods until each run has enough patients to be shown."""
    first, seen = 0, 0.0
    for period, count in enumerate(patients.tolist()):
        first = first if seen else period
        seen += count
        if seen >= max(least, 1):
            yield first, period
            seen = 0


def _points(chart: Chart, starts: Array, ends: Array, min_patients: int) -> dict[str, Array]:
    runs = list(_runs(chart.sums[tallies.PATIENTS], min_patients))
    first, last = np.array(runs, dtype=np.int64).reshape(-1, 2).T
    running = np.pad(np.cumsum(chart.sums, axis=1), ((0, 0), (1, 0)))
    sums = running[:, last + 1] - running[:, first]
    level = tallies.mean(sums)
    low, high = exact_interval(level, tallies.effective_size(sums, chart.reference, 0.0), 0.95)
    where = {
        "chart": np.full(len(runs), chart.measure.title),
        "start": starts[first],
        "end": ends[last],
    }
    return {**where, "estimate": level, "low": low, "high": high, "n": sums[tallies.EXAMS]}


def _path(watch: Watch, ends: Array) -> dict[str, Array]:
    fixed = {
        "chart": watch.chart.measure.title,
        "direction": _direction(watch.rule.direction),
        "limit": watch.rule.limit,
    }
    columns = {name: np.full(len(ends), value) for name, value in fixed.items()}
    return {**columns, "end": ends, "evidence": watch.path}


def _alarm_row(narrator: Narrator, alarm: Alarm, open_alarms: Sequence[Alarm]) -> dict[str, Any]:
    calendar = narrator.calendar
    ended = "ended" if any(alarm is other for other in open_alarms) else "reviewed"
    return {
        **_labels(alarm.chart),
        "direction": _direction(alarm.direction),
        "since": str(calendar.first_day(alarm.onset)),
        "raised": str(calendar.last_day(alarm.raised)),
        "until": str(calendar.last_day(alarm.last)),
        "status": "ongoing" if alarm.ongoing else ended,
        "source": alarm.source.label if alarm.source else None,
        "message": narrator.story(alarm),
        "level": alarm.level,
    }


def _source_rows(calendar: Calendar, alarms: Sequence[Alarm]) -> Iterator[dict[str, Any]]:
    for alarm in alarms:
        for share in alarm.shares:
            if not math.isnan(share.level[1]):
                yield {
                    "chart": alarm.chart.measure.title,
                    "since": str(calendar.first_day(alarm.onset)),
                    "group": share.label,
                    "share_before": share.exams[0],
                    "share_during": share.exams[1],
                    "before": share.level[0],
                    "during": share.level[1],
                    "elsewhere": share.rest[1],
                    "accounts": int(share is alarm.source),
                }
