"""Who may enter. A link's token is shown once; the database keeps only its hash."""

import hashlib
import secrets
from dataclasses import dataclass
from typing import Literal

import polars as pl

from overread.errors import InputError
from overread.rating.database import Connection
from overread.tables.cells import as_text, value_key

Role = Literal["organiser", "rater", "adjudicator"]
MOST_PEOPLE = 500
_LONGEST_NAME = 100


@dataclass(frozen=True)
class Person:
    """The holder of a valid link."""

    id: int
    name: str
    role: Role


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def holder(sql: Connection, token: str) -> Person | None:
    """Find whose token this is; None if it is wrong or revoked."""
    query = "SELECT id, name, role FROM people WHERE token_sha256 = ?"
    row = sql.execute(query, (_digest(token),)).fetchone()
    return Person(*row) if row else None


def find(sql: Connection, name: str, role: Role) -> int | None:
    """Find a person by name, whatever its letter case and separators, as `readers` does."""
    rows = sql.execute("SELECT id, name FROM people WHERE role = ?", (role,)).fetchall()
    return next((key for key, known in rows if value_key(known) == value_key(name.strip())), None)


def add(sql: Connection, name: str, role: Role) -> int:
    """Add a person, as yet without a link."""
    name = name.strip()
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise InputError(f"A name needs 1 to {_LONGEST_NAME} printable characters, not {name!r}.")
    if as_text(pl.Series([name])).has_nulls():
        raise InputError(
            f"In a table, {name!r} would be read as an empty cell. Give a longer name."
        )
    if find(sql, name, role):
        raise InputError(f"{name!r} already has the role of {role}. Choose another name.")
    if sql.execute("SELECT count(*) FROM people").fetchone()[0] >= MOST_PEOPLE:
        raise InputError(f"A study can have at most {MOST_PEOPLE} people.")
    query = "INSERT INTO people (name, role) VALUES (?, ?) RETURNING id"
    return int(sql.execute(query, (name, role)).fetchone()[0])


def issue(sql: Connection, person: int) -> str:
    """Give the person a new token, which ends any earlier one."""
    # Hex, because mail and chat programs clip links that end in "-" or "_".
    token = secrets.token_hex(20)
    query = "UPDATE people SET token_sha256 = ? WHERE id = ?"
    if not sql.execute(query, (_digest(token), person)).rowcount:
        raise InputError(f"The study has no person number {person}.")
    return token


def revoke(sql: Connection, person: int) -> None:
    """End the person's link. Their ratings stay."""
    sql.execute("UPDATE people SET token_sha256 = NULL WHERE id = ?", (person,))
