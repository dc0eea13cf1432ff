"""The assumptions about a study that has no data yet, and the designs that follow from them."""

import math
from dataclasses import dataclass
from typing import Literal

from overread.arrays import Floats
from overread.claims.metrics import spoken
from overread.errors import InputError
from overread.stats import validation
from overread.stats.binormal import auroc_variance, event_covariance
from overread.stats.power import (
    AurocDesign,
    Design,
    DifferenceDesign,
    NormalTest,
    ShareDesign,
    design_effect,
    enrolment_for,
    obuchowski_variance,
)

Metric = Literal["sensitivity", "specificity", "auroc"]


def _within(value: float, option: str, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{option} is {value:g}, but must lie between {low:g} and {high:,g}.")


@dataclass(frozen=True)
class Study:
    """A model's expected value and its patients. A patient's images all have one label."""

    metric: Metric
    expected: float
    prevalence: float | None
    images: float
    correlation: float
    spread: float
    level: float

    def __post_init__(self) -> None:
        validation.share(self.expected, "expected value")
        if self.prevalence is not None:
            _within(validation.share(self.prevalence, "prevalence"), "--prevalence", 1e-6, 0.999999)
        elif self.metric == "auroc":
            raise InputError("An AUROC rests on both classes. Give --prevalence, such as 0.1.")
        _within(self.images, "--images-per-patient", 1, 100_000)
        _within(self.correlation, "--image-correlation", 0, 1)
        _within(self.spread, "--spread", 0.1, 10)

    @property
    def ratio(self) -> float:
        """Negatives per positive."""
        return 1 / (self.prevalence or 0.5) - 1

    def shown(self, value: float, unit: str = "%") -> str:
        """Show a value of the metric."""
        return f"{value:g}" if self.metric == "auroc" else f"{100 * value:g}{unit}"

    def assumptions(self) -> list[str]:
        """List what the plan takes for granted."""
        assumed = [f"the true {spoken(self.metric)} is {self.shown(self.expected)}"]
        if self.images > 1:
            assumed.append(f"a patient's {self.images:g} images correlate at {self.correlation:g}")
        if self.metric == "auroc":
            assumed.append(f"scores are binormal, with a ratio of spreads of {self.spread:g}")
        return assumed

    def against_floor(self, floor: float) -> Design:
        """Design a test of the value against a floor."""
        self._require_above(validation.share(floor, "floor"))
        patients = self.level, self.images, self.correlation
        if self.metric == "auroc":
            return AurocDesign(self.expected, floor, self.ratio, *patients, self.spread)
        return ShareDesign(self.expected, floor, *patients)

    def against_rival(self, rival: float, limit: float, correlation: float) -> Design:
        """Design a test that the lead over a rival, on the same cases, exceeds `limit`."""
        self._require_above(validation.share(rival, "rival's value") + limit)
        _within(correlation, "--model-correlation", -0.99, 0.99)

        def covariance(a: float, b: float, correlation: float) -> float:
            if self.metric == "auroc":
                return float(auroc_variance(a, b, correlation, 1, self.ratio, self.spread))
            return (
                min(a, b) - a * b
                if correlation == 1
                else float(event_covariance(a, b, correlation))
            )

        variance = covariance(self.expected, self.expected, 1) + covariance(rival, rival, 1)
        variance -= 2 * covariance(self.expected, rival, correlation)
        variance *= design_effect(self.images, self.correlation) / self.images
        lead = self.expected - rival - limit
        if self.metric == "auroc":
            return DifferenceDesign(lead, variance, self.level, rarer_share=min(self.ratio, 1))
        return DifferenceDesign(lead, variance, self.level, padding=1.0)

    def normal_test(self, floor: float) -> NormalTest:
        """Give the textbook test of an AUROC against a floor."""
        null, true = (obuchowski_variance(value, self.ratio) for value in (floor, self.expected))
        return NormalTest(self.expected - floor, null, true, self.level)

    def classes(self, size: int) -> tuple[int | None, int | None]:
        """Give the positive and the negative patients of a design's size."""
        if self.metric == "auroc":
            return size, math.ceil(size * self.ratio - 1e-9)
        return (size, None) if self.metric == "sensitivity" else (None, size)

    def enrolment(self, design: Design, power: float, size: int) -> int | None:
        """Give the consecutive patients that have this power, if the prevalence is known."""
        if self.prevalence is None:
            return None
        share = 1 - self.prevalence if self.metric == "specificity" else self.prevalence
        if self.metric == "auroc" and self.ratio < 1:
            # It is the count of the rarer class whose luck matters.
            negatives = _ByNegatives(design, self.ratio)
            return enrolment_for(negatives, power, math.ceil(size * self.ratio), 1 - share)
        return enrolment_for(design, power, size, share)

    def _require_above(self, limit: float) -> None:
        if self.expected <= limit + 1e-12:
            raise InputError(
                f"The expected {spoken(self.metric)}, {self.shown(self.expected)}, does not clear "
                f"{self.shown(limit)}, so no study would let the claim stand. Lower the limit."
            )


@dataclass(frozen=True)
class _ByNegatives:
    """A design whose size counts negative patients in place of positive ones."""

    design: Design
    ratio: float

    def power(self, size: Floats) -> Floats:
        return self.design.power(size / self.ratio)
