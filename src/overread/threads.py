"""Spreading work over this machine's cores."""

import gc
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_thread = threading.local()
_MOST_PROCESSES = 8
# A worker has one core. glibc is told to keep freed arrays' memory, which the next ones reuse.
_WORKER_SETTINGS = {
    "OVERREAD_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}


def cores() -> int:
    """Count the cores that this process may use; `OVERREAD_THREADS` overrides the count."""
    if chosen := os.environ.get("OVERREAD_THREADS"):
        return max(1, int(chosen))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def collect_rarely() -> None:
    """Spare a process of our own most passes of the cycle collector, which find almost nothing."""
    gc.set_threshold(200_000)


def thread_map(work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """Apply `work` to every item on all cores, keeping the order.

    A call from inside such work runs in place, since the cores are already taken.
    """
    listed = list(items)
    workers = min(cores(), len(listed))
    if workers < 2 or hasattr(_thread, "is_worker"):
        return [work(item) for item in listed]
    with ThreadPoolExecutor(
        workers, initializer=setattr, initargs=(_thread, "is_worker", 1)
    ) as pool:
        return list(pool.map(work, listed))


def process_map(work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """Do as `thread_map` for work that holds the GIL and is worth a second or two of starting."""
    from loky import ProcessPoolExecutor

    with ProcessPoolExecutor(
        min(cores(), _MOST_PROCESSES), initializer=collect_rarely, env=_WORKER_SETTINGS
    ) as pool:
        return list(pool.map(work, items))
