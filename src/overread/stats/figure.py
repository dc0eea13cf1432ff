"""One metric for many cells at once."""

from dataclasses import dataclass, replace

import numpy as np

from overread.arrays import Floats
from overread.results.estimate import Estimate
from overread.stats.intervals import Bounds, hull


@dataclass(frozen=True)
class Figure:
    """Values with their intervals, as arrays. `undefined` says why a value would be NaN."""

    value: Floats
    bounds: Bounds | None = None
    method: str = ""
    undefined: str = ""
    se: Floats | None = None
    effective_n: Floats | None = None

    @classmethod
    def of(cls, estimate: Estimate) -> "Figure":
        """Take a single estimate."""
        numbers = estimate.value, estimate.low, estimate.high, estimate.se, estimate.effective_n
        value, low, high, se, size = np.array(numbers)[:, None]
        return cls(value, (low, high), estimate.method, estimate.note, se, size)

    def scaled(self, factor: float) -> "Figure":
        """Change the unit."""
        bounds = self.bounds and (self.bounds[0] * factor, self.bounds[1] * factor)
        se = None if self.se is None else self.se * factor
        return replace(self, value=self.value * factor, bounds=bounds, se=se)

    def with_resampled(self, bounds: Bounds, alone: bool) -> "Figure":
        """Take in a percentile interval, `alone` or as a hull with the present one."""
        if alone or self.bounds is None:
            return replace(self, bounds=bounds, method="percentile")
        return replace(self, bounds=hull(self.bounds, bounds), method=f"{self.method}+percentile")

    def columns(self) -> Floats:
        """Give the value, low, high, se and effective n; all are NaN where the value is."""
        empty = np.full(self.value.shape, np.nan)
        rest = *(self.bounds or (None, None)), self.se, self.effective_n
        stacked = np.array([self.value, *(empty if part is None else part for part in rest)])
        stacked[:, ~np.isfinite(self.value)] = np.nan
        stacked[np.isinf(stacked)] = np.nan
        return stacked
