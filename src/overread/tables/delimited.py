"""Separated text, whatever its separator and whatever stands above its header."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from overread.errors import InputError
from overread.tables.grid import MAX_COLUMNS, Grid, no_table, too_many_cells
from overread.tables.headers import HEAD_ROWS, extent, filled, find_header, numeric_cells

_SEPARATORS = "\t;,|"
_HEAD_BYTES = 1 << 20
# Stands in for the separator of a file with one column.
_NO_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class _Dialect:
    separator: str
    header: list[str]
    header_end: int
    width: int
    fit: int


def read_delimited(content: bytes, name: str) -> Grid:
    """Split UTF-8 text into a header and cells, keeping each row's line number."""
    if content.find(b"\n", 0, _HEAD_BYTES) < 0:
        content = content.replace(b"\r", b"\n")
    lines = list(islice(io.BytesIO(content[:_HEAD_BYTES]), HEAD_ROWS))
    dialect = _choose_dialect([line.decode(errors="ignore") for line in lines], name)
    start = sum(map(len, lines[: dialect.header_end]))
    cells = _cells(content, start, dialect, name)
    rows = np.arange(cells.height, dtype=np.int64) + dialect.header_end + 1
    breaks = cells.height - (not content.endswith(b"\n"))
    if content.find(b'"', start) >= 0 and content.count(b"\n", start) > breaks:
        inside = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        rows[1:] += cells.select(inside).to_series().to_numpy().cumsum(dtype=np.int64)[:-1]
    return Grid(dialect.header, cells, rows, decimal_comma=dialect.separator == ";")


def _choose_dialect(lines: list[str], name: str) -> _Dialect:
    separators = _SEPARATORS
    if lines and (stated := re.match(r'"?sep=(.)"?\s*$', lines[0])):
        lines, separators = ["\n", *lines[1:]], stated[1]
    head = "".join(lines)
    tried = [
        _dialect(lines, separator)
        for separator in separators
        if separator.isascii() and separator in head
    ]
    fitting = [d for d in tried if d and len(d.header) > 1]
    dialect = max(fitting, key=lambda d: d.fit) if fitting else _dialect(lines, _NO_SEPARATOR)
    if dialect is None:
        raise no_table(name)
    if dialect.width > MAX_COLUMNS:
        raise InputError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns.")
    return dialect


def _dialect(lines: list[str], separator: str) -> _Dialect | None:
    """Read the first lines with one separator, and count how many rows then fit the header."""
    reader = csv.reader((line.replace("\r", "") for line in lines), delimiter=separator)
    try:
        records = [(record, reader.line_num) for record in reader]
    except csv.Error:
        return None
    rows = [record for record, _ in records]
    at = find_header(rows)
    if at is None:
        return None
    header, below = rows[at], rows[at + 1 :]
    titles = sum(bool(filled(row)) for row in rows[:at])
    if titles and numeric_cells(header) * 2 >= len(filled(header)):
        return None  # Decimal commas have split the data, and the true header looks like a title.
    fit = sum(
        1 if end <= len(header) and len(row) > 1 else -2 for row in below if (end := extent(row))
    )
    return _Dialect(separator, header, records[at][1], max(map(len, rows[at:])), fit)


def _cells(content: bytes, start: int, dialect: _Dialect, name: str) -> pl.DataFrame:
    """Read the rows from byte `start` on."""
    source, skipped = content, dialect.header_end - 1
    if len(dialect.header) < dialect.width or b'"' in content[:start]:
        # Polars takes the width from the first line, so a plain line of full width goes first.
        ruler = dialect.separator.join(map(str, range(dialect.width))).encode()
        source, skipped = b"\n".join([ruler, memoryview(content)[start:]]), 0
    try:
        return pl.read_csv(
            source, separator=dialect.separator, skip_lines=skipped, infer_schema=False
        )
    except pl.exceptions.PolarsError:
        return _irregular_cells(content[start:], dialect, name)


def _irregular_cells(body: bytes, dialect: _Dialect, name: str) -> pl.DataFrame:
    """Read row by row what has stray quotes or separators, or name the line that is at fault."""
    reader = csv.reader(io.StringIO(body.decode()), delimiter=dialect.separator, strict=True)
    rows: list[list[str]] = []
    done = dialect.header_end
    try:
        for row in reader:
            if extent(row) > dialect.width:
                raise too_many_cells(name, done + 1)
            rows.append((row + [""] * dialect.width)[: dialect.width])
            done = dialect.header_end + reader.line_num
    except csv.Error:
        raise InputError(
            f"{name}, row {done + 1}: a quotation mark is not closed where its cell ends. "
            'Close it, and write a mark inside a cell as "".'
        ) from None
    return pl.DataFrame(rows, {str(i): pl.String for i in range(dialect.width)}, orient="row")
