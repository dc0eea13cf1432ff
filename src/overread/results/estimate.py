"""One number with its interval."""

import math
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Estimate:
    """An observed value and its interval. An undefined value is NaN, and `note` says why.

    Attributes
    ----------
    n, positives, patients
        The rows, positive rows and resampling units behind the value.
    se
        The patient-level standard error.
    effective_n
        The number of independent observations that the interval rests on.
    """

    value: float
    low: float = math.nan
    high: float = math.nan
    method: str = ""
    confidence_level: float = 0.95
    n: int | None = None
    positives: int | None = None
    patients: int | None = None
    se: float = math.nan
    effective_n: float = math.nan
    note: str = ""

    def row(self, **labels: Any) -> dict[str, Any]:
        """Give a row of `Results.metrics`; `labels` fill columns such as `model` and `metric`."""
        fields = dict(vars(self))
        del fields["confidence_level"]
        return {"estimate": fields.pop("value"), **fields, **labels}

    def __str__(self) -> str:
        if math.isnan(self.value):
            return f"undefined: {self.note}"
        if math.isnan(self.low):
            return f"{self.value:.3f}"
        level = f"{100 * self.confidence_level:g}%"
        return f"{self.value:.3f} ({level} interval {self.low:.3f} to {self.high:.3f})"


@dataclass(frozen=True)
class Difference:
    """A difference, a minus b, with its interval and its two-sided p value before correction.

    `effective_n` counts the sites or readers that a t quantile rests on, and is NaN otherwise.
    """

    value: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    method: str = ""
    n: int | None = None
    se: float = math.nan
    note: str = ""
    effective_n: float = math.nan

    def row(self, **labels: Any) -> dict[str, Any]:
        """Give a row of `Results.comparisons`; `labels` fill columns such as `a` and `b`."""
        fields = dict(vars(self))
        return {"difference": fields.pop("value"), **fields, **labels}
