"""Finding the header among the first rows of a sheet or text file."""

import re
from collections.abc import Sequence
from itertools import islice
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
    end = len(row)
    while end and not (row[end - 1] or "").strip():
        end -= 1
    return end


def numeric_cells(row: Row) -> int:
    """Count the cells that look like numbers or dates."""
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in filled(row))


def usual_names(row: Row) -> int:
    """Count the cells that are usual column names."""
    return sum(key(cell[:100]) in ANY_USUAL for cell in filled(row))


def find_header(rows: Sequence[Row]) -> int | None:
    """Give the index of the header: the first row as full as the data, past any titles."""
    extents = list(map(extent, rows))
    used = [i for i, end in enumerate(extents) if end]
    if not used:
        return None
    typical = median_low(len(filled(rows[i])) for i in used[len(used) // 2 :])
    # One name may be missing, because pandas and R leave their index column unnamed.
    needed = max(min(typical, 2), typical - 1) if typical > 2 else 1
    reach = median_low(extents[i] for i in used[len(used) // 2 :])
    full = (i for i in used if extents[i] >= reach and len(filled(rows[i])) >= needed)
    wide = list(islice(full, 20))
    first = wide[0] if wide else used[0]
    # Names that are too few for the data still make a header, and the reader then says so.
    narrow = [i for i in used if i < first and usual_names(rows[i])]
    if narrow and numeric_cells(rows[first]) and not usual_names(rows[first]):
        return narrow[-1]
    for later in wide[1:]:
        if _is_title(rows, first, later) and usual_names(rows[later]) > usual_names(rows[first]):
            return later
    return first


def _is_title(rows: Sequence[Row], first: int, later: int) -> bool:
    """Tell whether a row as wide as the data is still only a title above `later`."""
    if any(map(_NUMBER.fullmatch, filled(rows[later]))):
        return False
    cells = filled(rows[first])
    return (
        cells[0].startswith("#")
        or cells[0].endswith(":")
        or len(cells) < len(filled(rows[later])) - 1
        or (not usual_names(cells) and not all(filled(row) for row in rows[first:later]))
        or (usual_names(rows[later]) > 1 and not usual_names(cells))
    )
