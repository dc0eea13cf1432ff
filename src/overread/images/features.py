"""Nine measurements of an image that know no anatomy."""

import cv2
import numpy as np

from overread.arrays import Array, Floats
from overread.stats.compiling import pixel_loop, pixel_part

FEATURES = {
    "brightness": "mean grey level",
    "contrast": "standard deviation of the grey levels",
    "dynamic_range": "99th minus 1st percentile of the grey levels",
    "entropy": "entropy of the 256-bin histogram, in bits",
    "dark_share": "share of pixels in the darkest sixteenth of the scale",
    "bright_share": "share of pixels in the brightest sixteenth of the scale",
    "sharpness": "root mean square of the four-neighbour Laplacian",
    "edge_strength": "mean absolute central difference, across plus down",
    "noise": "Immerkaer's estimate of the standard deviation of white noise",
}
# Rows are sampled, never resized: resizing would erase the blur and noise being measured.
_ROWS = 96
_BINS = 256


def grey(image: Array) -> Array:
    """Give a colour image's luma, or a grey image as it is, as contiguous float32."""
    image = np.ascontiguousarray(image, dtype=np.float32)
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image


def measure(image: Array) -> Floats:
    """Take the nine measurements of `FEATURES`, in that order.

    Parameters
    ----------
    image
        As `read_image` returns it. A tall image is measured on about 100 evenly spaced rows,
        at its own resolution.

    Examples
    --------
    >>> dict(zip(FEATURES, measure(np.full((8, 8), 0.5))))["brightness"]
    np.float64(0.5)
    """
    pixels = grey(image)
    if min(pixels.shape) < 3:
        pixels = np.pad(pixels, 1, mode="edge")
    # An odd step visits every row position within JPEG's blocks of eight.
    return _measure(pixels, len(pixels) // _ROWS | 1)


@pixel_loop
def _measure(pixels: Array, step: int) -> Floats:
    height, width = pixels.shape
    counts = np.zeros(_BINS, np.int64)
    sums = np.zeros(5)
    origin = pixels[height // 2, width // 2]
    for y in range(1, height - 1, step):
        _add_row(pixels[y - 1], pixels[y], pixels[y + 1], origin, sums)
        for x in range(1, width - 1):
            counts[max(0, min(_BINS - 1, int(pixels[y, x] * _BINS)))] += 1
    n = counts.sum()
    entropy, dark, bright, seen, low, high = 0.0, 0, 0, 0, 0, 0
    for level in range(_BINS):
        count = counts[level]
        if count:
            entropy -= count / n * np.log2(count / n)
        dark += count * (level < _BINS // 16)
        bright += count * (level >= _BINS - _BINS // 16)
        seen += count
        low += 100 * seen < n
        high += 100 * seen < 99 * n
    values = np.empty(9)
    values[0] = origin + sums[0] / n
    values[1] = np.sqrt(max(0.0, sums[1] / n - (sums[0] / n) ** 2))
    values[2] = (high - low) / (_BINS - 1)
    values[3] = entropy
    values[4] = dark / n
    values[5] = bright / n
    values[6] = np.sqrt(sums[2] / n)
    values[7] = sums[3] / n / 2
    values[8] = np.sqrt(np.pi / 2) / 6 * sums[4] / n
    return values


@pixel_part
def _add_row(above: Array, row: Array, below: Array, origin: float, sums: Floats) -> None:
    """Add one row's share. Levels count from `origin`, so that a flat image sums to zero."""
    level = square = laplacian = edges = noise = np.float32(0)
    two = np.float32(2)
    for x in range(len(row) - 2):
        centre = row[x + 1]
        across = (row[x] - centre) + (row[x + 2] - centre)
        down = (above[x + 1] - centre) + (below[x + 1] - centre)
        upper = (above[x] - above[x + 1]) + (above[x + 2] - above[x + 1])
        lower = (below[x] - below[x + 1]) + (below[x + 2] - below[x + 1])
        level += centre - origin
        square += (centre - origin) * (centre - origin)
        laplacian += (across + down) * (across + down)
        edges += abs(row[x + 2] - row[x]) + abs(below[x + 1] - above[x + 1])
        noise += abs(upper + lower - two * across)
    sums[0] += level
    sums[1] += square
    sums[2] += laplacian
    sums[3] += edges
    sums[4] += noise
