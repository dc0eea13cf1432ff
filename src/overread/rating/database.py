"""The SQLite file that holds a rating study: its layout, its version and its transactions."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Interval

from overread.errors import InputError
from overread.rating.scale import Scale

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"OVRD")
_SQLITE_HEADER = b"SQLite format 3\0"

# Rows of `ratings` and `adjudications` are never changed or deleted: they are the history.
_SCHEMA = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
CREATE TABLE cases (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    path TEXT NOT NULL,
    bytes INTEGER,  -- null until the file has been read
    patient TEXT,
    split TEXT,
    burned_in INTEGER NOT NULL,  -- its DICOM header declares burned-in annotation
    released INTEGER NOT NULL DEFAULT 0,
    readable INTEGER NOT NULL,
    state TEXT AS (
        CASE WHEN NOT readable THEN 'unreadable' WHEN burned_in AND NOT released THEN 'held'
        ELSE 'ready' END
    )
) STRICT;
CREATE TABLE masks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    case_id INTEGER REFERENCES cases,  -- null for every image
    x0 REAL NOT NULL, y0 REAL NOT NULL, x1 REAL NOT NULL, y1 REAL NOT NULL
) STRICT;
CREATE TABLE people (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL CHECK (role IN ('organiser', 'rater', 'adjudicator')),
    token_sha256 TEXT UNIQUE,  -- null once revoked
    UNIQUE (name, role)
) STRICT;
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY,
    handle TEXT NOT NULL UNIQUE,  -- random, and all that a rater's browser learns of the case
    person_id INTEGER NOT NULL REFERENCES people,
    case_id INTEGER NOT NULL REFERENCES cases,
    repeat INTEGER NOT NULL,
    rating_id INTEGER REFERENCES ratings,  -- the rating that stands, if any
    UNIQUE (case_id, person_id, repeat)
) STRICT;
CREATE INDEX tasks_by_progress ON tasks (person_id, rating_id);
CREATE TABLE ratings (
    id INTEGER PRIMARY KEY,
    task_id INTEGER NOT NULL REFERENCES tasks,
    request TEXT NOT NULL,
    action TEXT NOT NULL CHECK (action IN ('rated', 'cannot rate', 'undone')),
    answers TEXT,  -- JSON: for each finding, the index of an option
    comment TEXT NOT NULL,
    seconds REAL,
    time TEXT NOT NULL,
    UNIQUE (task_id, request)
) STRICT;
CREATE TABLE adjudications (
    id INTEGER PRIMARY KEY,
    person_id INTEGER NOT NULL REFERENCES people,
    request TEXT NOT NULL,
    case_id INTEGER NOT NULL REFERENCES cases,
    finding INTEGER NOT NULL,
    answer INTEGER,  -- null reopens the case
    time TEXT NOT NULL,
    UNIQUE (person_id, request)
) STRICT;
"""

Connection = sqlite3.Connection
# A row's id as a request may give it.
Key = Annotated[int, Interval(ge=0, lt=2**63)]


def is_database(path: Path) -> bool:
    """Say whether the file is an SQLite database."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def create(path: Path) -> None:
    """Write an empty study that only its owner can read."""
    path.touch(mode=0o600)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            f"BEGIN; PRAGMA application_id = {_APPLICATION_ID};"
            f"PRAGMA user_version = {FORMAT_VERSION}; {_SCHEMA} COMMIT;"
        )


class Database:
    """An open study. Threads share one connection and take turns.

    It uses a rollback journal, not a write-ahead log, so that every acknowledged rating is in
    the one file and a copy of that file taken after a crash is complete.
    """

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"There is no ratings database at {path}.")
        self.path = path
        self._turn = threading.Lock()
        self._connection = sqlite3.connect(
            path, timeout=30, isolation_level=None, check_same_thread=False
        )
        try:
            self._check_and_configure()
        except BaseException:
            self._connection.close()
            raise

    def _check_and_configure(self) -> None:
        try:
            application, version = self._connection.execute(
                "SELECT * FROM pragma_application_id, pragma_user_version"
            ).fetchone()
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path} is not a usable ratings database: {error}.") from None
        if application != _APPLICATION_ID:
            raise InputError(f"{self.path} is not a ratings database made by `overread rate`.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format version {version}, and this Overread reads up to "
                f"{FORMAT_VERSION}. Upgrade Overread to open it."
            )
        self._connection.executescript(
            "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;"
        )

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Connection]:
        """Yield the connection. Changes are on disk when the block ends, or all undone."""
        with self._turn, self._connection:
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield self._connection

    def close(self) -> None:
        """Close the file."""
        with self._turn:
            self._connection.close()


def settings(sql: Connection) -> dict[str, Any]:
    """Read the study's settings."""
    return {name: json.loads(value) for name, value in sql.execute("SELECT * FROM settings")}


def store_settings(sql: Connection, **values: Any) -> None:
    """Add or replace settings."""
    rows = [(name, json.dumps(value)) for name, value in values.items()]
    sql.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", rows)


def stored_scale(sql: Connection) -> Scale:
    """Read the study's scale."""
    stored = settings(sql)
    return Scale(tuple(stored["options"]), stored["ordered"], tuple(stored["findings"]))


def now() -> str:
    """Give the time as the history records it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")
