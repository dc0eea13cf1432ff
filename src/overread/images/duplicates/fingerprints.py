"""What is kept of an image in order to recognise its copies."""

import hashlib

import cv2
import numpy as np

from overread.arrays import Array
from overread.images.features import grey
from overread.stats.compiling import pixel_loop, pixel_part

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
    record["coarse"] = _texture(coarse, _COARSE_BELLS, 2 * _FLOOR)
    record["fine"] = _texture(fine, _FINE_BELLS, _FLOOR)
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


def _bell(sigma: float) -> Array:
    return cv2.getGaussianKernel(2 * round(2.5 * sigma) + 1, sigma, cv2.CV_32F).ravel()


# The two blurs whose difference is a texture's detail, and the one that gives its strength.
_COARSE_BELLS, _FINE_BELLS = (tuple(map(_bell, (0.6, wide, 1.5 * wide))) for wide in (2.0, 1.3))


@pixel_loop
def _texture(image: Array, bells: tuple[Array, ...], floor: float) -> Array:
    """Do in one call what would be a dozen, for each of which threads queue at the GIL."""
    side, (finest, widest, around) = len(image), bells
    detail, squares = _smooth(image, finest), _smooth(image, widest)
    for y in range(side):
        for x in range(side):
            detail[y, x] -= squares[y, x]
            squares[y, x] = detail[y, x] * detail[y, x]
    power, texture = _smooth(squares, around), np.empty((side, side), np.int8)
    for y in range(side):
        for x in range(side):
            steps = np.float32(STEPS) * detail[y, x] / np.sqrt(power[y, x] + np.float32(floor**2))
            texture[y, x] = np.rint(min(np.float32(127), max(np.float32(-127), steps)))
    return texture


@pixel_part
def _smooth(image: Array, bell: Array) -> Array:
    """Blur a square image down and then across, mirrored at its edges."""
    side, reach = len(image), len(bell) // 2
    smooth, line = np.zeros((side, side), np.float32), np.empty(side + 2 * reach, np.float32)
    for y in range(side):
        line.fill(0)
        for tap in range(len(bell)):
            _add(line[reach:], image[side - 1 - abs(side - 1 - abs(y + tap - reach))], bell[tap])
        for x in range(1, reach + 1):
            line[reach - x], line[reach + side - 1 + x] = (
                line[reach + x],
                line[reach + side - 1 - x],
            )
        for tap in range(len(bell)):
            _add(smooth[y], line[tap : tap + side], bell[tap])
    return smooth


@pixel_part
def _add(total: Array, row: Array, weight: float) -> None:
    for x in range(len(row)):
        total[x] += weight * row[x]
