"""The append-only record of locks and checks that lies beside a claims file.

Each line is one JSON entry that holds its own hash and that of the entry before it, so a
changed or removed line shows. `previous` may name any earlier line, which lets two git branches
of a ledger be merged by keeping the lines of both.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeAlias

from filelock import FileLock, Timeout

from overread.claims.canonical import as_json, sha256
from overread.errors import InputError

FORMAT_VERSION = 1
WAIT_SECONDS = 60

Entry: TypeAlias = dict[str, Any]


@dataclass
class Ledger:
    """A ledger's entries, in the order of its lines."""

    path: Path
    entries: list[Entry]

    @property
    def locks(self) -> list[Entry]:
        """The first lock and each amendment."""
        return [entry for entry in self.entries if entry["event"] == "lock"]

    @property
    def checks(self) -> list[Entry]:
        """Every check that gave verdicts."""
        return [entry for entry in self.entries if entry["event"] == "check"]

    def append(self, event: str, **fields: Any) -> Entry:
        """Add an entry, which is on disk when this returns. Call it within `writing`."""
        entry = {
            "format_version": FORMAT_VERSION,
            "event": event,
            "time": datetime.now(UTC).isoformat(),
            "previous": self.entries[-1]["sha256"] if self.entries else None,
            **fields,
        }
        entry["sha256"] = sha256(entry)
        with self.path.open("ab+") as file:
            file.seek(max(file.tell() - 1, 0))
            # A writer that was killed may have left its line unfinished.
            opening = b"" if file.read(1) in (b"", b"\n") else b"\n"
            file.seek(0, os.SEEK_END)
            file.write(opening + as_json(entry).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self.entries.append(entry)
        return entry


def ledger_path(claims: Path) -> Path:
    """Give the place of a claims file's ledger."""
    return claims.with_suffix(".ledger.jsonl")


def read_ledger(claims: Path) -> Ledger:
    """Read and verify a claims file's ledger, which is empty if there is none yet."""
    path = ledger_path(claims)
    text = path.read_text("utf-8-sig", errors="replace") if path.exists() else ""
    entries: dict[str, Entry] = {}
    for number, line in enumerate(text.splitlines(), start=1):
        try:
            entry = _parsed(line)
            if entry is None:
                continue
            if entry["previous"] is not None and entry["previous"] not in entries:
                raise InputError(f"the entry before this one was removed or damaged. {_RESTORE}")
        except InputError as error:
            raise InputError(f"{path.name}, line {number}: {error}") from None
        entries[entry["sha256"]] = entry
    return Ledger(path, list(entries.values()))


_RESTORE = "A ledger is only ever added to: restore it from version control or a backup."


def _parsed(line: str) -> Entry | None:
    try:
        entry = json.loads(line)
    except ValueError:
        # No one was told that an unfinished line had been recorded, so nothing is lost with it.
        if line.strip("\0 ")[:1] in ("", "{"):
            return None
        entry = None
    if not isinstance(entry, dict) or not isinstance(entry.get("format_version"), int):
        raise InputError(
            "this is not a ledger entry. After a merge, keep the lines of both sides and delete "
            "the conflict markers."
        )
    if entry["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"this entry has format {entry['format_version']}, and this release of Overread reads "
            f"up to format {FORMAT_VERSION}. Upgrade Overread."
        )
    if entry.get("sha256") != sha256({key: entry[key] for key in entry if key != "sha256"}):
        raise InputError(f"this entry was changed after it was written. {_RESTORE}")
    return entry


@contextmanager
def writing(claims: Path) -> Iterator[Ledger]:
    """Hold the ledger against other processes while it is read and added to."""
    path = ledger_path(claims)
    try:
        # The operating system frees this hold if its process dies.
        with FileLock(path.with_name(f".{path.name}.busy"), timeout=WAIT_SECONDS):
            yield read_ledger(claims)
    except Timeout:
        raise InputError(
            f"Another process has held {path.name} for {WAIT_SECONDS} s. Try again when it ends."
        ) from None
