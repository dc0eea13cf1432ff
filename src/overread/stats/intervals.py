"""General interval formulas. Each takes arrays and gives the lower and the upper bounds."""

from typing import Literal

import numpy as np
from scipy.special import expit, logit, ndtri, stdtrit

from overread.arrays import Array, Floats

Bounds = tuple[Floats, Floats]
IntervalKind = Literal["default", "delong", "percentile"]


def normal_quantile(confidence_level: float) -> float:
    """Give the multiple of a standard error that a two-sided interval spans each way."""
    return float(ndtri((1 + confidence_level) / 2))


def t_quantile(degrees: Floats | float, confidence_level: float) -> Floats:
    """Give the same multiple for a standard error estimated with few degrees of freedom."""
    return np.asarray(stdtrit(np.maximum(degrees, 1.0), (1 + confidence_level) / 2))


def wilson_bound(share: Floats, n: Floats, quantile: Floats | float) -> Floats:
    """Give one end of Wilson's score interval; a negative quantile gives the lower."""
    pull = quantile * quantile / n
    reach = np.copysign(np.sqrt(pull * (share * (1 - share) + pull / 4)), quantile)
    bound: Floats = (share + pull / 2 + reach) / (1 + pull)
    return bound


def wilson_interval(share: Floats, n: Floats, quantile: Floats | float) -> Bounds:
    """Give Wilson's score interval."""
    low = np.where(share <= 0, 0.0, wilson_bound(share, n, -quantile))
    return low, np.where(share >= 1, 1.0, wilson_bound(share, n, quantile))


def logit_interval(share: Floats, se: Floats, quantile: Floats | float) -> Bounds:
    """Give a Wald interval on the logit scale; it has no width at 0 and 1."""
    inside = np.minimum(np.maximum(share, 1e-12), 1 - 1e-12)
    reach = np.where(inside == share, quantile * se / (inside * (1 - inside)), 0.0)
    return expit(logit(inside) - reach), expit(logit(inside) + reach)


def hull(first: Bounds, second: Bounds) -> Bounds:
    """Give the shortest interval that holds both; an undefined one is passed over."""
    return np.fmin(first[0], second[0]), np.fmax(first[1], second[1])


def percentile_interval(resampled: Array, confidence_level: float) -> Bounds:
    """Give percentiles along the last axis, over the resamples in which the value is defined.

    The bounds are order statistics, rounded outwards, so infinite values do no harm.
    """
    ordered = np.sort(resampled, axis=-1)
    last = np.maximum((~np.isnan(ordered)).sum(axis=-1, keepdims=True) - 1, 0)
    tail = np.floor(last * (1 - confidence_level) / 2 + 1e-9).astype(np.intp)
    low, high = (np.take_along_axis(ordered, at, -1)[..., 0] for at in (tail, last - tail))
    return low.astype(np.float64), high.astype(np.float64)


def resampled_se(resampled: Array) -> Floats:
    """Give the standard deviation along the last axis, over the defined resamples."""
    defined = np.isfinite(resampled)
    count = defined.sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = resampled.sum(axis=-1, where=defined, dtype=np.float64) / count
        squares = np.square(resampled - mean[..., None]).sum(axis=-1, where=defined)
        return np.asarray(np.where(count > 1, np.sqrt(squares / (count - 1)), np.nan))
