"""The chance that a study's interval clears a limit, and the size that makes it likely enough.

Each design gives its power for an array of sizes, with the interval that the study will get.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import bdtrc, betainc, betaincc, nctdtr, ndtr, ndtri

from overread.arrays import Bools, Floats, Ints
from overread.stats.binormal import auroc_degrees, auroc_variance
from overread.stats.intervals import normal_quantile, t_quantile
from overread.stats.proportions import Tally
from overread.stats.rank_intervals import Spread, auroc_interval

LARGEST = 10_000_000
# An AUROC's variance is itself estimated, which costs power that the formula does not see. In
# simulation this multiple of the root of the rarer class's patients makes up for it.
_NOISY_VARIANCE = 0.7


class Design(Protocol):
    """A study whose size is still to be chosen."""

    def power(self, size: Floats) -> Floats:
        """Give the chance that the claim stands, for each size."""


def design_effect(images: float, correlation: float) -> float:
    """Give the number of one patient's images that are worth one independent image."""
    return 1 + (images - 1) * correlation


@dataclass(frozen=True)
class ShareDesign:
    """A share that must be at least `limit`. The size counts the patients in its denominator."""

    expected: float
    limit: float
    confidence_level: float = 0.95
    images: float = 1.0
    correlation: float = 0.0

    def power(self, size: Floats) -> Floats:
        if self.images == 1:
            cases = size.astype(np.int64)
            return np.asarray(bdtrc(self._most_that_fail(cases), cases, self.expected))
        worth = size * self.images / design_effect(self.images, self.correlation)
        needed = _critical(lambda share: self._lower(share, size, worth), self.limit, size)
        # Shares move in steps, and a step may fall just short of the critical value.
        return _beyond(needed + 0.5 / worth, self.expected, worth)

    def _most_that_fail(self, cases: Ints) -> Floats:
        """Give the most hits whose exact bound falls short, which is the binomial test's limit.

        The Cornish-Fisher guess is seldom a step out, and far quicker than inverting the sum.
        """
        limit, tail = self.limit, (1 - self.confidence_level) / 2 * (1 + 1e-9)
        z = normal_quantile(self.confidence_level)
        guess = cases * limit + z * np.sqrt(cases * limit * (1 - limit))
        hits = np.clip(np.floor(guess + (z * z - 1) * (1 - 2 * limit) / 6 + 0.5), 0, cases)
        for step, beyond in ((1, 0), (-1, -1)):
            unsure = np.arange(cases.size)
            while unsure.size:
                rejects = bdtrc(hits[unsure] + beyond, cases[unsure], limit) <= tail
                unsure = unsure[rejects == (step < 0)]
                hits[unsure] += step
        return np.asarray(hits)

    def _lower(self, share: Floats, patients: Floats, worth: Floats) -> Floats:
        each = np.full(share.shape, self.images)
        hits, misses = patients * each * share, patients * each * (1 - share)
        scatter = hits * misses / worth
        squares = hits**2 / patients + scatter, misses**2 / patients + scatter
        tally = Tally(hits, misses, squares[0], each * hits - squares[0], squares[1], each, each)
        return tally.interval(self.confidence_level)[0]


@dataclass(frozen=True)
class AurocDesign:
    """An AUROC that must be at least `limit`. The size counts positive patients.

    `ratio` is negatives per positive, and `spread` the positives' standard deviation over the
    negatives'.
    """

    expected: float
    limit: float
    ratio: float
    confidence_level: float = 0.95
    images: float = 1.0
    correlation: float = 0.0
    spread: float = 1.0

    def power(self, size: Floats) -> Floats:
        rarer = size * min(self.ratio, 1)
        trusted = _trusted(size, rarer)
        degrees = auroc_degrees(self.expected, size, size * self.ratio, self.spread)
        positives = trusted * self.images / design_effect(self.images, self.correlation)
        negatives = self.ratio * positives

        def variance(auroc: Floats) -> Floats:
            return auroc_variance(auroc, auroc, 1.0, positives, negatives, self.spread)

        def lower(auroc: Floats) -> Floats:
            seen = Spread(auroc, variance(auroc), positives, negatives, rarer, degrees)
            return auroc_interval(seen, self.confidence_level)[0]

        worth = self.expected * (1 - self.expected) / variance(np.full(size.shape, self.expected))
        return _beyond(_critical(lower, self.limit, size), self.expected, worth)


@dataclass(frozen=True)
class DifferenceDesign:
    """A paired difference that must exceed its limit, and is expected to by `lead`.

    Its variance is `variance / size`, to which its interval adds `padding / size**2`. A difference
    of shares has padding; one of AUROCs has none.
    """

    lead: float
    variance: float
    confidence_level: float = 0.95
    rarer_share: float = 1.0
    padding: float = 0.0

    def power(self, size: Floats) -> Floats:
        degrees = np.maximum(size * self.rarer_share - 1, 1)
        se = np.sqrt(self.variance / (size if self.padding else _trusted(size, degrees + 1, 0.5)))
        widening = np.sqrt(1 + self.padding / (self.variance * size))
        critical = t_quantile(degrees, self.confidence_level) * widening
        # Far in its tail the noncentral t is NaN, where the power is 1 to every digit.
        return np.asarray(1 - np.nan_to_num(nctdtr(degrees, self.lead / se, critical)))


@dataclass(frozen=True)
class ScaledDesign:
    """More of a study that has been seen, whose interval shrinks with the root of its size.

    `room` is the distance from the true value down to the floor and up to the ceiling, and
    `reach` the distance from the estimate to each bound when the size was `seen`.
    """

    seen: float
    se: float
    room: tuple[float, float]
    reach: tuple[float, float]

    def power(self, size: Floats) -> Floats:
        sides = zip(self.room, self.reach, strict=True)
        below, above = (ndtr((r * np.sqrt(size / self.seen) - h) / self.se) for r, h in sides)
        return np.asarray(np.maximum(below + above - 1, 0))


def _trusted(size: Floats, rarer: Floats, part: float = 1.0) -> Floats:
    """Give the size that an AUROC study counts as, given the noise in its variance."""
    return size * rarer / (rarer + part * _NOISY_VARIANCE * np.sqrt(rarer))


def _critical(lower: Callable[[Floats], Floats], limit: float, like: Floats) -> Floats:
    """Find the least estimate whose lower bound reaches the limit; 1 if there is none."""
    short, enough = np.full(like.shape, limit), np.ones(like.shape)
    for _ in range(22):
        middle = (short + enough) / 2
        reached = lower(middle) >= limit
        short, enough = np.where(reached, short, middle), np.where(reached, middle, enough)
    return enough


def _beyond(needed: Floats, mean: float, worth: Floats) -> Floats:
    """Give the upper tail of a beta distribution as tight as a share of `worth` cases."""
    total = np.maximum(worth - 1, 1e-3)
    return np.asarray(betaincc(mean * total, (1 - mean) * total, np.minimum(needed, 1.0)))


def _least(enough: Callable[[Floats], Bools], short: float, largest: float) -> int | None:
    """Find a size that is enough while the one before it is not, trying many at a time."""
    while True:
        sizes = np.unique(np.ceil(np.geomspace(short + 1, largest, 48) - 1e-6))
        reached = enough(sizes)
        if not reached.any():
            return None
        at = int(reached.argmax())
        short, largest = sizes[at - 1] if at else short, sizes[at]
        if largest == short + 1:
            return int(largest)


def sizes_for(design: Design, power: float) -> tuple[int, int] | None:
    """Give the first size that reaches `power`, and the size from which all do.

    They differ for an exact interval, whose power rises in a sawtooth. None means that more
    than `LARGEST` are needed.
    """
    if isinstance(design, ShareDesign) and design.images == 1:
        return _on_sawtooth(design, power)
    crossing = _least(lambda sizes: design.power(sizes) >= power, 1, LARGEST)
    return None if crossing is None else (crossing, crossing)


def _on_sawtooth(design: ShareDesign, power: float) -> tuple[int, int] | None:
    """Try every size round the normal formula's, until a few teeth at each end agree."""
    lead = design.expected - design.limit
    null, true = (share * (1 - share) for share in (design.limit, design.expected))
    guess = NormalTest(lead, null, true, design.confidence_level).size(power)
    if guess > LARGEST:
        return None
    teeth = math.ceil(2 / lead + 1 / min(design.limit, 0.5))
    reach = 2 * teeth
    while True:
        sizes = np.arange(max(round(guess) - reach, 1), guess + reach, dtype=np.float64)
        reached = design.power(sizes) >= power
        if reached[-teeth:].all() and (sizes[0] == 1 or not reached[:teeth].any()):
            return int(sizes[reached][0]), int(sizes[~reached].max(initial=0)) + 1
        reach *= 2


def enrolment_for(design: Design, power: float, size: int, share: float) -> int:
    """Give the consecutive patients needed when only a random `share` counts towards the size."""
    reach = 12 * math.sqrt(size) + 20
    sizes = np.unique(np.linspace(max(size - reach, 2), size + 2 * reach, 500).round())
    gains = np.diff(design.power(sizes), prepend=0.0)

    def enough(patients: Floats) -> Bools:
        spare = patients[:, None] - sizes + 1
        at_least = np.where(spare > 0, betainc(sizes, np.maximum(spare, 1), share), 0.0)
        return np.asarray(at_least @ gains >= power)

    most = math.ceil((size + reach) / share)
    return _least(enough, math.ceil(size / share) - 1, most) or most


def obuchowski_variance(auroc: float, ratio: float) -> float:
    """Give the variance of an AUROC times its positives, by Obuchowski et al. (2004)."""
    separation = (1.414 * ndtri(auroc)) ** 2
    return float(0.0099 * np.exp(-separation / 2) * (5 * separation + 8 + (separation + 8) / ratio))


@dataclass(frozen=True)
class NormalTest:
    """The textbook z test, as in pROC's `power.roc.test`. Variances are for a size of one."""

    lead: float
    null_variance: float
    variance: float
    confidence_level: float = 0.95

    @property
    def _critical(self) -> float:
        return normal_quantile(self.confidence_level) * math.sqrt(self.null_variance)

    def size(self, power: float) -> float:
        """Give the size that has this power, not rounded."""
        return float((self._critical + ndtri(power) * math.sqrt(self.variance)) / self.lead) ** 2

    def power(self, size: float) -> float:
        """Give the power of this size."""
        return float(ndtr((self.lead * math.sqrt(size) - self._critical) / self.variance**0.5))
