"""The tables that the monitoring report draws."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from overread.arrays import Floats
from overread.monitoring.alarms import Alarm
from overread.monitoring.charts import Chart, Policy, Watch
from overread.monitoring.log import Log
from overread.monitoring.periods import Calendar
from overread.monitoring.wording import Narrator
from overread.results.frames import conform
from overread.stats import cusum, tallies
from overread.stats.proportions import exact_interval

# Each horizon's length in years.
HORIZONS = {"month": 1 / 12, "quarter": 1 / 4, "year": 1.0}


def _schema(text: str, numbers: str = "", counts: str = "") -> pl.Schema:
    kinds = ((text, pl.String()), (numbers, pl.Float64()), (counts, pl.Int64()))
    return pl.Schema({name: kind for names, kind in kinds for name in names.split()})


_CHARTS = _schema(
    "chart code metric finding direction",
    "baseline tolerance limit noticed_in_month noticed_in_quarter noticed_in_year",
)
_POINTS = _schema("chart start end", "estimate low high", "n")
_CUSUM = _schema("chart direction end", "evidence limit")
_ALARMS = _schema(
    "chart code metric finding direction since raised until status source message", "baseline level"
)
_SOURCES = _schema(
    "chart since group", "share_before share_during before during elsewhere", "accounts"
)


def tables(
    log: Log,
    narrator: Narrator,
    watches: Sequence[Watch],
    open_alarms: Sequence[Alarm],
    policy: Policy,
) -> dict[str, pl.DataFrame]:
    """Lay out the charts, their points and evidence, the alarms and their sources."""
    calendar = log.calendar
    starts = pl.Series("start", calendar.edges[:-1]).cast(pl.String)
    ends = pl.Series("end", [calendar.last_day(t) for t in range(len(calendar))]).cast(pl.String)
    exams = np.bincount(log.timeline.period, minlength=len(calendar))
    stage = np.where(np.arange(len(calendar)) < calendar.baseline, "baseline", "monitored")
    versions = [{"version": v.label, "start": starts[v.period]} for v in narrator.versions]
    points = (_points(chart, starts, ends, policy.min_patients) for chart in narrator.charts)
    paths = (_path(watch, ends[calendar.baseline :]) for watch in watches)
    return {
        "periods": pl.DataFrame({"start": starts, "end": ends, "stage": stage, "exams": exams}),
        "charts": conform(_CHARTS, _chart_rows(calendar, narrator.charts, watches)),
        "points": pl.concat([conform(_POINTS), *points]),
        "cusum": pl.concat([conform(_CUSUM), *paths]),
        "alarms": conform(_ALARMS, (_alarm_row(narrator, a, open_alarms) for a in narrator.alarms)),
        "sources": conform(_SOURCES, _source_rows(calendar, narrator.alarms)),
        "versions": conform(_schema("version start"), versions),
    }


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


def _points(chart: Chart, starts: pl.Series, ends: pl.Series, min_patients: int) -> pl.DataFrame:
    runs = list(_runs(chart.sums[tallies.PATIENTS], min_patients))
    first, last = np.array(runs, dtype=np.int64).reshape(-1, 2).T
    running = np.pad(np.cumsum(chart.sums, axis=1), ((0, 0), (1, 0)))
    sums = running[:, last + 1] - running[:, first]
    level = tallies.mean(sums)
    low, high = exact_interval(level, tallies.effective_size(sums, chart.reference, 0.0), 0.95)
    columns = {"start": starts.gather(first), "end": ends.gather(last), "n": sums[tallies.EXAMS]}
    frame = pl.DataFrame({**columns, "estimate": level, "low": low, "high": high})
    return conform(_POINTS, frame.with_columns(chart=pl.lit(chart.measure.title)))


def _path(watch: Watch, ends: pl.Series) -> pl.DataFrame:
    frame = pl.DataFrame({"end": ends, "evidence": watch.path}).with_columns(
        chart=pl.lit(watch.chart.measure.title),
        direction=pl.lit(_direction(watch.rule.direction)),
        limit=watch.rule.limit,
    )
    return conform(_CUSUM, frame)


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
