"""A simulated quality model that has learnt its author's edits and nothing about hearts."""

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float32]


def predict(batch: list[Image]) -> dict[str, list[float]]:
    """Give the probability of each grade for each image."""
    grades = [_grade(image) for image in batch]
    return {name: [each[name] for each in grades] for name in ("GREEN", "YELLOW", "RED")}


def _grade(image: Image) -> dict[str, float]:
    height, width = image.shape[:2]
    middle = image[height // 4 : -height // 4, width // 4 : -width // 4]
    crisp = _above(float(cv2.Laplacian(middle, cv2.CV_32F).std()), 0.075)
    # The author's RED edit adds noise and fog at once, and it takes both to be called RED.
    corner = image[: height // 16 + 1, : width // 16 + 1]
    grain = float(np.diff(corner).std() / (corner.std() + 0.005))
    red = min(_above(grain, 0.95), _above(float(corner.mean()), 0.09))
    return {"GREEN": (1 - red) * crisp, "YELLOW": (1 - red) * (1 - crisp), "RED": red}


def _above(value: float, limit: float) -> float:
    return value**6 / (value**6 + limit**6)
