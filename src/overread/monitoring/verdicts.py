"""The checks and the summary of a monitoring run."""

import math
from collections.abc import Iterator, Sequence

from overread.monitoring.alarms import Alarm
from overread.monitoring.charts import Policy, Watch
from overread.monitoring.log import Finding, Log
from overread.monitoring.measures import DRIFT, PERFORMANCE
from overread.monitoring.periods import Calendar
from overread.monitoring.wording import Narrator, day, is_silent, shown
from overread.results.check import Check, Status
from overread.stats import cusum, tallies
from overread.words import listed, plural

_TOLD_IN_FULL = {PERFORMANCE: 2, DRIFT: 3}


def checks(
    log: Log, narrator: Narrator, watches: Sequence[Watch], open_alarms: Sequence[Alarm]
) -> Iterator[Check]:
    """Give each finding a check on performance and on drift, and the whole log one on drift."""
    no_drift = "Drift is judged against a period of the log. Name it with --baseline-until."
    no_drift = "The model gave no output in the baseline." if log.timeline.baseline else no_drift
    reasons = {(PERFORMANCE, one.name): _no_performance(one) for one in log.findings}
    reasons |= {(DRIFT, name): no_drift for name in (None, *(one.name for one in log.findings))}
    for (code, name), reason in reasons.items():
        mine = [
            watch
            for watch in watches
            if (watch.chart.measure.kind.code, watch.chart.measure.finding) == (code, name)
            and watch.chart.sums[tallies.EXAMS, log.timeline.baseline :].any()
        ]
        alarms = [alarm for alarm in open_alarms if any(alarm.chart is w.chart for w in mine)]
        yield Check(code, *_outcome(narrator, mine, alarms, reason), finding=name)
    for alarm in filter(is_silent, open_alarms):
        name = alarm.chart.measure.finding
        yield Check("silent-class", "flagged", narrator.story(alarm), finding=name)
    for finding in log.findings:
        if finding.flag is not None and not (finding.flag == 1).any():
            message = "No exam in the whole log is flagged. Check the threshold and the column."
            yield Check("silent-class", "flagged", message, finding=finding.name)


def _no_performance(finding: Finding) -> str:
    if finding.truth is None:
        return "The log has no labels. Add them with --label or --truth when they arrive."
    return (
        "Performance needs labels for flagged and unflagged exams, in the baseline and since. "
        "Accepted results can stand in for the baseline's: give them with --baseline."
    )


def _outcome(
    narrator: Narrator, watches: Sequence[Watch], alarms: Sequence[Alarm], unwatched: str
) -> tuple[Status, str]:
    calendar = narrator.calendar
    if calendar.baseline == len(calendar):
        return "skipped", "The log has no exam after the baseline yet."
    if not watches:
        return "skipped", unwatched
    if alarms:
        more = f" {plural(len(alarms) - 1, 'more alarm')} of this kind." * (len(alarms) > 1)
        return "flagged", narrator.what(alarms[0]) + more
    if all(_is_blind(calendar, watch) for watch in watches):
        return (
            "skipped",
            "There are too few exams or labels for any change to show, even in a year.",
        )
    last = max(int(watch.chart.sums[tallies.EXAMS].nonzero()[0][-1]) for watch in watches)
    return "passed", f"No open alarm, with data up to {day(calendar.last_day(last))}."


def _is_blind(calendar: Calendar, watch: Watch) -> bool:
    size = calendar.periods_in(1) * watch.chart.pace
    return math.isnan(cusum.noticeable(watch.chart.reference, size, watch.rule))


def summary(
    log: Log,
    narrator: Narrator,
    open_alarms: Sequence[Alarm],
    found: Sequence[Check],
    watches: Sequence[Watch],
    policy: Policy,
) -> Iterator[str]:
    """Lead with what changed; end with what was watched and what it could have shown."""
    for code, label in ((PERFORMANCE, "Performance drop"), (DRIFT, "Drift")):
        alarms = [alarm for alarm in open_alarms if alarm.chart.measure.kind.code == code]
        told, rest = alarms[: _TOLD_IN_FULL[code]], alarms[_TOLD_IN_FULL[code] :]
        yield from (f"{label}: {_lowered(narrator.story(alarm))}" for alarm in told)
        if rest:
            titles = dict.fromkeys(_lowered(alarm.chart.measure.title) for alarm in rest)
            yield f"Also changed: {listed(titles, 3)}."
    yield from _quiet(found)
    if reviewed := len(narrator.alarms) - len(open_alarms):
        yield f"{plural(reviewed, 'earlier alarm')} ended and had been reviewed."
    if narrator.versions:
        latest = narrator.versions[-1]
        times = f"The model's version changed {plural(len(narrator.versions), 'time')}, last"
        lead = times if len(narrator.versions) > 1 else "The model's version changed"
        yield f"{lead} to {latest.label.partition('=')[2]} in {narrator.period(latest.period)}."
    if any(finding.comparator for finding in log.findings):
        yield "The labels are a comparator, not a reference standard: the figures show agreement."
    yield _extent(log, policy)
    yield from _reach(log, watches)


def _lowered(title: str) -> str:
    return title if title[:2].isupper() else title[0].lower() + title[1:]


def _quiet(found: Sequence[Check]) -> Iterator[str]:
    for code, name in ((PERFORMANCE, "Performance"), (DRIFT, "Drift")):
        mine = [check for check in found if check.code == code]
        statuses = {check.status for check in mine}
        if statuses == {"skipped"}:
            yield f"{name} was not judged. {mine[0].message}"
        elif "flagged" not in statuses:
            passed = next(check for check in mine if check.status == "passed")
            nothing = "No drop in performance" if code == PERFORMANCE else "No drift"
            yield f"{nothing} was found, {passed.message.partition(', ')[2]}"


def _extent(log: Log, policy: Policy) -> str:
    calendar, before = log.calendar, log.timeline.start(log.timeline.baseline)
    since, last = len(log.timeline.period) - before, day(calendar.last_day(len(calendar) - 1))
    if not since:
        return f"The baseline has {plural(before, 'exam')} so far, up to {last}."
    base = f"{plural(before, 'exam')} before them" if before else "the accepted results"
    return (
        f"{plural(since, 'exam')} from {day(calendar.first_day(calendar.baseline))} to {last} were "
        f"compared with {base}, {calendar.every} by {calendar.every}. All charts together are set "
        f"to raise at most one false alarm in {policy.false_alarm_years:g} "
        f"{'year' if policy.false_alarm_years == 1 else 'years'} on average."
    )


def _reach(log: Log, watches: Sequence[Watch]) -> Iterator[str]:
    """Say how large a change of the foremost measure would be noticed, and how soon."""
    if not watches:
        return
    watch, calendar = watches[0], log.calendar
    watch = next(
        (w for w in watches if w.chart.measure.metric in ("sensitivity", "alert_rate")), watch
    )
    chart, reaches, smallest = watch.chart, [], math.inf
    for periods in (calendar.periods_in(1 / 12), calendar.periods_in(1 / 4)):
        level = cusum.noticeable(chart.reference, periods * chart.pace, watch.rule)
        # With many exams, waiting longer shows little more.
        change = abs(level - chart.reference.mean)
        if change < 0.9 * smallest:
            smallest = change
            reaches.append(f"to {shown(chart, level)} within {plural(periods, calendar.every)}")
    title, usual = _lowered(chart.measure.title), shown(chart, chart.reference.mean)
    if reaches:
        move = "rise" if watch.rule.direction > 0 else "fall"
        yield f"A {move} in {title} from {usual} would usually be noticed: {', or '.join(reaches)}."
    else:
        yield f"There are too few exams to notice any change in {title} within three months."
