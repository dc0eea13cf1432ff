"""What is charted. Each measure gives every exam a value from 0 to 1, whose mean is watched."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from overread.arrays import Array, Bools, Floats, Ints
from overread.monitoring.labels import Labelled
from overread.monitoring.log import Finding, Log
from overread.reporting.glossary import AS_AGREEMENT
from overread.stats import tallies
from overread.stats.tallies import Timeline
from overread.tables.cohort import Grouping

DRIFT, PERFORMANCE = "drift", "performance-drop"
RISE, FALL, EITHER = (1,), (-1,), (1, -1)
MOST_GROUP_CHARTS = 12

# How a change of so many standard deviations is read; see `charts.tolerance`.
Scale = Literal["odds", "failures", "share", "percentile"]


@dataclass(frozen=True)
class Kind:
    """A measure's title, the check that it feeds, the directions that alarm, and its scale."""

    title: str
    code: str
    directions: tuple[int, ...]
    scale: Scale = "odds"


# In order of importance. Whatever moves with prevalence is drift, never performance.
KINDS = {
    "sensitivity": Kind("Sensitivity", PERFORMANCE, FALL),
    "specificity": Kind("Specificity", PERFORMANCE, FALL),
    "auroc": Kind("AUROC", PERFORMANCE, FALL),
    "risk_in_positives": Kind("Mean probability given to positives", PERFORMANCE, FALL),
    "risk_in_negatives": Kind("Mean probability given to negatives", PERFORMANCE, RISE),
    "failed_share": Kind("Share of failed exams", DRIFT, RISE, "failures"),
    "ppv": Kind("PPV", DRIFT, FALL),
    "alert_rate": Kind("Alert rate", DRIFT, EITHER),
    "prevalence": Kind("Prevalence", DRIFT, ()),
    "score_level": Kind("Mean percentile of scores", DRIFT, EITHER, "percentile"),
    "high_scores": Kind("Share of high scores", DRIFT, EITHER),
    "low_scores": Kind("Share of low scores", DRIFT, EITHER),
    "image": Kind("Mean percentile of {}", DRIFT, EITHER, "percentile"),
    "case_mix": Kind("Share of exams with {}", DRIFT, EITHER, "share"),
    "other_groups": Kind("Share of exams with a new or rare {}", DRIFT, RISE, "share"),
}


@dataclass(frozen=True)
class Sample:
    """A measure's values, NaN where an exam has none, for the exams at `rows` of the log.

    `unseen` is explained in `tallies.learn_reference`. `inflation` multiplies each period's
    variance.
    """

    timeline: Timeline
    value: Floats
    rows: Ints | slice
    weight: Floats | None = None
    unseen: float = 1.0
    inflation: Floats | float = 1.0


@dataclass(frozen=True)
class Measure:
    """One chart's subject. Its sample is made on demand, since a long log has many."""

    metric: str
    sample: Callable[[], Sample]
    finding: str | None = None
    subject: str = ""
    comparator: bool = False

    @property
    def kind(self) -> Kind:
        return KINDS[self.metric]

    @property
    def title(self) -> str:
        title = self.kind.title.format(self.subject)
        if self.comparator and self.metric in ("sensitivity", "specificity"):
            title = AS_AGREEMENT[self.metric].name
        return title if self.finding is None else f"{title} for {self.finding}"


def unlabelled_measures(log: Log, min_patients: int) -> Iterator[Measure]:
    """List what can be watched without labels. It depends on the baseline alone."""

    def whole(values: Callable[[], Array]) -> Callable[[], Sample]:
        return lambda: Sample(log.timeline, np.asarray(values(), np.float64), slice(None))

    end = log.timeline.start(log.timeline.baseline)
    yield Measure("failed_share", whole(lambda: log.failed))
    for finding in log.findings:
        if finding.flag is not None:
            yield Measure("alert_rate", whole(partial(np.asarray, finding.flag)), finding.name)
        if finding.score is not None:
            bins = _bins(finding.score, end)
            for metric, read in _SCORE_READINGS.items():
                yield Measure(metric, whole(partial(_read_bins, bins, read)), finding.name)
    for name, values in log.features.items():
        bins = _bins(values, end)
        yield Measure("image", whole(partial(_read_bins, bins, np.asarray)), subject=name)
    for spec, groups in log.groups.items():
        if spec != log.version and spec not in log.partial:
            for metric, subject, members in _case_mix(spec, groups, end, min_patients):
                yield Measure(
                    metric, whole(partial(_looked_up, members, groups.index)), subject=subject
                )


_SCORE_READINGS: dict[str, Callable[[Floats], Array]] = {
    "score_level": np.asarray,
    "high_scores": lambda percentile: percentile > 0.9,
    "low_scores": lambda percentile: percentile < 0.1,
}


def _bins(values: Floats, end: int) -> tuple[Ints, Floats]:
    """Bin values by the baseline's percentiles; give each one's bin, and each bin's mid-rank.

    Each percentile is a bin of its own, so ties stay apart from their neighbours.
    """
    missing = np.isnan(values)
    usual = values[:end][~missing[:end]]
    if not usual.size:
        return np.zeros(len(values), np.uint8), np.zeros(0)
    knots = np.sort(usual)[np.linspace(0, usual.size - 1, 101).round().astype(np.intp)]
    knots = np.union1d(knots, np.nextafter(knots, np.inf))
    # Polars searches several times as fast as NumPy.
    bins = pl.Series(knots).search_sorted(pl.Series(values), "right").to_numpy().astype(np.uint8)
    bins[missing] = len(knots) + 1
    counts = np.bincount(bins[:end], minlength=len(knots) + 2)[:-1]
    return bins, (np.cumsum(counts) - counts / 2) / usual.size


def _read_bins(binned: tuple[Ints, Floats], read: Callable[[Floats], Array]) -> Floats:
    bins, percentiles = binned
    return _looked_up(np.append(read(percentiles), np.nan), bins)


def _looked_up(values: Array, codes: Ints) -> Array:
    return values.take(codes)


def _case_mix(
    spec: str, groups: Grouping, end: int, min_patients: int
) -> Iterator[tuple[str, str, Bools]]:
    """Give the baseline's commonest groups a chart each, and all the others one together."""
    counts = np.bincount(groups.index[:end], minlength=len(groups.labels))
    commonest = np.argsort(-counts, kind="stable")[:MOST_GROUP_CHARTS]
    common = np.sort(commonest[counts[commonest] >= max(min_patients, 1)])
    codes = np.arange(len(counts))
    # Of two groups, one's rise is the other's fall.
    for code in common[: len(common) if len(common) > 2 else len(common) - 1]:
        yield "case_mix", groups.labels[code], codes == code
    yield "other_groups", spec, ~np.isin(codes, common)


def labelled_measures(finding: Finding, labels: Labelled) -> Iterator[Measure]:
    """List what can be watched for a finding that has labels."""
    unflagged, flagged = labels.heaviest

    def among(
        members: Bools, unseen: float, value: Callable[[Ints], Array]
    ) -> Callable[[], Sample]:
        def sample() -> Sample:
            at = np.flatnonzero(members)
            values, timeline = np.asarray(value(at), np.float64), labels.timeline.take(at)
            return Sample(timeline, values, labels.rows[at], labels.weight[at], unseen)

        return sample

    flag, risk, rows = finding.flag, finding.probability, labels.rows
    positives, negatives = labels.complete & labels.positive, labels.complete & ~labels.positive
    samples = {"prevalence": among(labels.complete, unflagged, labels.positive.take)}
    if flag is not None:
        samples["sensitivity"] = among(positives, unflagged, lambda at: flag[rows[at]])
        samples["specificity"] = among(negatives, flagged, lambda at: 1 - flag[rows[at]])
        samples["ppv"] = among(flag[rows] == 1, flagged, labels.positive.take)
    if finding.score is not None:
        samples["auroc"] = partial(_placements, finding.score, labels)
    if risk is not None:
        samples["risk_in_positives"] = among(positives, unflagged, lambda at: risk[rows[at]])
        samples["risk_in_negatives"] = among(negatives, flagged, lambda at: risk[rows[at]])
    return (
        Measure(metric, sample, finding.name, comparator=finding.comparator)
        for metric, sample in samples.items()
    )


def _placements(score: Floats, labels: Labelled) -> Sample:
    """Give each positive the share of its own period's negatives that score lower.

    Their mean is the period's AUROC. The negatives are a sample too, which inflates its variance.
    """
    ups, downs = (np.flatnonzero(labels.complete & (labels.positive == side)) for side in (1, 0))
    positives, negatives = labels.timeline.take(ups), labels.timeline.take(downs)
    sizes = [_size(part, labels.weight[at]) for part, at in ((positives, ups), (negatives, downs))]
    value = np.full(len(ups), np.nan)
    scores, rivals, masses = (
        score[labels.rows[ups]],
        score[labels.rows[downs]],
        labels.weight[downs],
    )
    for period in np.flatnonzero(sizes[0] * sizes[1]).tolist():
        here, there = positives.span(period, period + 1), negatives.span(period, period + 1)
        value[here] = _share_below(scores[here], rivals[there], masses[there])
    inflation = 1 + sizes[0] / np.maximum(sizes[1], 1)
    weight = labels.weight[ups]
    return Sample(positives, value, labels.rows[ups], weight, labels.heaviest[0], inflation)


def _share_below(scores: Floats, rivals: Floats, weight: Floats) -> Floats:
    """Give the share of the rivals' weight that lies below each score; a tie counts half."""
    if weight.min() == weight.max():  # Sorting values is several times as fast as ordering them.
        rivals = np.sort(rivals)
    else:
        order = np.argsort(rivals)
        rivals, weight = rivals[order], weight[order]
    below = np.append(0, np.cumsum(weight))
    ends = below[rivals.searchsorted(scores)] + below[rivals.searchsorted(scores, "right")]
    return np.asarray(ends / (2 * below[-1]))


def _size(timeline: Timeline, weight: Floats) -> Floats:
    """Give Kish's effective number of patients in each period."""
    sums = tallies.tally(timeline, np.ones(len(weight)), weight)
    return np.asarray(sums[tallies.HITS] ** 2 / np.maximum(sums[tallies.HITS_SQUARED], 1e-300))
