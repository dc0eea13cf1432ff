"""Opening a dataset's files and giving their rows common ids."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from overread.errors import InputError
from overread.tables.entries import Entry, entries, model_ids, selected, truth_ids
from overread.tables.grouping import grouped_column, holder, spec_columns
from overread.tables.identifiers import POSITION, match
from overread.tables.layouts.native import Native
from overread.tables.layouts.opening import open_labels
from overread.tables.options import Reading
from overread.tables.reading import Table
from overread.tables.sheets import Sheet
from overread.tables.submissions import Submission, gather
from overread.tables.vocabulary import Vocabulary
from overread.words import quoted


@dataclass(frozen=True)
class Paired:
    """The reference standard's rows and each model's, with the options as the files settle them."""

    native: Native
    truth: Sheet
    entries: list[Entry]
    options: Reading
    notes: list[str]


def pair(
    predictions: Any, truth: Any, options: Reading, vocabulary: Vocabulary, optional: Sequence[str]
) -> Paired:
    """Read the files. A grouping in `optional` is dropped if they lack its columns."""
    submissions, truth, options = gather(predictions, truth, options)
    submissions = [replace(s, table=s.table.renamed(options.rename)) for s in submissions]
    home = None if truth is not None else _with_labels(submissions, options)
    native = open_labels(truth if home is None else home.table, options, vocabulary)
    if native.patient and options.patient is None and options.patient_pattern is None:
        options = replace(options, patient=native.patient)
    others = [submission.table for submission in submissions if submission is not home]
    lacking = [spec for spec in optional if not _can_group(spec, [native.table, *others])]
    options = replace(options, by=[spec for spec in options.by if spec not in lacking])
    _check_columns(submissions, native.table, options)

    labels = selected(native.table, truth_ids(native, others, options), options)
    labels = replace(labels, steps=(*native.steps, *labels.steps))
    notes = [*native.table.notes, *native.notes, *_id_notes(labels, options)]
    if home and others:
        notes.append("The labels are those of the first table that has any.")
    notes += [f"No subgroups by {spec!r}: the files lack a column for it." for spec in lacking]
    found, names = [], [submission.called for submission in submissions]
    for submission in submissions:
        sheet = labels
        if submission is not home:
            sheet = selected(
                submission.table, model_ids(submission.table, labels, options), options
            )
            keys, matched = match(sheet, labels, options.match_ids, native.id_pattern)
            sheet = sheet if keys is sheet.keys else replace(sheet, keys=keys)
            notes += [*submission.table.notes, *matched]
        own = options.for_model(submission.called, names)
        found += entries(submission, sheet, own, own=submission is home)
    return Paired(native, labels, found, options, notes)


def _with_labels(submissions: Sequence[Submission], options: Reading) -> Submission:
    """Choose the table of predictions that also holds the reference standard."""
    if not submissions:
        raise InputError("No predictions were given.")
    for submission in submissions:
        table = submission.table
        if table.find(options.label) if options.label else table.usual("label"):
            return submission
    return submissions[0]


def _can_group(spec: str, tables: Sequence[Table]) -> bool:
    known = [column for table in tables for column in table.frame.columns]
    return all(grouped_column(name, tables) for name, _ in spec_columns(spec, known))


def _check_columns(submissions: Sequence[Submission], truth: Table, options: Reading) -> None:
    """Refuse a named column that no file has. Each file is free to lack some."""
    tables, names = [s.table for s in submissions], [s.called for s in submissions]
    for submission in submissions:
        for name in options.for_model(submission.called, names).score:
            holder(name, tables if name in options.score else [submission.table]).column(name)
    for condition in options.where:
        name = condition.partition("=")[0].strip()
        holder(name, [truth, *tables]).column(name)
    for entry in options.rename:
        new, _, old = entry.partition("=")
        if not any(table.find(new) for table in (truth, *tables)):
            truth.column(old)


def _id_notes(sheet: Sheet, options: Reading) -> list[str]:
    if not sheet.ids:
        return ["No column identifies cases, so each row is one and repeats cannot be seen."]
    inferred = not options.id and sheet.ids != (POSITION,)
    return [f"Cases are identified by {quoted(sheet.ids)}."] if inferred else []
