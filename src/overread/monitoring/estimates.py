"""The usual metrics, with intervals, for the baseline, for all since, and for recent periods."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from overread.arrays import Array, Bools
from overread.monitoring.labels import Labelled
from overread.monitoring.log import Finding, Log
from overread.monitoring.periods import Calendar
from overread.results.estimate import Estimate
from overread.results.frames import METRICS, conform
from overread.stats.calibration import calibration
from overread.stats.proportions import proportion
from overread.stats.ranking import auroc

RECENT = "recent"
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
    rows: list[dict[str, Any]] = []
    failed = log.failed
    for dataset, periods in runs.items():
        at = slice(log.timeline.start(periods.start), log.timeline.start(periods.stop))
        patient = log.timeline.take(at).patient
        rows.append(proportion(failed[at], patient).row(dataset=dataset, metric="failed_share"))
        for finding, known in zip(log.findings, labels, strict=True):
            found = {}
            if finding.flag is not None:
                given = ~np.isnan(finding.flag[at])
                found["alert_rate"] = proportion(finding.flag[at][given], _part(patient, given))
            if known is not None:
                found |= dict(_with_labels(finding, known, periods))
            for metric, estimate in found.items():
                point = finding.operating_point if metric in _AT_THRESHOLD else None
                names = {"dataset": dataset, "finding": finding.name, "operating_point": point}
                rows.append(estimate.row(metric=metric, **names))
    few = pl.col("patients").is_between(1, min_patients - 1)
    hidden = ("estimate", "low", "high", "n", "positives", "patients", "se", "effective_n")
    return conform(METRICS, rows).with_columns(
        *(pl.when(~few).then(name).alias(name) for name in hidden),
        note=pl.when(few)
        .then(pl.lit(f"withheld: under {min_patients} patients"))
        .otherwise("note"),
    )


def _part(values: Array | None, members: Bools) -> Array | None:
    return None if values is None else values[members]


def _with_labels(
    finding: Finding, labels: Labelled, periods: range
) -> Iterator[tuple[str, Estimate]]:
    at = slice(labels.timeline.start(periods.start), labels.timeline.start(periods.stop))
    rows, positive, complete = labels.rows[at], labels.positive[at], labels.complete[at]
    patient = labels.timeline.take(at).patient
    weight = None if (labels.weight[at] == 1).all() else labels.weight[at]

    def share(hit: Bools, among: Bools) -> Estimate:
        return proportion(hit[among], _part(patient, among), weight=_part(weight, among))

    yield "prevalence", share(positive, complete)
    if finding.flag is not None:
        flagged = finding.flag[rows] == 1
        yield "sensitivity", share(flagged, complete & positive)
        yield "specificity", share(~flagged, complete & ~positive)
        yield "ppv", share(positive, flagged)
        yield "npv", share(~positive, ~flagged)
    rows, positive = rows[complete], positive[complete]
    patient, weight = _part(patient, complete), _part(weight, complete)
    if finding.score is not None and rows.size:
        yield "auroc", auroc(positive, finding.score[rows], patient, weight=weight)
    if finding.probability is not None and rows.size:
        yield from calibration(positive, finding.probability[rows], patient, weight=weight).items()
