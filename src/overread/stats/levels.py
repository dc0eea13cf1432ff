"""Restating a saved interval at another confidence level."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit, stdtridf

from overread.stats.intervals import normal_quantile, t_quantile, wilson_interval
from overread.stats.proportions import exact_interval

# The methods whose `effective_n` counts sites, or readers, and not cases.
OVER_SITES, OVER_READERS = "random-effects", "Obuchowski-Rockette"


def at_level(
    row: Mapping[str, Any], confidence_level: float, saved_level: float = 0.95, *, share: bool
) -> tuple[float, float]:
    """Give the interval of a row of metrics or comparisons at another level.

    An exact interval is computed again. Any other is stretched about its estimate by the ratio
    of the quantiles behind it. With `share`, the metric lies between 0 and 1, and the stretching
    respects that. A missing bound gives NaN.
    """
    paired = "difference" in row
    value = row["difference" if paired else "estimate"]
    ends = row["low"], row["high"]
    if value is None or None in ends:
        return math.nan, math.nan
    if math.isclose(confidence_level, saved_level):
        return ends
    if share and not paired and row.get("method") == "exact" and row.get("effective_n"):
        low, high = map(float, exact_interval(value, row["effective_n"], confidence_level))
        return low, high
    restating = _Restating(row, value, saved_level, confidence_level)
    low, high = map(restating.of_share if share and not paired else restating.plainly, ends)
    return (max(low, -1.0), min(high, 1.0)) if share else (low, high)


@dataclass(frozen=True)
class _Restating:
    """The ways of moving one bound of a row from the `saved` level to `level`."""

    row: Mapping[str, Any]
    value: float
    saved: float
    level: float

    def plainly(self, bound: float) -> float:
        return self.value + self._stretch(abs(bound - self.value)) * (bound - self.value)

    def of_share(self, bound: float) -> float:
        value, method, side = self.value, self.row.get("method"), int(bound > self.value)
        if not 0 < bound < 1 or bound == value:
            return bound
        if method == "exact-adjusted":
            return float(exact_interval(value, self._exact_size(bound), self.level)[side])
        quantile = normal_quantile(self.saved)
        stretch, moved = self._stretch(abs(bound - value)), []
        if 0 < value < 1:
            moved.append(float(expit(logit(value) + stretch * (logit(bound) - logit(value)))))
        if method != OVER_SITES or not moved:
            # The saved bound may be a logit or a score interval's, so the wider is kept.
            size = quantile**2 * bound * (1 - bound) / (value - bound) ** 2
            scored = wilson_interval(np.array(value), np.array(size), quantile * stretch)
            moved.append(float(scored[side]))
        return max(moved) if side else min(moved)

    def _exact_size(self, bound: float) -> float:
        """Find the sample size whose exact interval has this bound."""
        value, few, many = self.value, 1e-3, 1e12
        for _ in range(40):
            size = math.sqrt(few * many)
            reached = float(exact_interval(value, size, self.saved)[int(bound > value)])
            few, many = (size, many) if abs(reached - value) > abs(bound - value) else (few, size)
        return few

    def _stretch(self, reach: float) -> float:
        """Give the factor by which a bound that lies `reach` from the estimate moves out."""
        row = self.row
        degrees = (row.get("effective_n") or row.get("positives") or row.get("n") or math.inf) - 1
        seen = reach / (row.get("se") or math.nan)
        if row.get("method") == "paired-t" and seen > normal_quantile(self.saved) + 1e-6:
            # Its degrees of freedom are those of patients, whom the row does not count.
            degrees = min(degrees, float(stdtridf((1 + self.saved) / 2, seen)))
        return float(t_quantile(degrees, self.level) / t_quantile(degrees, self.saved))
