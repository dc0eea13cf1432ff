"""AUROC and AUPRC for arrays: one estimate with its interval, or every resample."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from overread.arrays import Bools, Floats, Ints
from overread.errors import InputError
from overread.results.estimate import Estimate
from overread.stats import rank_intervals, validation
from overread.stats.curve import Curve
from overread.stats.influence import Influence, auprc_influence, auroc_influence, summary
from overread.stats.intervals import Bounds
from overread.stats.rank_intervals import Spread
from overread.stats.sample import Sample
from overread.threads import thread_map

DECISIONS_ONLY = "the outputs are only decisions; see sensitivity and specificity"


def delong_method(clustered: bool) -> str:
    """Name DeLong's method, or Obuchowski's extension of it where patients repeat."""
    return "delong-clustered" if clustered else "delong"


def _estimate(
    curve: Curve,
    metric: Callable[[Curve], Influence],
    interval: Callable[[Spread, float], Bounds],
    method: str,
    confidence_level: float,
) -> Estimate:
    validation.share(confidence_level, "confidence level")
    sample = curve.sample
    counts = sample.size, sample.positive.rows.size, sample.members.size
    if sample.lacking:
        nan = math.nan
        return Estimate(nan, nan, nan, method, confidence_level, *counts, note=sample.lacking)
    found = metric(curve)
    # As scalars, which NumPy handles several times as fast as arrays of one.
    low, high = map(float, interval(Spread(*np.array(summary(found))), confidence_level))
    spread = math.sqrt(found.variance), found.effective_positives
    return Estimate(found.value, low, high, method, confidence_level, *counts, *spread)


def auroc(
    truth: ArrayLike,
    score: ArrayLike,
    patient: ArrayLike | None = None,
    *,
    weight: ArrayLike | None = None,
    interval: Literal["default", "delong"] = "default",
    confidence_level: float = 0.95,
) -> Estimate:
    """Give the chance that a positive case outscores a negative one, with half credit for ties.

    Higher scores mean positive; the direction is never flipped.

    Parameters
    ----------
    truth, score
        0 or 1, and any number, for each case.
    patient
        An id for each case. The interval treats patients, not cases, as independent.
    weight
        Sampling weights.
    interval
        `default` is the hull of a logit interval on Obuchowski's (1997) variance and Newcombe's
        (2006) score interval. `delong` is the Wald interval that pROC gives.

    Examples
    --------
    >>> round(auroc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).value, 2)
    0.75
    """
    if interval not in ("default", "delong"):
        raise InputError(f"The interval is {interval!r}. Choose 'default' or 'delong'.")
    curve = Curve.checked(Sample.checked(truth, patient, weight), score)
    if interval == "delong":
        bounds, method = rank_intervals.delong_interval, delong_method(curve.sample.clustered)
    else:
        bounds, method = rank_intervals.auroc_interval, rank_intervals.AUROC_METHOD
    return _estimate(curve, auroc_influence, bounds, method, confidence_level)


def auprc(
    truth: ArrayLike,
    score: ArrayLike,
    patient: ArrayLike | None = None,
    *,
    weight: ArrayLike | None = None,
    confidence_level: float = 0.95,
) -> Estimate:
    """Give the step-wise average precision. Its chance level is the prevalence.

    The arguments are those of `auroc`.

    Examples
    --------
    >>> round(auprc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).value, 2)
    0.83
    """
    curve = Curve.checked(Sample.checked(truth, patient, weight), score)
    bounds, method = rank_intervals.area_interval, rank_intervals.AREA_METHOD
    return _estimate(curve, auprc_influence, bounds, method, confidence_level)


def _columns(truth: ArrayLike, scores: ArrayLike) -> tuple[Bools, Floats]:
    """Give truth and scores a row for each curve; a single truth or score serves them all."""
    outcome, values = validation.binary(truth), validation.numbers(scores, "scores")
    shaped = [array[:, None] if array.ndim == 1 else array for array in (outcome, values)]
    fits = all(array.ndim == 2 and array.size for array in shaped) and len(outcome) == len(values)
    if not fits or len({array.shape[1] for array in shaped} - {1}) > 1:
        raise InputError(
            f"`truth` has shape {outcome.shape} and `scores` {values.shape}. "
            "Give each as (n,) or (n, k), with the same n and k."
        )
    outcome, values = np.broadcast_arrays(*(np.ascontiguousarray(array.T) for array in shaped))
    return outcome, values


def _rank_rows(outcome: Bools, values: Floats, weight: Floats | None) -> Ints:
    """Number rows by their content, so that shuffling them leaves every resample the same."""
    order = values[0].argsort()
    if (values[0][order[1:]] == values[0][order[:-1]]).any():
        order = np.lexsort((*([] if weight is None else [weight]), *outcome, *values[::-1]))
    codes = np.empty(order.size, dtype=np.int32)
    codes[order] = np.arange(order.size)
    return codes


def bootstrap(
    truth: ArrayLike,
    scores: ArrayLike,
    patient: ArrayLike | None = None,
    resamples: int = 2000,
    seed: int = 0,
    *,
    weight: ArrayLike | None = None,
) -> dict[str, Floats]:
    """Give AUROC and AUPRC of every curve in the same resamples of whole patients.

    Parameters
    ----------
    truth, scores
        Each of shape (n,) or (n, k).

    Returns
    -------
    dict
        `auroc` and `auprc`, each of shape (resamples, k). Both are NaN in a resample that
        lacks positives or negatives.

    Examples
    --------
    >>> bootstrap([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], resamples=100)["auroc"].shape
    (100, 1)
    """
    from overread.stats.resampling import Resampler, resample_curves

    outcome, values = _columns(truth, scores)
    cases = values.shape[1]
    codes, weights = validation.patient_codes(patient, cases), validation.weights(weight, cases)
    units = None
    if codes is None and len(values) == 1 and weights is None:
        # A lone curve's cases are numbered in sorted order, so the pass reads memory in sequence.
        units = np.arange(cases)
    elif codes is None:
        codes = _rank_rows(outcome, values, weights)
    resampler = Resampler(cases if codes is None else int(codes.max()) + 1, resamples, seed)
    curves = thread_map(
        lambda k: Curve(Sample.of(outcome[k], codes, weights), values[k]), range(len(values))
    )
    drawn = resample_curves(resampler, curves, units=units)
    return {"auroc": drawn.auroc.T.copy(), "auprc": drawn.auprc.T.copy()}
