"""Making late or sampled labels stand for all the exams of their period."""

from dataclasses import dataclass

import numpy as np

from overread.arrays import Bools, Floats, Ints
from overread.monitoring.log import Finding, Log
from overread.stats.tallies import Timeline

# Given weights are kept while their sum is within this many standard errors of the log's count.
_PLAUSIBLE = 4.0


@dataclass(frozen=True)
class Labelled:
    """The labelled exams of one finding, with the weights that make them stand for the log.

    Attributes
    ----------
    rows
        Their positions in the log.
    complete
        Marks exams of periods in which both flagged and unflagged exams have labels. In the other
        periods, sensitivity would be 0 or 1 whatever the model did.
    heaviest
        The typical weight of an unflagged and of a flagged exam in the baseline.
    rescaled
        Whether any weight differs from the one given.
    """

    rows: Ints
    timeline: Timeline
    positive: Bools
    weight: Floats
    complete: Bools
    heaviest: tuple[float, float]
    rescaled: bool


def labelled(log: Log, finding: Finding) -> Labelled | None:
    """Weight a finding's labels, within each period, for flagged and unflagged exams apart.

    Alerts are often read sooner, or more often, than other exams. Left unweighted, that would
    raise sensitivity and lower specificity, and any change in the practice would look like a
    change in the model.
    """
    if finding.truth is None:
        return None
    answered = finding.answered
    known = answered & (finding.truth >= 0)
    if log.weight is not None:
        known &= log.weight > 0
    rows = np.flatnonzero(known)
    if not rows.size:
        return None
    timeline = log.timeline.take(rows)
    stratum = 2 * log.timeline.period + (0 if finding.flag is None else finding.flag == 1)
    strata = 2 * timeline.periods
    exams = np.bincount(stratum[answered], minlength=strata).reshape(-1, 2)
    stratum = stratum[rows]
    given = np.ones(len(rows)) if log.weight is None else log.weight[rows]
    sums, squares = (np.bincount(stratum, given**k, strata).reshape(-1, 2) for k in (1, 2))
    typical = squares.sum(axis=0) / np.maximum(sums.sum(axis=0), 1e-300)
    noise = np.sqrt(np.maximum(exams, typical) * np.maximum(typical - 1, 0))
    kept = np.abs(sums - exams) <= _PLAUSIBLE * noise + 1e-6
    scale = np.where(kept | (sums == 0), 1, exams / np.maximum(sums, 1e-300))
    usual = slice(timeline.baseline or None)
    weights, squares = (sums * scale)[usual].sum(axis=0), (squares * scale**2)[usual].sum(axis=0)
    unflagged, flagged = np.maximum(1, squares / np.maximum(weights, 1e-300))
    return Labelled(
        rows=rows,
        timeline=timeline,
        positive=finding.truth[rows] == 1,
        weight=given * scale.ravel()[stratum],
        complete=(kept | (sums > 0)).all(axis=1)[timeline.period],
        heaviest=(float(unflagged), float(flagged)),
        rescaled=bool((scale != 1).any()),
    )
