"""Cells as a file holds them, and their tidying into named columns."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from overread.errors import InputError
from overread.tables.headers import usual_names
from overread.tables.names import key
from overread.words import plural

MAX_COLUMNS = 10_000
_SUMMARIES = frozenset({"total", "totals", "grandtotal", "sum", "mean", "average", "summe"})
_FOOTER_ROWS = 10


@dataclass(frozen=True)
class Grid:
    """A header, the cells under it, and the row of the file on which each row starts."""

    header: list[str]
    cells: pl.DataFrame
    rows: NDArray[np.int64]
    decimal_comma: bool = False
    notes: list[str] = field(default_factory=list)


def no_table(name: str) -> InputError:
    """Make the error for a file with nothing under a header."""
    return InputError(f"{name} holds no table. It needs a header and a row for each case.")


def too_many_cells(name: str, row: int) -> InputError:
    """Make the error for a row that is longer than the header."""
    return InputError(
        f"{name}, row {row}: there are more cells than the header has names. Name every column, "
        "and put quotation marks around a cell that holds the separator, such as a decimal comma."
    )


def _blank(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return (column.str.strip_chars() == "").fill_null(True)
    return (column.fill_nan(None) if column.dtype.is_float() else column).is_null()


def _blank_rows(cells: pl.DataFrame) -> NDArray[np.int64]:
    """Narrow the candidates column by column, so that a full table costs one column's look."""
    first = cells.to_series()
    # Text that starts with a visible ASCII character is not blank, and comparing is quick.
    visible = first.dtype != pl.String or ((first >= "!") & (first < "\x7f")).all()
    if visible and not (first.has_nulls() or first.dtype.is_float()):
        return np.zeros(0, dtype=np.int64)
    candidates = _blank(first).arg_true()
    for column in cells.get_columns()[1:]:
        if candidates.is_empty():
            break
        candidates = candidates.filter(_blank(column.gather(candidates)))
    return candidates.to_numpy().astype(np.int64)


def _named_columns(grid: Grid, name: str) -> tuple[pl.DataFrame, frozenset[str]]:
    """Name the columns, dropping empty unnamed ones and exact copies."""
    columns: dict[str, pl.Series] = {}
    repeated = set()
    for position, column in enumerate(grid.cells.get_columns()):
        beyond = position >= len(grid.header)
        title = "" if beyond else " ".join(grid.header[position].split()).strip('"\ufeff')
        if not title:
            blank = _blank(column)
            if blank.all():
                continue
            if beyond:
                raise too_many_cells(name, grid.rows[(~blank).arg_true()[0]])
            title = f"column {position + 1}"
        if title in columns:
            if columns[title].equals(column):
                continue
            repeated.add(title)
            title = f"{title} ({position + 1})"
        columns[title] = column.alias(title)
    return pl.DataFrame(list(columns.values())), frozenset(repeated)


def _repeated_headers(frame: pl.DataFrame) -> list[int]:
    """Find the header's copies, which joining files end to end leaves among the rows."""
    if frame.width < 2 or any(dtype != pl.String for dtype in frame.dtypes):
        return []
    *_, before, last = frame.get_columns()
    if not (alike := last == last.name).any():
        return []
    found = alike.arg_true()
    return found.filter(before.gather(found) == before.name).to_list()


def _footer_rows(frame: pl.DataFrame, rows: NDArray[np.int64]) -> int:
    """Count the last rows that are a total, or remarks set apart from the table."""
    if frame.width < 2 or frame.dtypes[0] != pl.String:
        return 0
    found = 0
    for back, row in enumerate(reversed(frame.tail(min(_FOOTER_ROWS, len(rows) - 1)).rows()), 1):
        first, *rest = ("" if cell is None else str(cell).strip() for cell in row)
        if key(first) in _SUMMARIES and (frame.to_series() == row[0]).sum() == 1:
            found = back
        elif any(rest) or " " not in first:
            break
        elif rows[-back] > rows[-back - 1] + 1:
            found = back
    return found


def tidy(grid: Grid, name: str) -> tuple[Grid, frozenset[str]]:
    """Drop what is not data. Also give the names that head two different columns."""
    fractions = [title for title in grid.header if re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", title)]
    if fractions and not usual_names(grid.header):
        raise InputError(
            f"{name} has the number {fractions[0]} where a column's name should be. "
            "Add a first row that names the columns."
        )
    frame, repeated = _named_columns(grid, name)
    if not frame.width:
        raise no_table(name)
    rows, notes = grid.rows, list(grid.notes)
    dropped = [*_blank_rows(frame), *_repeated_headers(frame)]
    if dropped:
        keep = np.ones(frame.height, dtype=bool)
        keep[dropped] = False
        frame, rows = frame.filter(pl.Series(keep)), rows[keep]
    if frame.is_empty():
        raise InputError(f"{name} has a header but no rows.")
    if footer := _footer_rows(frame, rows):
        frame, rows = frame.head(-footer), rows[:-footer]
        notes.append(f"{plural(footer, 'row')} of totals or remarks below the table not read.")
    return Grid(frame.columns, frame, rows, grid.decimal_comma, notes), repeated
