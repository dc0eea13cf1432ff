"""A deployment log as arrays, with each exam once."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from overread.arrays import Array, Bools, Floats, Ints
from overread.monitoring.periods import Calendar
from overread.stats.tallies import Timeline
from overread.tables.cohort import Grouping
from overread.threads import thread_map


@dataclass(frozen=True)
class Finding:
    """The model's output for one finding or class, NaN where it gave none, and the labels so far.

    `name` is None when the log has a single output. `flag` is 1 for an alert. `label` is the
    finding's name in the reference standard, and `comparator` says that the labels are none:
    they come from reports, say.
    """

    name: str | None
    score: Floats | None = None
    flag: Floats | None = None
    probability: Floats | None = None
    truth: NDArray[np.int8] | None = None
    operating_point: str | None = None
    label: str | None = None
    comparator: bool = False

    @property
    def answered(self) -> Bools:
        """Mark the exams for which the model gave every kind of output that the log has."""
        given = [~np.isnan(part) for part in (self.score, self.flag) if part is not None]
        return np.asarray(np.logical_and.reduce(given))


@dataclass(frozen=True)
class Log:
    """Arrays with one entry an exam, in the order of `timeline`.

    Attributes
    ----------
    weight
        The sampling weight that each label was given, if any was.
    groups
        By `--by` option as typed. `version` is the key of the model's version, if it is known.
    partial
        The groupings that are known only for exams in the labels' file.
    features
        Image measurements by description, NaN where an image is absent.
    """

    calendar: Calendar
    timeline: Timeline
    findings: tuple[Finding, ...]
    weight: Floats | None = None
    groups: dict[str, Grouping] = field(default_factory=dict)
    version: str | None = None
    partial: frozenset[str] = frozenset()
    features: dict[str, Floats] = field(default_factory=dict)

    @property
    def failed(self) -> Bools:
        """Mark the exams for which the model gave nothing."""
        return ~np.asarray(np.logical_or.reduce([finding.answered for finding in self.findings]))


def in_order(log: Log, exam: Array, patient: Array | None) -> Log:
    """Sort a log by period, then by the hashes of patient and exam, which no row order changes."""
    period = log.timeline.period
    order = np.argsort(period.astype(np.uint16), kind="stable")
    rank = exam if patient is None else (patient >> 24 << 24) | (exam >> 40)

    def sort(part: Ints) -> None:
        part[:] = part.take(np.argsort(rank.take(part)))

    thread_map(sort, np.split(order, np.cumsum(np.bincount(period))[:-1]))
    # A score is often its own probability, and need not be sorted or held twice.
    given = [period, log.weight, *log.features.values(), *(by.index for by in log.groups.values())]
    given += [values for finding in log.findings for values in vars(finding).values()]
    arrays = {id(values): values for values in (patient, *given) if isinstance(values, np.ndarray)}

    def gather(values: Array) -> Array:
        return _by_first_exam(values.take(order)) if values is patient else values.take(order)

    done = dict(zip(arrays, thread_map(gather, arrays.values()), strict=True))

    def arranged(values: Any) -> Any:
        return done.get(id(values), values)

    return replace(
        log,
        timeline=replace(log.timeline, period=arranged(period), patient=arranged(patient)),
        findings=tuple(Finding(*map(arranged, vars(one).values())) for one in log.findings),
        weight=arranged(log.weight),
        groups={spec: replace(by, index=arranged(by.index)) for spec, by in log.groups.items()},
        features={name: arranged(values) for name, values in log.features.items()},
    )


def _by_first_exam(patient: Array) -> Ints:
    """Number patients by their first exam, so that sums by patient run through memory in order."""
    order = np.argsort(patient)
    ordered = patient[order]
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    codes = np.empty(len(order), np.int32)
    codes[order] = np.repeat(np.minimum.reduceat(order, starts), np.diff(starts, append=len(order)))
    return codes
