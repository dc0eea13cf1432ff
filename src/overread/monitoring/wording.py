"""What changed, since when and where, in plain sentences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from overread.monitoring.alarms import Alarm, VersionChange
from overread.monitoring.charts import Chart
from overread.monitoring.measures import PERFORMANCE
from overread.monitoring.periods import Calendar
from overread.reporting import formats
from overread.reporting.formats import percent, rate

_SIBLINGS = ("prevalence", "sensitivity", "specificity", "alert_rate", "ppv")


def day(when: date) -> str:
    """Write `7 Jul 2025`."""
    return f"{when.day} {when:%b %Y}"


def shown(chart: Chart, value: float) -> str:
    """Write a level of a chart's measure."""
    return formats.number(value) if chart.measure.metric == "auroc" else percent(value)


@dataclass(frozen=True)
class Narrator:
    """Puts alarms into words, in the light of the other charts and the model's versions."""

    calendar: Calendar
    charts: Sequence[Chart]
    alarms: Sequence[Alarm]
    versions: Sequence[VersionChange]

    def period(self, index: int) -> str:
        """Write `7 Jul 2025`, `the week of 7 Jul 2025` or `July 2025`."""
        first = self.calendar.first_day(index)
        if self.calendar.every == "month":
            return f"{first:%B %Y}"
        return day(first) if self.calendar.every == "day" else f"the week of {day(first)}"

    def what(self, alarm: Alarm) -> str:
        """Say what changed and when."""
        chart = alarm.chart
        usual = shown(chart, chart.reference.mean)
        usual = f"the accepted {usual}" if chart.accepted else usual
        verb = "rose" if alarm.direction > 0 else "fell"
        change = f"{chart.measure.title} {verb} from {usual} to {shown(chart, alarm.level)}"
        start = self.period(alarm.onset)
        if alarm.ongoing:
            return f"{change}, starting about {start}."
        if alarm.onset == alarm.last:
            return f"{change} {'on' if self.calendar.every == 'day' else 'in'} {start} only."
        return f"{change}, from {start} to {self.period(alarm.last)}; that alarm has ended."

    def where(self, alarm: Alarm) -> str:
        """Say which group accounts for a change, and which version came with it."""
        chart, source, parts = alarm.chart, alarm.source, []
        if source is not None:
            grew = source.exams[1] > 1.5 * source.exams[0] > 0
            detail = ", which is new" if source.exams[0] == 0 else ""
            if grew:
                detail = f", which grew from {percent(source.exams[0], 0)} of these exams"
                detail += f" to {percent(source.exams[1], 0)}"
            known = not math.isnan(source.level[1] + source.rest[1])
            if known and chart.measure.metric != "other_groups":
                here, elsewhere = shown(chart, source.level[1]), shown(chart, source.rest[1])
                detail += f": {here} there, {elsewhere} elsewhere"
            parts.append(f"It comes from {source.label}{detail}.")
        elif alarm.shares:
            parts.append("No single group clearly accounts for it.")
        # An onset is an estimate, so a version that came a little later is still a suspect.
        near = [v for v in self.versions if alarm.onset - 2 <= v.period <= alarm.raised]
        version = min(near, key=lambda v: abs(v.period - alarm.onset), default=None)
        if version and (source is None or source.label != version.label):
            name = version.label.partition("=")[2]
            parts.append(f"Version {name} came into use in {self.period(version.period)}.")
        return " ".join(parts)

    def why(self, alarm: Alarm) -> str:
        """Tell a PPV or alert rate that followed prevalence from one that followed the model."""
        measure = alarm.chart.measure
        if measure.metric not in ("ppv", "alert_rate"):
            return ""
        if is_silent(alarm):
            return "It has stopped firing."
        siblings = {
            c.measure.metric: c for c in self.charts if c.measure.finding == measure.finding
        }
        usual = {m: siblings[m].reference.mean if m in siblings else math.nan for m in _SIBLINGS}
        now = {
            m: siblings[m].level(alarm.onset, alarm.last) if m in siblings else math.nan
            for m in _SIBLINGS
        }
        true_alerts = now["prevalence"] * usual["sensitivity"]
        alerts = true_alerts + (1 - now["prevalence"]) * (1 - usual["specificity"])
        if not alerts > 0:
            return _without_prevalence(usual, now) if measure.metric == "ppv" else ""
        expected = true_alerts / alerts if measure.metric == "ppv" else alerts
        prevalence = f"{percent(now['prevalence'])}"
        if not math.isnan(usual["prevalence"]):
            prevalence += f" (baseline {percent(usual['prevalence'])})"
        lead = (
            f"At the prevalence of {prevalence}, an unchanged model would give {percent(expected)}"
        )
        if any(self._explains(other, alarm) for other in self.alarms):
            return f"{lead}; the model also got worse."
        if (
            abs(now[measure.metric] - expected)
            < abs(now[measure.metric] - usual[measure.metric]) / 2
        ):
            return f"{lead}: this follows prevalence, with no sign that the model got worse."
        return f"{lead}, so prevalence does not explain it."

    @staticmethod
    def _explains(other: Alarm, alarm: Alarm) -> bool:
        measure = other.chart.measure
        return (
            measure.kind.code == PERFORMANCE
            and measure.finding == alarm.chart.measure.finding
            and other.onset <= alarm.last
            and alarm.onset <= other.last
        )

    def story(self, alarm: Alarm) -> str:
        """Say what changed, since when, where and why."""
        return " ".join(filter(None, (self.what(alarm), self.where(alarm), self.why(alarm))))


def is_silent(alarm: Alarm) -> bool:
    """Tell whether an alarm is about a finding or class that has all but stopped firing."""
    chart = alarm.chart
    # The first periods may hold days from before it stopped.
    lately = chart.level((alarm.onset + alarm.last + 1) // 2, alarm.last)
    return chart.measure.metric == "alert_rate" and lately < chart.reference.mean / 20


def _without_prevalence(usual: dict[str, float], now: dict[str, float]) -> str:
    """With only alerts labelled, the false alerts per exam are the best clue to the cause."""
    before, after = (1000 * level["alert_rate"] * (1 - level["ppv"]) for level in (usual, now))
    unknown = "Without labels for unflagged exams, prevalence and sensitivity are unknown."
    if math.isnan(before + after):
        return unknown
    return f"False alerts per 1,000 exams went from {rate(before)} to {rate(after)}. {unknown}"
