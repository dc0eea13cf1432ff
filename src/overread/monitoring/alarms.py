"""Alarms, and the scanner, site or version that accounts for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from overread.arrays import Bools, Floats, Ints
from overread.monitoring.charts import Chart, Watch
from overread.monitoring.log import Log
from overread.monitoring.measures import Measure, Sample
from overread.stats import tallies
from overread.stats.tallies import Timeline
from overread.tables.cohort import Grouping, is_missing_group


@dataclass(frozen=True)
class Share:
    """One group's part in a change. Each pair holds the baseline's value, then the alarm's.

    `level` is the measure in the group and `rest` in all other exams; both are NaN where too few
    patients stand behind them. `z` measures how clearly the change goes away without the group.
    """

    label: str
    exams: tuple[float, float]
    level: tuple[float, float]
    rest: tuple[float, float]
    z: float


@dataclass(frozen=True)
class Alarm:
    """A change, in periods of the log's calendar. `source` is the group that accounts for it."""

    chart: Chart
    direction: int
    onset: int
    raised: int
    last: int
    ongoing: bool
    shares: tuple[Share, ...] = ()
    source: Share | None = None

    @property
    def level(self) -> float:
        return self.chart.level(self.onset, self.last)


@dataclass(frozen=True)
class VersionChange:
    """A version of the model, and the period in which it first appears or takes over again."""

    label: str
    period: int


def find_alarms(log: Log, watches: Sequence[Watch], min_patients: int) -> list[Alarm]:
    """List every alarm: those that are still going on first, then by importance."""
    alarms = []
    for watch in watches:
        chart = watch.chart
        groupings = _suspects(log, chart.measure) if watch.episodes else []
        sample = chart.measure.sample() if groupings else None
        for episode in watch.episodes:
            onset, raised, last = (
                log.timeline.baseline + period
                for period in (episode.onset, episode.raised, episode.last)
            )
            direction, ongoing = watch.rule.direction, last == len(log.calendar) - 1
            shares = tuple(
                share
                for groups in groupings
                if sample is not None
                for share in _shares(chart, sample, groups, (onset, last), direction, min_patients)
            )
            source = _source(shares)
            alarms.append(Alarm(chart, direction, onset, raised, last, ongoing, shares, source))
    return sorted(alarms, key=lambda alarm: not alarm.ongoing)


def _suspects(log: Log, measure: Measure) -> list[Grouping]:
    """Give the groupings to trace a change to. A change of case mix is its own explanation."""
    if measure.metric == "other_groups":
        return [log.groups[measure.subject]]
    return [] if measure.metric == "case_mix" else list(log.groups.values())


def _source(shares: Sequence[Share]) -> Share | None:
    """Name a group only if it stands out at the 5% level, allowing for all that were tried."""
    named = (share for share in shares if not is_missing_group(share.label))
    best = max(named, key=lambda share: share.z, default=None)
    return best if best and best.z > ndtri(1 - 0.05 / len(shares)) else None


def _by_group(
    sample: Sample, groups: Grouping, span: tuple[int, int], enough: int
) -> tuple[Floats, Bools]:
    """Tally a run of periods by group. Also mark where the group, and all others, are too few."""
    rows = sample.timeline.span(span[0], span[1] + 1)
    patient, value = sample.timeline.take(rows).patient, sample.value[rows]
    group = groups.index[rows if isinstance(sample.rows, slice) else sample.rows[rows]]
    weight = None if sample.weight is None else sample.weight[rows]
    sums = tallies.tally(Timeline(group, len(groups.labels), 0, patient), value, weight)
    inside = sums[tallies.EXAMS]
    outside = inside.sum() - inside
    if patient is not None and inside.any():
        known = ~np.isnan(value)
        inside, outside = _patients(group[known], patient[known], len(inside), enough)
    return sums, np.array([inside, outside]) < enough


def _patients(group: Ints, patient: Ints, groups: int, enough: int) -> tuple[Ints, Ints]:
    """Count no more patients than there are in each group and outside it.

    Each is counted in one of their groups, which is quick. Groups that fall short are recounted.
    """
    home = np.full(int(patient.max()) + 1, groups, np.int32)
    home[patient] = group
    inside = np.bincount(home, minlength=groups + 1)[:groups]
    outside, short = inside.sum() - inside, inside < enough
    rows = short.take(group)
    pairs = np.unique(patient[rows].astype(np.int64) * groups + group[rows])
    return np.where(short, np.bincount(pairs % groups, minlength=groups), inside), outside


def _shares(
    chart: Chart,
    sample: Sample,
    groups: Grouping,
    span: tuple[int, int],
    direction: int,
    min_patients: int,
) -> Iterator[Share]:
    """Ask of each group how much of the change is left once its exams are set aside.

    That finds a group whose own level moved, a new group, and an unusual group that grew.
    """
    spans = (0, sample.timeline.baseline - 1), span
    tallied = [_by_group(sample, groups, periods, max(min_patients, 1)) for periods in spans]
    inside = np.stack([sums for sums, _ in tallied], axis=1)
    few_inside, few_outside = np.stack([few for _, few in tallied], axis=1)
    whole = inside.sum(axis=2, keepdims=True)
    outside = whole - inside
    share = tallies.total(inside) / np.maximum(tallies.total(whole), 1e-300)
    level, rest = tallies.mean(inside), tallies.mean(outside)
    # What a group adds to the overall mean, before and during the alarm.
    pull = np.nan_to_num(share * (level - rest))
    overall = np.nan_to_num(tallies.mean(whole), nan=chart.reference.mean)
    sizes = [tallies.effective_size(sums, chart.reference, 0.0) for sums in (inside, outside)]
    variance = share**2 * overall * (1 - overall) * sum(1 / np.maximum(n, 1) for n in sizes)
    explained = direction * (pull[1] - pull[0])
    z = explained / np.sqrt(np.maximum(variance.sum(axis=0), 1e-12))
    z[explained < abs(overall[1] - overall[0]) / 2] = 0
    level[few_inside] = rest[few_outside] = share[few_inside & (share > 0)] = np.nan
    for code in np.flatnonzero(~np.isnan(level).all(axis=0)):
        exams, here, elsewhere = (
            (float(a[0, code]), float(a[1, code])) for a in (share, level, rest)
        )
        yield Share(groups.labels[code], exams, here, elsewhere, float(z[code]))


def version_changes(log: Log, min_patients: int) -> list[VersionChange]:
    """Find each version's first period, and each return of an earlier version to the majority."""
    if log.version is None:
        return []
    versions = log.groups[log.version]
    count = len(versions.labels)
    cell = log.timeline.period * count + versions.index
    exams = np.bincount(cell, minlength=len(log.calendar) * count).reshape(-1, count)
    # Failed exams often come without a version.
    named = [not is_missing_group(label) for label in versions.labels]
    exams = exams * (named & (exams.sum(axis=0) >= min_patients))
    changes: list[VersionChange] = []
    seen: set[int] = set()
    led: list[int] = []
    for period in np.flatnonzero(exams.any(axis=1)):
        present, leader = set(np.flatnonzero(exams[period]).tolist()), int(exams[period].argmax())
        back = leader in led and not exams[period, led[-1]]
        if seen:
            arrived = sorted(present - seen) + [leader] * back
            changes += [VersionChange(versions.labels[code], int(period)) for code in arrived]
        seen |= present
        if back or leader not in led:
            led.append(leader)
    return changes
