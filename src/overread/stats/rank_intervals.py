"""Intervals for AUROC and the other areas that keep their promise in small samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from overread.arrays import Floats
from overread.stats.intervals import (
    Bounds,
    hull,
    logit_interval,
    normal_quantile,
    t_quantile,
    wilson_bound,
    wilson_interval,
)

AUROC_METHOD = "logit-newcombe"
AREA_METHOD = "logit-score"

# The number of positive patients at which their own variance counts as much as Boyd's.
_TRUSTED_PATIENTS = 20
_FEWEST_DEGREES = 9


@dataclass(frozen=True)
class Spread:
    """All that an interval needs to know of many values of a rank metric, as arrays."""

    value: Floats
    variance: Floats
    positives: Floats
    negatives: Floats
    patients: Floats
    degrees: Floats

    @classmethod
    def of(cls, rows: Sequence[tuple[float, ...]]) -> "Spread":
        """Stack rows of these fields."""
        return cls(*np.array(rows, dtype=np.float64).reshape(-1, 6).T)


def variance_degrees(scatter: Floats | float, rarer: Floats | float) -> Floats:
    """Give Satterthwaite's degrees of freedom for a variance of this relative variance.

    Near a perfect score a few patients make up most of the variance, so it is less sure than the
    `rarer` side's number suggests. An estimate of that is itself noisy, hence the floor.
    """
    degrees = np.maximum(2 / np.maximum(scatter, 1e-300), _FEWEST_DEGREES)
    return np.asarray(np.minimum(rarer - 1, degrees))


def newcombe_size(auroc: Floats, positives: Floats, negatives: Floats) -> Floats:
    """Give the n for which `auroc * (1 - auroc) / n` is Newcombe's (2006) model variance."""
    shape = (1 - auroc) / (2 - auroc) + auroc / (1 + auroc)
    return positives * negatives / (1 + ((positives + negatives) / 2 - 1) * shape)


def _newcombe_interval(spread: Spread, quantile: float) -> Bounds:
    def bound(signed: float) -> Floats:
        # The size changes slowly with the AUROC, so solving Wilson's equation again converges fast.
        found = spread.value
        for _ in range(4):
            size = newcombe_size(found, spread.positives, spread.negatives)
            found = wilson_bound(spread.value, size, signed)
        return found

    low, high = bound(-quantile), bound(quantile)
    return np.where(spread.value <= 0, 0.0, low), np.where(spread.value >= 1, 1.0, high)


def _empirical_interval(spread: Spread, confidence_level: float) -> Bounds:
    quantile = t_quantile(spread.degrees, confidence_level)
    return logit_interval(spread.value, np.sqrt(spread.variance), quantile)


def auroc_interval(spread: Spread, confidence_level: float) -> Bounds:
    """Give the hull of a logit interval on the patient-level variance and Newcombe's interval."""
    modelled = _newcombe_interval(spread, normal_quantile(confidence_level))
    return hull(_empirical_interval(spread, confidence_level), modelled)


def delong_interval(spread: Spread, confidence_level: float) -> Bounds:
    """Give the Wald interval cut off at 0 and 1, as pROC does."""
    reach = normal_quantile(confidence_level) * np.sqrt(spread.variance)
    return np.maximum(spread.value - reach, 0.0), np.minimum(spread.value + reach, 1.0)


def area_interval(spread: Spread, confidence_level: float) -> Bounds:
    """Give the interval of an average over positive cases: AUPRC or a partial AUROC.

    It is the hull of a logit interval on the patient-level variance and a score interval. The
    latter starts from the binomial variance of Boyd et al. (2013), which is safe but wide, and
    moves to the observed variance as positive patients accrue.
    """
    binomial = spread.value * (1 - spread.value) / spread.positives
    ratio = np.divide(spread.variance, binomial, out=np.ones_like(binomial), where=binomial > 0)
    trust = spread.patients / (spread.patients + _TRUSTED_PATIENTS)
    size = spread.positives / np.maximum(ratio, trust * ratio + 1 - trust)
    quantile = t_quantile(spread.patients - 1, confidence_level)
    scored = wilson_interval(spread.value, size, quantile)
    return hull(_empirical_interval(spread, confidence_level), scored)


def mcclish(mean_sensitivity: Floats, specificity: float) -> Floats:
    """Rescale a partial area so that chance is 0.5 and perfection 1 (McClish 1989)."""
    chance = (1 - specificity) / 2
    return (1 + (mean_sensitivity - chance) / (1 - chance)) / 2
