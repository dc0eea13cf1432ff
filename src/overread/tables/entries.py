"""The files' rows as sheets of one row a case: filtered, keyed, and wide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from overread.errors import InputError
from overread.tables import cells
from overread.tables.affixes import declared_scale, parts
from overread.tables.attributes import named_columns
from overread.tables.cohort import UNKNOWN
from overread.tables.identifiers import (
    POSITION,
    finest,
    has_ids,
    keyed,
    shared_id,
    stated_ids,
    usual_ids,
)
from overread.tables.layouts.native import Native
from overread.tables.long_form import split_by_model, varying_column, widened
from overread.tables.names import USUAL, key
from overread.tables.options import Reading
from overread.tables.reading import Table
from overread.tables.scales import read_output
from overread.tables.sheets import Sheet
from overread.tables.submissions import Submission
from overread.words import quoted


@dataclass(frozen=True)
class Entry:
    """A sheet of model output.

    `columns` may be output, and `stated` says that they are. `model` is the name that a long
    table gives it. `own` says that the reference standard is in the same table.
    """

    submission: Submission
    sheet: Sheet
    columns: Sequence[str]
    stated: bool
    own: bool
    model: str | None = None
    scale: str | None = None
    widened: bool = False


def truth_ids(native: Native, others: Sequence[Table], options: Reading) -> tuple[str, ...]:
    """Choose the columns that identify a case in the reference standard."""
    table = native.table
    if POSITION in table.frame.columns:
        return (POSITION,)
    if options.id and (
        has_ids(table, options.id) or not any(has_ids(t, options.id) for t in others)
    ):
        return stated_ids(table, options.id)
    if len(options.id) > 1:
        return stated_ids(table, options.id)
    if native.ids:
        return native.ids
    if others and not options.id:
        return (shared_id(table, others[0])[0],)
    patient = table.find(options.patient) if isinstance(options.patient, str) else None
    found = usual_ids(table, but=[None if options.patient_pattern else patient])
    return (finest(table, found),) if found else stated_ids(table, options.id)


def model_ids(table: Table, truth: Sheet, options: Reading) -> tuple[str, ...]:
    """Choose the columns of a predictions table that join it to the reference standard."""
    if truth.ids == (POSITION,):
        return truth.ids
    if options.id and (has_ids(table, options.id) or len(options.id) > 1):
        return stated_ids(table, options.id)
    return (shared_id(truth.table, table, truth.ids)[1],)


def selected(table: Table, ids: Sequence[str], options: Reading) -> Sheet:
    """Key a table and apply each `where` condition whose column it has."""
    sheet = keyed(table, ids)
    for condition in options.where:
        name, equals, wanted = (part.strip() for part in condition.partition("="))
        if not equals or not wanted:
            raise InputError(f"--where takes COL=VALUE or COL=A,B, but got {condition!r}.")
        if column := table.find(name):
            keys = {cells.value_key(value.strip()) for value in (wanted, *wanted.split(","))}
            values = sheet.table.values(column)
            kept = sheet.table.coded(column, {v: cells.value_key(v) in keys for v in values}, 0)
            if not kept.any():
                raise InputError(
                    f"No row of {table.name} has {condition}. It has {quoted(values)}."
                )
            sheet = sheet.without(kept == 0, f"not selected by {name}")
    if not len(sheet.keys):
        raise InputError(f"{table.name}: no row has an id in {quoted(ids)}.")
    return sheet


def reserved(sheet: Sheet, options: Reading) -> set[str]:
    """List the columns that have another use than labels or scores."""
    table = sheet.table
    named = map(table.find, named_columns(options, table.frame.columns))
    return {*sheet.ids, *filter(None, named), *table.repeated} - {
        table.find(name) for name in (*options.score, options.label or "", "label", "score")
    }


def wide_truth(sheet: Sheet, options: Reading) -> tuple[Sheet, list[str], str | None]:
    """Widen a reference standard that has a row for each case and finding.

    Also give the findings' columns, and the column that held their labels.
    """
    table = sheet.table
    label = table.column(options.label) if options.label else table.usual("label")
    label = label or table.find("value") or table.find("present")
    if label is None:
        return _listed_findings(sheet)
    finding = varying_column(sheet, "finding", {label, *reserved(sheet, options)})
    if finding is None or (
        options.positive is None and None in map(cells.label_meaning, table.values(label))
    ):
        return sheet, [], None
    labels = table.truth(label, positive=options.positive).astype(np.float64)
    labels[labels == UNKNOWN] = np.nan
    return *widened(sheet, finding, labels, [label], options.label_repeats), label


def _listed_findings(sheet: Sheet) -> tuple[Sheet, list[str], str | None]:
    """Widen a table that has a row only for each finding that a case has."""
    finding = sheet.table.usual("finding")
    if finding is None or not sheet.has_repeats:
        return sheet, [], None
    wide, columns = widened(sheet, finding, np.ones(len(sheet.keys)), [], None)
    frame = wide.table.frame
    frame = frame.with_columns(frame[column].fill_nan(0) for column in columns)
    return replace(wide, table=replace(wide.table, frame=frame)), columns, finding


def entries(submission: Submission, sheet: Sheet, options: Reading, *, own: bool) -> list[Entry]:
    """Split a table of predictions by model, and widen it by finding, where it is long."""
    table, taken = sheet.table, reserved(sheet, options)
    if own:
        taken.add(table.find(options.label or "") or table.usual("label") or "")
    scores = [column for name in options.score if (column := table.find(name))]
    model = varying_column(sheet, "model", taken)
    stated = next(iter(options.scale), None)
    found = []
    for name, part in (split_by_model(sheet, model) if model else {None: sheet}).items():
        finding = varying_column(part, "finding", {*taken, *scores})
        free = [c for c in table.frame.columns if c not in taken and c not in (model, finding)]
        entry = Entry(submission, part, scores or free, bool(scores), own, name, stated)
        values = scores or _long_values(table, free)
        if finding is None or not values:
            found.append(entry)
            continue
        for column in values:
            scale = stated or declared_scale(column)
            read = read_output(part.table, column, scale, options.positive)
            wide, columns = widened(part, finding, read, values, options.repeats)
            called = "/".join(filter(None, [name, column if len(values) > 1 else None])) or None
            found.append(
                replace(
                    entry,
                    sheet=wide,
                    columns=columns,
                    stated=False,
                    model=called,
                    scale=scale,
                    widened=True,
                )
            )
    return found


def _long_values(table: Table, free: Sequence[str]) -> list[str]:
    usual = [c for c in (table.usual("score"), table.usual("decision")) if c in free]
    marked = [c for c in free if parts(c).role not in (None, "truth")]
    others = [c for c in free if key(c) not in (*USUAL["patient"], *USUAL["id"])]
    last = [c for c in others if key(c) == "value"] or (others if len(others) == 1 else [])
    return [c for c in usual[:1] if c] or marked or last
