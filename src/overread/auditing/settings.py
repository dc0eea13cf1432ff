"""The audit's options, checked once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from overread.arguments import several
from overread.errors import InputError
from overread.stats import validation
from overread.tables.names import key, suggestion
from overread.words import quoted

CODES = (
    "shortcut-pixels",
    "shortcut-metadata",
    "silent-class",
    "degradation",
    "duplicates",
    "patient-overlap",
)
NO_IMAGES = "The table names no image files that exist, so there are no pixels to look at."
NO_LABELS = "There are no labels. Put the images in a folder a class, or name a --label column."
NO_THRESHOLD = "The scores are not probabilities, so no class is decided. Give --threshold."


@dataclass(frozen=True)
class Settings:
    """Every option that can change a number; see `overread.audit`."""

    id: tuple[str, ...]
    label: str | None
    positive: str | None
    score: tuple[str, ...]
    scale: str | None
    blank: str | None
    repeats: str | None
    match_ids: str | None
    patient: str | None
    patient_pattern: str | None
    source: str | None
    split: str | None
    by: tuple[str, ...]
    only: tuple[str, ...]
    quality: tuple[str, ...]
    threshold: float | None
    sample: int
    min_patients: int
    confidence_level: float
    seed: int

    def __post_init__(self) -> None:
        validation.share(self.confidence_level, "confidence level")
        for code in self.only:
            if code not in CODES:
                raise InputError(
                    f"There is no check {code!r}.{suggestion(code, CODES)} "
                    f"The checks are {quoted(CODES)}."
                )
        if self.quality and len(set(map(key, self.quality))) < max(2, len(self.quality)):
            raise InputError(
                f"--quality is {quoted(self.quality)}. Name each of the model's classes once, "
                "best first, as in GREEN,YELLOW,RED."
            )
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError(f"--threshold is {self.threshold}. Give a finite number.")
        if self.sample < 1 or self.seed < 0:
            raise InputError("--sample must be at least 1, and --seed at least 0.")

    def wants(self, *codes: str) -> bool:
        """Whether any of these checks is to run."""
        return not self.only or any(code in self.only for code in codes)


def commas(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """Read an option that may be repeated, or list its values between commas."""
    values: tuple[str, ...] = several(given)
    return tuple(part.strip() for value in values for part in value.split(","))
