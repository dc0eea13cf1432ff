"""Files and in-memory frames, each opened as a grid of cells."""

import gzip
import hashlib
import io
import json
import os
import zlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from overread.errors import InputError
from overread.tables.delimited import read_delimited
from overread.tables.grid import Grid
from overread.tables.names import suggestion

MAX_BYTES = 2 << 30
# A smaller file is read sooner than threads could share the work.
SMALL_BYTES = 1 << 20
_JSON_REMEDY = "Give one object for each case, with the same kind of value under each key."
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """Read a file that the user named, or say why not."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if not path.exists():
        beside = (p.name for p in path.parent.glob("*"))
        raise InputError(f"{path} does not exist.{suggestion(path.name, beside)}")
    if path.stat().st_size > limit:
        raise _too_large(str(path), limit)
    if content := path.read_bytes():
        return content
    raise InputError(f"{path} is empty.")


def _too_large(name: str, limit: int) -> InputError:
    return InputError(f"{name} is larger than the limit of {limit >> 20:,} MB. Split it.")


def unpacked(content: bytes, name: str) -> bytes:
    """Undo gzip compression, if there is any."""
    if not content.startswith(b"\x1f\x8b"):
        return content
    parts, size = [], 0
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as packed:
            while part := packed.read(1 << 24):
                parts.append(part)
                if (size := size + len(part)) > MAX_BYTES:
                    raise _too_large(name, MAX_BYTES)
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{name} is damaged or cut short. Copy or compress it again.") from None
    return b"".join(parts)


def decode(content: bytes, name: str) -> str:
    """Turn bytes into text."""
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text


def split_sheet(source: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """Separate `FILE#SHEET`, unless a file has that very name."""
    file, mark, sheet = os.fspath(source).rpartition("#")
    if mark and not Path(source).exists() and Path(file).expanduser().is_file():
        return Path(file).expanduser(), sheet
    return Path(source).expanduser(), None


def open_file(source: str | os.PathLike[str]) -> tuple[Grid, str]:
    """Open a file by its content, whatever its extension. Also give its SHA-256."""
    (path, sheet), name = split_sheet(source), os.fspath(source)
    content = read_bytes(path)
    if len(content) < SMALL_BYTES:
        return _parsed(content, name, sheet), _digest(content, sheet)
    with ThreadPoolExecutor(1) as pool:
        digest = pool.submit(_digest, content, sheet)
        return _parsed(content, name, sheet), digest.result()


def _digest(content: bytes, sheet: str | None) -> str:
    digest = hashlib.sha256(content)
    digest.update((sheet or "").encode())
    return digest.hexdigest()


def _parsed(content: bytes, name: str, sheet: str | None) -> Grid:
    content = unpacked(content, name)
    if content.startswith(_WORKBOOKS):
        from overread.tables.workbooks import read_workbook

        return read_workbook(content, name, sheet)
    if content.startswith(b"PAR1"):
        try:
            return _frame_grid(pl.read_parquet(content))
        except pl.exceptions.PolarsError:
            raise InputError(f"{name} is a damaged Parquet file. Write it again.") from None
    text = decode(content, name)
    if "".join(text[:1000].split()).startswith(('{"', '[{"')):
        return _read_json(text, name)
    # A character for each byte, all ASCII: encoding would only copy what is already here.
    content = content if text.isascii() and len(text) == len(content) else text.encode()
    del text
    return read_delimited(content.rstrip(b"\x1a"), name)


def _read_json(text: str, name: str) -> Grid:
    whole = text.lstrip().startswith("[")
    read = pl.read_json if whole else pl.read_ndjson
    try:
        frame = read(text.strip().encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        try:
            frame = read(_strict_json(text, name, whole).encode(), infer_schema_length=None)
        except (pl.exceptions.PolarsError, RecursionError):
            raise InputError(f"{name} is not a table. {_JSON_REMEDY}") from None
    grid = _frame_grid(frame)
    if not whole and text.rstrip().count("\n") >= frame.height:
        lines = [i for i, line in enumerate(text.split("\n"), 1) if line.strip()]
        return Grid(grid.header, grid.cells, np.array(lines[: frame.height], dtype=np.int64))
    return grid


def _strict_json(text: str, name: str, whole: bool) -> str:
    """Rewrite the `NaN` and `Infinity` that Python allows in JSON, or name the line at fault."""
    constants = {"NaN": None, "Infinity": "inf", "-Infinity": "-inf"}
    parts = []
    for before, part in enumerate([text] if whole else text.split("\n")):
        try:
            if part.strip():
                parts.append(json.dumps(json.loads(part, parse_constant=constants.get)))
        except json.JSONDecodeError as error:
            where = f"{name}, row {before + error.lineno}"
            raise InputError(f"{where}: this is not valid JSON. {_JSON_REMEDY}") from None
    return "\n".join(parts)


def open_frame(source: Any, name: str) -> tuple[Grid, str]:
    """Open a Polars or pandas frame, or a mapping of columns. Also give a hash of its cells."""
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if hasattr(source, "reset_index") and hasattr(source, "columns"):
        source = _from_pandas(source, name)
    if isinstance(source, Mapping):
        columns = [_series(str(title), values) for title, values in source.items()]
        if len({len(column) for column in columns}) > 1:
            raise InputError(f"The columns of {name} differ in length.")
        source = pl.DataFrame(columns)
    if not isinstance(source, pl.DataFrame):
        kind = type(source).__name__
        raise InputError(f"Expected a path or a data frame for {name}, but got a {kind}.")
    grid, digest = _frame_grid(source), hashlib.sha256()
    for column in grid.cells:
        digest.update(column.name.encode())
        if column.dtype.is_float() or column.dtype.is_integer():
            digest.update(column.to_numpy().tobytes())
        else:
            digest.update(column.cast(pl.String).fill_null("").str.join("\x1f").item().encode())
    return grid, digest.hexdigest()


def _from_pandas(frame: Any, name: str) -> dict[Any, Any]:
    if frame.columns.has_duplicates:
        raise InputError(f"Two columns of {name} have the same name. Rename or drop one.")
    named = [level for level in frame.index.names if level is not None]
    if not set(named) & set(frame.columns) and (named or frame.index.dtype.kind not in "iu"):
        frame = frame.reset_index()
    return dict(frame.items())


def _series(title: str, values: Any) -> pl.Series:
    """Convert one column without pyarrow, which Polars needs for most pandas types."""
    if isinstance(values, pl.Series):
        return values.alias(title)
    if isinstance(dtype := getattr(values, "dtype", None), np.dtype) and dtype.kind in "biufMU":
        array = np.asarray(values)
        return pl.Series(title, array.astype("datetime64[us]") if dtype.kind == "M" else array)
    if hasattr(values, "notna"):
        values = values.astype(object).where(values.notna(), None)
    cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in values]
    kinds = {type(cell) for cell in cells if cell is not None}
    if len(kinds) > 1 and not kinds <= {int, float}:
        cells = [None if cell is None else str(cell) for cell in cells]
    series = pl.Series(title, cells, strict=False)
    return pl.Series(title, map(str, cells)) if series.dtype == pl.Object else series


def _flattened(column: pl.Series, prefix: str = "") -> list[pl.Series]:
    """Spread records and vectors over columns, and write lists of labels as `A|B`."""
    column = column.alias(prefix + column.name)
    if isinstance(column.dtype, pl.Array):
        column = column.arr.to_list()
    if isinstance(column.dtype, pl.Struct):
        return [c for part in column.struct.unnest() for c in _flattened(part, f"{column.name}.")]
    if isinstance(column.dtype, pl.List):
        if column.dtype.inner.is_nested():
            return []
        if not column.dtype.inner.is_float():
            joined = column.cast(pl.List(pl.String)).list.join("|")
            return [joined.replace("", "No Finding")]
        places = range(column.list.len().fill_null(0).to_numpy().max(initial=0))
        return [column.list.get(i, null_on_oob=True).alias(f"{column.name}_{i}") for i in places]
    if column.dtype in (pl.Binary, pl.Object, pl.Duration):
        return []
    return [column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column]


def _frame_grid(frame: pl.DataFrame) -> Grid:
    columns = {flat.name: flat for column in frame for flat in _flattened(column)}
    rows = np.arange(1, frame.height + 1, dtype=np.int64)
    return Grid(list(columns), pl.DataFrame(columns), rows)
