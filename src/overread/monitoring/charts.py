"""Running every measure's chart within one budget of false alarms."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from overread.arrays import Floats
from overread.monitoring.labels import Labelled
from overread.monitoring.log import Log
from overread.monitoring.measures import (
    KINDS,
    Measure,
    Scale,
    labelled_measures,
    unlabelled_measures,
)
from overread.monitoring.periods import PER_YEAR
from overread.stats import cusum, tallies
from overread.stats.cusum import Cusum, Episode, Rule
from overread.stats.tallies import Reference
from overread.threads import thread_map

# The standard deviation of a logistic variable, which turns a shift in SDs into log odds.
_LOGISTIC_SD = math.pi / math.sqrt(3)

# The accepted level and its effective number of exams, by finding and metric.
Accepted = Mapping[tuple[str | None, str], tuple[float, float]]


@dataclass(frozen=True)
class Policy:
    """The budget of false alarms, the smallest change that matters, and the smallest cell shown."""

    false_alarm_years: float = 5.0
    min_change: float = 0.1
    min_patients: int = 10


@dataclass(frozen=True)
class Chart:
    """A measure's tally by period and its reference.

    `pace` is the effective number of exams that a period usually brings.
    """

    measure: Measure
    sums: Floats
    reference: Reference
    pace: float
    accepted: bool = False

    def level(self, first: int, last: int) -> float:
        """Give the measure's mean over a run of periods, both ends included."""
        return float(tallies.mean(self.sums[:, first : last + 1].sum(axis=1)))


@dataclass(frozen=True)
class Watch:
    """A chart watched in one direction. `path` covers the monitored periods only."""

    chart: Chart
    rule: Rule
    path: Floats
    episodes: tuple[Episode, ...]


def draw(
    log: Log, labels: Sequence[Labelled | None], accepted: Accepted, policy: Policy
) -> list[Chart]:
    """Tally every measure that has something to be compared with, the most important first."""
    measures = list(unlabelled_measures(log, policy.min_patients)) if log.timeline.baseline else []
    for finding, known in zip(log.findings, labels, strict=True):
        if known is not None:
            measures += labelled_measures(finding, known)
    measures.sort(key=lambda measure: list(KINDS).index(measure.metric))
    charts = thread_map(lambda m: _chart(m, accepted.get((m.finding, m.metric))), measures)
    return [chart for chart in charts if chart is not None]


def _chart(measure: Measure, accepted: tuple[float, float] | None) -> Chart | None:
    sample = measure.sample()
    timeline = sample.timeline
    sums = tallies.tally(timeline, sample.value, sample.weight)
    sums[[tallies.HITS_SQUARED, tallies.MISSES_SQUARED, tallies.CROSS]] *= sample.inflation
    if accepted and not sums[tallies.EXAMS, : timeline.baseline].any():
        # Accepted results give the level, but only the log can show how noisy its periods are.
        timeline = replace(timeline, baseline=timeline.periods)
    reference = tallies.learn_reference(timeline, sample.value, sample.weight, sums, sample.unseen)
    if reference is None:
        return None
    if accepted is None:
        return Chart(measure, sums, reference, reference.size / timeline.baseline)
    if timeline is not sample.timeline:
        # A real change in the monitored periods must not pass for their usual variation.
        size = tallies.total(sums).sum() / (reference.dispersion * reference.carry_over)
        reference = replace(reference, wobble=0.0, size=float(size))
    pace = reference.size / timeline.baseline
    return Chart(measure, sums, replace(reference, mean=accepted[0], size=accepted[1]), pace, True)


def watch(log: Log, charts: Sequence[Chart], policy: Policy) -> list[Watch]:
    """Run the charts. Drift and performance get half of the budget each, shared equally within.

    The halves are fixed, so that the arrival of labels moves no drift chart's limit.
    """
    between = policy.false_alarm_years * PER_YEAR[log.calendar.every]
    sides = Counter(c.measure.kind.code for c in charts for _ in c.measure.kind.directions)
    watches = []
    for chart in charts:
        kind = chart.measure.kind
        runs = Cusum(chart.sums[:, log.timeline.baseline :], chart.reference)
        for direction in kind.directions:
            allowed = tolerance(kind.scale, chart.reference.mean, direction, policy.min_change)
            rule = Rule(direction, allowed, cusum.limit(between, 0.5 / sides[kind.code]))
            path, episodes = runs.watch(rule)
            watches.append(Watch(chart, rule, path, tuple(episodes)))
    return watches


def tolerance(scale: Scale, level: float, direction: int, change: float) -> float:
    """Turn a change of so many standard deviations into a distance from `level`.

    Rare alerts and misses matter in proportion, so they are judged by their odds. At the default
    of 0.1, failures must also move by half a point and case mix by one point.
    """
    if scale == "percentile":
        return change / math.sqrt(12)
    if scale == "share":
        return change * max(math.sqrt(level * (1 - level)), 0.1)
    by_odds = abs(float(expit(logit(level) + direction * change * _LOGISTIC_SD)) - level)
    return float(np.maximum(by_odds, change / 20)) if scale == "failures" else by_odds
