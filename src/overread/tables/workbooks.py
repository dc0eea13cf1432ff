"""Excel and OpenDocument workbooks."""

from dataclasses import replace

import fastexcel
import numpy as np
import polars as pl

from overread.errors import InputError
from overread.tables.grid import Grid, no_table
from overread.tables.headers import HEAD_ROWS, filled, find_header, usual_names
from overread.tables.names import key
from overread.words import quoted


def read_workbook(content: bytes, name: str, sheet: str | None) -> Grid:
    """Read the named sheet, or else the only one that holds a table of cases."""
    try:
        book = fastexcel.read_excel(content)
        names = [s for s in book.sheet_names if sheet is None or key(s) == key(sheet)]
        if not names:
            raise InputError(f"{name} has no such sheet. It has {quoted(book.sheet_names)}.")
        grids = {s: grid for s in names if (grid := _sheet(book, s, sheet is not None))}
    except fastexcel.FastExcelError:
        raise InputError(
            f"{name} cannot be opened as a workbook: it is damaged, has a password or is another "
            "kind of archive. Save it again as .xlsx or CSV."
        ) from None
    if not grids:
        raise no_table(name)
    tables = {s: g for s, g in grids.items() if g.cells.height and len(filled(g.header)) > 1}
    likely = {s: g for s, g in tables.items() if usual_names(g.header)} or tables or grids
    first = next(iter(likely))
    if len(likely) > 1:
        raise InputError(
            f"{name} has tables on several sheets: {quoted(likely)}. "
            f"Name one after the file, as in '{name}#{first}'."
        )
    if len(grids) > 1:
        return replace(grids[first], notes=["Only one sheet holds cases; the others are not read."])
    return grids[first]


def _sheet(book: fastexcel.ExcelReader, name: str, wanted: bool) -> Grid | None:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    if not sheet.width or not (wanted or sheet.visible == "visible"):
        return None
    text = sheet.to_polars()
    at = find_header(text.head(HEAD_ROWS).rows())
    if at is None:
        return None
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    cells = pl.DataFrame([_unrounded(column, numbers[column.name]) for column in text])
    rows = np.arange(at + 2, text.height + 1, dtype=np.int64)
    return Grid([cell or "" for cell in text.row(at)], cells.slice(at + 1), rows)


def _unrounded(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Restore the digits that fastexcel rounds away, which would tie small scores."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)
