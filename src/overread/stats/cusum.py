"""CUSUM charts for a change of unknown size from a baseline that is itself a sample.

Page's CUSUM is the largest log likelihood ratio over all runs of periods that end now. Here each
run's ratio is the two-sample one, run against baseline, at the change that fits best. So no size
of change has to be guessed, periods may differ in size, and no amount of later data can be
surer than the baseline allows. With nothing changed, such a chart passes a limit h less than once
in exp(h) periods (tests/monitoring/test_budget.py measures this), which makes a budget of false
alarms easy to share among charts.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import rel_entr

from overread.arrays import Floats, Ints
from overread.stats.tallies import Reference, effective_size, mean, total


@dataclass(frozen=True)
class Rule:
    """A chart alarms on `limit` evidence of a rise (+1) or fall (-1) past `tolerance`."""

    direction: int
    tolerance: float
    limit: float


@dataclass(frozen=True)
class Episode:
    """One alarm, in periods counted from the first one monitored.

    The change most likely began in `onset`, the chart reached its limit in `raised`, and `last`
    is the last period that still showed it.
    """

    onset: int
    raised: int
    last: int


def limit(periods_between_false_alarms: float, share: float) -> float:
    """Give the limit of a chart that may spend `share` of the budget of false alarms."""
    return math.log(periods_between_false_alarms / share)


def evidence(
    level: Floats, size: Floats, base: Floats | float, base_size: Floats | float, rule: Rule
) -> Floats:
    """Give the log likelihood ratio for a change from `base` to `level`.

    The alternative is a change of at least twice the tolerance, so a change within the tolerance
    is no evidence however many exams show it.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        pooled = (level * size + base * base_size) / (size + base_size)
        pooled = np.clip(pooled, 1e-15, 1 - 1e-15)
        ratio = size * _divergence(level, pooled) + base_size * _divergence(base, pooled)
        change = rule.direction * (level - base)
        # The log likelihood is close to a parabola, which is read at the nearest allowed change.
        stretch = np.maximum(1, 2 * rule.tolerance / change)
        return np.where(change > rule.tolerance, ratio * stretch * (2 - stretch), 0.0)


def _divergence(level: Floats | float, other: Floats) -> Floats:
    return np.asarray(rel_entr(level, other) + rel_entr(1 - level, 1 - other))


@cache
def _lengths(periods: int) -> Ints:
    """Give the lengths of run to try: all short ones, then steps of a fifth."""
    steps = np.arange(math.ceil(math.log(max(periods, 2), 1.2)) + 1)
    return np.unique(np.round(1.2**steps).astype(np.int64))


class Cusum:
    """The monitored periods of one measure, ready to be compared with its reference.

    Parameters
    ----------
    sums
        The measure's tally over the monitored periods.
    """

    def __init__(self, sums: Floats, reference: Reference) -> None:
        self.reference = reference
        self.periods = sums.shape[1]
        self._running = np.zeros((len(sums) + 1, self.periods + 1))
        np.cumsum(np.vstack([sums, total(sums) ** 2]), axis=1, out=self._running[:, 1:])
        self._stops = np.arange(1, self.periods + 1)[:, None]
        self._starts = np.maximum(self._stops - _lengths(self.periods), 0)
        self._runs = self.run(self._starts, self._stops)

    def run(self, start: Ints | int, stop: Ints | int) -> tuple[Floats, Floats]:
        """Give the mean and effective size of the periods from `start` up to before `stop`."""
        start, stop = np.broadcast_arrays(start, stop)
        sums = self._running[:, stop] - self._running[:, start]
        return mean(sums), effective_size(sums, self.reference, sums[-1])

    def watch(self, rule: Rule) -> tuple[Floats, list[Episode]]:
        """Give the chart's value in each period, and its alarms.

        An alarm lasts until its evidence has halved or the measure has clearly come back. The
        chart then starts afresh. Later periods never change when an alarm was raised.
        """
        support = self._against_reference(*self._runs, rule)
        path, episodes, fresh = support.max(axis=1, initial=0), [], 0
        while (over := np.flatnonzero(path[fresh:] >= rule.limit)).size:
            raised = fresh + int(over[0])
            onset = self._onset(fresh, raised, raised, rule)
            ended, last = self._end(onset, raised, path, rule)
            episodes.append(Episode(self._onset(fresh, raised, last, rule), raised, last))
            fresh = ended
            path[fresh:] = (support[fresh:] * (self._starts[fresh:] >= fresh)).max(1, initial=0)
        return path, episodes

    def _against_reference(self, level: Floats, size: Floats, rule: Rule) -> Floats:
        return evidence(level, size, self.reference.mean, self.reference.size, rule)

    def _onset(self, earliest: int, raised: int, last: int, rule: Rule) -> int:
        """Find the split that best parts the changed periods from all that came before them."""
        starts = np.arange(earliest, raised + 1)
        before, before_size = self.run(earliest, starts)
        size = self.reference.size + before_size
        base = (
            self.reference.mean * self.reference.size + np.nan_to_num(before) * before_size
        ) / size
        fit = evidence(*self.run(starts, last + 1), base, size, Rule(rule.direction, 0, 0))
        # Of equally good starts, the latest is the first period that holds any exam.
        return int(starts[::-1][np.argmax(fit[::-1])])

    def _end(self, onset: int, raised: int, path: Floats, rule: Rule) -> tuple[int, int]:
        """Give the period in which an alarm is lifted, and the last one that showed the change."""
        after = slice(raised + 1, None)
        starts = self._starts[after]
        recent, recent_size = (part[after] for part in self._runs)
        changed, changed_size = self.run(onset, np.maximum(starts, onset))
        back = Rule(-rule.direction, 0, 0)
        recovery = evidence(recent, recent_size, changed, changed_size, back)
        left = rule.direction * (recent - self.reference.mean)
        recovery *= (starts > raised) & (left <= rule.tolerance)
        recovered = recovery.max(axis=1, initial=0) >= rule.limit
        lifted = np.flatnonzero(recovered | (path[after] < rule.limit / 2))
        if not lifted.size:
            return self.periods, self.periods - 1
        row = int(lifted[0])
        ended = raised + 1 + row
        return ended, (int(starts[row, recovery[row].argmax()]) if recovered[row] else ended) - 1


def noticeable(reference: Reference, size: float, rule: Rule) -> float:
    """Give the nearest level that reaches the limit about half the time, or NaN if none does.

    `size` is the effective number of exams seen since the change.
    """
    room = 1 - reference.mean if rule.direction > 0 else reference.mean
    levels = np.clip(reference.mean + rule.direction * room * np.geomspace(1e-4, 1, 1000), 0, 1)
    support = evidence(levels, np.asarray(size), reference.mean, reference.size, rule)
    enough = np.flatnonzero(support >= rule.limit)
    return float(levels[enough[0]]) if enough.size else math.nan
