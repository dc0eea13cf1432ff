"""Taking one chunk of files through the cache and the workers."""

import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from overread.arrays import Array
from overread.images.cache import Cache, cache_key
from overread.images.image import Frame
from overread.images.jobs import Job, Outcome, Value, compute, identify
from overread.images.reading import DECODING_VERSION
from overread.images.workers import Workers

# A file's position in the chunk and a job's position in the run.
Slot = tuple[int, int]


class ChunkRunner:
    """Reuses what the cache holds, has the workers compute the rest, and stores that."""

    def __init__(
        self, jobs: Sequence[Job], workers: Workers, cache: Cache | None, frame: Frame
    ) -> None:
        self._jobs, self._workers, self._cache, self._frame = list(jobs), workers, cache, frame
        # For an opaque job and an earlier run: whether that run's results still hold.
        self._verdicts: dict[tuple[int, int], bool] = {}
        self._checking = threading.Lock()

    def run(self, paths: Sequence[Path]) -> list[Outcome]:
        if self._cache is None:
            blank = [Outcome() for _ in paths]
            return self._workers.call(compute, paths, blank, self._jobs, self._frame)
        outcomes = self._workers.call(identify, paths)
        keys = self._keys(outcomes)
        found = self._cache.get(list(keys.values()))
        for (position, index), key in list(keys.items()):
            if key not in found:
                continue
            value, run = found[key]
            if run == self._cache.run or self._holds(value, run, (position, index), paths):
                outcomes[position].values[index] = value
        self._drop_partial_batches(outcomes)
        for outcome in outcomes:
            outcome.reused = frozenset(outcome.values)
        new = {slot: key for slot, key in keys.items() if slot[1] not in outcomes[slot[0]].values}
        outcomes = self._workers.call(compute, paths, outcomes, self._jobs, self._frame)
        self._cache.put(
            (key, outcomes[position].values[index])
            for (position, index), key in new.items()
            if index in outcomes[position].values
        )
        return outcomes

    def _batch(self, slot: Slot) -> slice:
        """Give the positions of the files that a result depends on."""
        position, job = slot[0], self._jobs[slot[1]]
        size = job.batch_size if job.fixed_batch else 1
        start = position - position % size
        return slice(start, start + size)

    def _keys(self, outcomes: list[Outcome]) -> dict[Slot, bytes]:
        hashes = [outcome.sha256 for outcome in outcomes]
        return {
            (position, index): cache_key(
                DECODING_VERSION, self._frame, job.key, own, hashes[self._batch((position, index))]
            )
            for index, job in enumerate(self._jobs)
            for position, own in enumerate(hashes)
            if job.key is not None and own is not None
        }

    def _drop_partial_batches(self, outcomes: list[Outcome]) -> None:
        """Have a fixed batch computed whole unless all of it was found."""
        for index, job in enumerate(self._jobs):
            for start in range(0, len(outcomes) if job.fixed_batch else 0, job.batch_size):
                batch = outcomes[self._batch((start, index))]
                if not all(index in outcome.values or outcome.error for outcome in batch):
                    for outcome in batch:
                        outcome.values.pop(index, None)

    def _holds(self, value: Value, run: int, slot: Slot, paths: Sequence[Path]) -> bool:
        """Trust an earlier run of an opaque job only after one of its results is reproduced.

        A Python function can read weights or settings that its source does not show.
        """
        position, index = slot
        if not self._jobs[index].opaque:
            return True
        with self._checking:
            if (index, run) not in self._verdicts:
                numbers = _numbers(value)
                # A saturated score or a bare decision could match by luck, so it proves nothing.
                if not (np.abs(numbers - np.rint(numbers)) > 1e-3).any():
                    return False
                batch = self._batch(slot)
                outcomes = [Outcome() for _ in paths[batch]]
                outcomes = self._workers.call(
                    compute, paths[batch], outcomes, [self._jobs[index]], self._frame
                )
                again = outcomes[position - batch.start].values.get(0)
                self._verdicts[index, run] = again is not None and _same(value, again)
            return self._verdicts[index, run]


def _numbers(value: Value) -> Array:
    numbers = np.array([*value.values()] if isinstance(value, dict) else value, dtype=np.float64)
    return np.nan_to_num(numbers)


def _same(a: Value, b: Value) -> bool:
    if isinstance(a, dict) and isinstance(b, dict) and list(a) != list(b):
        return False
    first, second = _numbers(a), _numbers(b)
    # Another batch size moves float32 arithmetic in its last digits.
    return first.shape == second.shape and np.allclose(first, second, rtol=1e-5, atol=1e-7)
