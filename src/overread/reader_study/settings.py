"""The options that shape a reader study's analysis."""

from dataclasses import dataclass
from typing import get_args

from overread.errors import InputError
from overread.stats import validation
from overread.stats.agreement import Weights
from overread.stats.consensus import RULES, Rule
from overread.words import quoted

# The name under which results list the average reader.
READERS = "readers"


@dataclass(frozen=True)
class Settings:
    """See `overread.readers` for the meaning of each."""

    kappa_weights: Weights
    consensus: Rule
    positive: str | None
    positive_from: str | None
    independent: bool
    margin: float
    confidence_level: float

    def __post_init__(self) -> None:
        validation.share(self.confidence_level, "confidence level")
        if self.margin:
            validation.share(self.margin, "margin")
        for name, choices in (("kappa_weights", get_args(Weights)), ("consensus", RULES)):
            if (given := getattr(self, name)) not in choices:
                option = name.replace("_", "-")
                raise InputError(f"--{option} is {given!r}, but must be one of {quoted(choices)}.")
