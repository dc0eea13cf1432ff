"""Resampling whole patients. The same seed and patient count always give the same resamples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from overread.arrays import Array, Floats, Ints
from overread.errors import InputError
from overread.stats import kernels
from overread.stats.curve import Curve
from overread.stats.kernels import LANES
from overread.threads import thread_map

MOST_RESAMPLES = 100_000
_CACHE_LINE = 64
_MOST_BYTES_KEPT = 2**28


def _aligned(kind: type[np.generic], *shape: int) -> Array:
    """Give an empty array that starts on a cache line, so that no row of lanes straddles more."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    room = np.empty(size + _CACHE_LINE, dtype=np.uint8)
    start = -room.__array_interface__["data"][0] % _CACHE_LINE
    return room[start : start + size].view(kind).reshape(shape)


@dataclass(frozen=True)
class Resampler:
    """The resamples of one dataset. `stream` keeps those of different datasets independent.

    With `reused`, blocks are kept for the next call, as far as memory allows.
    """

    patients: int
    resamples: int = 2000
    seed: int = 0
    stream: int = 0
    reused: bool = False
    _kept: dict[int, Array] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not 1 <= self.resamples <= MOST_RESAMPLES:
            raise InputError(f"Ask for 1 to {MOST_RESAMPLES:,} resamples, not {self.resamples:,}.")
        if self.seed < 0:
            raise InputError(f"The seed is {self.seed}, but must be 0 or more.")

    def counts(self, block: int) -> Array:
        """Draw one block, with a row of zeros after the last patient's.

        Each block has its own random stream, so threads change nothing.
        """
        if block in self._kept:
            return self._kept[block]
        start = np.random.SeedSequence((self.seed, self.stream, block)).generate_state(1, np.uint64)
        counts = _aligned(np.uint8, self.patients + 1, LANES)
        counts[-1] = 0
        words = np.empty(LANES // 4, dtype=np.uint64)
        kernels.draw(counts, start[0], words, words.view(np.uint16), np.zeros(LANES, np.int32))
        if self.reused and (block + 1) * counts.nbytes <= _MOST_BYTES_KEPT:
            self._kept[block] = counts
        return counts

    def each_block(self, work: Callable[[Array], Sequence[Array]]) -> list[Array]:
        """Apply `work` to every block, and join each of its arrays along the last axis."""
        blocks = thread_map(lambda i: work(self.counts(i)), range(-(-self.resamples // LANES)))
        joined = (np.concatenate(parts, axis=-1) for parts in zip(*blocks, strict=True))
        return [array[..., : self.resamples] for array in joined]


@dataclass(frozen=True)
class Resampled:
    """Curves in every resample. The last axis of each array is the resample.

    A resample that lacks either outcome has NaN for both areas. `tp`, `fp` and `step` are by
    curve and rule; step 0 flags nothing, and step k flags down to the curve's k-th threshold.
    Weights are rescaled, so only ratios of the counts have meaning.
    """

    auroc: Floats
    auprc: Floats
    positives: Floats
    negatives: Floats
    tp: Array
    fp: Array
    step: Array


def _steps(curve: Curve, offset: int) -> Ints:
    """Lay out a curve's steps for cases stored from `offset`, the negatives first."""
    negatives, positives = curve.negative.key.size, curve.positive.key.size
    steps = np.empty((curve.thresholds.size + 2, 3), dtype=np.int64)
    steps[0], steps[-1] = (negatives, 0, 0), (negatives + positives, negatives, negatives)
    steps[1:-1, 0] = curve.positive_ends + negatives
    steps[1:-1, 1], steps[1:-1, 2] = curve.negative_above, curve.negative_ends
    return steps + offset


def resample_curves(
    resampler: Resampler,
    curves: Sequence[Curve],
    rules: Sequence[int] = (),
    targets: Floats | None = None,
    units: Ints | None = None,
) -> Resampled:
    """Give both areas, and each rule's operating point, for curves of one dataset.

    `targets` is by curve and rule; NaN skips one.
    `units` replaces the patients of the sorted cases.
    """
    sides = [(curve, ranked) for curve in curves for ranked in (curve.negative, curve.positive)]
    if units is None:
        units = np.concatenate([c.sample.members.astype(np.uint32).take(r.unit) for c, r in sides])
    drawn = units.astype(np.uint32, copy=False)
    given = [ranked.weight for _, ranked in sides if ranked.weight is not None]
    weights = np.concatenate(given) if given else np.empty(0)
    # Equal weights become exactly 1, so single precision counts them without rounding.
    least = float(weights.min()) if weights.size else 1.0
    weights = (weights / least).astype(np.float32)
    offsets = np.cumsum([0, *(curve.sample.size for curve in curves)])
    tables = [_steps(curve, offset) for curve, offset in zip(curves, offsets, strict=False)]
    starts = np.cumsum([0, *map(len, tables)], dtype=np.int64)
    plan = np.concatenate(tables), starts, np.array(rules, dtype=np.int64)
    aims = np.zeros((len(curves), 0)) if targets is None else np.ascontiguousarray(targets)
    longest = max(map(len, tables)) if rules else 1

    def work(counts: Array) -> tuple[Array, Array]:
        scratch = _aligned(np.float32, kernels.RUN_SIZE), _aligned(np.uint8, LANES)
        trail = _aligned(np.float32, longest, 2, LANES)
        trail[0] = 0
        sums = np.zeros((len(curves), 4 * LANES))
        points = np.zeros((len(curves), len(rules), 3, LANES), dtype=np.float32)
        kernels.walk_all((counts, drawn, weights), *plan, aims, *scratch, trail, sums, points)
        return sums.reshape(-1, 4, LANES), points

    sums, points = resampler.each_block(work)
    positives, negatives, wrong, precise = sums.transpose(1, 0, 2)
    pairs = positives * negatives
    pairs[pairs == 0] = np.nan
    auprc = np.minimum(precise * negatives / pairs, 1.0)
    tp, fp, step = points.transpose(2, 0, 1, 3)
    return Resampled(1 - wrong / pairs, auprc, positives, negatives, tp, fp, step)


def resample_sums(resampler: Resampler, members: Ints, values: Floats) -> Floats:
    """Total each row of `values`, which has a column for each of `members`, in every resample."""
    return resampler.each_block(lambda counts: [values @ counts[members]])[0]
