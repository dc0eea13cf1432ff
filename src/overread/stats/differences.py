"""Paired differences between two models on the same cases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

from overread.arrays import Floats, Ints
from overread.results.estimate import Difference
from overread.stats import validation
from overread.stats.curve import Curve
from overread.stats.influence import Influence, auroc_influence, covariance
from overread.stats.intervals import t_quantile
from overread.stats.products import products
from overread.stats.ranking import delong_method
from overread.stats.sample import Sample
from overread.threads import thread_map

SMALLEST_P = 1e-300
_THREADED_FROM = 20_000


@dataclass(frozen=True)
class Contrasts:
    """Differences with their standard errors and degrees of freedom, as arrays."""

    value: Floats
    se: Floats
    degrees: Floats

    def test(self, confidence_level: float, limit: float = 1.0) -> tuple[Floats, Floats, Floats]:
        """Give the lower and upper bounds, kept within `limit` of 0, and the two-sided p."""
        reach = t_quantile(self.degrees, confidence_level) * self.se
        with np.errstate(invalid="ignore", divide="ignore"):
            statistic = np.where(self.value == 0, 0.0, np.abs(self.value) / self.se)
        p = np.maximum(2 * stdtr(np.maximum(self.degrees, 1.0), -statistic), SMALLEST_P)
        return np.maximum(self.value - reach, -limit), np.minimum(self.value + reach, limit), p

    def single(self, method: str, n: int, confidence_level: float) -> Difference:
        """Turn a single contrast into a difference."""
        low, high, p = (float(values[0]) for values in self.test(confidence_level))
        return Difference(float(self.value[0]), low, high, p, method, n, float(self.se[0]))


def contrast_variance(covariances: Floats, a: Ints, b: Ints) -> Floats:
    """Give the variance of the value at each place `a` minus that at each place `b`."""
    return np.maximum(covariances[a, a] + covariances[b, b] - 2 * covariances[a, b], 0.0)


def guarded(value: Floats, se: Floats, patients: int) -> Contrasts:
    """Pair differences with a t distribution and a least standard error.

    Models that agree on every case seen may differ on the next patient, so the standard error
    is never less than a quarter of one patient's share.
    """
    return Contrasts(
        value, np.maximum(se, 0.25 / (patients + 1)), np.full(value.shape, patients - 1.0)
    )


def auroc_contrasts(influences: Sequence[Influence], a: Ints, b: Ints, delong: bool) -> Contrasts:
    """Contrast the AUROCs at places `a` with those at places `b`, all on one sample."""
    values, matrix = np.array([one.value for one in influences]), covariance(influences)
    se = np.sqrt(contrast_variance(matrix, a, b))
    if delong:
        return Contrasts(values[a] - values[b], se, np.full(se.shape, np.inf))
    return guarded(values[a] - values[b], se, influences[0].sample.rarer)


def share_contrasts(hits: Floats, mass: Floats, a: Ints, b: Ints) -> Contrasts:
    """Contrast shares from each model's hits and cases by patient (a row a model).

    Half an imagined patient is added in favour of each model, which carries the adjustment of
    Agresti and Min (2005) over to patients and weights.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        totals = mass.sum(axis=1)
        shares = hits.sum(axis=1) / totals
        residuals = hits - shares[:, None] * mass
        matrix = products(residuals) / np.outer(totals, totals)
        one_patient = np.einsum("ip,ip->i", mass, mass) / totals**2
    scatter = contrast_variance(matrix, a, b)
    se = np.sqrt(scatter + one_patient[a] * one_patient[b])
    patients = np.count_nonzero(mass, axis=1)
    return Contrasts(shares[a] - shares[b], se, np.minimum(patients[a], patients[b]) - 1.0)


def auroc_difference(
    truth: ArrayLike,
    a: ArrayLike,
    b: ArrayLike,
    patient: ArrayLike | None = None,
    *,
    weight: ArrayLike | None = None,
    interval: str = "default",
    confidence_level: float = 0.95,
) -> Difference:
    """Give the AUROC of scores `a` minus that of `b`: DeLong's paired test, by patient.

    `interval="delong"` uses the normal distribution and the plain variance, as pROC does.
    """
    sample = Sample.checked(truth, patient, weight)
    if sample.lacking:
        return Difference(math.nan, n=sample.size, note=sample.lacking)

    def area(named: tuple[ArrayLike, str]) -> Influence:
        return auroc_influence(Curve.checked(sample, *named))

    scores = [(a, "a"), (b, "b")]
    both = thread_map(area, scores) if sample.size >= _THREADED_FROM else list(map(area, scores))
    contrast = auroc_contrasts(both, np.array([0]), np.array([1]), interval == "delong")
    method = delong_method(sample.clustered) if interval == "delong" else "paired-t"
    return contrast.single(method, sample.size, confidence_level)


def proportion_difference(
    hit_a: ArrayLike,
    hit_b: ArrayLike,
    patient: ArrayLike | None = None,
    *,
    weight: ArrayLike | None = None,
    confidence_level: float = 0.95,
) -> Difference:
    """Give the share of cases that `a` gets right minus the share that `b` does."""
    first, second = (Sample.checked(hit, patient, weight) for hit in (hit_a, hit_b))
    validation.one_each(np.asarray(hit_b), first.size, "hit_b")
    if not first.size:
        return Difference(math.nan, n=0, note="no cases")
    hits = np.array([first.positive.mass, second.positive.mass])
    mass = hits + np.array([first.negative.mass, second.negative.mass])
    contrast = share_contrasts(hits, mass, np.array([0]), np.array([1]))
    return contrast.single("paired-t", first.size, confidence_level)
