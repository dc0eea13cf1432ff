"""What a planned study must show."""

from dataclasses import dataclass

from overread.errors import InputError
from overread.stats import validation


@dataclass(frozen=True)
class Target:
    """The power wanted, at the level that one of `claims` primary claims is judged at."""

    power: float
    confidence_level: float
    claims: int

    def __post_init__(self) -> None:
        for name, value in (("power", self.power), ("confidence level", self.confidence_level)):
            if validation.share(value, name) < 0.5:
                raise InputError(f"The {name} is {value:g}. Give 0.5 or more, such as 0.9.")
        if self.claims < 1:
            raise InputError(f"--primary-claims is {self.claims}, but must be 1 or more.")

    @property
    def level(self) -> float:
        """The level of the claim's interval."""
        return 1 - (1 - self.confidence_level) / self.claims


def least_difference(beats: object, not_worse_than: object, margin: float) -> float:
    """Give the value that the difference, model minus rival, must exceed."""
    if (beats is None) == (not_worse_than is None):
        raise InputError("Give one of --beats and --not-worse-than.")
    if not 0 <= margin < 1 or (not_worse_than is not None and margin == 0):
        raise InputError(
            f"--margin is {margin:g}. Give it as a number between 0 and 1, such as 0.05."
        )
    return margin if beats is not None else -margin
