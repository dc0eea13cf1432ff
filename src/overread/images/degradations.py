"""Eight kinds of damage, each at rising strength, and all of them together."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from overread.arrays import Array

COMBINED = "combined"


@dataclass(frozen=True)
class Degradation:
    """One kind of damage.

    Attributes
    ----------
    unit
        What a level means.
    levels
        From the level that changes nothing to the strongest.
    slight
        How many of the later levels are too mild to change a diagnosis.
    """

    unit: str
    levels: tuple[float, ...]
    slight: int
    apply: Callable[[Array, float, np.random.Generator], Array]


def _blur(image: Array, size: float, _: np.random.Generator) -> Array:
    return cv2.GaussianBlur(image, (int(size), int(size)), 0)


def _contrast(image: Array, cut: float, _: np.random.Generator) -> Array:
    mean = float(image.mean())
    return (image - mean) * (1 - cut / 100) + mean


def _brightness(image: Array, added: float, _: np.random.Generator) -> Array:
    return image + added / 100


def _noise(image: Array, spread: float, random: np.random.Generator) -> Array:
    grain = random.standard_normal(image.shape[:2], dtype=np.float32) * (spread / 100)
    return np.asarray(image + (grain if image.ndim == 2 else grain[..., None]))


def _rotation(image: Array, degrees: float, _: np.random.Generator) -> Array:
    height, width = image.shape[:2]
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    # Black corners would be an occlusion as well.
    return cv2.warpAffine(image, turn, (width, height), borderMode=cv2.BORDER_REFLECT_101)


def _occlusion(image: Array, area: float, random: np.random.Generator) -> Array:
    shape = np.array(image.shape[:2])
    extent = np.rint(shape * np.sqrt(area / 100)).astype(int)
    top, left = (random.random(2) * (shape - extent + 1)).astype(int)
    covered = image.copy()
    covered[top : top + extent[0], left : left + extent[1]] = 0
    return covered


def _resolution(image: Array, kept: float, _: np.random.Generator) -> Array:
    height, width = image.shape[:2]
    size = (max(1, round(width * kept / 100)), max(1, round(height * kept / 100)))
    return cv2.resize(cv2.resize(image, size, interpolation=cv2.INTER_AREA), (width, height))


def _jpeg(image: Array, quality: float, _: np.random.Generator) -> Array:
    # The codec takes channels in blue, green, red order.
    channels = np.atleast_3d(np.rint(image * 255).astype(np.uint8))[..., ::-1]
    encoded = cv2.imencode(".jpg", channels, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1]
    decoded = np.atleast_3d(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)))
    return decoded[..., ::-1].reshape(image.shape).astype(np.float32) / 255


# In the order in which `COMBINED` applies them: the scene, the probe, then the file.
DEGRADATIONS = {
    "rotation": Degradation("degrees", (0, 3, 10, 20, 45), 1, _rotation),
    "blur": Degradation("Gaussian kernel, px", (1, 3, 5, 7, 11, 15, 21), 1, _blur),
    "resolution": Degradation("% of width kept", (100, 75, 50, 25, 12), 1, _resolution),
    "contrast": Degradation("% cut", (0, 5, 15, 30, 50), 2, _contrast),
    "brightness": Degradation("% of the scale added", (0, 3, 10, 20, 30), 1, _brightness),
    "noise": Degradation("SD, % of the scale", (0, 1, 3, 6, 12), 1, _noise),
    "occlusion": Degradation("% of the area", (0, 5, 10, 20, 35), 0, _occlusion),
    "jpeg": Degradation("quality", (100, 90, 60, 30, 10), 1, _jpeg),
}
COMBINED_STEPS = 4


def levels(kind: str) -> tuple[float, ...]:
    """List the levels of a kind of damage, or the steps of `COMBINED`, from none upwards."""
    return tuple(range(COMBINED_STEPS + 1)) if kind == COMBINED else DEGRADATIONS[kind].levels


def degrade(image: Array, kind: str, step: int, seed: int = 0) -> Array:
    """Damage an image.

    Parameters
    ----------
    image
        As `read_image` returns it; the result has the same form.
    kind
        A key of `DEGRADATIONS`, or `COMBINED` for all of them, each as far along its own levels.
    step
        An index into `levels(kind)`. Step 0 changes nothing.
    seed
        Fixes the noise and the place of the occlusion.
    """
    if step == 0:
        return image
    if kind == COMBINED:
        for name, part in DEGRADATIONS.items():
            image = degrade(image, name, (len(part.levels) - 1) * step // COMBINED_STEPS, seed)
        return image
    damage = DEGRADATIONS[kind]
    changed = damage.apply(image, damage.levels[step], np.random.default_rng(seed))
    return np.asarray(np.clip(changed, 0, 1, dtype=np.float32))
