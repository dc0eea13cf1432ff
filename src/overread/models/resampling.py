"""Resizing that gives the numbers of the libraries that models were trained with."""

from functools import lru_cache
from typing import Any, Literal

import numpy as np

from overread.arrays import Array

Method = Literal["nearest", "bilinear", "bicubic", "lanczos", "area"]
Library = Literal["pillow", "opencv", "skimage"]


def resize(pixels: Array, height: int, width: int, method: Method, library: Library) -> Array:
    """Resize an (H, W) or (H, W, 3) array. Pillow and OpenCV keep 8-bit arrays in 8 bits."""
    if pixels.shape[:2] == (height, width):
        return pixels
    if library == "opencv":
        return _opencv(pixels, height, width, method)
    if pixels.ndim == 3 and pixels.dtype != np.uint8:
        planes = [resize(pixels[..., c], height, width, method, library) for c in range(3)]
        return np.stack(planes, axis=-1)
    if library == "pillow":
        return _pillow(pixels, height, width, method)
    return _skimage(pixels, height, width)


def _pillow(pixels: Array, height: int, width: int, method: Method) -> Array:
    from PIL import Image

    kernel = Image.Resampling["BOX" if method == "area" else method.upper()]
    return np.asarray(Image.fromarray(pixels).resize((width, height), kernel))


def _opencv(pixels: Array, height: int, width: int, method: Method) -> Array:
    import cv2

    kernels = {
        "nearest": cv2.INTER_NEAREST,
        "bilinear": cv2.INTER_LINEAR,
        "bicubic": cv2.INTER_CUBIC,
        "lanczos": cv2.INTER_LANCZOS4,
        "area": cv2.INTER_AREA,
    }
    return cv2.resize(pixels, (width, height), interpolation=kernels[method])


def _skimage(pixels: Array, height: int, width: int) -> Array:
    """Equal `skimage.transform.resize` with `mode="constant"` and `preserve_range=True`.

    Its Gaussian blur and its interpolation are both linear and separable, so each axis is one
    banded matrix, and only the pixels that are kept get blurred.
    """
    rows = _axis_matrix(pixels.shape[0], height) @ pixels
    resized = (_axis_matrix(pixels.shape[1], width) @ np.ascontiguousarray(rows.T)).T
    low, high = pixels.min(), pixels.max()
    # scikit-image clips to the input's range, widened to the zero border if that shows.
    if resized.min() <= 0 <= resized.max():
        low, high = min(low, 0), max(high, 0)
    return np.ascontiguousarray(np.clip(resized, low, high))


@lru_cache(maxsize=256)
def _axis_matrix(before: int, after: int) -> Any:
    from scipy.sparse import csr_array

    factor = before / after
    sigma = max(0.0, (factor - 1) / 2)
    radius = int(4 * sigma + 0.5)
    offsets = np.arange(-radius, radius + 1)
    blur = np.exp(-0.5 * (offsets / sigma) ** 2) if radius else np.ones(1)
    centres = (np.arange(after) + 0.5) * factor - 0.5
    # Axes: output pixel, which of its two neighbours, tap of the blur.
    neighbours = np.floor(centres).astype(np.intp)[:, None, None] + np.array([[0], [1]])
    weights = (1 - np.abs(neighbours - centres[:, None, None])) * blur / blur.sum()
    sources = neighbours + offsets
    inside = (neighbours >= 0) & (neighbours < before) & (sources >= 0) & (sources < before)
    entries = (weights[inside], (np.nonzero(inside)[0], sources[inside]))
    return csr_array(entries, shape=(after, before)).astype(np.float32)
