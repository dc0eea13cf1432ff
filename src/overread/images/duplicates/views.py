"""Short vectors that stay alike when an image is shifted, mirrored, turned or cropped."""

from dataclasses import dataclass

import cv2
import numpy as np

from overread.arrays import Array
from overread.images.duplicates.fingerprints import COARSE
from overread.threads import thread_map

_SIDE = 32
_WAVES = 13
# Each half of a vector: what mirroring leaves alone, then what it negates.
HALF = 96
_SAMPLE = 4096
_CHUNK = 32


def _view(across: float, down: float, degrees: float) -> Array:
    cos, sin = float(np.cos(np.radians(degrees))), float(np.sin(np.radians(degrees)))
    return np.array([[across * cos, -across * sin], [down * sin, down * cos]])


# The first is the image itself. None zooms out, because the other image of a pair zooms in.
VIEWS = np.array(
    [
        *(_view(1, 1, degrees) for degrees in (0, -6, 6, -12, 12, 90)),
        *(_view(zoom, zoom, degrees) for zoom in (0.91, 0.83) for degrees in (0, -7, 7)),
        _view(0.75, 0.75, 0),
        *(_view(zoom, 1, 0) for zoom in (0.85, 0.72)),
        *(_view(1, zoom, 0) for zoom in (0.85, 0.72)),
    ]
)
_GRID = (np.mgrid[:_SIDE, :_SIDE][::-1] - (_SIDE - 1) / 2) * COARSE / _SIDE
_MAPS = (np.einsum("vij,jyx->ivyx", VIEWS, _GRID) + (COARSE - 1) / 2).astype(np.float32)
_ANGLES = np.pi * (np.arange(_SIDE) + 0.5) / _SIDE
_TAPER = np.sin(_ANGLES) ** 2
# Tapered waves as columns. For so few of them a matrix product beats a fast transform.
_PHASES = 2 * np.outer(_ANGLES, np.arange(_WAVES))
_FOURIER = (_TAPER[:, None] * np.hstack([np.cos(_PHASES), np.sin(_PHASES)])).astype(np.float32)
_COSINES = (np.sin(_ANGLES)[:, None] * np.cos(np.outer(_ANGLES, range(14)))).astype(np.float32)


@dataclass(frozen=True)
class Vectors:
    """Unit vectors by image and view, in half precision.

    `spectra` hold the strength of each wave but not its phase, so a shift changes little.
    `layouts` keep the phase, for the first view only; they tell neighbouring frames better.
    """

    spectra: Array
    layouts: Array


def describe(textures: Array) -> Vectors:
    """Describe coarse textures by how they differ from the rest of the collection.

    What all the images share, such as a fan's outline or a rib cage, is whitened away.
    """
    sample = textures[:: 1 + len(textures) // _SAMPLE]
    # A few images cannot show what is usual; their other views fill the sample.
    views = min(len(VIEWS), max(1, _SAMPLE // 4 // len(sample)))
    spectrum, layout = (_Whitener.fit(*halves) for halves in _halves(sample, views, views))
    spectra = np.empty((len(textures), len(VIEWS), 2 * HALF), np.float16)
    layouts = np.empty((len(textures), 1, 2 * HALF), np.float16)

    def fill(start: int) -> None:
        chunk = slice(start, start + _CHUNK)
        waves, places = _halves(textures[chunk], len(VIEWS), 1)
        spectra[chunk] = spectrum.apply(*waves).reshape(spectra[chunk].shape)
        layouts[chunk, 0] = layout.apply(*places)

    thread_map(fill, range(0, len(textures), _CHUNK))
    return Vectors(spectra, layouts)


def _halves(textures: Array, views: int, laid: int) -> list[tuple[Array, Array]]:
    across, down = _MAPS[:, :views].reshape(2, -1, _SIDE)
    seen = [cv2.remap(each.astype(np.float32), across, down, cv2.INTER_LINEAR) for each in textures]
    patches = np.reshape(seen, (len(textures), views, _SIDE, _SIDE))
    waves = (_FOURIER.T @ patches @ _FOURIER).reshape(len(textures), views, 2, _WAVES, 2, _WAVES)
    (cc, cs), (sc, ss) = np.ascontiguousarray(waves.transpose(2, 4, 0, 1, 3, 5))
    rising = np.sqrt((cc - ss) ** 2 + (cs + sc) ** 2)
    falling = np.sqrt((cc + ss) ** 2 + (cs - sc) ** 2)
    cosines = _COSINES.T @ patches[:, :laid] @ _COSINES
    pairs = [
        (rising + falling, (rising - falling)[..., 1:, 1:]),
        (cosines[..., ::2], cosines[..., 1::2]),
    ]
    return [(_rows(even), _rows(odd)) for even, odd in pairs]


def _rows(blocks: Array) -> Array:
    return blocks.reshape(blocks.shape[0] * blocks.shape[1], -1)


@dataclass(frozen=True)
class _Whitener:
    mean: Array
    even: Array
    odd: Array

    @classmethod
    def fit(cls, even: Array, odd: Array) -> "_Whitener":
        mean = even.mean(axis=0)
        return cls(mean, _axes(even - mean), _axes(odd))

    def apply(self, even: Array, odd: Array) -> Array:
        vectors = np.hstack([(even - self.mean) @ self.even, odd @ self.odd])
        return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))


def _axes(rows: Array) -> Array:
    variances, axes = np.linalg.eigh(rows.T.astype(float) @ rows / len(rows))
    # The ridge keeps directions that the sample barely shows from being blown up.
    ridge = variances.mean() * (0.02 + HALF / len(rows)) + 1e-9
    return np.asarray(axes[:, -HALF:] / np.sqrt(variances[-HALF:] + ridge), np.float32)
