"""The audit against CleanVision's `find_issues`, on the same files and cores."""

import contextlib
import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import polars as pl

import overread
from benchmarks.harness import Case, command
from overread.auditing.passes import Work, look
from overread.images.duplicates.finding import find_duplicates
from overread.threads import cores, thread_map

# By size, how many images there are as they come, and at 1,024 px.
COUNTS = {"small": (300, 100), "usual": (3000, 3000), "large": (30_000, 0)}
PREDICTIONS = {"small": 2243, "usual": 22_433, "large": 224_330}
SETS = ("breast-ultrasound", "cxr-adult", "cxr-child", "fetal-heart", "fetal-planes")
# CleanVision's time grows with the number of files, so it reads no more than this many.
PEER_MOST = {None: 3000, 1024: 300}


def write_images(data: Path, folder: Path, count: int, side: int | None) -> list[Path]:
    """Write the real images in a folder a data set; further rounds are warped into new ones."""
    real = [path for name in SETS for path in sorted((data / name / "images").iterdir())]
    real = list(np.random.default_rng(0).permutation(np.array(real)))
    for name in SETS:
        (folder / name).mkdir(parents=True)

    def write(number: int) -> Path:
        source = real[number % len(real)]
        image = cv2.imread(str(source), cv2.IMREAD_GRAYSCALE)
        if number >= len(real):
            height, width = image.shape
            drift = np.random.default_rng(number).normal(0, 14, (7, 7, 2)).astype(np.float32)
            shifts = cv2.resize(drift, (width, height), interpolation=cv2.INTER_CUBIC)
            image = cv2.remap(image, shifts, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP)
        if side:
            image = cv2.resize(image, (side, side), interpolation=cv2.INTER_CUBIC)
        path = folder / source.parents[1].name / f"{number}.jpg"
        cv2.imwrite(str(path), image)
        return path

    return thread_map(write, range(count))


def nih_tables(data: Path, scratch: Path, count: int) -> list[Path]:
    """Write NIH's labels and scores, cut short or repeated for further patients."""
    paths = []
    for name in ("labels.csv", "zech2022.csv.gz"):
        table = pl.read_csv(data / "nih-predictions" / name, infer_schema=False).sort("Image Index")
        ids = [column for column in ("Image Index", "Patient ID") if column in table.columns]
        rounds = range(-(-count // table.height))
        copies = (table.with_columns(pl.col(ids) + f"-{number}") for number in rounds)
        paths.append(scratch / name.removesuffix(".gz"))
        pl.concat(copies).head(count).write_csv(paths[-1])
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
    labels, scores = nih_tables(data, scratch, PREDICTIONS[size])
    tables = partial(overread.audit, labels, predictions=scores, by="View Position")
    yield Case("audit()", f"{PREDICTIONS[size]:,} predictions of 14 findings, no images", tables)
