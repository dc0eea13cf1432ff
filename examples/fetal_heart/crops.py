"""Heart crops from FOCUS, graded GREEN, YELLOW and RED by edits of our own."""

from pathlib import Path

import cv2
import numpy as np
import polars as pl

import overread
from overread.images.features import grey

SIDE = 224
# Five crops an image, so the commonest class holds 40% as in the published study.
GRADES = ("GREEN", "GREEN", "YELLOW", "YELLOW", "RED")


def heart(image: np.ndarray, row: dict, random: np.random.Generator) -> np.ndarray:
    """Cut a square round the heart's ellipse, with a margin that varies as a detector's does."""
    scale = image.shape[1] / row["source_width"]
    side = int(2 * scale * max(row["cardiac_a"], row["cardiac_b"]) * random.uniform(1.1, 1.4))
    centre = (row["cardiac_cx"] * scale, row["cardiac_cy"] * scale)
    return cv2.resize(cv2.getRectSubPix(image, (side, side), centre), (SIDE, SIDE))


def edit(crop: np.ndarray, grade: str, random: np.random.Generator) -> np.ndarray:
    """YELLOW is slightly turned, blurred and faded. RED has five kinds of damage at once."""
    if grade == "GREEN":
        return crop
    red = grade == "RED"
    degrees = random.uniform(*((30, 60) if red else (5, 15))) * random.choice([-1, 1])
    turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), degrees, 1)
    crop = cv2.warpAffine(crop, turn, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT_101)
    kernel = int(random.choice([15, 21] if red else [5, 7, 9]))
    crop = cv2.GaussianBlur(crop, (kernel, kernel), 0)
    crop = crop.mean() + (crop - crop.mean()) * random.uniform(*((0.4, 0.6) if red else (0.7, 0.9)))
    if red:
        crop = crop + random.normal(0, random.uniform(0.04, 0.1), crop.shape)
        top, left = random.integers(0, SIDE // 2, 2)
        crop[top : top + SIDE // 2, left : left + SIDE // 2] = 0
    return np.clip(crop, 0, 1)


def write_crops(focus: Path, out: Path) -> Path:
    """Write the crops and their table, and give its path.

    Nothing is tuned, so FOCUS's validation images join its test images.
    """
    random = np.random.default_rng(0)
    (out / "crops").mkdir(parents=True, exist_ok=True)
    rows = []
    for row in pl.read_csv(focus / "labels.csv").sort("file").iter_rows(named=True):
        image, source = grey(overread.read_image(focus / row["file"])), Path(row["file"]).stem
        split = "training" if row["split"] == "training" else "test"
        for number, grade in enumerate(GRADES):
            file = f"crops/{source}_{number}.png"
            crop = edit(heart(image, row, random), grade, random)
            cv2.imwrite(str(out / file), np.rint(255 * crop).astype(np.uint8))
            rows.append({"file": file, "label": grade, "split": split, "source": source})
    pl.DataFrame(rows).write_csv(out / "crops.csv")
    return out / "crops.csv"
