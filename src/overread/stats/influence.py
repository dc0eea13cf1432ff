"""The rank metrics, each with every patient's influence on it.

A metric's error is, to first order, the sum of its patients' influences. Their products give
variances and the covariances of paired differences with no resampling. For AUROC they are
DeLong's (1988) placements, summed by patient as in Obuchowski (1997).
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from overread.arrays import Floats, Ints
from overread.stats.compiling import compiled
from overread.stats.curve import Curve, interleaved
from overread.stats.products import products
from overread.stats.rank_intervals import Spread, variance_degrees
from overread.stats.sample import Sample, Side

_DOUBT = 10


@dataclass(frozen=True, eq=False)
class Influence:
    """A metric's value, with what its interval needs.

    `sides` holds each patient's influence through positive and through negative cases, in the
    order of `sample.members`. `degrees` are those of the patient-level `variance`.
    """

    sample: Sample
    value: float
    sides: Floats
    variance: float
    degrees: float
    effective_positives: float
    effective_negatives: float

    @property
    def by_patient(self) -> Floats:
        """Each patient's whole influence."""
        whole: Floats = self.sides[0] + self.sides[1]
        return whole


def summary(influence: Influence | None) -> tuple[float, ...]:
    """Reduce a metric to the fields of a `Spread`; an undefined one gives NaN."""
    if influence is None:
        return (math.nan,) * 6
    sizes = influence.effective_positives, influence.effective_negatives
    return influence.value, influence.variance, *sizes, influence.sample.rarer, influence.degrees


def spread_of(influences: Iterable[Influence | None]) -> Spread:
    """Reduce influences to what their intervals need."""
    return Spread.of([summary(one) for one in influences])


def _covariance(sample: Sample, sums: Floats) -> Floats:
    """Combine the products of influences, given by side and side: Obuchowski's equations 4, 5."""
    counts = sample.positive.patients, sample.negative.patients, sample.members.size
    ill, well, both = (patients / max(patients - 1, 1) for patients in counts)
    found: Floats = ill * sums[0, 0] + well * sums[1, 1] + both * (sums[0, 1] + sums[1, 0])
    return found


def covariance(influences: Sequence[Influence]) -> Floats:
    """Give the covariances of metrics on one sample; with one case a patient, DeLong's matrix."""
    sums = products(np.concatenate([one.sides for one in influences]))
    by_side = sums.reshape(len(influences), 2, len(influences), 2).transpose(1, 3, 0, 2)
    return _covariance(influences[0].sample, by_side)


@compiled
def _sum_by_patient(
    values: Floats, ends: Ints, units: Ints, weights: Floats, mass: Floats, sums: Floats
) -> float:
    """Add each run's value to the patients of its cases.

    Given their `mass`, gives what the squares of `sums` would add up to were each patient's cases
    identical.
    """
    if_identical, start = 0.0, 0
    for run in range(values.size):
        held = 0.0
        for case in range(start, ends[run]):
            unit, weight = np.uint64(units[case]), weights[case] if weights.size else 1.0
            sums[unit] += weight * values[run]
            held += weight * mass[unit] if mass.size else 0.0
        if_identical += held * values[run] * values[run]
        start = ends[run]
    return if_identical


def _effective_size(side: Side, squares: float, if_identical: float) -> float:
    """Count the independent cases that a side is worth."""
    if side.patients == side.rows.size:
        return side.independent
    # Both sums grow alike when a patient's rows are repeated, so repeats add no information.
    agreement = squares / if_identical if if_identical > 1e-24 else 1.0
    # Some imagined patients of identical cases keep a small sample from claiming too much.
    return side.independent * (side.patients + _DOUBT) / (agreement * side.patients + _DOUBT)


def _influence(curve: Curve, value: float, positive: Floats, negative: Floats) -> Influence:
    """Sum the influence of a case at each step, and of one in each of `curve.negative_runs`."""
    sample, sides = curve.sample, np.zeros((2, curve.sample.members.size))
    runs = (positive, curve.positive_ends), (negative, curve.negative_runs)
    if_identical = []
    for run, ranked, own in zip(runs, (curve.positive, curve.negative), sides, strict=True):
        mass = ranked.side.mass if sample.clustered else own[:0]
        if_identical.append(_sum_by_patient(*run, ranked.unit, ranked.weights, mass, own))
    sums, squares = products(sides), sides[:1] + sides[1:]
    fourth = products(np.square(squares, out=squares)).item()
    scatter = fourth / float(sums.sum()) ** 2 - 1 / sample.rarer if fourth > 1e-60 else 0.0
    return Influence(
        sample,
        min(max(value, 0.0), 1.0),
        sides,
        max(float(_covariance(sample, sums)), 0.0),
        float(variance_degrees(scatter, sample.rarer)),
        _effective_size(sample.positive, sums.item(0), if_identical[0]),
        _effective_size(sample.negative, sums.item(3), if_identical[1]),
    )


def auroc_influence(curve: Curve) -> Influence:
    """Give the Mann-Whitney AUROC, with half credit for ties."""
    positives, negatives = curve.sample.positive.total, curve.sample.negative.total
    tpr_above, tpr, fpr_above, fpr = curve.rates
    placement = 1 - (fpr_above + fpr) / 2
    value = float((placement * curve.gains).sum()) / positives
    negative = interleaved(
        (tpr_above - value) / negatives,
        ((tpr_above + tpr) / 2 - value) / negatives,
        (1 - value) / negatives,
    )
    return _influence(curve, value, (placement - value) / positives, negative)


def auprc_influence(curve: Curve) -> Influence:
    """Give the step-wise average precision."""
    positives = curve.sample.positive.total
    flagged = curve.tp + curve.fp
    precision = curve.tp / flagged
    value = float((precision * curve.gains).sum()) / positives
    # A case changes the precision at its own step and at every lower one.
    pull = curve.gains / (flagged * positives)
    raised = (pull * (1 - precision))[::-1].cumsum()[::-1]
    lowered = -(pull * precision)[::-1].cumsum()[::-1]
    negative = interleaved(lowered, lowered, 0.0)
    return _influence(curve, value, (precision - value) / positives + raised, negative)


def partial_influence(curve: Curve, specificity: float) -> Influence:
    """Give the mean sensitivity over the specificities from `specificity` to 1."""
    positives, negatives = curve.sample.positive.total, curve.sample.negative.total
    limit = 1 - specificity
    tpr_above, tpr, fpr_above, fpr = curve.rates
    start, stop = np.minimum(fpr_above, limit), np.minimum(fpr, limit)
    # A tie is a diagonal of the curve, of which only a part may lie within the limit.
    inside = (fpr <= limit).astype(np.float64)
    np.divide(stop - start, fpr - fpr_above, out=inside, where=fpr > fpr_above)
    credit = inside * (1 - (start + stop) / (2 * limit))
    value = float((credit * curve.gains).sum()) / positives
    reached = float((inside * curve.gains).sum()) / positives
    centre = value * limit + reached * specificity
    scale = negatives * limit
    negative = interleaved(
        (np.minimum(tpr_above, reached) - centre) / scale,
        (np.minimum((tpr_above + tpr) / 2, reached) - centre) / scale,
        (reached - centre) / scale,
    )
    return _influence(curve, value, (credit - value) / positives, negative)
