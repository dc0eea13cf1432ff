"""CSV files that are safe to open in a spreadsheet."""

import io
from typing import BinaryIO

import polars as pl

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_BEYOND_ASCII = r"[^\x00-\x7f]"


def write_csv(frame: pl.DataFrame, file: BinaryIO) -> None:
    """Write a frame as UTF-8 CSV, with numbers at full precision and text that stays text."""
    kinds = (pl.String, pl.Categorical, pl.Enum)
    texts = [column.cast(pl.String) for column in frame if column.dtype in kinds]
    headings = pl.Series(frame.columns, dtype=pl.String)
    distinct = pl.concat([headings, *(column.unique() for column in texts)])
    if distinct.str.contains(_FORMULA).any():
        frame = frame.with_columns(map(_inert, texts))
        frame = frame.rename(dict(zip(headings, _inert(headings), strict=True)))
    # Without the mark, Excel reads anything beyond ASCII in the machine's own code page.
    frame.write_csv(file, include_bom=distinct.str.contains(_BEYOND_ASCII).any())


def csv_bytes(frame: pl.DataFrame) -> bytes:
    """Give what `write_csv` writes."""
    buffer = io.BytesIO()
    write_csv(frame, buffer)
    return buffer.getvalue()


def _inert(text: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = text.str.contains(_FORMULA)
    if not risky.any():
        return text
    return ("'" + text).zip_with(risky & ~text.str.contains(_NUMBER), text).alias(text.name)
