"""From a log to results."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np

from overread.monitoring import estimates, frames, verdicts
from overread.monitoring.alarms import Alarm, find_alarms, version_changes
from overread.monitoring.charts import Accepted, Policy, draw, watch
from overread.monitoring.labels import Labelled, labelled
from overread.monitoring.log import Log
from overread.monitoring.wording import Narrator, day
from overread.results.frames import checks_frame
from overread.results.results import Results
from overread.words import listed, plural


def analyse(
    log: Log, accepted: Accepted, policy: Policy, *, recent: int, reviewed_until: date | None
) -> Results:
    """Chart a log and say what changed. Alarms that had ended by `reviewed_until` flag nothing."""
    calendar = log.calendar
    labels = [labelled(log, finding) for finding in log.findings]
    spans = estimates.spans(calendar, recent)
    with ThreadPoolExecutor(1) as beside:
        metrics = beside.submit(estimates.metrics, log, labels, spans, policy.min_patients)
        charts = draw(log, labels, accepted, policy)
        watches = watch(log, charts, policy)
        alarms = find_alarms(log, watches, policy.min_patients)
    narrator = Narrator(calendar, charts, alarms, version_changes(log, policy.min_patients))

    def is_open(alarm: Alarm) -> bool:
        return alarm.ongoing or not reviewed_until or calendar.last_day(alarm.last) > reviewed_until

    open_alarms = [alarm for alarm in alarms if is_open(alarm)]
    checks = list(verdicts.checks(log, narrator, watches, open_alarms))
    dates = {
        name: [day(calendar.first_day(periods[0])), day(calendar.last_day(periods[-1]))]
        for name, periods in spans.items()
    }
    return Results(
        kind="monitoring",
        summary=tuple(verdicts.summary(log, narrator, open_alarms, checks, watches, policy)),
        metrics=metrics.result(),
        checks=checks_frame(checks),
        tables=frames.tables(log, narrator, watches, open_alarms, policy),
        details={
            "spans": dates,
            "comparator": any(one.comparator for one in log.findings),
            "methods": _methods(log, len(watches), policy),
        },
        notes=(*_label_notes(log, labels), *_log_notes(log, narrator)),
    )


def _label_notes(log: Log, labels: Sequence[Labelled | None]) -> Iterator[str]:
    known = [one for one in labels if one is not None]
    every = log.calendar.every
    if any(one.rescaled for one in known):
        yield (
            f"Not every exam has a label. Within each {every}, the labelled exams were weighted to "
            "stand for all, flagged and unflagged apart. That assumes that, of exams with the same "
            "flag, those labelled are like the rest; if findings are labelled sooner than normal "
            "exams, set --label-delay."
        )
    if log.weight is not None:
        has_label = [one.truth >= 0 for one in log.findings if one.truth is not None]
        if unweighted := int((np.any(has_label, axis=0) & ~(log.weight > 0)).sum()):
            yield f"Left out the labels of {plural(unweighted, 'exam')} with no weight above 0."
    waiting = max((np.unique(one.timeline.period[~one.complete]).size for one in known), default=0)
    if waiting:
        yield (
            f"In {plural(waiting, every)}, only flagged or only unflagged exams have labels. "
            "Those labels count towards PPV and NPV alone."
        )


def _log_notes(log: Log, narrator: Narrator) -> Iterator[str]:
    if any(finding.flag is None for finding in log.findings):
        yield "Give --threshold to chart the alert rate, sensitivity, specificity and PPV too."
    unsteady = [
        chart.measure.title
        for chart in narrator.charts
        if chart.reference.wobble * chart.pace > 0.5 and chart.measure.kind.directions
    ]
    if unsteady:
        yield (
            f"The baseline itself varied far more than by chance in: {listed(unsteady, 3)}. Those "
            "charts allow for it, and so notice less. A steadier baseline would sharpen them."
        )
    # Gaps are worth a word only if the baseline had none, as it would at a weekday clinic.
    empty = np.flatnonzero(np.bincount(log.timeline.period) == 0)
    if empty.size and empty[0] >= log.calendar.baseline:
        yield f"The log has no exam in {listed(map(narrator.period, empty.tolist()), 3)}."


def _methods(log: Log, charts: int, policy: Policy) -> list[str]:
    noise = "sampling weights, variation between baseline periods"
    noise += " and repeated exams of a patient" if log.timeline.patient is not None else ""
    return [
        f"Each {log.calendar.every} was compared with the baseline on "
        f"{plural(charts, 'one-sided CUSUM chart')}, using the largest two-sample binomial log "
        "likelihood ratio over runs of recent periods.",
        f"Effective sample sizes allowed for {noise}.",
        f"Limits were set for at most one false alarm in {policy.false_alarm_years:g} years over "
        f"all charts, and changes under {policy.min_change:g} standard deviations were ignored.",
    ]
