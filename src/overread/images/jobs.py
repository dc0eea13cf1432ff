"""What can be done to each image in a run, and doing it to one chunk of files."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from overread.arrays import Array
from overread.images.image import Frame, Header, Image, ImageError
from overread.images.reading import Stamp, decode_bytes, header_of, read_bytes, stamp_of

# An array of any shape and plain type, or numbers by name.
Value: TypeAlias = Array | dict[str, float]

# Prepared inputs wait for their batch to fill only while they take less memory than this.
_WAITING_BYTES = 32 * 2**20


class Job(ABC):
    """Something computed for each image. It is pickled for a cluster and called from threads.

    Attributes
    ----------
    key
        Names the computation in the cache, so it must change whenever the result would.
        None keeps the results out of the cache.
    batch_size
        The most inputs that `finish` gets at once.
    fixed_batch
        A result depends on its batch, so batches are always the same runs of files.
    concurrent
        Several threads can be in `finish` at once, so smaller batches can keep more cores busy.
    opaque
        The key cannot cover everything that results depend on, so cached ones are spot-checked.
    """

    key: str | None = None
    batch_size: int = 1
    fixed_batch: bool = False
    concurrent: bool = True
    opaque: bool = False

    @abstractmethod
    def prepare(self, image: Image) -> Any:
        """Reduce an image to this job's input. An `ImageError` fails this image alone."""

    @abstractmethod
    def finish(self, batch: list[Any]) -> Sequence[Value]:
        """Give one value for each input. After an `ImageError` the inputs are tried singly."""


class Measure(Job):
    """A job that is one function of one image."""

    def __init__(self, key: str | None, function: Callable[[Image], Value]) -> None:
        self.key, self.function = key, function

    def prepare(self, image: Image) -> Value:
        return self.function(image)

    def finish(self, batch: list[Value]) -> Sequence[Value]:
        return batch


@dataclass
class Outcome:
    """What became of one file.

    Attributes
    ----------
    error
        Why the file could not be read, if so; it then has no header and no values.
    values, failures
        By the job's position: its value, or why it failed on this image.
    reused
        The positions of the jobs whose values came from the cache.
    """

    sha256: str | None = None
    stamp: Stamp | None = None
    header: Header | None = None
    error: str | None = None
    values: dict[int, Value] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)
    reused: frozenset[int] = frozenset()


def identify(paths: Sequence[Path]) -> list[Outcome]:
    """Hash each file's content."""
    outcomes = []
    for path in paths:
        try:
            stamp = stamp_of(path)
            outcomes.append(Outcome(hashlib.sha256(read_bytes(path)).hexdigest(), stamp))
        except ImageError as error:
            outcomes.append(Outcome(error=str(error)))
    return outcomes


def compute(
    paths: Sequence[Path], outcomes: list[Outcome], jobs: Sequence[Job], frame: Frame
) -> list[Outcome]:
    """Fill in the hash, header and values that each outcome lacks, decoding each file once."""
    batches = _Batches(jobs, frame)
    for position, (path, outcome) in enumerate(zip(paths, outcomes, strict=True)):
        wanted = [index for index in range(len(jobs)) if index not in outcome.values]
        batches.add(path, outcome, wanted)
        for index, job in enumerate(jobs):
            if (position + 1) % job.batch_size == 0 or position + 1 == len(paths):
                batches.finish(index)
    return outcomes


def _read(path: Path, outcome: Outcome, frame: Frame | None) -> Image | None:
    """Record the header, or why there is none; decode the pixels too if a frame is named."""
    if outcome.error:
        return None
    try:
        content = read_bytes(path)
        if outcome.stamp is None or stamp_of(path) != outcome.stamp:
            sha256 = hashlib.sha256(content).hexdigest()
            if outcome.sha256 not in (None, sha256):
                raise ImageError("the file changed while it was being read")
            outcome.sha256 = sha256
        image = None if frame is None else decode_bytes(content, frame)
        outcome.header = image.header if image else header_of(content)
    except ImageError as error:
        outcome.error, outcome.values = str(error), {}
        return None
    return image


class _Batches:
    """Each job's prepared inputs, waiting to be finished together."""

    def __init__(self, jobs: Sequence[Job], frame: Frame) -> None:
        self._jobs, self._frame = jobs, frame
        self._waiting: list[list[tuple[Any, Path, Outcome]]] = [[] for _ in jobs]
        self._bytes = [0] * len(jobs)

    def add(self, path: Path, outcome: Outcome, wanted: Sequence[int]) -> None:
        """Decode a file and prepare it for the wanted jobs."""
        image = _read(path, outcome, self._frame if wanted else None)
        if image is None:
            return
        for index in wanted:
            job = self._jobs[index]
            try:
                prepared = job.prepare(image)
            except ImageError as error:
                outcome.failures[index] = str(error)
                continue
            self._waiting[index].append((prepared, path, outcome))
            if not job.fixed_batch:
                self._bytes[index] += getattr(prepared, "nbytes", 0)
                if job.batch_size == 1 or sum(self._bytes) >= _WAITING_BYTES:
                    self.finish(index)

    def finish(self, index: int) -> None:
        """Compute whatever is waiting for one job."""
        job, waiting = self._jobs[index], self._waiting[index]
        self._waiting[index], self._bytes[index] = [], 0
        try:
            values = job.finish([prepared for prepared, _, _ in waiting]) if waiting else []
        except ImageError as error:
            for _, path, outcome in waiting:
                if len(waiting) == 1 or job.fixed_batch:
                    outcome.failures[index] = str(error)
                else:
                    # Decoded afresh, because the failed call may have written to its inputs.
                    self.add(path, outcome, [index])
                    self.finish(index)
            return
        for (_, _, outcome), value in zip(waiting, values, strict=True):
            if not outcome.error:
                outcome.values[index] = value
