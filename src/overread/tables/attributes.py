"""Each case's patient, weight and subgroups, from whichever file holds them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from overread.arrays import Floats, Ints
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


def aligned(sheet: Sheet, at: Ints, options: Reading) -> Table:
    """Give a sheet's row for each case, or an empty row at -1, in the columns of any use."""
    frame = sheet.table.frame
    wanted = {*map(key, named_columns(options, frame.columns)), *map(key, sheet.ids), *_ALWAYS}
    wanted.update(USUAL["id"])
    places = pl.Series(np.where(at < 0, np.nan, at), nan_to_null=True).cast(pl.UInt32)
    # The other columns stay, empty, so that a message can list them.
    taken = frame.select(
        pl.nth(i).gather(places) if key(name) in wanted else pl.repeat(None, len(at)).alias(name)
        for i, name in enumerate(frame.columns)
    )
    return replace(sheet.table, frame=taken, rows=sheet.table.rows[at])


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
    weight = _weights(tables, options, notes) if labelled else None
    if (
        (split := tables[0].usual("split"))
        and key(split) == "split"
        and len(tables[0].values(split)) > 1
    ):
        notes.append(f"The cases come from several values of {split!r}; --where can keep one.")
    return replace(
        cohort, patient=patient, weight=weight, groups=groups, notes=(*cohort.notes, *notes)
    )


def _weights(tables: Sequence[Table], options: Reading, notes: list[str]) -> Floats | None:
    column = options.weight
    if not isinstance(column, str):
        column = next(filter(None, (table.usual("weight") for table in tables)), None)
        if column is None:
            return None
        notes.append(f"Sampling weights are read from {column!r}.")
    table = holder(column, tables)
    weight = table.numbers(column)
    table.refuse(column, ~(weight > 0), "but every labelled case needs a weight above 0.")
    return np.asarray(weight)
