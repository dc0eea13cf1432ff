"""Which of a log's columns hold its times, ids, patients and versions."""

from dataclasses import dataclass

import polars as pl

from overread.errors import InputError
from overread.monitoring.account import Account
from overread.monitoring.exports import Exports
from overread.monitoring.settings import Settings
from overread.tables import identifiers
from overread.tables.grouping import holder, spec_columns
from overread.tables.names import USUAL, key
from overread.tables.options import Reading
from overread.tables.reading import Table
from overread.words import quoted


@dataclass(frozen=True)
class Columns:
    """The roles of a log's columns. `described` holds ids, patients, weights and groups."""

    time: str
    ids: tuple[str, ...]
    truth_ids: tuple[str, ...]
    version: str | None
    patient: str | None
    described: frozenset[str]

    @property
    def reserved(self) -> frozenset[str]:
        """The columns that cannot be outputs or labels."""
        return self.described | {self.time}


def find_columns(
    table: Exports, late: Table | None, settings: Settings, account: Account
) -> Columns:
    """Find each role's column, by option or by its usual name. `late` holds the labels."""
    reading, tables = settings.reading, [t for t in (table, late) if t is not None]
    time = table.column(settings.time) if settings.time else _usual_time(table)
    if time is None:
        raise InputError(
            f"Cannot tell which column of {table.name} holds each exam's time. Name it with "
            f"--time. The columns are {quoted(table.frame.columns)}."
        )
    ids, truth_ids = _ids(table, late, reading)
    for column in (time, *ids):
        table.require_everywhere([column])
    version = table.column(settings.version) if settings.version else table.usual("version")
    if settings.patient:
        patient: str | None = holder(settings.patient, tables).column(settings.patient)
    else:
        patient = next(filter(None, (t.usual("patient") for t in tables)), None)
    inferred = {
        "times": None if settings.time else time,
        "exam ids": None if reading.id else next(iter(ids), None),
        "patients": None if settings.patient else patient,
        "versions": None if settings.version else version,
    }
    if told := [f"{role} from {column!r}" for role, column in inferred.items() if column]:
        account.notes.append(f"Read {', '.join(told)}.")
    known = [column for t in tables for column in t.frame.columns]
    named = [name for spec in reading.by for name, _ in spec_columns(spec, known)]
    named += filter(None, (version, patient, settings.weight, *ids, *truth_ids))
    reserved = {t.find(name) for t in tables for name in named}
    reserved |= {t.usual("weight") for t in tables}
    return Columns(time, ids, truth_ids, version, patient, frozenset(filter(None, reserved)))


def _usual_time(table: Table) -> str | None:
    """Take the first column with a time's usual name, passing over bare times of day."""
    for column in filter(None, map(table.find, USUAL["time"])):
        sample = table.frame[column].drop_nulls().head(100).cast(pl.String)
        if not sample.str.contains(r"^\s*(\d\d?:\d\d|\d{6}(\.|$))").any():
            return column
    return None


def _ids(
    table: Table, late: Table | None, reading: Reading
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if reading.id:
        ids = identifiers.stated_ids(table, reading.id)
        return ids, () if late is None else identifiers.stated_ids(late, reading.id)
    if late is not None:
        theirs, ours = identifiers.shared_id(late, table)
        return (ours,), (theirs,)
    # Row numbers start again in each export.
    usual = [c for c in identifiers.usual_ids(table) if key(c) not in ("index", "idx")]
    return (identifiers.finest(table, usual),) if usual else (), ()
