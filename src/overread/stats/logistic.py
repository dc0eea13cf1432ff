"""Logistic regression with few terms, for calibration and stacking."""

import numpy as np

from overread.arrays import Bools, Floats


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
    weights = np.ones(outcome.size) if weight is None else weight / weight.mean()
    penalty = np.diag([0.0] + [ridge] * (len(terms) - 1))
    observed = outcome.astype(np.float64)
    mean = float(np.einsum("n,n->", observed, weights)) / outcome.size
    if outcome.all() or not outcome.any():
        return None
    coefficients = np.zeros(len(terms))
    coefficients[0] = np.log(mean / (1 - mean))
    coefficients = coefficients if start is None else start
    for _ in range(60):
        against = np.einsum("t,tn->n", -coefficients[1:], terms[1:]) - (coefficients[0] + offset)
        fitted = 1 / (1 + np.exp(np.minimum(against, 700, out=against), out=against))
        residual = weights * (observed - fitted)
        fitted *= weights * (1 - fitted)
        information = np.einsum("sn,tn->st", terms * fitted, terms)
        try:
            inverse = np.linalg.inv(information + penalty)
        except np.linalg.LinAlgError:
            return None
        step = inverse @ (np.einsum("tn,n->t", terms, residual) - penalty @ coefficients)
        size = np.abs(step).max()
        # Newton's error squares at each step, so the one after this would be negligible.
        if size < 1e-5:
            return coefficients + step, inverse, residual
        coefficients = coefficients + step / max(1.0, size / 2)
    return None
