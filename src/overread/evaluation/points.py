"""The operating points that a user can ask for."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from overread.errors import InputError
from overread.stats.validation import share

Rule = Literal["threshold", "sensitivity", "specificity", "alerts", "youden", "decision", "argmax"]


@dataclass(frozen=True)
class OperatingPoint:
    """A rule for a threshold.

    `confidence` asks that new cases meet a target sensitivity or specificity with that
    probability. `chosen_on` names the dataset on which the threshold is chosen for all.
    """

    rule: Rule
    target: float | None = None
    confidence: float | None = None
    chosen_on: str | None = None
    suffix: str = ""

    def __post_init__(self) -> None:
        target = math.nan if self.target is None else self.target
        if self.rule in ("sensitivity", "specificity") and target != 1:
            share(target, f"target {self.rule}")
        if self.rule == "alerts" and not 0 < target <= 1000:
            raise InputError(f"The alert budget is {target:g}. Give alerts per 1,000 cases.")
        if self.rule == "threshold" and not math.isfinite(target):
            raise InputError(f"The threshold is {target:g}. Give a finite number.")
        if self.confidence is not None:
            share(self.confidence, "confidence in the target")
            if self.rule not in ("sensitivity", "specificity") or target == 1:
                raise InputError("A confidence needs a target sensitivity or specificity below 1.")

    @property
    def label(self) -> str:
        """The point's name in results, such as `sensitivity=0.95`."""
        name = self.rule if self.target is None else f"{self.rule}={self.target:.12g}"
        assured = "" if self.confidence is None else f",confidence={self.confidence:g}"
        return name + assured + self.suffix

    @property
    def is_given(self) -> bool:
        """Whether no data have a say in the threshold."""
        return self.rule in ("threshold", "decision", "argmax")

    def is_chosen_on(self, dataset: str) -> bool:
        """Whether this dataset's own cases choose the threshold."""
        return not self.is_given and self.chosen_on in (None, dataset)

    def origin(self, dataset: str = "") -> str:
        """Say where the threshold comes from."""
        if self.is_chosen_on(dataset):
            return "chosen on this data" + ("" if self.confidence else ", so optimistic")
        if self.rule == "threshold":
            return "given"
        return f"chosen on {self.chosen_on}" if self.chosen_on else "the model's own decision"


DECISION = OperatingPoint("decision")
ARGMAX = OperatingPoint("argmax")
HIGH_SENSITIVITY = OperatingPoint("sensitivity", 0.95)
DEFAULTS = (HIGH_SENSITIVITY, OperatingPoint("specificity", 0.95))


def distinct(points: Iterable[OperatingPoint]) -> tuple[OperatingPoint, ...]:
    """Drop repeats, and tell points of one name apart by the dataset that chooses them."""
    unique = list(dict.fromkeys(points))
    uses = Counter(point.label for point in unique)
    return tuple(
        replace(point, suffix=f"@{point.chosen_on}")
        if uses[point.label] > 1 and point.chosen_on
        else point
        for point in unique
    )
