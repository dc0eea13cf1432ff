"""Spreading work that releases the GIL over this machine's cores."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_thread = threading.local()


def cores() -> int:
    """Count the cores that this process may use; `OVERREAD_THREADS` overrides the count."""
    if chosen := os.environ.get("OVERREAD_THREADS"):
        return max(1, int(chosen))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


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
