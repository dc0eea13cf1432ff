"""The audit against CleanVision's `find_issues`, on the same files and cores."""

import contextlib
import io
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

import overread
from benchmarks.harness import Case, command
from overread.auditing.passes import Work, look
from overread.images.duplicates.finding import find_duplicates
from overread.threads import cores

# By size, how many images there are as they come, and at 1,024 px.
COUNTS = {"small": (300, 100), "usual": (3000, 3000), "large": (10_000, 0)}
SETS = ("breast-ultrasound", "cxr-adult", "cxr-child", "fetal-heart", "fetal-planes")
# CleanVision's time grows with the number of files, so it reads no more than this many.
PEER_MOST = {None: 1500, 1024: 300}


def write_images(data: Path, folder: Path, count: int, side: int | None) -> list[Path]:
    """Write the real images in a folder a data set; further rounds are warped into new ones."""
    random = np.random.default_rng(0)
    real = [path for name in SETS for path in sorted((data / name / "images").iterdir())]
    paths = []
    for number, source in enumerate(islice(cycle(random.permutation(np.array(real))), count)):
        image = cv2.imread(str(source), cv2.IMREAD_GRAYSCALE)
        if number >= len(real):
            height, width = image.shape
            drift = cv2.resize(random.normal(0, 14, (7, 7, 2)), (width, height), interpolation=2)
            places = (np.dstack(np.mgrid[:height, :width][::-1]) + drift).astype(np.float32)
            image = cv2.remap(image, places, None, cv2.INTER_LINEAR)
        if side:
            image = cv2.resize(image, (side, side), interpolation=cv2.INTER_CUBIC)
        paths.append(folder / source.parents[1].name / f"{number}.jpg")
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(paths[-1]), image)
    return paths


def features_and_duplicates(paths: list[Path]) -> None:
    none = np.zeros(len(paths), bool)
    seen = look(paths, Work(True, True, None, none, none), scheduler=None, cache=False)
    assert seen.fingerprints is not None
    find_duplicates(seen.fingerprints)


def clean_vision(paths: list[Path]) -> None:
    from cleanvision import Imagelab

    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        Imagelab(filepaths=list(map(str, paths))).find_issues(n_jobs=cores(), verbose=False)


def cases(size: str, scratch: Path, data: Path) -> Iterator[Case]:
    for count, (side, most) in zip(COUNTS[size], PEER_MOST.items(), strict=True):
        if not count:
            continue
        folder = scratch / f"audit-{side}"
        paths = write_images(data, folder, count, side)
        work = f"{count:,} JPEG images, {side or '224 to 512'} px"
        peer = "CleanVision", partial(clean_vision, paths[:most]), max(1, count / most)
        yield Case("features and duplicates", work, partial(features_and_duplicates, paths), *peer)
        yield Case("overread audit", work, command("audit", folder, "--out", scratch / "a"), *peer)
    labels, scores = (data / "nih-predictions" / name for name in ("labels.csv", "zech2022.csv.gz"))
    tables = partial(overread.audit, labels, predictions=scores, by="View Position")
    yield Case("audit()", "22,433 predictions of 14 findings, no images", tables)
