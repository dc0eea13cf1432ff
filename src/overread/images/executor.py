"""Running jobs over many image files: one decode each, in parallel, cached, in bounded memory."""

import math
import time
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from overread.files import cache_folder
from overread.images.cache import Cache
from overread.images.chunks import ChunkRunner
from overread.images.image import Frame
from overread.images.jobs import Job, Outcome
from overread.images.progress import progress_bar
from overread.images.workers import DaskWorkers, LocalWorkers, Workers

_CHUNK = 8
_LONG_RUN = 4096
_FEWEST_CHUNKS = 16
_MAX_THREADS = 1024
_RECOUNT_SECONDS = 5.0


def stream(
    paths: Sequence[Path],
    jobs: Sequence[Job],
    *,
    scheduler: str | None = None,
    cache: bool = True,
    frame: Frame = "first",
    description: str = "Images",
) -> Generator[Outcome, None, None]:
    """Yield each file's outcome, in order, while later files are being worked on.

    Parameters
    ----------
    paths
        Absolute paths, if a cluster is to find them.
    scheduler
        The address of a Dask scheduler. Without one, this machine's cores do the work.
    cache
        Whether to reuse and store results. A file whose results are all cached is not decoded.
    """
    size = _chunk_size(jobs, len(paths))
    with ExitStack() as stack:
        store = stack.enter_context(closing(Cache(cache_folder()))) if cache else None
        pool = ThreadPoolExecutor(_MAX_THREADS if scheduler else LocalWorkers().capacity())
        stack.callback(pool.shutdown, cancel_futures=True)
        # Closed before the pool is joined, which frees threads that wait for the cluster.
        workers: Workers = DaskWorkers(scheduler) if scheduler else LocalWorkers()
        stack.callback(workers.close)
        advance = stack.enter_context(progress_bar(description, len(paths)))
        runner = ChunkRunner(jobs, workers, store, frame)
        pending: deque[Future[list[Outcome]]] = deque()
        start, ahead, counted = 0, 0, -math.inf
        while pending or start < len(paths):
            # A cluster may grow as its queued jobs start.
            if time.monotonic() - counted > _RECOUNT_SECONDS:
                ahead, counted = 4 * workers.capacity(), time.monotonic()
            while start < len(paths) and len(pending) < ahead:
                pending.append(pool.submit(runner.run, paths[start : start + size]))
                start += size
            outcomes = pending.popleft().result()
            advance(len(outcomes))
            yield from outcomes


def _chunk_size(jobs: Sequence[Job], count: int) -> int:
    """Depend on the work alone, so that batches are the same on any number of workers."""
    # A long run can afford larger chunks, which spare a cluster's scheduler.
    least = max([_CHUNK * (4 if count > _LONG_RUN else 1), *(job.batch_size for job in jobs)])
    if all(job.concurrent for job in jobs):
        # A short one is cut finer, so that every core has a share.
        least = min(least, 1 + count // _FEWEST_CHUNKS)
    whole = math.lcm(*(job.batch_size for job in jobs if job.fixed_batch))
    return whole * math.ceil(least / whole)
