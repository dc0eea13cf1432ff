"""A random forest for a few inputs, which answers for new cases as each tree grows.

scikit-learn's takes longer to import than a few thousand images take to measure.
"""

import math

import numpy as np

from overread.arrays import Array, Floats
from overread.stats.compiling import compiled, inner

TREES = 60
_CASES_A_TREE = 5000
_BINS = 256
# The nodes of a tree take turns through this many random orders of the inputs.
_ORDERS = 61


def forest(inputs: Floats, targets: Floats, new: Floats, exclusive: bool, seed: int) -> Floats:
    """Fit one forest to all findings. On 0/1 targets, squared error is Gini impurity."""
    random, (cases, width) = np.random.default_rng(seed), inputs.shape
    # Without this, common findings would take all the splits.
    scale = 1.0 if exclusive else targets.std(axis=0) + 1e-9
    scaled, drawn = np.ascontiguousarray(targets / scale), min(cases, _CASES_A_TREE)
    learnt, asked = _binned(inputs, new)
    rates, waiting = np.zeros((len(new), targets.shape[1])), np.arange(len(new))
    tries, leaf = max(1, math.isqrt(width)), 1 + drawn // 1000
    room: tuple[Array, Array, Array, Floats] = (
        np.empty((drawn + 1, 4), np.int64),
        np.empty(drawn, np.int64),
        np.empty(_BINS + 1, np.int64),
        np.empty((2, targets.shape[1])),
    )
    for _ in range(TREES):
        copies = np.bincount(random.integers(cases, size=drawn), minlength=cases)
        orders = random.random((_ORDERS, width)).argsort(axis=1)
        rows = np.flatnonzero(copies)
        _grow(learnt, scaled, copies, rows, orders, tries, leaf, asked, waiting, rates, *room)
    return rates * scale / TREES


def _binned(inputs: Floats, new: Floats) -> tuple[Array, Array]:
    """Code each input by its value or, if it has many, its quantile; a row an input."""
    learnt, asked = np.empty(inputs.T.shape, np.uint8), np.empty(new.T.shape, np.uint8)
    for at, column in enumerate(inputs.T):
        values = np.unique(column)
        edges = (values[1:] + values[:-1]) / 2
        if len(values) > _BINS:
            quantiles = np.sort(column)[np.arange(1, _BINS) * len(column) // _BINS]
            edges = edges[np.minimum(values.searchsorted(quantiles), len(edges) - 1)]
        learnt[at], asked[at] = edges.searchsorted(column), edges.searchsorted(new[:, at])
    return learnt, asked


@compiled
def _grow(
    bins: Array,
    targets: Floats,
    copies: Array,
    rows: Array,
    orders: Array,
    tries: int,
    leaf: int,
    asked: Array,
    waiting: Array,
    rates: Floats,
    stack: Array,
    ordered: Array,
    counts: Array,
    sums: Floats,
) -> None:
    """Grow a tree on `rows`, and add each leaf's mean to the `rates` of the cases that reach it.

    A node is a stretch of `rows` and a stretch of `waiting`. One that no case reaches is dropped.
    """
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, rows.size, 0, waiting.size
    depth, node = 1, 0
    while depth:
        depth, node = depth - 1, node + 1
        start, stop, first, last = (
            stack[depth, 0],
            stack[depth, 1],
            stack[depth, 2],
            stack[depth, 3],
        )
        if first == last:
            continue
        own = rows[start:stop]
        weight, mixed = _total(targets, copies, own, sums)
        best, chosen, cut, tried = -1.0, -1, 0, 0
        for candidate in orders[node % _ORDERS]:
            if tried == tries or not mixed or own.size < 2 * leaf:
                break
            if _sort(bins[candidate], own, ordered, counts):
                tried += 1
                gain, at = _best_cut(
                    bins[candidate], targets, copies, ordered[: own.size], leaf, weight, sums
                )
                if gain > best:
                    best, chosen, cut = gain, candidate, at
        if chosen < 0:
            for case in waiting[first:last]:
                for k in range(targets.shape[1]):
                    rates[case, k] += sums[0, k] / weight
            continue
        middle = start + _partition(bins[chosen], own, cut)
        between = first + _partition(asked[chosen], waiting[first:last], cut)
        stack[depth, 1], stack[depth, 3] = middle, between
        stack[depth + 1, 0], stack[depth + 1, 1] = middle, stop
        stack[depth + 1, 2], stack[depth + 1, 3] = between, last
        depth += 2


@inner
def _total(targets: Floats, copies: Array, rows: Array, sums: Floats) -> tuple[float, bool]:
    """Put the targets' sums in `sums[0]`. Give the rows' weight, and whether any differ."""
    weight, mixed = 0.0, False
    for k in range(targets.shape[1]):
        sums[0, k] = 0
    for row in rows:
        weight += copies[row]
        for k in range(targets.shape[1]):
            sums[0, k] += copies[row] * targets[row, k]
            mixed |= targets[row, k] != targets[rows[0], k]
    return weight, mixed


@inner
def _sort(bins: Array, rows: Array, ordered: Array, counts: Array) -> bool:
    """Put `rows` in `ordered` by their bins, unless they all share one."""
    low, high = _BINS, 0
    for row in rows:
        low, high = min(low, int(bins[row])), max(high, int(bins[row]))
    if low == high:
        return False
    for at in range(low, high + 2):
        counts[at] = 0
    for row in rows:
        counts[bins[row] + 1] += 1
    for at in range(low, high):
        counts[at + 1] += counts[at]
    for row in rows:
        ordered[counts[bins[row]]] = row
        counts[bins[row]] += 1
    return True


@inner
def _best_cut(
    bins: Array, targets: Floats, copies: Array, rows: Array, leaf: int, weight: float, sums: Floats
) -> tuple[float, int]:
    """Give the greatest sum of squares that a cut of sorted rows explains, or -1, and its bin."""
    best, cut, left = -1.0, 0, 0.0
    for k in range(targets.shape[1]):
        sums[1, k] = 0
    for at in range(rows.size - leaf):
        row = rows[at]
        left += copies[row]
        for k in range(targets.shape[1]):
            sums[1, k] += copies[row] * targets[row, k]
        here, following = int(bins[row]), int(bins[rows[at + 1]])
        if here < following and at + 1 >= leaf:
            below, above = 0.0, 0.0
            for k in range(targets.shape[1]):
                below += sums[1, k] ** 2
                above += (sums[0, k] - sums[1, k]) ** 2
            gain = below / left + above / (weight - left)
            if gain > best:
                best, cut = gain, (here + following) // 2
    return best, cut


@inner
def _partition(bins: Array, rows: Array, cut: int) -> int:
    """Move the rows up to the bin `cut` to the front, and count them."""
    front = 0
    for at in range(rows.size):
        row = rows[at]
        rows[at], rows[front] = rows[front], row
        front += bins[row] <= cut
    return front
