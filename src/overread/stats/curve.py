"""One score sorted once. Every rank metric and operating point reads this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from overread.arrays import Array, Floats, Ints
from overread.stats import validation
from overread.stats.sample import Sample, Side

_NO_WEIGHTS = np.empty(0)


@dataclass(frozen=True, eq=False)
class Ranked:
    """One side of a sample from the highest score down. `key` is minus the score."""

    side: Side
    order: Ints
    key: Floats

    @classmethod
    def of(cls, side: Side, score: Floats) -> "Ranked":
        """Sort a side by a score given for the whole dataset."""
        key = -score.take(side.rows)
        order = key.argsort()
        return cls(side, order, key.take(order))

    @cached_property
    def unit(self) -> Ints:
        """Each sorted case's patient."""
        return self.side.unit.take(self.order)

    @cached_property
    def weight(self) -> Floats | None:
        """Each sorted case's weight."""
        return None if self.side.weight is None else self.side.weight[self.order]

    @property
    def weights(self) -> Floats:
        """The same as a kernel takes them: empty when there are none."""
        return _NO_WEIGHTS if self.weight is None else self.weight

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
        gains = self.tp.copy()
        gains[1:] -= self.tp[:-1]
        return gains

    @cached_property
    def rates(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The true positive rate just above and at each step, then the false positive rate."""
        positives, negatives = self.sample.positive.total, self.sample.negative.total
        fp_above = self.negative.weight_of_first(self.negative_above)
        tpr = self.tp / positives
        return tpr - self.gains / positives, tpr, fp_above / negatives, self.fp / negatives

    @cached_property
    def negative_runs(self) -> Ints:
        """Where the negative cases above each step end, then those at it, and last the rest."""
        return interleaved(self.negative_above, self.negative_ends, self.negative.key.size)

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The lowest and the highest score."""
        keys = [ranked.key for ranked in (self.positive, self.negative) if ranked.key.size]
        return -float(max(key[-1] for key in keys)), -float(min(key[0] for key in keys))


def interleaved(above: Array, tied: Array, below_all: float) -> Array:
    """Lay out values for the runs of `Curve.negative_runs`."""
    values = np.empty(2 * above.size + 1, dtype=above.dtype)
    values[:-1:2], values[1::2], values[-1] = above, tied, below_all
    return values
