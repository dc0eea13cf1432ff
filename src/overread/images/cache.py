"""Results kept between runs, by image content and by what was computed.

The cache holds no file name and no header field. It is one SQLite file, so a killed run
leaves it whole.
"""

import hashlib
import json
import secrets
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from overread.errors import InputError
from overread.images.jobs import Value

MAX_BYTES = 4 * 2**30
# The format's version is in the name, so releases with different formats never share a file.
_FILE = "results-1.sqlite"
_SETUP = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS results (
        key BLOB UNIQUE NOT NULL, run INTEGER NOT NULL, layout TEXT NOT NULL, data BLOB NOT NULL
    );
"""
_KEYS_A_QUERY = 900


def cache_key(*parts: object) -> bytes:
    """Hash everything that one result depends on."""
    return hashlib.sha256(repr(parts).encode()).digest()


class Cache:
    """One run's connection to the cache; threads may share it."""

    def __init__(self, folder: Path) -> None:
        self.run = secrets.randbits(62)
        self._path = folder / _FILE
        self._lock = threading.Lock()
        with self._guarded():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch(mode=0o600)
            self._database = sqlite3.connect(self._path, timeout=60, check_same_thread=False)
            self._database.executescript(_SETUP)
            self._trim()

    def get(self, keys: Sequence[bytes]) -> dict[bytes, tuple[Value, int]]:
        """Give the value under each key that is present, with the run that wrote it."""
        rows = []
        with self._guarded():
            for start in range(0, len(keys), _KEYS_A_QUERY):
                some = keys[start : start + _KEYS_A_QUERY]
                query = f"SELECT * FROM results WHERE key IN ({','.join('?' * len(some))})"
                rows += self._database.execute(query, some).fetchall()
        return {key: (_unpack(layout, data), run) for key, run, layout, data in rows}

    def put(self, entries: Iterable[tuple[bytes, Value]]) -> None:
        """Store values, all or none."""
        if rows := [(key, self.run, *_pack(value)) for key, value in entries]:
            with self._guarded(), self._database:
                self._database.executemany("REPLACE INTO results VALUES (?, ?, ?, ?)", rows)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _trim(self) -> None:
        """Drop the older half of the results once they outgrow the limit."""
        pages, free, size = (
            self._database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        if (pages - free) * size > MAX_BYTES:
            with self._database:
                self._database.execute(
                    "DELETE FROM results WHERE rowid <= (SELECT avg(rowid) FROM results)"
                )

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"The cache {self._path} cannot be used ({error}). Delete it, name another "
                "folder in OVERREAD_CACHE, or run with --no-cache."
            ) from error


def _pack(value: Value) -> tuple[str, bytes]:
    if isinstance(value, dict):
        return json.dumps({"names": list(value)}), np.array([*value.values()], "<f8").tobytes()
    return json.dumps({"type": value.dtype.str, "shape": value.shape}), value.tobytes()


def _unpack(layout: str, data: bytes) -> Value:
    fields = json.loads(layout)
    if "names" in fields:
        return dict(zip(fields["names"], np.frombuffer(data, "<f8").tolist(), strict=True))
    return np.frombuffer(bytearray(data), fields["type"]).reshape(fields["shape"])
