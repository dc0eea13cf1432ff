"""The usual metrics, with intervals, for the baseline, for all since, and for recent periods."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from overread.arrays import Bools, Floats, Ints
from overread.monitoring.labels import Labelled
from overread.monitoring.log import Finding, Log
from overread.monitoring.periods import Calendar
from overread.results.estimate import Estimate
from overread.results.frames import METRICS, conform
from overread.stats.calibration import Forecasts, calibration_estimates
from overread.stats.proportions import proportion_method, sample_tally, tally_estimate
from overread.stats.ranking import auroc
from overread.stats.sample import Sample
from overread.stats.tallies import Timeline
from overread.stats.validation import dense_codes
from overread.threads import thread_map

Job = Callable[[], dict[str, Estimate]]

RECENT = "recent"
_LEVEL = 0.95
_AT_THRESHOLD = ("alert_rate", "sensitivity", "specificity", "ppv", "npv")


def spans(calendar: Calendar, recent: int) -> dict[str, range]:
    """Give the runs of periods to estimate, under the names that go in the `dataset` column."""
    end = len(calendar)
    runs = {
        "baseline": range(calendar.baseline),
        "monitored": range(calendar.baseline, end),
        RECENT: range(max(calendar.baseline, end - recent), end),
    }
    return {name: periods for name, periods in runs.items() if periods}


def metrics(
    log: Log, labels: Sequence[Labelled | None], runs: dict[str, range], min_patients: int
) -> pl.DataFrame:
    """Estimate what the log allows. What rests on too few patients is withheld."""
    failed = log.failed
    jobs: list[tuple[str, Finding, Job]] = []
    for dataset, periods in runs.items():
        at = log.timeline.span(periods.start, periods.stop)
        patient = _patients(log.timeline, at)
        whole = partial(_share, "failed_share", failed[at], None, patient, None)
        jobs.append((dataset, Finding(None), whole))
        for finding, known in zip(log.findings, labels, strict=True):
            if finding.flag is not None:
                flagged, given = finding.flag[at] == 1, ~np.isnan(finding.flag[at])
                alerts = partial(_share, "alert_rate", flagged, given, patient, None)
                jobs.append((dataset, finding, alerts))
            if known is not None:
                jobs += [(dataset, finding, job) for job in _with_labels(finding, known, periods)]
    # Each span's slowest jobs are its last. Begun first, they leave no core idle at the end.
    outcomes = thread_map(lambda job: job[2](), jobs[::-1])[::-1]
    rows = (
        estimate.row(
            dataset=dataset,
            finding=finding.name,
            metric=metric,
            operating_point=finding.operating_point if metric in _AT_THRESHOLD else None,
        )
        for (dataset, finding, _), found in zip(jobs, outcomes, strict=True)
        for metric, estimate in found.items()
    )
    few = pl.col("patients").is_between(1, min_patients - 1)
    hidden = ("estimate", "low", "high", "n", "positives", "patients", "se", "effective_n")
    why = pl.lit(f"withheld: under {min_patients} patients")
    return conform(METRICS, rows).with_columns(
        pl.when(~few).then(pl.col(hidden)).name.keep(),
        note=pl.when(few).then(why).otherwise("note"),
    )


def _patients(timeline: Timeline, at: slice) -> Ints | None:
    """Number a span's patients afresh, so that its many samples each count among fewer."""
    return None if timeline.patient is None else dense_codes(timeline.patient[at])[1]


def _share(
    metric: str, hit: Bools, among: Bools | None, patient: Ints | None, weight: Floats | None
) -> dict[str, Estimate]:
    sample = Sample.of(hit, patient, weight, None if among is None else np.flatnonzero(among))
    return {metric: tally_estimate(sample_tally(sample), sample, proportion_method(sample), _LEVEL)}


def _with_labels(finding: Finding, labels: Labelled, periods: range) -> Iterator[Job]:
    at = labels.timeline.span(periods.start, periods.stop)
    rows, positive, complete = labels.rows[at], labels.positive[at], labels.complete[at]
    patient = _patients(labels.timeline, at)
    weight = None if (labels.weight[at] == 1).all() else labels.weight[at]
    shares = {"prevalence": (positive, complete)}
    if finding.flag is not None:
        flagged = finding.flag[rows] == 1
        shares["sensitivity"] = flagged, complete & positive
        shares["specificity"] = ~flagged, complete & ~positive
        shares["ppv"] = positive, flagged
        shares["npv"] = ~positive, ~flagged
    for metric, (hit, among) in shares.items():
        yield partial(_share, metric, hit, among, patient, weight)

    def ranking(score: Floats) -> dict[str, Estimate]:
        ids = None if patient is None else patient[complete]
        weights = None if weight is None else weight[complete]
        return {"auroc": auroc(positive[complete], score[rows[complete]], ids, weight=weights)}

    def calibration(probability: Floats) -> dict[str, Estimate]:
        sample = Sample.of(positive, patient, weight, np.flatnonzero(complete))
        return calibration_estimates(Forecasts.of(sample, probability[rows]), _LEVEL)

    for job, values in ((ranking, finding.score), (calibration, finding.probability)):
        if values is not None and complete.any():
            yield partial(job, values)
