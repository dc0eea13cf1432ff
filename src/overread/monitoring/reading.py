"""From a hospital's exports to a log."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from overread.arrays import Array, Ints
from overread.errors import InputError
from overread.monitoring import outputs as model_outputs
from overread.monitoring import reference
from overread.monitoring.account import Account
from overread.monitoring.exams import Exams, content_hashes, find_exams, require_exam_ids
from overread.monitoring.exports import Exports, Sources, read_exports
from overread.monitoring.log import Finding, Log
from overread.monitoring.outputs import Outputs
from overread.monitoring.periods import Calendar, cut
from overread.monitoring.reference import Linked, as_exports
from overread.monitoring.settings import Settings
from overread.stats.tallies import Timeline
from overread.tables import identifiers
from overread.tables.cohort import UNKNOWN, Grouping
from overread.tables.grouping import grouping, holder, spec_columns
from overread.tables.names import key, listed
from overread.tables.reading import Table
from overread.tables.sheets import Sheet
from overread.tables.times import read_times
from overread.tables.vocabulary import Vocabulary, load_vocabulary

# Gives the findings their thresholds, once their names are known.
Freeze = Callable[[list[Finding], Vocabulary], Mapping[str | None, float]]


@dataclass(frozen=True)
class Columns:
    """The roles of a log's columns."""

    time: str
    ids: tuple[str, ...]
    truth_ids: tuple[str, ...]
    version: str | None
    patient: str | None
    reserved: frozenset[str]


@dataclass(frozen=True)
class Rows:
    """The rows that have an id and a time, with their days and outputs, grouped into exams."""

    sheet: Sheet
    days: Array
    outputs: Outputs
    exams: Exams


def read_log(
    log: Sources,
    truth: "Sources | None",
    settings: Settings,
    freeze: Freeze,
    images: str | os.PathLike[str] | None = None,
) -> tuple[Log, Account]:
    """Read a log and its labels, and account for every row."""
    account, vocabulary = Account(), load_vocabulary()
    table = account.opened("log", read_exports(log, role="log"))
    late = None if truth is None else account.opened("truth", read_exports(truth, role="truth"))
    columns = _columns(table, late, settings, account)
    rows = _rows(table, columns, settings, vocabulary, account)
    chosen, calendar = _span(rows, settings, account)
    place = np.full(len(rows.exams.row), -1, np.int32)
    place[chosen] = np.arange(len(chosen))
    sources = [Linked(as_exports(rows.sheet), place[rows.exams.of_row], len(chosen))]
    if late is not None:
        sources.append(_linked(late, columns, rows, place, settings, account))
    order, timeline = _timeline(rows, chosen, calendar, sources, columns.patient)
    chosen, place = chosen[order], np.append(np.argsort(order).astype(np.int32), np.int32(-1))
    sources = [replace(source, exam=place[source.exam]) for source in sources]
    at = rows.exams.row[chosen]
    found = model_outputs.findings(rows.outputs, at, settings)
    found = model_outputs.with_thresholds(found, freeze(found, vocabulary), vocabulary)
    found = _labelled(found, sources, rows, at, columns, settings, vocabulary, account)
    weight, notes = reference.sampling_weights(sources[::-1], _name(settings.reading.weight))
    account.notes += notes
    groups, partial = _groups(sources, at, columns, settings, account)
    made = Log(calendar, timeline, tuple(found), weight, groups, columns.version, partial)
    if images is not None:
        from overread.monitoring.pictures import measure_images

        made = replace(made, features=measure_images(rows.sheet.table, at, Path(images), account))
    return made, account


def _name(option: object) -> str | None:
    return None if option is None else str(option)


def _columns(table: Table, late: Table | None, settings: Settings, account: Account) -> Columns:
    reading, tables = settings.reading, [t for t in (table, late) if t is not None]
    time = table.column(settings.time) if settings.time else table.usual("time")
    if time is None:
        raise InputError(
            f"Cannot tell which column of {table.name} holds each exam's time. Name it with "
            f"--time. The columns are {listed(table.frame.columns)}."
        )
    truth_ids: tuple[str, ...] = ()
    # Row numbers start again in each export.
    usual = [c for c in identifiers.usual_ids(table) if key(c) not in ("index", "idx")]
    if reading.id:
        ids = identifiers.stated_ids(table, reading.id)
        truth_ids = () if late is None else identifiers.stated_ids(late, reading.id)
    elif late is not None:
        theirs, ours = identifiers.shared_id(late, table)
        ids, truth_ids = (ours,), (theirs,)
    else:
        ids = (identifiers.finest(table, usual),) if usual else ()
    version = table.column(settings.version) if settings.version else table.usual("version")
    if name := _name(reading.patient):
        patient: str | None = holder(name, tables).column(name)
    else:
        patient = next(filter(None, (t.usual("patient") for t in tables)), None)
    inferred = {
        "times": None if settings.time else time,
        "exam ids": None if reading.id else next(iter(ids), None),
        "patients": None if reading.patient else patient,
        "versions": None if settings.version else version,
    }
    if told := [f"{role} from {column!r}" for role, column in inferred.items() if column]:
        account.notes.append(f"Read {', '.join(told)}.")
    known = [column for t in tables for column in t.frame.columns]
    named = [name for spec in reading.by for name, _ in spec_columns(spec, known)]
    named += filter(None, (time, version, patient, _name(reading.weight), *ids, *truth_ids))
    reserved = {t.find(name) for t in tables for name in named} | {
        t.usual("weight") for t in tables
    }
    return Columns(time, ids, truth_ids, version, patient, frozenset(filter(None, reserved)))


def _rows(
    table: Exports, columns: Columns, settings: Settings, vocabulary: Vocabulary, account: Account
) -> Rows:
    sheet = identifiers.keyed(table, columns.ids)
    times = read_times(
        sheet.table, columns.time, date_order=settings.date_order, timezone=settings.timezone
    )
    sheet, times = sheet.without(times.is_null().to_numpy(), "no time"), times.drop_nulls()
    account.left_out("log", sheet)
    if times.is_empty():
        raise InputError(f"{table.name} has no row with both an id and a time.")
    label = settings.reading.label and table.find(settings.reading.label)
    outputs = model_outputs.read_outputs(
        sheet.table, settings, vocabulary, {*columns.reserved, label}
    )
    if not settings.reading.score and not settings.flag:
        account.notes.append(f"Read the model's output from {listed(outputs.values, 4)}.")
    if columns.ids:
        hashes = sheet.keys.hash().to_numpy()
    else:
        described = sorted(columns.reserved.intersection(table.frame.columns) - {columns.time})
        content = [
            times,
            *map(pl.Series, outputs.values.values()),
            *map(sheet.table.text, described),
        ]
        hashes = content_hashes(as_exports(sheet), content)
    exams = find_exams(hashes, times.to_physical().to_numpy(), list(outputs.values.values()))
    require_exam_ids(sheet, exams)
    account.repeats(sheet, exams)
    return Rows(sheet, times.dt.date().to_numpy(), outputs, exams)


def _span(rows: Rows, settings: Settings, account: Account) -> tuple[Ints, Calendar]:
    """Choose the exams from the baseline's first day on, and lay periods over them."""
    days = rows.days[rows.exams.row]
    kept = days >= np.datetime64(settings.baseline_from or days.min(), "D")
    if not kept.any():
        raise InputError(f"--baseline-from is {settings.baseline_from}, after the log's last exam.")
    account.count("log", "before the baseline", int((~kept).sum()))
    first, last = days[kept].min().item(), days.max().item()
    return np.flatnonzero(kept), cut(first, last, settings.every, settings.baseline_until)


def _linked(
    late: Exports, columns: Columns, rows: Rows, place: Ints, settings: Settings, account: Account
) -> Linked:
    sheet = identifiers.keyed(late, columns.truth_ids)
    exam, notes = reference.link(sheet, rows.sheet, rows.exams, settings.reading)
    account.notes += notes
    sheet, exam = sheet.without(exam < 0, "no such exam in the log"), exam[exam >= 0]
    account.left_out("truth", sheet)
    account.count("truth", "before the baseline", int((place[exam] < 0).sum()))
    return Linked(as_exports(sheet), place[exam], int(place.max()) + 1)


def _cells(sources: Sequence[Linked], at: Ints, names: Sequence[str]) -> list[Table]:
    """Give the named columns with one row an exam, from the log and then from the labels' file."""
    log, *late = sources
    own = list(dict.fromkeys(filter(None, map(log.table.find, names))))
    tables = [replace(log.table, frame=log.table.frame.select(own)).take(at)] if own else []
    if others := [name for name in names if not log.table.find(name)]:
        source = late[0] if late and all(map(late[0].table.find, others)) else log
        tables.append(source.aligned(list(dict.fromkeys(map(source.table.column, others)))))
    return tables


def _timeline(
    rows: Rows, chosen: Ints, calendar: Calendar, sources: Sequence[Linked], patient: str | None
) -> tuple[Ints, Timeline]:
    """Sort the exams by period and patient. An exam with no patient id is a patient of its own."""
    at = rows.exams.row[chosen]
    period = calendar.place(rows.days[at])
    order, codes = np.arange(len(at)), None
    if patient is not None:
        text = _cells(sources, at, [patient])[0].text(patient)
        own = rows.exams.hashes[chosen]
        hashes = np.where(text.is_null().to_numpy(), own, text.hash().to_numpy())
        order = np.argsort(hashes, kind="stable")
        hashes = hashes[order]
        codes = np.cumsum(np.append(False, hashes[1:] != hashes[:-1]), dtype=np.int32)
    by_period = np.argsort(period[order].astype(np.uint16), kind="stable")
    order, codes = order[by_period], None if codes is None else codes[by_period]
    return order, Timeline(period[order], len(calendar), calendar.baseline, codes)


def _labelled(
    found: list[Finding],
    sources: Sequence[Linked],
    rows: Rows,
    at: Ints,
    columns: Columns,
    settings: Settings,
    vocabulary: Vocabulary,
    account: Account,
) -> list[Finding]:
    source, in_log, offered = sources[-1], len(sources) == 1, list(rows.outputs.values)
    reserved = columns.reserved.union(offered if in_log else ())
    if in_log and not reference.has_labels(source.table, settings.reading, reserved):
        return found
    found, notes = reference.with_labels(
        found, source, settings.reading, vocabulary, offered, reserved, in_log=in_log
    )
    account.notes += notes
    if settings.label_delay:
        days = rows.days[at]
        young = days > days.max() - np.timedelta64(timedelta(settings.label_delay))
        for finding in found:
            if finding.truth is not None:
                finding.truth[young] = UNKNOWN
    return found


def _groups(
    sources: Sequence[Linked], at: Ints, columns: Columns, settings: Settings, account: Account
) -> tuple[dict[str, Grouping], frozenset[str]]:
    """Group the exams by each `--by` and by version; also name the groupings that lag the log."""
    known = [column for source in sources for column in source.table.frame.columns]
    specs = [
        s for s in settings.reading.by if not columns.version or key(s) != key(columns.version)
    ]
    groups, partial = {}, set()
    for spec in [*specs, *filter(None, [columns.version])]:
        names = [name for name, _ in spec_columns(spec, known)]
        first, *beside = _cells(sources, at, names)
        groups[spec] = grouping(
            first,
            spec,
            identifiers=[*columns.ids, *columns.truth_ids, columns.patient],
            allow_identifiers=settings.reading.min_patients <= 1,
            beside=beside,
        )
        account.notes += groups[spec].notes
        if not all(map(sources[0].table.find, names)):
            partial.add(spec)
            account.notes.append(
                f"{spec!r} comes with the labels, so it is used to trace changes, but its mix of "
                "exams is not charted."
            )
    return groups, frozenset(partial)
