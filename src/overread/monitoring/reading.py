"""From a hospital's exports to a log."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from overread.arguments import PathLike
from overread.arrays import Array, Bools, Ints
from overread.errors import InputError
from overread.monitoring import outputs as model_outputs
from overread.monitoring import reference
from overread.monitoring.account import Account
from overread.monitoring.columns import Columns, find_columns
from overread.monitoring.exams import Exams, content_hashes, find_exams, require_exam_ids
from overread.monitoring.exports import Sources, as_exports, read_exports
from overread.monitoring.log import Finding, Log, in_order
from overread.monitoring.outputs import Outputs
from overread.monitoring.periods import cut
from overread.monitoring.reference import Linked
from overread.monitoring.settings import Settings
from overread.stats.tallies import Timeline
from overread.tables import identifiers
from overread.tables.cohort import UNKNOWN, Grouping
from overread.tables.grouping import grouping, spec_columns
from overread.tables.names import key
from overread.tables.reading import Table
from overread.tables.sheets import Sheet
from overread.tables.times import read_times
from overread.tables.vocabulary import Vocabulary, load_vocabulary
from overread.words import quoted

# Gives the findings their thresholds, once their names are known.
Freeze = Callable[[list[Finding], Vocabulary], Mapping[str | None, float]]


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
    images: PathLike | None = None,
) -> tuple[Log, Account]:
    """Read a log and its labels, and account for every row."""
    account = Account()
    # Two steps, so that the tables' text is freed before the arrays are sorted.
    return in_order(*_as_filed(log, truth, settings, freeze, images, account)), account


def _as_filed(
    log: Sources,
    truth: "Sources | None",
    settings: Settings,
    freeze: Freeze,
    images: PathLike | None,
    account: Account,
) -> tuple[Log, Array, Array | None]:
    """Give the exams in the order of the files, with the hashes of their ids and patients."""
    vocabulary = load_vocabulary()
    table = account.opened("log", read_exports(log, role="log"))
    late = None if truth is None else account.opened("truth", read_exports(truth, role="truth"))
    columns = find_columns(table, late, settings, account)
    rows = _rows(identifiers.keyed(table, columns.ids), columns, settings, vocabulary, account)
    del table
    place = _places(rows, settings, account)
    at = rows.exams.row[place >= 0]
    days = rows.days[at]
    calendar = cut(days.min().item(), days.max().item(), settings.every, settings.baseline_until)
    sources = [Linked(as_exports(rows.sheet.table), place[rows.exams.of_row], len(at))]
    if late is not None:
        labels = identifiers.keyed(late, columns.truth_ids)
        sources.append(_linked(labels, rows, place, settings, account))
    found = model_outputs.findings(rows.outputs, at, settings)
    found = model_outputs.with_thresholds(found, freeze(found, vocabulary), vocabulary)
    with ThreadPoolExecutor(1) as beside:
        grouped = beside.submit(_groups, sources, at, columns, settings)
        found = _labelled(found, sources, list(rows.outputs.values), columns, settings, account)
        exam = rows.exams.hashes[place >= 0]
        patient = _patients(sources, at, columns.patient, exam)
        groups, partial, notes = grouped.result()
    account.notes += notes
    for finding in found:
        if finding.truth is not None and settings.label_delay:
            finding.truth[(days.max() - days).astype(np.int64) < settings.label_delay] = UNKNOWN
    weight, notes = reference.sampling_weights(sources[::-1], settings.weight)
    account.notes += notes
    timeline = Timeline(calendar.place(days), len(calendar), calendar.baseline)
    made = Log(calendar, timeline, tuple(found), weight, groups, columns.version, partial)
    if images is not None:
        from overread.monitoring.pictures import measure_images

        made = replace(made, features=measure_images(rows.sheet.table, at, Path(images), account))
    return made, exam, patient


def _rows(
    sheet: Sheet, columns: Columns, settings: Settings, vocabulary: Vocabulary, account: Account
) -> Rows:
    times = read_times(
        sheet.table, columns.time, date_order=settings.date_order, timezone=settings.timezone
    )
    sheet, times = sheet.without(times.is_null().to_numpy(), "no time"), times.drop_nulls()
    account.left_out("log", sheet)
    table = as_exports(sheet.table)
    if times.is_empty():
        raise InputError(f"{table.name} has no row with both an id and a time.")
    label = settings.reading.label and table.find(settings.reading.label)
    outputs = model_outputs.read_outputs(table, settings, vocabulary, {*columns.reserved, label})
    values = list(outputs.values.values())
    table.require_everywhere(list(outputs.values))
    if all(np.isnan(column).all() for column in values):
        raise InputError(
            f"{table.name} has no result for any exam in {quoted(outputs.values, 4)}. "
            "Name the model's output with --score or --flag."
        )
    if not settings.reading.score and not settings.flag:
        account.notes.append(f"Read the model's output from {quoted(outputs.values, 4)}.")
    if columns.ids:
        hashes = sheet.keys.hash().to_numpy()
    else:
        described = sorted(columns.described.intersection(table.frame.columns))
        hashes = content_hashes(
            table, [times, *map(pl.Series, values), *map(table.text, described)]
        )
    exams = find_exams(hashes, times.to_physical().to_numpy(), values)
    require_exam_ids(sheet, exams)
    account.repeats(sheet, exams)
    spent = {columns.time, *outputs.values} - columns.described - {label}
    sheet = replace(sheet, table=replace(table, frame=table.frame.drop(spent)))
    return Rows(sheet, times.dt.date().to_numpy(), outputs, exams)


def _places(rows: Rows, settings: Settings, account: Account) -> Ints:
    """Number the exams from the baseline's first day on; earlier ones get -1."""
    days = rows.days[rows.exams.row]
    kept = days >= np.datetime64(settings.baseline_from or days.min(), "D")
    if not kept.any():
        raise InputError(f"--baseline-from is {settings.baseline_from}, after the log's last exam.")
    _refuse_stray_dates(rows, days, kept)
    account.count("log", "before the baseline", int((~kept).sum()))
    return np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, -1)


def _refuse_stray_dates(rows: Rows, days: Array, kept: Bools) -> None:
    """A placeholder such as 1970-01-01, or a mistyped year, would stretch the whole calendar."""
    number = days.view(np.int64)
    counts = np.bincount(number[kept])
    filled = np.flatnonzero(counts)
    for gap in np.flatnonzero(np.diff(filled) > 366):
        before = counts[: filled[gap] + 1].sum() / counts.sum()
        if min(before, 1 - before) < 0.01:
            stray = int(np.argmax(number == filled[gap + (before > 0.5)]))
            remedy = "empty it" if before > 0.5 else "pass over it with --baseline-from"
            raise rows.sheet.table.error(
                int(rows.exams.row[stray]),
                f"the date {days[stray]} is over a year from the rest of the log. "
                f"Correct it, or {remedy}.",
            )


def _linked(labels: Sheet, rows: Rows, place: Ints, settings: Settings, account: Account) -> Linked:
    exam, notes = reference.link(labels, rows.sheet, rows.exams, settings.reading)
    account.notes += notes
    labels, exam = labels.without(exam < 0, "no such exam in the log"), exam[exam >= 0]
    account.left_out("truth", labels)
    account.count("truth", "before the baseline", int((place[exam] < 0).sum()))
    return Linked(as_exports(labels.table), place[exam], int(place.max()) + 1)


def _labelled(
    found: list[Finding],
    sources: Sequence[Linked],
    offered: Sequence[str],
    columns: Columns,
    settings: Settings,
    account: Account,
) -> list[Finding]:
    source, in_log = sources[-1], len(sources) == 1
    if not reference.has_labels(
        source.table, settings.reading, offered, columns.reserved, in_log=in_log
    ):
        return found
    found, notes = reference.with_labels(
        found, source, settings, offered, columns.reserved, in_log=in_log
    )
    account.notes += notes
    return found


def _patients(sources: Sequence[Linked], at: Ints, column: str | None, exam: Array) -> Array | None:
    """Hash each exam's patient. An exam with no patient id is a patient of its own."""
    if column is None:
        return None
    text = _cells(sources, at, [column])[0].text(column)
    return np.where(text.is_null().to_numpy(), exam, text.hash().to_numpy())


def _cells(sources: Sequence[Linked], at: Ints, names: Sequence[str]) -> list[Table]:
    """Give the named columns with one row an exam, from the log and then from the labels' file."""
    log, *late = sources
    tables = []
    if own := list(dict.fromkeys(filter(None, map(log.table.find, names)))):
        table = replace(log.table, frame=log.table.frame.select(own))
        tables.append(table if len(at) == len(table) else table.take(at))
    if others := [name for name in names if not log.table.find(name)]:
        source = late[0] if late and all(map(late[0].table.find, others)) else log
        tables.append(source.aligned(list(dict.fromkeys(map(source.table.column, others)))))
    return tables


def _groups(
    sources: Sequence[Linked], at: Ints, columns: Columns, settings: Settings
) -> tuple[dict[str, Grouping], frozenset[str], list[str]]:
    """Group the exams by each `--by` and by version; also name the groupings that lag the log."""
    known = [column for source in sources for column in source.table.frame.columns]
    specs = [spec for spec in settings.reading.by if key(spec) != key(columns.version or "")]
    groups, partial, notes = {}, set(), list[str]()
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
        notes += groups[spec].notes
        if not all(map(sources[0].table.find, names)):
            partial.add(spec)
            notes.append(
                f"{spec!r} comes with the labels, so it is used to trace changes, but its mix of "
                "exams is not charted."
            )
    return groups, frozenset(partial), notes
