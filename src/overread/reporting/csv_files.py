"""CSV files that are safe to open in a spreadsheet."""

import codecs
import io
from pathlib import Path

import polars as pl

from overread.files import replacing

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def _inert(text: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = text.str.contains(_FORMULA)
    if not risky.any():
        return text
    return ("'" + text).zip_with(risky & ~text.str.contains(_NUMBER), text).alias(text.name)


def csv_bytes(frame: pl.DataFrame) -> bytes:
    """Encode a frame as UTF-8 CSV, with numbers at full precision and text that stays text."""
    texts = frame.select(pl.selectors.string(include_categorical=True) | pl.selectors.enum())
    frame = frame.with_columns(_inert(column.cast(pl.String)) for column in texts)
    headings = _inert(pl.Series(frame.columns, dtype=pl.String))
    buffer = io.BytesIO()
    frame.rename(dict(zip(frame.columns, headings, strict=True))).write_csv(buffer)
    content = buffer.getvalue()
    # Without the mark, Excel reads anything beyond ASCII in the machine's own code page.
    return content if content.isascii() else codecs.BOM_UTF8 + content


def write_csv(frame: pl.DataFrame, path: Path) -> None:
    """Write `csv_bytes(frame)` to `path`, whole or not at all."""
    with replacing(path) as scratch:
        scratch.write_bytes(csv_bytes(frame))
