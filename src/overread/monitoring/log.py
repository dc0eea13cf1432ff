"""A deployment log as arrays, with each exam once."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from overread.arrays import Bools, Floats
from overread.monitoring.periods import Calendar
from overread.stats.tallies import Timeline
from overread.tables.cohort import Grouping


@dataclass(frozen=True)
class Finding:
    """The model's output for one finding or class, NaN where it gave none, and the labels so far.

    `name` is None when the log has a single output. `flag` is 1 for an alert. `label` is the
    finding's name in the reference standard.
    """

    name: str | None
    score: Floats | None = None
    flag: Floats | None = None
    probability: Floats | None = None
    truth: NDArray[np.int8] | None = None
    operating_point: str | None = None
    label: str | None = None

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
        return ~np.logical_or.reduce([finding.answered for finding in self.findings])
