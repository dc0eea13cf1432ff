"""Which rows of a log are the same exam, so that resends and overlapping exports count once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from overread.arrays import Array, Bools, Floats, Ints
from overread.monitoring.exports import Exports
from overread.tables.identifiers import positions
from overread.tables.sheets import Sheet, shown_ids

# Past this share of rows, repeats that differ are more likely other exams than resends.
_MOST_DIFFERING = 0.2


@dataclass(frozen=True)
class Exams:
    """A log's exams, numbered in the order of their rows, with the `hashes` of their ids.

    Attributes
    ----------
    of_row
        Each row's exam.
    row
        Each exam's first row with a result, or its first row if the model always failed.
    retried, differing
        The rows set aside that had failed where another send worked, or gave another result.
    """

    hashes: Array
    of_row: Ints
    row: Ints
    retried: Ints
    differing: Ints

    def find(self, keys: pl.Series) -> Ints:
        """Give the exam that has each id, or -1."""
        return positions(keys.hash(), pl.Series(self.hashes))


def content_hashes(table: Exports, columns: Sequence[pl.Series]) -> Array:
    """Identify exams that have no id by what their rows hold.

    Equal rows within one export are different exams. The k-th of them in one export is the k-th
    in any other.
    """
    content = pl.DataFrame({str(i): column for i, column in enumerate(columns)}).hash_rows()
    rows = pl.DataFrame({"content": content, "export": table.export})
    repeat = pl.col("content").cum_count().over("content", "export")
    return rows.select("content", repeat=repeat).hash_rows().to_numpy()


def find_exams(hashes: Array, times: Array, outputs: Sequence[Floats]) -> Exams:
    """Group rows by exam. The result that counts is the first, as that is what clinicians saw."""
    ordered = np.sort(hashes)
    repeated = pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])
    rows = pl.Series(hashes).is_in(repeated.implode()).arg_true().to_numpy()
    values = np.array([output[rows] for output in outputs])
    failed = np.isnan(values).all(axis=0)
    best = np.lexsort((*values, times[rows], failed, hashes[rows]))
    rows, values, failed = rows[best], values[:, best], failed[best]
    first = pl.Series(hashes[rows]).is_first_distinct().to_numpy()
    leader = np.flatnonzero(first)[np.cumsum(first) - 1]
    # Exports round scores differently.
    same = np.isclose(values, values[:, leader], rtol=1e-3, atol=1e-4, equal_nan=True).all(axis=0)
    kept = np.ones(len(hashes), bool)
    kept[rows[~first]] = False
    of_row = np.cumsum(kept, dtype=np.int32) - 1
    of_row[rows] = of_row[rows[leader]]
    row = np.flatnonzero(kept).astype(np.int32)
    return Exams(hashes[kept], of_row, row, rows[failed & ~same], rows[~failed & ~same])


def require_exam_ids(sheet: Sheet, exams: Exams) -> None:
    """Refuse an id that is plainly shared by different exams."""
    if len(exams.differing) > max(10, _MOST_DIFFERING * len(exams.of_row)):
        row = int(exams.differing.min())
        raise sheet.table.error(
            row,
            f"id {shown_ids(sheet.keys[row : row + 1])[0]!r} is also on a row with another result, "
            f"as are {len(exams.differing) - 1:,} more. That is too many for exams sent twice. "
            "Name every column that identifies an exam with --id.",
        )


def latest(table: Exports, exam: Ints, values: Floats, exams: int) -> tuple[Floats, Bools]:
    """Give each exam the value from the last export that has one, and mark disputed exams.

    An exam is disputed, and has no value, if that export gives it two.
    """
    found, disputed = np.full(exams, np.nan), np.zeros(exams, bool)
    rows = np.flatnonzero((exam >= 0) & ~np.isnan(values))
    for part in np.split(rows, np.flatnonzero(np.diff(table.export[rows])) + 1):
        at, given = exam[part], values[part]
        found[at], disputed[at] = given, False
        disputed[at[found[at] != given]] = True
    found[disputed] = np.nan
    return found, disputed
