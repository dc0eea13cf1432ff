"""What is kept of an image in order to recognise its copies."""

import hashlib

import cv2
import numpy as np
from numba import njit

from overread.arrays import Array
from overread.images.features import grey

FINE = 96
COARSE = 48
# Textures are stored as bytes: this many steps make one local standard deviation.
STEPS = 32
# Detail weaker than this share of the grey range fades out instead of being amplified.
_FLOOR = 0.004

FINGERPRINT = np.dtype(
    [
        ("digest", "S16"),
        ("coarse", np.int8, (COARSE, COARSE)),
        ("fine", np.int8, (FINE, FINE)),
    ]
)


def fingerprint(image: Array) -> Array:
    """Reduce an image to a `FINGERPRINT` record: a digest of its pixels and two textures.

    A texture is the image's detail at one scale, divided by its local strength. Brightness and
    contrast drop out, and an outline or a caption weighs no more than the tissue next to it.
    """
    pixels = grey(image)
    fine = _shrink(pixels)
    fine = cv2.normalize(fine, fine, 0, 1, cv2.NORM_MINMAX)
    coarse = cv2.resize(fine, (COARSE, COARSE), interpolation=cv2.INTER_AREA)
    record = np.zeros((), FINGERPRINT)
    record["digest"] = _digest(pixels, fine)
    record["coarse"] = _texture(coarse, 0.6, 2.0, 2 * _FLOOR)
    record["fine"] = _texture(fine, 0.6, 1.3, _FLOOR)
    return record


def _shrink(pixels: Array) -> Array:
    # OpenCV averages whole blocks several times faster than fractional ones.
    while min(pixels.shape) >= 3 * FINE:
        height, width = (side // 2 for side in pixels.shape)
        even = pixels[: 2 * height, : 2 * width]
        pixels = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    way = cv2.INTER_AREA if max(pixels.shape) > FINE else cv2.INTER_LINEAR
    return cv2.resize(pixels, (FINE, FINE), interpolation=way)


def _digest(pixels: Array, shrunk: Array) -> bytes:
    """Hash the shrunken image, which nearly every pixel enters, and a grid of the pixels."""
    digest = hashlib.sha256(repr(pixels.shape).encode())
    digest.update(shrunk.tobytes())
    digest.update(pixels[:: 1 + len(pixels) // 32, :: 1 + pixels.shape[1] // 32].tobytes())
    return digest.digest()[:16]


def _texture(image: Array, finest: float, widest: float, floor: float) -> Array:
    detail = _smooth(image, finest) - _smooth(image, widest)
    return _divided(detail, _smooth(detail * detail, 1.5 * widest), floor**2)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _divided(detail: Array, power: Array, floor: float) -> Array:
    texture = np.empty(detail.shape, np.int8)
    for y in range(len(detail)):
        for x in range(len(detail)):
            steps = np.float32(STEPS) * detail[y, x] / np.sqrt(power[y, x] + np.float32(floor))
            texture[y, x] = np.rint(min(np.float32(127), max(np.float32(-127), steps)))
    return texture


def _smooth(image: Array, sigma: float) -> Array:
    size = 2 * round(2.5 * sigma) + 1
    return cv2.GaussianBlur(image, (size, size), sigma)
