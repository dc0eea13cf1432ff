"""results.json: results in a form that every later release can open."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

import polars as pl

from overread.errors import InputError
from overread.results.frames import CHECKS, COMPARISONS, LEADERBOARD, METRICS, conform
from overread.results.provenance import Input, Provenance
from overread.results.results import Kind, Results

FILE_NAME = "results.json"
FORMAT = "overread-results"
FORMAT_VERSION = 1

_FRAMES = {
    "metrics": METRICS,
    "comparisons": COMPARISONS,
    "leaderboard": LEADERBOARD,
    "checks": CHECKS,
}
_TYPES = {"integer": pl.Int64, "number": pl.Float64, "boolean": pl.Boolean}


def dumps(results: Results) -> bytes:
    """Give the content of results.json: everything but `results.private`."""
    head = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "kind": results.kind,
        "summary": results.summary,
        "notes": results.notes,
        "provenance": asdict(results.provenance),
        "details": results.details,
    }
    members = {
        name: json.dumps(_plain(value), ensure_ascii=False, allow_nan=False)
        for name, value in head.items()
    }
    members |= {name: frame_json(getattr(results, name)) for name in _FRAMES}
    members["tables"] = _object({name: frame_json(t) for name, t in results.tables.items()})
    return f"{_object(members)}\n".encode()


def load(path: str | os.PathLike[str]) -> Results:
    """Open saved results.

    Parameters
    ----------
    path
        A results folder, or its results.json.

    Returns
    -------
    Results
        As they were saved, to the last digit, without `private`.

    Raises
    ------
    InputError
        If the file is absent, damaged, or from a release with a newer format.
    """
    file = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise InputError(f"{file} does not exist. Give a folder that Overread saved results in.")
    try:
        return _results(json.loads(file.read_bytes()), file)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{file} is damaged or is not a results file ({type(error).__name__}: "
            f"{str(error).splitlines()[0]}). Copy it again, or repeat the run that made it."
        ) from error


def _results(stored: Any, file: Path) -> Results:
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise InputError(f"{file} is not a results file. Give one that Overread saved.")
    if stored["format_version"] > FORMAT_VERSION or stored["kind"] not in get_args(Kind):
        raise InputError(
            f"{file} holds {stored['kind']} results in format {stored['format_version']}, from a "
            f"newer Overread; this release reads up to format {FORMAT_VERSION}. Upgrade Overread."
        )
    provenance = stored["provenance"]
    datetime.fromisoformat(provenance["created"])  # raises if it is damaged
    inputs = tuple(Input(**item) for item in provenance["inputs"])
    frames: dict[str, Any] = {
        n: conform(schema, _frame(stored[n])) for n, schema in _FRAMES.items()
    }
    return Results(
        kind=stored["kind"],
        summary=tuple(stored["summary"]),
        notes=tuple(stored["notes"]),
        details=stored["details"],
        provenance=Provenance(**{**provenance, "inputs": inputs}),
        tables={name: _frame(columns) for name, columns in stored["tables"].items()},
        **frames,
    )


def _plain(value: Any) -> Any:
    """Reduce a value to strict JSON, which has no NaN."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _object(members: Mapping[str, str]) -> str:
    """Join values that are already JSON, a line each."""
    lines = (f"{json.dumps(name)}: {value}" for name, value in members.items())
    return "{\n" + ",\n".join(lines) + "\n}"


def frame_json(frame: pl.DataFrame) -> str:
    """Write a frame by columns, with each distinct text stored once."""
    if not frame.width:
        return "{}"
    # Polars writes the values, which is ten times as fast as going through Python lists.
    places = frame.rename({name: str(place) for place, name in enumerate(frame.columns)})
    columns = places.select(map(_column_struct, places))
    return columns.rename(dict(zip(columns.columns, frame.columns, strict=True))).write_json()[1:-1]


def _column_struct(column: pl.Series) -> pl.Expr:
    values, levels = pl.col(column.name), []
    if column.dtype.is_float():
        # JSON has no infinity, and a likelihood ratio can be one.
        kind, values = "number", values.cast(pl.Float64)
        values = values if math.isfinite(column.sum()) else values.cast(pl.String)
    elif column.dtype.is_integer():
        kind = "integer"
    elif column.dtype == pl.Boolean:
        kind = "boolean"
    else:
        distinct = column.cast(pl.String).unique(maintain_order=True).to_list()
        texts = [text for text in distinct if text is not None]
        kind, values = "text", values.cast(pl.String).cast(pl.Enum(texts)).to_physical()
        levels = [pl.lit(pl.Series("levels", texts, pl.String)).implode()]
    parts = [pl.lit(kind).alias("type"), *levels, values.implode().alias("values")]
    return pl.struct(parts).alias(column.name)


def _frame(columns: Mapping[str, Any]) -> pl.DataFrame:
    return pl.DataFrame({name: _column(stored) for name, stored in columns.items()})


def _column(stored: Mapping[str, Any]) -> pl.Series:
    values = stored["values"]
    if stored["type"] == "text":
        levels = pl.Series(stored["levels"], dtype=pl.String)
        return levels.gather(pl.Series(values, dtype=pl.UInt32))
    if isinstance(next((value for value in values if value is not None), None), str):
        return pl.Series(values, dtype=pl.String).cast(_TYPES[stored["type"]])
    return pl.Series(values, dtype=_TYPES[stored["type"]])
