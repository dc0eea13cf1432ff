"""A frame as JSON, by columns: the form in which results.json and the page hold their tables."""

import io
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

_TYPES = {"integer": pl.Int64, "number": pl.Float64, "boolean": pl.Boolean}


def frame_pieces(frame: pl.DataFrame) -> Iterator[bytes]:
    """Write a frame, with each distinct text stored once. The pieces join into one JSON object."""
    yield b"{"
    for place, column in enumerate(frame):
        yield b"," * bool(place) + json.dumps(column.name, ensure_ascii=False).encode() + b":{"
        yield from _members(column)
        yield b"}"
    yield b"}"


def frame_from(columns: Mapping[str, Any]) -> pl.DataFrame:
    """Build the frame that `frame_pieces` wrote, from the parsed JSON."""
    return pl.DataFrame([_column(name, stored) for name, stored in columns.items()])


def _members(column: pl.Series) -> Iterator[bytes]:
    if column.dtype.is_float():
        yield b'"type":"number"'
        column = column.cast(pl.Float64)
        # JSON has no infinity, and a likelihood ratio can be one.
        column = column if math.isfinite(column.sum()) else column.cast(pl.String)
    elif column.dtype.is_integer():
        yield b'"type":"integer"'
    elif column.dtype == pl.Boolean:
        yield b'"type":"boolean"'
    else:
        column = column.cast(pl.String)
        levels = column.unique(maintain_order=True)
        levels = levels.drop_nulls() if levels.has_nulls() else levels
        yield b'"type":"text","levels":'
        yield _array(levels)
        column = column.cast(pl.Enum(levels)).to_physical()
    yield b',"values":'
    yield _array(column)


def _array(values: pl.Series) -> bytes:
    """Let Polars write the values, which is several times as fast as going through Python."""
    if values.is_empty():
        return b"[]"
    row = io.BytesIO()
    values.reshape((1, -1)).to_frame("").write_json(row)
    return bytes(row.getbuffer()[len('[{"":') : -len("}]")])


def _column(name: str, stored: Mapping[str, Any]) -> pl.Series:
    values = stored["values"]
    if stored["type"] == "text":
        return pl.Series(name, stored["levels"], pl.String)[pl.Series("", values, pl.UInt32)]
    if isinstance(next((value for value in values if value is not None), None), str):
        return pl.Series(name, values, pl.String).cast(_TYPES[stored["type"]])
    return pl.Series(name, values, _TYPES[stored["type"]])
