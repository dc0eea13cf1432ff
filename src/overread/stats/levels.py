"""Restating a saved interval at another confidence level."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import expit, logit

from overread.stats.intervals import normal_quantile, t_quantile, wilson_interval
from overread.stats.proportions import exact_interval

_SHARES = frozenset(
    "auroc auprc partial_auroc mean_auroc mean_auprc sensitivity specificity ppv npv accuracy "
    "balanced_accuracy prevalence predicted_share failed_share brier".split()
)


def _restated_share(value: float, bound: float, saved: float, stretch: float) -> float:
    """Move a share's bound as a logit and as a score interval would, and keep the wider."""
    if not 0 < bound < 1 or bound == value:
        return bound
    quantile = normal_quantile(saved)
    size = quantile**2 * bound * (1 - bound) / (value - bound) ** 2
    scored = wilson_interval(np.array(value), np.array(size), quantile * stretch)[
        int(bound > value)
    ]
    moved = [float(scored)]
    if 0 < value < 1:
        moved.append(float(expit(logit(value) + stretch * (logit(bound) - logit(value)))))
    return max(moved) if bound > value else min(moved)


def _restated_exact(value: float, bound: float, saved: float, level: float) -> float:
    """Find the sample size whose exact interval has this bound, and take its bound at `level`."""
    if not 0 < bound < 1 or bound == value:
        return bound
    side, few, many = int(bound > value), 1e-3, 1e12
    for _ in range(40):
        size = math.sqrt(few * many)
        wider = abs(float(exact_interval(value, size, saved)[side]) - value) > abs(bound - value)
        few, many = (size, many) if wider else (few, size)
    return float(exact_interval(value, few, level)[side])


def at_level(
    metric: str, row: Mapping[str, Any], confidence_level: float, saved_level: float = 0.95
) -> tuple[float, float]:
    """Give the interval of a row of metrics or comparisons at another level.

    An exact interval is computed again. Any other is stretched about its estimate by the ratio
    of t quantiles, on a scale that respects the metric's range. A missing bound gives NaN.
    """
    value = row["difference"] if "difference" in row else row["estimate"]
    low, high = row["low"], row["high"]
    if value is None or low is None or high is None:
        return math.nan, math.nan
    if math.isclose(confidence_level, saved_level):
        return low, high
    size = row.get("effective_n")
    if row.get("method") == "exact" and metric in _SHARES and size:
        exact = exact_interval(value, size, confidence_level)
        return float(exact[0]), float(exact[1])
    if row.get("method") == "exact-adjusted" and metric in _SHARES:
        low, high = (_restated_exact(value, b, saved_level, confidence_level) for b in (low, high))
        return low, high
    degrees = (size or row.get("positives") or row.get("n") or math.inf) - 1
    stretch = float(t_quantile(degrees, confidence_level) / t_quantile(degrees, saved_level))
    if metric in _SHARES and "difference" not in row:
        low, high = (_restated_share(value, b, saved_level, stretch) for b in (low, high))
        return low, high
    return value + stretch * (low - value), value + stretch * (high - value)
