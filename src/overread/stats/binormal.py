"""Variances under normally distributed scores, for planning a study that has no data yet."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from overread.arrays import Floats
from overread.stats.rank_intervals import variance_degrees

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)
_NORMAL_RULE = np.polynomial.hermite_e.hermegauss(40)


def event_covariance(a: Floats | float, b: Floats | float, correlation: float) -> Floats:
    """Give the covariance of two events of chances `a` and `b`, each a normal score's tail.

    It is Sheppard's integral for the bivariate normal distribution, by Gauss's quadrature.
    """
    half = math.asin(correlation) / 2
    angle = half * (_NODES + 1)
    h, k = (np.asarray(ndtri(np.clip(chance, 1e-12, 1 - 1e-12)))[..., None] for chance in (a, b))
    exponent = (h**2 + k**2 - 2 * h * k * np.sin(angle)) / (2 * np.cos(angle) ** 2)
    return np.asarray(np.exp(-exponent) @ _WEIGHTS * half / (2 * math.pi))


def auroc_variance(
    a: Floats | float,
    b: Floats | float,
    correlation: float,
    positives: Floats | float,
    negatives: Floats | float,
    spread: float = 1.0,
) -> Floats:
    """Give the covariance of two models' AUROCs on the same cases, in a large sample.

    With `a` equal to `b` and a `correlation` of 1 it is one AUROC's variance. `spread` is the
    standard deviation of the positives' scores over that of the negatives'.
    """
    through_positives = spread**2 / (1 + spread**2)
    return (
        event_covariance(a, b, correlation * through_positives) / positives
        + event_covariance(a, b, correlation * (1 - through_positives)) / negatives
    )


def auroc_degrees(auroc: float, positives: Floats, negatives: Floats, spread: float) -> Floats:
    """Give the degrees of freedom that an AUROC's estimated variance can be expected to have.

    They follow from the second and fourth moments of each class's placements.
    """
    normal, weights = _NORMAL_RULE
    gap = math.hypot(1, spread) * ndtri(auroc)
    errors = ndtr([gap + spread * normal, (gap - normal) / spread]) - auroc
    second, fourth = (errors**order @ weights / weights.sum() for order in (2, 4))
    variance = second[0] / positives + second[1] / negatives
    rarer = np.minimum(positives, negatives)
    scatter = (fourth[0] / positives**3 + fourth[1] / negatives**3) / variance**2 - 1 / rarer
    return variance_degrees(scatter, rarer)
