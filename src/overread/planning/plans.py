"""A planned study's size, and the steps that every way of planning one shares."""

from dataclasses import dataclass

import numpy as np

from overread.claims.wording import level_text
from overread.errors import InputError
from overread.reporting.formats import percent
from overread.stats.power import LARGEST, Design, NormalTest, sizes_for
from overread.words import plural


@dataclass(frozen=True)
class Formula:
    """What the textbook normal formula gives, as pROC's `power.roc.test` does; not rounded."""

    positives: float
    negatives: float
    power: float

    @classmethod
    def of(cls, test: NormalTest, ratio: float, power: float, positives: int | None) -> "Formula":
        """Solve for the size or, if `positives` is given, for the power."""
        size = test.size(power) if positives is None else positives
        return cls(size, ratio * size, test.power(size))

    def __str__(self) -> str:
        return (
            f"The normal formula of pROC's power.roc.test gives {percent(self.power)} power with "
            f"{self.positives:,.1f} positives and {self.negatives:,.1f} negatives. It assumes a z "
            "test, not the interval that the claim is judged by."
        )


@dataclass(frozen=True)
class Plan:
    """The size of a study.

    Attributes
    ----------
    positives, negatives
        Patients with and without the finding; None where any number will do.
    power
        The chance that the claim stands with that many.
    patients, images
        How many to take consecutively at the given prevalence. This allows for the number of
        positives among them being a matter of chance.
    steady_from
        An exact interval's power rises in a sawtooth. From this size on it stays at the target.
    """

    summary: tuple[str, ...]
    power: float
    positives: int | None
    negatives: int | None
    patients: int | None = None
    images: int | None = None
    steady_from: int | None = None
    formula: Formula | None = None

    def __str__(self) -> str:
        return "\n".join(self.summary)


def solved(design: Design, power: float, size: int | None) -> tuple[int, int, float]:
    """Give the first size with enough power, the size from which all have it, and the power."""
    if size is not None and not 2 <= size <= LARGEST:
        raise InputError(f"--size is {size:,}, but must lie between 2 and {LARGEST:,}.")
    sizes = sizes_for(design, power) if size is None else (size, size)
    if sizes is None:
        raise InputError(
            f"That would take more than {LARGEST:,} cases: the expected value is too close to the "
            "limit. Choose a limit that the model can clear."
        )
    return *sizes, float(design.power(np.array([float(sizes[0])]))[0])


def headline(
    positives: int | None, negatives: int | None, noun: str, claim: str, power: float, level: float
) -> str:
    """Say what a study of this size can show."""
    counts = (("positive", positives), ("negative", negatives))
    sizes = " and ".join(plural(n, f"{name} {noun}") for name, n in counts if n is not None)
    return (
        f"With {sizes}, the claim that {claim} stands with {percent(power)} power, judged by its "
        f"{level_text(level)} interval."
    )


def comparison(rival: str, limit: float, margin: str) -> str:
    """Word a test against a rival, whose difference must exceed `limit`."""
    if limit < 0:
        return f"falls short of {rival} by less than {margin}"
    return f"beats {rival}" + f" by more than {margin}" * (limit > 0)
