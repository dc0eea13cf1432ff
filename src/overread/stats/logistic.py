"""Logistic regression with few terms, for calibration and stacking."""

import math

import numpy as np

from overread.arrays import Bools, Floats
from overread.stats.compiling import compiled
from overread.stats.products import products


@compiled
def _derivatives(terms: Floats, coefficients: Floats, cases: Floats, found: Floats) -> None:
    """Give each term times each case's curvature, and in a last row the residuals.

    `cases` has rows of outcomes, weights and offsets.
    """
    last = terms.shape[0]
    for case in range(terms.shape[1]):
        odds = cases[2, case]
        for term in range(last):
            odds += coefficients[term] * terms[term, case]
        fitted = 1 / (1 + math.exp(-odds))
        found[last, case] = cases[1, case] * (cases[0, case] - fitted)
        for term in range(last):
            found[term, case] = cases[1, case] * fitted * (1 - fitted) * terms[term, case]


def fit_logistic(
    terms: Floats,
    outcome: Bools,
    weight: Floats | None = None,
    *,
    offset: Floats | float = 0.0,
    ridge: float = 0.0,
    start: Floats | None = None,
) -> tuple[Floats, Floats, Floats] | None:
    """Fit by Newton's method; `terms` has a row for each term, the first being constant.

    Returns the coefficients, the inverse of the information matrix and each case's weighted
    residual, or None when the likelihood has no maximum. `ridge` shrinks all but the first term.
    """
    if outcome.all() or not outcome.any():
        return None
    terms, cases = np.ascontiguousarray(terms), np.empty((3, outcome.size))
    cases[0], cases[1], cases[2] = outcome, 1 if weight is None else weight / weight.mean(), offset
    penalty = np.diag([0.0] + [ridge] * (len(terms) - 1))
    coefficients, found = np.zeros(len(terms)), np.empty((len(terms) + 1, outcome.size))
    if start is None:
        mean = np.average(outcome, weights=weight)
        coefficients[0] = math.log(mean / (1 - mean))
    else:
        coefficients[:] = start
    for _ in range(60):
        _derivatives(terms, coefficients, cases, found)
        sums = products(found, terms)
        try:
            inverse = np.asarray(np.linalg.inv(sums[:-1] + penalty), np.float64)
        except np.linalg.LinAlgError:
            return None
        step = inverse @ (sums[-1] - penalty @ coefficients)
        size = np.abs(step).max()
        # Newton's error squares at each step, so the one after this would be negligible.
        if size < 1e-5:
            return coefficients + step, inverse, found[-1]
        coefficients = coefficients + step / max(1.0, size / 2)
    return None
