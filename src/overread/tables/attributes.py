"""Each case's patient, weight and subgroups, from whichever file holds them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from overread.arrays import Floats, Ints
from overread.tables.cells import as_text
from overread.tables.cohort import Cohort
from overread.tables.grouping import grouping, holder, spec_columns, spellings
from overread.tables.names import USUAL, key
from overread.tables.options import Reading
from overread.tables.patients import find_patients, patient_codes
from overread.tables.reading import Table
from overread.tables.sheets import Sheet

_ALWAYS = frozenset(name for role in ("patient", "file", "weight", "split") for name in USUAL[role])


def named_columns(options: Reading, known: Sequence[str]) -> list[str]:
    """List the columns that the options use for something other than labels and scores."""
    names = [name for spec in options.by for name, _ in spec_columns(spec, known)]
    grouped = [spelling for name in names for spelling in spellings(name)]
    filtered = [condition.partition("=")[0].strip() for condition in options.where]
    stated = [name for name in (options.patient, options.weight) if isinstance(name, str)]
    return [*grouped, *filtered, *stated]


def aligned(sheet: Sheet, at: Ints, options: Reading, *, listing: bool = False) -> Table:
    """Give a sheet's row for each case, or an empty row at -1, in the columns of any use.

    With `listing` the other columns stay, empty, so that a message can list them.
    """
    frame = sheet.table.frame
    wanted = {*map(key, named_columns(options, frame.columns)), *map(key, sheet.ids), *_ALWAYS}
    wanted.update(USUAL["id"])
    places = pl.Series(at)
    places = places.scatter(np.flatnonzero(at < 0), None) if (at < 0).any() else places
    in_order = np.array_equal(at, np.arange(frame.height))
    taken = [c if in_order else c.gather(places) for c in frame if key(c.name) in wanted]
    if listing:
        empty = pl.Series([None]).new_from_index(0, len(at))
        kept = {column.name: column for column in taken}
        taken = [kept[name] if name in kept else empty.alias(name) for name in frame.columns]
    return replace(sheet.table, frame=pl.DataFrame(taken), rows=sheet.table.rows[at])


def completed(tables: Sequence[Table]) -> list[Table]:
    """Fill a column's gaps, in the first of the aligned tables that has it, from the others."""
    seen: set[str] = set()
    done = []
    for i, table in enumerate(tables):
        filled = []
        for column in table.frame.get_columns():
            if column.has_nulls() and key(column.name) not in seen:
                others = [t.text(column.name) for t in tables[i + 1 :] if t.find(column.name)]
                filled += [pl.coalesce(as_text(column), *others)] if others else []
        seen.update(map(key, table.frame.columns))
        done.append(replace(table, frame=table.frame.with_columns(filled)) if filled else table)
    return done


def with_attributes(
    cohort: Cohort, tables: Sequence[Table], ids: Sequence[str], options: Reading, *, labelled: bool
) -> Cohort:
    """Add patients, subgroups and, for `labelled` cases, weights. Tables have a row a case."""
    stated = options.patient if isinstance(options.patient, str) else None
    text, column, notes = find_patients(tables, ids, stated, options.patient_pattern)
    patient = None
    if text is not None:
        patient, more = patient_codes(text)
        notes += more
    # One part of a joint id, such as the side, is no identifier.
    identifiers = [column, *(ids if len(ids) == 1 else ())]
    groups = {
        spec: grouping(
            tables[0],
            spec,
            identifiers=identifiers,
            allow_identifiers=options.min_patients <= 1,
            beside=tables[1:],
        )
        for spec in options.by
    }
    notes += [note for found in groups.values() for note in found.notes]
    weighted = _weight_column(tables, options, notes) if labelled else None
    if (
        (split := tables[0].usual("split"))
        and key(split) == "split"
        and len(tables[0].values(split)) > 1
    ):
        notes.append(f"The cases come from several values of {split!r}; --where can keep one.")
    return replace(
        cohort,
        patient=patient,
        patient_column=column,
        weight=_weights(holder(weighted, tables), weighted) if weighted else None,
        weight_column=weighted,
        groups=groups,
        notes=(*cohort.notes, *notes),
    )


def _weight_column(tables: Sequence[Table], options: Reading, notes: list[str]) -> str | None:
    if isinstance(options.weight, str):
        return holder(options.weight, tables).column(options.weight)
    column = next(filter(None, (table.usual("weight") for table in tables)), None)
    if column is not None:
        notes.append(f"Sampling weights are read from {column!r}.")
    return column


def _weights(table: Table, column: str) -> Floats:
    weight = table.numbers(column)
    table.refuse(column, ~(weight > 0), "but every labelled case needs a weight above 0.")
    return np.asarray(weight)
