"""Intervals for weighted means of estimates that come from the same resamples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from overread.arrays import Array, Floats


@dataclass(frozen=True)
class Drawn:
    """Estimates of a few metrics, their bounds, and their values in every resample.

    The first axis is the metric. A resample in which a metric is undefined holds the estimate.
    """

    value: Floats
    low: Floats
    high: Floats
    draws: Array
    spread: Floats

    @classmethod
    def of(cls, value: Floats, low: Floats, high: Floats, draws: Array) -> "Drawn":
        """Take resampled values that may be NaN."""
        filled = np.where(np.isnan(draws), value[:, None], draws).astype(np.float32)
        return cls(value, low, high, filled, filled.std(axis=1, dtype=np.float64))


def weighted_mean(parts: Sequence[Drawn], weights: Floats) -> Drawn:
    """Give a sum of estimates with these weights, which may be negative.

    The parts' own intervals hold in small samples, where percentiles do not. So their widths are
    summed, and then narrowed by as much as the resamples show that the parts' errors cancel.
    Their skew fades faster than their width. A single part keeps its own interval.
    """
    value, low, high, spread = (
        np.array([getattr(part, name) for part in parts])
        for name in ("value", "low", "high", "spread")
    )
    draws = np.zeros(parts[0].draws.shape)
    for part, weight in zip(parts, weights, strict=True):
        draws += weight * part.draws
    own, summed = draws.std(axis=1), np.abs(weights) @ spread
    kept = np.minimum(np.divide(own, summed, out=np.ones_like(own), where=summed > 1e-7), 1.0)
    total = weights @ value
    reach = kept * (np.abs(weights) @ (high - low)) / 2
    centre = total + kept**2 * (weights @ ((high + low) / 2 - value))
    return Drawn(total, centre - reach, centre + reach, draws, own)
