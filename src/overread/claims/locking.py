"""Locking a claims file, and holding it to its lock."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from overread.arguments import PathLike
from overread.claims.canonical import canonical, changes, sha256
from overread.claims.commits import Commit, first_commit
from overread.claims.ledger import Entry, Ledger, writing
from overread.claims.spec import ClaimsFile
from overread.claims.wording import moment, promise
from overread.errors import InputError
from overread.tables.yaml_files import read_yaml

WHAT_A_HASH_PROVES = (
    "A hash proves only that nothing has changed. It does not prove the date: that needs a "
    "public commit of the ledger, made before the results."
)


@dataclass(frozen=True)
class Lock:
    """The lock now in force on a claims file.

    Attributes
    ----------
    sha256
        The hash of the claims and their analysis settings.
    commit
        The git commit that holds the lock, if there is one.
    amendments
        How many times the claims were changed since they were first locked.
    summary
        What was locked, in plain sentences.
    """

    sha256: str
    time: datetime
    ledger: Path
    commit: Commit | None
    amendments: int
    summary: tuple[str, ...]

    def __str__(self) -> str:
        return "\n".join(self.summary)


def lock(claims: PathLike, *, amend: str | None = None) -> Lock:
    """Record a hash of the claims, their analysis settings and the time, in the ledger.

    Locking an unchanged file again records nothing, and reports the lock and its commit.

    Parameters
    ----------
    claims
        The claims file. Its ledger lies beside it, as `NAME.ledger.jsonl`.
    amend
        The reason for changing claims that are already locked. It stays in every statement.

    Raises
    ------
    InputError
        If the file is invalid, or differs from its lock and no reason is given.
    """
    path = Path(claims)
    file = read_yaml(path, ClaimsFile)
    content = canonical(file)
    reason = " ".join((amend or "").split())
    with writing(path) as ledger:
        if not reason:
            require_unedited(path, file, ledger)
        if not ledger.locks or ledger.locks[-1]["claims_sha256"] != sha256(content):
            action = "Amended" if ledger.locks else "Locked"
            ledger.append(
                "lock", claims_sha256=sha256(content), claims=content, reason=reason or None
            )
        else:
            action = "Unchanged since it was locked:"
    entry = ledger.locks[-1]
    commit = first_commit(ledger.path, entry["sha256"])
    levels = file.levels()
    summary = (
        f"{action} {path.name}, {moment(entry['time'])}.",
        *(f"- {claim.id}: {promise(claim, levels.get(claim.id))}" for claim in file.claims),
        *amendments(ledger),
        f"Hash: {entry['claims_sha256']}",
        held_by(commit, ledger),
        WHAT_A_HASH_PROVES,
    )
    time = datetime.fromisoformat(entry["time"]).astimezone(UTC)
    return Lock(entry["claims_sha256"], time, ledger.path, commit, len(ledger.locks) - 1, summary)


def require_unedited(path: Path, file: ClaimsFile, ledger: Ledger) -> None:
    """Refuse a file that differs from its latest lock, naming each change."""
    if not ledger.locks:
        return
    latest, content = ledger.locks[-1], canonical(file)
    if latest["claims_sha256"] != sha256(content):
        listed = "".join(f"\n  {change}" for change in changes(latest["claims"], content))
        raise InputError(
            f"{path.name} was edited after it was locked on {moment(latest['time'])}:{listed}\n"
            f'Undo the edit, or record it: overread claims lock {path.name} --amend "REASON"'
        )


def amendments(ledger: Ledger) -> list[str]:
    """Describe each amendment: when, why, and what changed."""

    def described(before: Entry, after: Entry) -> str:
        changed = "; ".join(changes(before["claims"], after["claims"]))
        return f'Amended on {moment(after["time"])}, for the reason "{after["reason"]}": {changed}.'

    return list(map(described, ledger.locks, ledger.locks[1:]))


def held_by(commit: Commit | None, ledger: Ledger) -> str:
    """Say which commit holds the lock."""
    if commit is None:
        return f"No git commit holds this lock. It is recorded in {ledger.path.name}."
    return f"Git commit {commit.id}, dated {moment(commit.time)}, holds this lock."
