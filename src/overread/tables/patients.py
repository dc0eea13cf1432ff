"""Finding which cases belong to one patient."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from overread.errors import InputError
from overread.tables import cells
from overread.tables.grouping import holder
from overread.tables.identifiers import POSITION, positions
from overread.tables.reading import Table
from overread.words import plural

_IN_NAME = r"(?i)(?:^|[^a-z])((?:patient|pat|pt|subject|subj|sub)[-_]?\d+)"
_EXAMS = (
    "case id",
    "accession",
    "accession number",
    "exam id",
    "study id",
    "study instance uid",
    "id",
)


def patients_by_pattern(table: Table, column: str, pattern: str) -> pl.Series:
    """Take each row's patient from a column by a pattern's first group, or its whole match."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"The patient pattern {pattern!r} is not valid: {error}.") from None
    text, group = (
        table.text(column).str.replace_all("\\", "/", literal=True),
        min(compiled.groups, 1),
    )
    try:
        found = text.str.extract(pattern, group)
    except pl.exceptions.PolarsError:
        raise InputError(
            f"The patient pattern {pattern!r} looks ahead or behind, which is not supported. "
            "Put the patient in brackets instead, as in 'patient(\\d+)'."
        ) from None
    problem = f"in which the pattern {pattern!r} finds no patient."
    table.refuse(column, found.is_null() & text.is_not_null(), problem)
    return found


def find_patients(
    tables: Sequence[Table], ids: Sequence[str], column: str | None, pattern: str | None
) -> tuple[pl.Series | None, str | None, list[str]]:
    """Give each case's patient, the column that says so, and notes on what was inferred.

    The tables hold the same cases in the same order; `ids` are columns of the first.
    """
    first, ids = tables[0], [name for name in ids if name != POSITION]
    if column is not None:
        table = holder(column, tables)
        column = table.column(column)
        text = patients_by_pattern(table, column, pattern) if pattern else table.text(column)
        return text, column, []
    if pattern is not None:
        paths = [(t, c) for t in tables if (c := t.usual("file"))]
        places = [*((first, name) for name in ids), *paths]
        if not places:
            raise InputError("Name the column that --patient-pattern applies to with --patient.")
        fitting = (p for p in places if _mentions(p[0].text(p[1]).drop_nulls().head(20), pattern))
        table, column = next(fitting, places[0])
        return patients_by_pattern(table, column, pattern), column, []
    for table in tables:
        if (column := table.usual("patient")) and _names_patients(table, column):
            return table.text(column), column, [f"Patients are read from {column!r}."]
    return _inferred(first, ids)


def _names_patients(table: Table, column: str) -> bool:
    """Tell whether a column says more than nothing, or than `ANONYMOUS` in every row."""
    raw = table.frame[column]
    return raw.count() > 0 and (raw.count() <= 20 or (raw != cells.first_filled(raw, 1)).any())


def _mentions(text: pl.Series, pattern: str) -> bool:
    try:
        return bool(text.str.replace_all("\\", "/", literal=True).str.contains(pattern).any())
    except pl.exceptions.PolarsError:
        return False


def _inferred(table: Table, ids: Sequence[str]) -> tuple[pl.Series | None, str | None, list[str]]:
    """Fall back on what keeps related images together, which can only widen an interval."""
    for column in filter(None, dict.fromkeys([*ids, table.usual("file")])):
        if _mentions(table.frame[column].head(20), _IN_NAME):
            found = table.text(column).str.extract(_IN_NAME)
            if not found.null_count():
                note = f"Patients are read from the part of {column!r} that names one."
                return found, column, [note]
    for name in filter(None, map(table.find, _EXAMS)):
        if [name] != list(ids) and len(table) / 50 < table.frame[name].n_unique() < len(table):
            note = (
                f"No column names patients, so cases with the same {name!r} count as one patient."
            )
            return table.text(name), name, [note]
    note = (
        "No column names patients, so each case counts as its own. If a patient has several, "
        "the intervals are too narrow: add --patient or --patient-pattern."
    )
    return None, None, [note]


def patient_codes(text: pl.Series) -> tuple[NDArray[np.int32], list[str]]:
    """Number patients from 0. A case with none counts as a patient of its own."""
    distinct = text.unique()
    codes = positions(text, distinct.filter(~cells.is_empty(distinct)).sort()).astype(np.int32)
    missing = np.flatnonzero(codes < 0)
    codes[missing] = codes.max(initial=-1) + 1 + np.arange(len(missing))
    lacking = f"The patient is missing for {plural(len(missing), 'case')}; each counts as its own."
    return codes, [lacking] if len(missing) else []
