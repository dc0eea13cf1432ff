"""The one pass over the image files: each is decoded once for everything asked of it."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat
from pathlib import Path

import numpy as np
import polars as pl

from overread.arrays import Array, Bools
from overread.auditing.checks.degradation import CONDITIONS, UNTOUCHED
from overread.auditing.study import Condition
from overread.images.degradations import degrade, levels
from overread.images.duplicates.fingerprints import fingerprint
from overread.images.executor import stream
from overread.images.features import measure
from overread.images.gathering import Column, gather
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
    """What the pass gave, one row a file; `files` holds each hash, error and header."""

    files: pl.DataFrame
    features: Array | None
    fingerprints: Array | None
    scores: dict[Condition, Column]


def damaged(pixels: Array, kind: str, step: int) -> Array:
    """Degrade an image with noise and a cover that its own content fixes."""
    return degrade(pixels, kind, step, zlib.crc32(pixels[len(pixels) // 2].tobytes()))


def look(paths: Sequence[Path | None], work: Work, *, scheduler: str | None, cache: bool) -> Seen:
    """Run the pass. A row of a table that names no file has no path."""
    jobs: list[Job] = [Measure(None, _features)] * work.features
    # A fingerprint is a small picture, so it stays out of the cache.
    jobs += [Measure(None, _fingerprint)] * work.fingerprints
    first, conditions = len(jobs), []
    if work.model:
        conditions = [UNTOUCHED, *(CONDITIONS if work.swept.any() else ())]
        jobs += [work.model, *(_variant(work.model, *each) for each in conditions[1:])]
    # Each row takes the first so many jobs.
    depth = np.where(work.swept, len(jobs), first + work.scored * bool(work.model))
    depth[[path is None for path in paths]] = -1

    with ExitStack() as stack:

        def run(count: int) -> Iterator[Outcome]:
            if count < 0:
                return repeat(Outcome(), int((depth < 0).sum()))
            outcomes = stream(
                [path for path, own in zip(paths, depth, strict=True) if path and own == count],
                jobs[:count],
                scheduler=scheduler,
                cache=cache and count > first,
                description=("Measuring", "Scoring", "Degrading")[min(2, count - first)],
            )
            return stack.enter_context(closing(outcomes))

        # The model goes first, so that a broken one is known at once.
        runs = chain.from_iterable(map(run, np.unique(depth)[::-1].tolist()))
        gathered = gather(runs, len(paths), len(jobs))
    order = np.argsort(-depth, kind="stable")
    back = np.argsort(order)
    for column in gathered.columns:
        column.values, column.done = column.values[back], column.done[back]
        column.failures = {int(order[at]): reason for at, reason in column.failures.items()}
    measured = [column.values if column.done.any() else None for column in gathered.columns[:first]]
    return Seen(
        gathered.files[back],
        measured[0] if work.features else None,
        measured[-1] if work.fingerprints else None,
        dict(zip(conditions, gathered.columns[first:], strict=True)),
    )


def _variant(model: Model, kind: str, step: int) -> Model:
    key = f"damage-{_DAMAGE_VERSION}-{kind}-{levels(kind)[step]}"
    return model.altered(key, partial(damaged, kind=kind, step=step))


def _features(image: Image) -> Array:
    return measure(image.pixels)


def _fingerprint(image: Image) -> Array:
    return fingerprint(image.pixels)
