"""The one pass over the image files: each is decoded once for everything asked of it."""

import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from pathlib import Path

import cv2
import numpy as np
import polars as pl

from overread.arrays import Array, Bools, Ints
from overread.auditing.checks.degradation import CONDITIONS, UNTOUCHED
from overread.auditing.study import Condition
from overread.images.degradations import degrade, levels
from overread.images.duplicates.fingerprints import fingerprint
from overread.images.executor import stream
from overread.images.features import measure
from overread.images.gathering import Column, Gathered, gather
from overread.images.image import Image
from overread.images.jobs import Job, Measure, Outcome
from overread.models.model import Model

# Raise this when a degradation would give other pixels, so that cached scores lapse.
_DAMAGE_VERSION = 1


@dataclass(frozen=True)
class Work:
    """What to do to each file. The model scores some rows, and damaged copies of a few."""

    features: bool
    fingerprints: bool
    model: Model | None
    scored: Bools
    swept: Bools


@dataclass(frozen=True)
class Seen:
    """What the pass gave, one row a file; `files` holds each hash, error and header.

    `sweep` has rows for the swept files only.
    """

    files: pl.DataFrame
    features: Array | None
    fingerprints: Array | None
    scores: Column | None
    sweep: dict[Condition, Column]


def damaged(pixels: Array, kind: str, step: int) -> Array:
    """Degrade an image with noise and a cover that its own content fixes."""
    return degrade(pixels, kind, step, zlib.crc32(pixels[len(pixels) // 2].tobytes()))


def look(paths: Sequence[Path | None], work: Work, *, scheduler: str | None, cache: bool) -> Seen:
    """Run the pass. A row of a table that names no file has no path."""
    jobs: list[Job] = [Measure(None, _features)] * work.features
    # A fingerprint is a small picture, so it stays out of the cache.
    jobs += [Measure(None, _fingerprint)] * work.fingerprints
    measures = len(jobs)
    if work.model:
        jobs += [work.model, *(_variant(work.model, *each) for each in CONDITIONS)]
    plain = measures + bool(work.model)
    # Each row takes the first so many jobs. The model goes first, so a broken one shows at once.
    depth = np.select([work.swept, work.scored], [len(jobs), plain], measures)
    depth[[path is None for path in paths]] = -1
    swept: list[Outcome] = []

    def outcomes() -> Generator[Outcome, None, None]:
        for count in np.unique(depth[depth >= 0])[::-1].tolist():
            run = stream(
                [path for path, own in zip(paths, depth, strict=True) if path and own == count],
                jobs[:count],
                scheduler=scheduler,
                cache=cache and count > measures,
                description=("Measuring", "Scoring", "Degrading")[min(2, count - measures)],
            )
            with closing(run):
                for outcome in run:
                    swept.extend([outcome] * (count > plain))
                    yield _within(outcome, plain)
        yield from repeat(Outcome(), int((depth < 0).sum()))

    with _serial_opencv(), closing(outcomes()) as every:
        gathered = _unsorted(gather(every, len(paths), plain), np.argsort(-depth, kind="stable"))
    measured = [each.values if each.done.any() else None for each in gathered.columns[:measures]]
    sweep = gather(swept, len(swept), len(jobs)).columns[measures:]
    return Seen(
        gathered.files,
        measured[0] if work.features else None,
        measured[-1] if work.fingerprints else None,
        gathered.columns[-1] if work.model else None,
        dict(zip([UNTOUCHED, *CONDITIONS], sweep, strict=True)) if swept else {},
    )


@contextmanager
def _serial_opencv() -> Iterator[None]:
    """Every core has an image of its own, so OpenCV's threads would only wait on one another."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)


def _within(outcome: Outcome, jobs: int) -> Outcome:
    """Keep what the first so many jobs gave."""
    return replace(
        outcome,
        values={job: value for job, value in outcome.values.items() if job < jobs},
        failures={job: reason for job, reason in outcome.failures.items() if job < jobs},
    )


def _unsorted(gathered: Gathered, order: Ints) -> Gathered:
    """Put results that came in `order` back in the order of the rows."""
    back = np.argsort(order)
    if np.array_equal(back, np.arange(len(back))):
        return gathered
    for column in gathered.columns:
        column.values, column.done = column.values[back], column.done[back]
        column.failures = {int(order[at]): reason for at, reason in column.failures.items()}
    return replace(gathered, files=gathered.files[back])


def _variant(model: Model, kind: str, step: int) -> Model:
    key = f"damage-{_DAMAGE_VERSION}-{kind}-{levels(kind)[step]}"
    return model.altered(key, partial(damaged, kind=kind, step=step))


def _features(image: Image) -> Array:
    return measure(image.pixels)


def _fingerprint(image: Image) -> Array:
    return fingerprint(image.pixels)
