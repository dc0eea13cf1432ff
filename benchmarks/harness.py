"""What a timed case is, and how it is measured."""

import math
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import psutil

_ENOUGH_SECONDS = 2.0
_MOST_RUNS = 7
# Beside work this long, warming up costs too little to matter.
_LONG_SECONDS = 6.0


@dataclass(frozen=True)
class Case:
    """One piece of work, done by Overread and, where there is one, by the fastest peer.

    `work` describes the input in a few words. Both callables must give the same answer each
    time they are called, so a case with a cache clears it. A peer too slow to run in full does
    a part of the work, and `peer_scale` multiplies its time. Work that takes minutes sets
    `warm_up` to False.
    """

    name: str
    work: str
    ours: Callable[[], object]
    peer_name: str = ""
    peer: Callable[[], object] | None = None
    peer_scale: float = 1.0
    warm_up: bool = True


def command(*arguments: object, status: int = 0) -> Callable[[], None]:
    """Give a callable that runs `overread` with these arguments in a new process."""

    def run() -> None:
        line = [sys.executable, "-m", "overread", *map(str, arguments)]
        done = subprocess.run(line, capture_output=True, text=True, check=False)
        if done.returncode != status:
            raise RuntimeError(f"{line} exited with {done.returncode}: {done.stderr}")

    return run


def seconds(work: Callable[[], object]) -> float:
    """Give the median time of as many runs as fit in about two seconds."""
    times: list[float] = []
    while sum(times) < _ENOUGH_SECONDS and len(times) < _MOST_RUNS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def seconds_and_memory(work: Callable[[], object]) -> tuple[float, float]:
    """Run once. Give the time, and the peak megabytes that this process and its children add."""
    me = psutil.Process(os.getpid())
    before, peak, done = me.memory_info().rss, 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.05):
            try:
                used = sum(p.memory_info().rss for p in (me, *me.children(recursive=True)))
            except psutil.NoSuchProcess:
                continue
            peak = max(peak, used - before)

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    try:
        work()
    finally:
        taken = time.perf_counter() - start
        done.set()
        watcher.join()
    return taken, peak / 1e6


def measure(case: Case) -> tuple[float, float, float | None]:
    """Give our seconds, our peak megabytes and the peer's seconds; both sides warm up alike.

    Watching memory takes a little time, so the peer is never watched. The time of a peer whose
    process crashes is NaN.
    """

    def settled(work: Callable[[], object], first: float) -> float:
        return seconds(work) if case.warm_up and first < _LONG_SECONDS else first

    first, memory = seconds_and_memory(case.ours)
    ours = settled(case.ours, first)
    if case.peer is None:
        return ours, memory, None
    start = time.perf_counter()
    try:
        case.peer()
        return ours, memory, settled(case.peer, time.perf_counter() - start) * case.peer_scale
    except subprocess.CalledProcessError as error:
        if error.returncode > 0:
            raise
        return ours, memory, math.nan
