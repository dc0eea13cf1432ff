"""Finding the git commit that holds a lock."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Commit:
    """A commit's id and the time that its committer gave it."""

    id: str
    time: str


def first_commit(ledger: Path, entry_hash: str) -> Commit | None:
    """Find the commit that added an entry to a ledger, if git knows of one."""
    git = shutil.which("git")
    if git is None:
        return None
    search = ["log", "--no-show-signature", "--follow", "--format=%H %cI", f"-S{entry_hash}"]
    found = subprocess.run(
        [git, "--literal-pathspecs", *search, "--", ledger.name],
        cwd=ledger.parent,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    # The next entry repeats the hash, so the oldest match is the one that added the lock.
    lines = found.stdout.splitlines()
    return Commit(*lines[-1].split()) if lines else None
