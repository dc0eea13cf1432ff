"""One score sorted once. Every rank metric and operating point reads this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from overread.arrays import Array, Floats, Ints
from overread.stats import validation
from overread.stats.sample import Sample, Side


@dataclass(frozen=True, eq=False)
class Ranked:
    """One side of a sample from the highest score down. `key` is minus the score."""

    side: Side
    order: Ints
    key: Floats

    @classmethod
    def of(cls, side: Side, score: Floats) -> "Ranked":
        """Sort a side by a score given for the whole dataset."""
        key = -score[side.rows]
        order = key.argsort()
        return cls(side, order, key[order])

    @cached_property
    def unit(self) -> Ints:
        """Each sorted case's patient."""
        return self.side.unit[self.order]

    @cached_property
    def weight(self) -> Floats | None:
        """Each sorted case's weight."""
        return None if self.side.weight is None else self.side.weight[self.order]

    def sorted(self, values: Floats) -> Floats:
        """Put values given for the whole dataset into this order."""
        return values[self.side.rows[self.order]]

    def at_least(self, thresholds: Floats) -> Ints:
        """Count the cases that score at least each threshold."""
        return self.key.searchsorted(-thresholds, "right")

    def weight_of_first(self, counts: Ints) -> Floats:
        """Give the total weight of the highest-scoring `counts` cases."""
        if self.weight is None:
            return counts.astype(np.float64)
        return np.concatenate(([0.0], self.weight.cumsum()))[counts]


class Curve:
    """An ROC curve as steps, one at each distinct score of a positive case.

    Attributes
    ----------
    thresholds
        The score of each step, falling.
    positive_ends
        The number of positive cases at or above each step.
    negative_above, negative_ends
        The number of negative cases above each step, and at or above it.
    tp, fp
        The weight of the positive and of the negative cases at or above each step.
    """

    def __init__(self, sample: Sample, score: Floats) -> None:
        self.sample = sample
        self.positive = Ranked.of(sample.positive, score)
        self.negative = Ranked.of(sample.negative, score)
        key = self.positive.key
        last = np.ones(key.size, dtype=np.bool_)
        last[:-1] = key[1:] != key[:-1]
        self.positive_ends: Ints = np.flatnonzero(last) + 1
        steps = key[last]
        self.thresholds: Floats = -steps
        self.negative_above: Ints = self.negative.key.searchsorted(steps, "left")
        self.negative_ends: Ints = self.negative.key.searchsorted(steps, "right")
        self.tp = self.positive.weight_of_first(self.positive_ends)
        self.fp = self.negative.weight_of_first(self.negative_ends)

    @classmethod
    def checked(cls, sample: Sample, score: ArrayLike, name: str = "score") -> "Curve":
        """Validate a caller's scores and sort them."""
        values = validation.numbers(score, name)
        validation.one_each(values, sample.size, name)
        return cls(sample, values)

    @cached_property
    def gains(self) -> Floats:
        """The weight of the positive cases at each step."""
        return rises(self.tp)

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The lowest and the highest score."""
        keys = [ranked.key for ranked in (self.positive, self.negative) if ranked.key.size]
        return -float(max(key[-1] for key in keys)), -float(min(key[0] for key in keys))

    def spread_positives(self, at_step: Floats) -> Floats:
        """Give each sorted positive case the value of its step."""
        if at_step.size == self.positive.key.size:
            return at_step
        return at_step.repeat(rises(self.positive_ends))

    def spread_negatives(self, above: Floats, tied: Floats, below_all: float) -> Floats:
        """Give each sorted negative case the value for lying just above, or at, a step."""
        values = np.empty(2 * above.size + 1)
        ends = np.empty(values.size, dtype=np.intp)
        values[:-1:2], values[1::2], values[-1] = above, tied, below_all
        ends[:-1:2], ends[1::2] = self.negative_above, self.negative_ends
        ends[-1] = self.negative.key.size
        return values.repeat(rises(ends))


def rises(running: Array) -> Array:
    """Undo a running total."""
    steps = running.copy()
    steps[1:] -= running[:-1]
    return steps
