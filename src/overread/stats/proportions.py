"""Proportions whose intervals allow for repeated patients and sampling weights."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from overread.arrays import Floats, Ints
from overread.results.estimate import Estimate
from overread.stats import validation
from overread.stats.figure import Figure
from overread.stats.intervals import Bounds, normal_quantile, wilson_interval
from overread.stats.sample import Sample, Side


def exact_interval(share: ArrayLike, n: ArrayLike, confidence_level: float = 0.95) -> Bounds:
    """Give the Clopper-Pearson interval; `n` need not be a whole number."""
    hits = np.multiply(share, n, dtype=np.float64)
    misses = np.subtract(n, hits)
    tail = (1 - confidence_level) / 2
    low = np.where(hits <= 0, 0.0, betaincinv(hits, misses + 1, tail))
    return low, np.where(misses <= 0, 1.0, betaincinv(hits + 1, misses, 1 - tail))


def proportion_method(sample: Sample) -> str:
    """Name the interval that a proportion of this sample gets."""
    return "exact-adjusted" if sample.clustered or sample.weighted else "exact"


@dataclass(frozen=True)
class Tally:
    """Weights of hits and misses, and the sums over patients of their products, as arrays.

    `next_hit` and `next_miss` are the weights that one more patient would bring to either.
    """

    hits: Floats
    misses: Floats
    hits_squared: Floats
    crossed: Floats
    misses_squared: Floats
    next_hit: Floats
    next_miss: Floats

    @classmethod
    def of(cls, hits: Floats, misses: Floats) -> "Tally":
        """Tally each patient's hits and misses, given along the last axis."""
        pairs = (hits, hits), (hits, misses), (misses, misses)
        squares = (np.einsum("...p,...p->...", a, b) for a, b in pairs)
        return cls.of_sums(hits.sum(axis=-1), misses.sum(axis=-1), *squares)

    @classmethod
    def of_sums(cls, *sums: Floats) -> "Tally":
        """Take the first five fields, and expect one more patient to be like the others."""
        hits, misses, hits_squared, crossed, misses_squared = sums
        with np.errstate(invalid="ignore"):
            typical = (hits_squared + 2 * crossed + misses_squared) / (hits + misses)
        return cls(hits, misses, hits_squared, crossed, misses_squared, typical, typical)

    @cached_property
    def share(self) -> Floats:
        """The proportion of hits; NaN where there are no cases."""
        with np.errstate(invalid="ignore"):
            return self.hits / (self.hits + self.misses)

    def _scatter(self, share: Floats) -> Floats:
        rest = 1 - share
        scatter = rest**2 * self.hits_squared + share**2 * self.misses_squared
        return np.maximum(scatter - 2 * share * rest * self.crossed, 0.0)

    @cached_property
    def se(self) -> Floats:
        """The patient-level standard error, by linearisation."""
        with np.errstate(invalid="ignore"):
            return np.sqrt(self._scatter(self.share)) / (self.hits + self.misses)

    @property
    def independent(self) -> Floats:
        """Kish's effective count, were each patient's cases to agree perfectly."""
        with np.errstate(invalid="ignore", divide="ignore"):
            squares = self.hits_squared + 2 * self.crossed + self.misses_squared
            return (self.hits + self.misses) ** 2 / squares

    @property
    def effective_n(self) -> Floats:
        """The number of independent cases that would give the same standard error."""
        share, se = self.share, self.se
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.where(se > 1e-9, share * (1 - share) / se**2, self.independent)

    def interval(self, confidence_level: float) -> Bounds:
        """Give Clopper-Pearson's interval, carried over to patients and weights.

        Its lower bound is a beta quantile after adding one miss, and its upper bound after adding
        one hit. Here a whole patient is added, and the beta has the patient-level variance, as in
        Korn and Graubard (1998). With independent cases of equal weight it is exactly theirs.
        """
        tail = (1 - confidence_level) / 2
        total = self.hits + self.misses

        def quantile(hit: Floats | float, miss: Floats | float, at: float) -> Floats:
            share = (self.hits + hit) / (total + hit + miss)
            scatter = self._scatter(share) + ((1 - share) * hit + share * miss) ** 2
            size = share * (1 - share) * (total + hit + miss) ** 2 / scatter
            return np.asarray(betaincinv(share * size, (1 - share) * size, at))

        with np.errstate(invalid="ignore", divide="ignore"):
            low = np.where(self.hits > 0, quantile(0.0, self.next_miss, tail), 0.0)
            high = np.where(self.misses > 0, quantile(self.next_hit, 0.0, 1 - tail), 1.0)
        return np.minimum(low, self.share), np.maximum(high, self.share)

    def figure(self, confidence_level: float, method: str, undefined: str) -> Figure:
        """Give the shares. The method `wilson` is Wilson's interval on the effective size."""
        size = self.effective_n
        if method == "wilson":
            bounds = wilson_interval(self.share, size, normal_quantile(confidence_level))
        else:
            bounds = self.interval(confidence_level)
        return Figure(self.share, bounds, method, undefined, self.se, size)


def sample_tally(sample: Sample) -> Tally:
    """Tally the share of a sample that is positive."""
    tally = Tally.of(sample.positive.mass, sample.negative.mass)
    if not sample.weighted or sample.lacking:
        return tally

    def typical(*sides: Side) -> float:
        return sum(side.squares for side in sides) / sum(side.total for side in sides)

    cases = tally.next_hit / typical(sample.positive, sample.negative)
    sums = tally.hits, tally.misses, tally.hits_squared, tally.crossed, tally.misses_squared
    return Tally(*sums, cases * typical(sample.positive), cases * typical(sample.negative))


def sample_tallies(samples: Sequence[Sample]) -> Tally:
    """Tally several samples as arrays; one that recurs is counted only once."""
    each = {sample: astuple(sample_tally(sample)) for sample in dict.fromkeys(samples)}
    return Tally(*np.array([each[sample] for sample in samples]).T)


def tally_estimate(tally: Tally, sample: Sample, method: str, confidence_level: float) -> Estimate:
    """Turn a single tally of a sample into an estimate."""
    counts = sample.size, sample.positive.rows.size, sample.members.size
    if not sample.size:
        nan = math.nan
        return Estimate(nan, nan, nan, method, confidence_level, *counts, note="no cases")
    low, high = map(float, tally.interval(confidence_level))
    spread = float(tally.se), float(tally.effective_n)
    return Estimate(float(tally.share), low, high, method, confidence_level, *counts, *spread)


def balanced_share(hits: Sample, stratum: Ints, confidence_level: float) -> Estimate:
    """Give the mean over strata, such as classes, of the share of positive cases in each.

    The bounds combine each stratum's own interval (Donner and Zou 2012), widened by as much as
    patients who span strata add to the variance.
    """
    rows, hit, unit, weight = hits.cases
    pairs, pair = np.unique(stratum[rows] * np.int64(hits.members.size) + unit, return_inverse=True)
    own, patient = np.divmod(pairs, hits.members.size)
    own = validation.dense_codes(own)[1]
    x, y = np.bincount(pair, weight * hit), np.bincount(pair, weight * ~hit)
    sums = [np.asarray(np.bincount(own, v), np.float64) for v in (x, y, x * x, x * y, y * y)]
    tally, totals = Tally.of_sums(*sums), sums[0] + sums[1]
    influence = (x - tally.share[own] * (x + y)) / (totals[own] * totals.size)
    apart, together = np.square(influence).sum(), np.square(np.bincount(patient, influence)).sum()
    widening = math.sqrt(max(together / apart, 1.0)) if apart > 1e-24 else 1.0
    # Skew fades in a mean, so neither side may be shorter than the standard error asks.
    least, value = (
        normal_quantile(confidence_level) * math.sqrt(together),
        float(tally.share.mean()),
    )
    down, up = (
        max(widening * math.hypot(*(bound - tally.share)) / totals.size, least)
        for bound in tally.interval(confidence_level)
    )
    low, high = max(value - down, 0.0), min(value + up, 1.0)
    return Estimate(value, low, high, "mover", confidence_level, se=math.sqrt(together))


def proportion(
    hit: ArrayLike,
    patient: ArrayLike | None = None,
    *,
    weight: ArrayLike | None = None,
    confidence_level: float = 0.95,
) -> Estimate:
    """Give the share of cases that are hits, with a patient-level interval.

    Examples
    --------
    >>> round(proportion([0] * 775).high, 4)
    0.0047
    """
    validation.share(confidence_level, "confidence level")
    sample = Sample.checked(hit, patient, weight)
    return tally_estimate(sample_tally(sample), sample, proportion_method(sample), confidence_level)
