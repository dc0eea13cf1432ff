"""The rank metrics, each with every patient's influence on it.

A metric's error is, to first order, the sum of its patients' influences. Their products give
variances and the covariances of paired differences with no resampling. For AUROC they are
DeLong's (1988) placements, summed by patient as in Obuchowski (1997).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from overread.arrays import Floats
from overread.stats.curve import Curve, Ranked
from overread.stats.sample import Sample

_FEWEST_DEGREES = 9
_DOUBT = 10


@dataclass(frozen=True, eq=False)
class Influence:
    """A metric's value, and each patient's influence through positive and negative cases."""

    sample: Sample
    value: float
    positive: Floats
    negative: Floats
    effective_positives: float
    effective_negatives: float

    @cached_property
    def variance(self) -> float:
        """The patient-level variance of the value."""
        return max(float(covariance([self])[0, 0]), 0.0)

    @cached_property
    def degrees(self) -> float:
        """Satterthwaite's degrees of freedom for the variance.

        Near a perfect score a few patients make up most of it, so it is less sure than their
        number suggests. An estimate of that is itself noisy, hence the floor.
        """
        squares = np.square(self.by_patient)
        rarer, fourth = self.sample.rarer, float(np.einsum("p,p->", squares, squares))
        scatter = fourth / float(squares.sum()) ** 2 - 1 / rarer if fourth > 1e-60 else 0.0
        return min(rarer - 1, max(2 / scatter, _FEWEST_DEGREES) if scatter > 0 else math.inf)

    @property
    def by_patient(self) -> Floats:
        """Each patient's whole influence, in the order of `sample.members`."""
        return self.positive + self.negative


def covariance(influences: Sequence[Influence]) -> Floats:
    """Give the covariances of metrics on one sample: Obuchowski (1997), equations 4 and 5.

    With one case a patient this is DeLong's matrix.
    """
    sample, first = influences[0].sample, influences[0]
    positive, negative = first.positive[None], first.negative[None]
    if len(influences) > 1:
        positive = np.array([one.positive for one in influences])
        negative = np.array([one.negative for one in influences])

    def products(a: Floats, b: Floats, patients: int) -> Floats:
        sums: Floats = np.einsum("ip,jp->ij", a, b)
        return sums * (patients / max(patients - 1, 1))

    both = products(positive, positive, sample.positive.patients)
    both += products(negative, negative, sample.negative.patients)
    if sample.clustered:
        mixed = products(positive, negative, sample.members.size)
        both += mixed + mixed.T
    return both


def _by_patient(ranked: Ranked, per_case: Floats, sized: bool = True) -> tuple[Floats, float]:
    """Sum influence by patient, and count the independent cases that the side is worth."""
    side = ranked.side
    weighted = per_case if ranked.weight is None else per_case * ranked.weight
    sums = np.bincount(ranked.unit, weighted, side.units).astype(np.float64, copy=False)
    if side.patients == side.rows.size or not sized:
        return sums, side.independent
    # Both sums grow alike when a patient's rows are repeated, so repeats add no information.
    if_identical = np.einsum("i,i,i->", weighted, per_case, side.mass.take(ranked.unit))
    agreement = np.einsum("i,i->", sums, sums) / if_identical if if_identical > 1e-24 else 1.0
    # Some imagined patients of identical cases keep a small sample from claiming too much.
    agreement = (agreement * side.patients + _DOUBT) / (side.patients + _DOUBT)
    return sums, side.independent / float(agreement)


def _influence(
    curve: Curve, value: float, positive: Floats, negative: Floats, both_sized: bool = False
) -> Influence:
    through_positives, positives = _by_patient(curve.positive, curve.spread_positives(positive))
    through_negatives, negatives = _by_patient(curve.negative, negative, both_sized)
    value = min(max(value, 0.0), 1.0)
    return Influence(
        curve.sample, value, through_positives, through_negatives, positives, negatives
    )


def _rates(curve: Curve) -> tuple[Floats, Floats, Floats, Floats]:
    """Give the true and the false positive rate just above and at each step."""
    positives, negatives = curve.sample.positive.total, curve.sample.negative.total
    fp_above = curve.negative.weight_of_first(curve.negative_above)
    tpr = curve.tp / positives
    return tpr - curve.gains / positives, tpr, fp_above / negatives, curve.fp / negatives


def auroc_influence(curve: Curve) -> Influence:
    """Give the Mann-Whitney AUROC, with half credit for ties."""
    positives, negatives = curve.sample.positive.total, curve.sample.negative.total
    tpr_above, tpr, fpr_above, fpr = _rates(curve)
    placement = 1 - (fpr_above + fpr) / 2
    value = float((placement * curve.gains).sum()) / positives
    negative = curve.spread_negatives(
        (tpr_above - value) / negatives,
        ((tpr_above + tpr) / 2 - value) / negatives,
        (1 - value) / negatives,
    )
    return _influence(curve, value, (placement - value) / positives, negative, both_sized=True)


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
    negative = curve.spread_negatives(lowered, lowered, 0.0)
    return _influence(curve, value, (precision - value) / positives + raised, negative)


def partial_influence(curve: Curve, specificity: float) -> Influence:
    """Give the mean sensitivity over the specificities from `specificity` to 1."""
    positives, negatives = curve.sample.positive.total, curve.sample.negative.total
    limit = 1 - specificity
    tpr_above, tpr, fpr_above, fpr = _rates(curve)
    start, stop = np.minimum(fpr_above, limit), np.minimum(fpr, limit)
    # A tie is a diagonal of the curve, of which only a part may lie within the limit.
    inside = (fpr <= limit).astype(np.float64)
    np.divide(stop - start, fpr - fpr_above, out=inside, where=fpr > fpr_above)
    credit = inside * (1 - (start + stop) / (2 * limit))
    value = float((credit * curve.gains).sum()) / positives
    reached = float((inside * curve.gains).sum()) / positives
    centre = value * limit + reached * specificity
    scale = negatives * limit
    negative = curve.spread_negatives(
        (np.minimum(tpr_above, reached) - centre) / scale,
        (np.minimum((tpr_above + tpr) / 2, reached) - centre) / scale,
        (reached - centre) / scale,
    )
    return _influence(curve, value, (credit - value) / positives, negative)


@dataclass(frozen=True)
class Spread:
    """All that an interval needs to know of many values of a rank metric, as arrays."""

    value: Floats
    variance: Floats
    positives: Floats
    negatives: Floats
    patients: Floats
    degrees: Floats | None = None

    @staticmethod
    def summary(influence: Influence | None) -> tuple[float, ...]:
        """Reduce one metric to a row of `Spread.of`; an undefined one gives NaN."""
        if influence is None:
            return (math.nan,) * 6
        sizes = influence.effective_positives, influence.effective_negatives
        return (
            influence.value,
            influence.variance,
            *sizes,
            influence.sample.rarer,
            influence.degrees,
        )

    @classmethod
    def of(cls, summaries: Sequence[tuple[float, ...]]) -> "Spread":
        """Stack summaries."""
        return cls(*np.array(summaries, dtype=np.float64).reshape(-1, 6).T)
