"""Finding the header among the first rows of a sheet or text file."""

import re
from collections.abc import Sequence
from statistics import median_low

from overread.tables.names import ANY_USUAL, key

HEAD_ROWS = 100
Row = Sequence[str | None]
_NUMBER = re.compile(r"[-+]?\d[\d.,:/ -]*([eE][-+]?\d+)?")


def filled(row: Row) -> list[str]:
    """List the cells that hold something."""
    return list(filter(None, map(str.strip, filter(None, row))))


def extent(row: Row) -> int:
    """Count the cells up to the last one that holds something."""
    return next((i for i in range(len(row), 0, -1) if (row[i - 1] or "").strip()), 0)


def numeric_cells(row: Row) -> int:
    """Count the cells that look like numbers or dates."""
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in filled(row))


def usual_names(row: Row) -> int:
    """Count the cells that are usual column names."""
    return sum(key(cell[:100]) in ANY_USUAL for cell in filled(row))


def find_header(rows: Sequence[Row]) -> int | None:
    """Give the index of the header: the first row as full as the data, past any titles."""
    used = [i for i, row in enumerate(rows) if filled(row)]
    if not used:
        return None
    typical = median_low(len(filled(rows[i])) for i in used[len(used) // 2 :])
    # One name may be missing, because pandas and R leave their index column unnamed.
    needed = max(min(typical, 2), typical - 1) if typical > 2 else 1
    reach = median_low(extent(rows[i]) for i in used[len(used) // 2 :])
    wide = [i for i in used if len(filled(rows[i])) >= needed and extent(rows[i]) >= reach]
    first = wide[0] if wide else used[0]
    # Names that are too few for the data still make a header, and the reader then says so.
    narrow = [i for i in used if i < first and usual_names(rows[i])]
    if narrow and numeric_cells(rows[first]) and not usual_names(rows[first]):
        return narrow[-1]
    for later in wide[1:20]:
        if _is_title(rows, first, later) and usual_names(rows[later]) > usual_names(rows[first]):
            return later
    return first


def _is_title(rows: Sequence[Row], first: int, later: int) -> bool:
    """Tell whether a row as wide as the data is still only a title above `later`."""
    cells = filled(rows[first])
    return not any(map(_NUMBER.fullmatch, filled(rows[later]))) and (
        cells[0].startswith("#")
        or cells[0].endswith(":")
        or len(cells) < len(filled(rows[later])) - 1
        or (not usual_names(cells) and not all(filled(row) for row in rows[first:later]))
        or (usual_names(rows[later]) > 1 and not usual_names(cells))
    )
