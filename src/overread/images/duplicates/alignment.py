"""Laying one texture over another and measuring how well their detail agrees.

A warp is a 2 x 3 matrix from a point of the second texture to the same point of the first. Points
count from the centre, in widths of the image, so one warp serves both sizes of texture.
"""

import numpy as np

from overread.arrays import Array
from overread.stats.compiling import pixel_loop, pixel_part

_REACH = 8
_BLOCKS = 6


@pixel_part
def _resample(texture: Array, warp: Array, margin: int, out: Array, inside: Array) -> None:
    """Interpolate in fixed point, with 16 bits for a place and 8 for a weight."""
    side = len(texture)
    centre, flat = (side - 1) / 2, texture.ravel()
    out.fill(0)
    inside.fill(0)
    across, down, last = int(warp[0, 0] * 65536), int(warp[1, 0] * 65536), (side - 2) << 16
    for y in range(margin, side - margin):
        u = int(65536 * (warp[0, 1] * (y - centre) + warp[0, 2] * side + centre * (1 - warp[0, 0])))
        v = int(65536 * (warp[1, 1] * (y - centre) + warp[1, 2] * side + centre * (1 - warp[1, 0])))
        row, mask = out[y], inside[y]
        for x in range(margin, side - margin):
            right, below = u + across * x, v + down * x
            if 65536 <= right < last and 65536 <= below < last:
                at = (below >> 16) * side + (right >> 16)
                # Unsigned indices spare the test for counting from the end.
                a, b = flat[np.uint64(at)], flat[np.uint64(at + 1)]
                c, d = flat[np.uint64(at + side)], flat[np.uint64(at + side + 1)]
                upper = (a << 8) + (right >> 8 & 255) * (b - a)
                lower = (c << 8) + (right >> 8 & 255) * (d - c)
                value = (upper << 8) + (below >> 8 & 255) * (lower - upper)
                row[np.uint64(x)] = np.float32(value) * np.float32(1 / 65536)
                mask[np.uint64(x)] = 1


@pixel_part
def _dot(a: Array, b: Array) -> float:
    total = np.float32(0)
    for at in range(len(a)):
        total += a[at] * b[at]
    return float(total)


@pixel_loop
def place(first: Array, second: Array, warp: Array) -> float:
    """Find the warp's shift by trying them all, and give the correlation at the best one.

    A spectrum cannot tell a half turn from none, so both are tried.
    """
    side = len(first)
    seen, inside = np.empty((side, side), np.float32), np.empty((side, side), np.float32)
    _resample(first, warp, _REACH, seen, inside)
    start = _REACH * side + _REACH
    window, target = seen.ravel()[start:-start], second.astype(np.float32).ravel()
    best, best_sign, best_x, best_y = -np.inf, 1, 0, 0
    for sign in (1, -1):
        for y in range(2 * _REACH + 1):
            for x in range(2 * _REACH + 1):
                product = _dot(window, target[y * side + x :])
                if product > best:
                    best, best_sign, best_x, best_y = product, sign, x, y
        window = window[::-1].copy()
    for row in range(2):
        warp[row, 0] *= best_sign
        warp[row, 1] *= best_sign
        moved = warp[row, 0] * (_REACH - best_x) + warp[row, 1] * (_REACH - best_y)
        warp[row, 2] = moved / side
    under = target[best_y * side + best_x :]
    energy = _dot(inside.ravel()[start:-start] * under[: len(window)], under)
    return float(best / np.sqrt(_dot(window, window) * energy + 1))


@pixel_loop
def refine(first: Array, second: Array, warp: Array, steps: int) -> float:
    """Improve the warp by Gauss-Newton steps (Lucas and Kanade); give the last correlation."""
    side = len(first)
    seen, inside = np.empty((side, side), np.float32), np.empty((side, side), np.float32)
    moved, mask, target = seen.ravel(), inside.ravel(), second.astype(np.float32)
    slopes, system = np.empty((6, side * side), np.float32), np.empty((6, 7))
    correlation = 0.0
    for step in range(steps):
        _resample(first, warp, 1, seen, inside)
        shared = target.ravel() * mask
        product, energy = _dot(moved, shared), _dot(shared, shared)
        before, correlation = correlation, product / np.sqrt(_dot(moved, moved) * energy + 1)
        if correlation < max(0.1, before + 0.015):
            break
        # The overlap hardly changes, so the first step's equations serve for all.
        if step == 0:
            _fill_slopes(target, inside, slopes)
            for row in range(6):
                for column in range(row + 1):
                    system[row, column] = system[column, row] = _dot(slopes[row], slopes[column])
                system[row, row] += 1
        error = shared - moved * np.float32(energy / product)
        for row in range(6):
            system[row, 6] = _dot(slopes[row], error)
        if _step(system.copy(), warp) * side < 0.1:
            break
    return float(correlation)


@pixel_part
def _fill_slopes(texture: Array, inside: Array, slopes: Array) -> None:
    """Write how each pixel changes with each of a warp's six numbers."""
    side = len(texture)
    flat, mask, centre = texture.ravel(), inside.ravel(), np.float32((side - 1) / 2)
    slopes.fill(0)
    for axis in range(2):
        reach = side if axis else 1
        for y in range(1, side - 1):
            at = y * side
            ahead, behind, kept = flat[at + reach :], flat[at - reach :], mask[at:]
            by_x, by_y = slopes[3 * axis, at:], slopes[3 * axis + 1, at:]
            by_shift = slopes[3 * axis + 2, at:]
            for x in range(side):
                # A central difference is 0.5; more makes up for the finest detail that it misses.
                slope = np.float32(0.6) * (ahead[x] - behind[x]) * kept[x]
                by_x[x] = slope * (np.float32(x) - centre)
                by_y[x] = slope * (np.float32(y) - centre)
                by_shift[x] = slope * np.float32(side)


@pixel_part
def _step(system: Array, warp: Array) -> float:
    """Solve the normal equations, compose the answer into the warp and give its size."""
    for pivot in range(6):
        for row in range(6):
            factor = 0.0 if row == pivot else system[row, pivot] / system[pivot, pivot]
            for column in range(7):
                system[row, column] -= factor * system[pivot, column]
    size = 0.0
    before = warp.copy()
    for at in range(6):
        change = system[at, 6] / system[at, at]
        size = max(size, abs(change))
        for row in range(2):
            warp[row, at % 3] += before[row, at // 3] * change
    return size


@pixel_loop
def blocks(first: Array, second: Array, warp: Array) -> Array:
    """Give, for each block of a grid, the sums of ab, aa and bb where the textures overlap."""
    side = len(first)
    seen, inside = np.empty((side, side), np.float32), np.empty((side, side), np.float32)
    _resample(first, warp, 1, seen, inside)
    shared, step = second.astype(np.float32) * inside, side // _BLOCKS
    sums = np.zeros((3, _BLOCKS * _BLOCKS))
    for y in range(side):
        for x in range(_BLOCKS):
            a, b = seen[y, x * step : (x + 1) * step], shared[y, x * step : (x + 1) * step]
            sums[0, y // step * _BLOCKS + x] += _dot(a, b)
            sums[1, y // step * _BLOCKS + x] += _dot(a, a)
            sums[2, y // step * _BLOCKS + x] += _dot(b, b)
    return sums
