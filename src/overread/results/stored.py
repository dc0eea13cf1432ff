"""results.json: results in a form that every later release can open."""

import codecs
import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

import polars as pl
from polars.exceptions import PolarsError

from overread.arguments import PathLike
from overread.errors import InputError
from overread.results.columns import frame_from, frame_pieces
from overread.results.frames import FRAMES, conform
from overread.results.provenance import Input, Provenance
from overread.results.results import Kind, Results

FILE_NAME = "results.json"
FORMAT = "overread-results"
FORMAT_VERSION = 1

_DAMAGE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, PolarsError)


def dumps(results: Results) -> bytes:
    """Give the content of results.json: everything but `results.private`."""
    return b"".join(pieces(results))


def pieces(results: Results) -> Iterator[bytes]:
    """Give `dumps(results)` a piece at a time."""
    head = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "kind": results.kind,
        "summary": results.summary,
        "notes": results.notes,
        "provenance": asdict(results.provenance),
        "details": results.details,
    }
    members: dict[str, Iterable[bytes]] = {
        name: [json.dumps(_plain(value), ensure_ascii=False, allow_nan=False).encode()]
        for name, value in head.items()
    }
    members |= {name: frame_pieces(getattr(results, name)) for name in FRAMES}
    members["tables"] = _object({name: frame_pieces(t) for name, t in results.tables.items()})
    yield from _object(members)
    yield b"\n"


def load(path: PathLike) -> Results:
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
    return _read(path, tables=True)[0]


def load_without_tables(path: PathLike) -> tuple[Results, str]:
    """Do as `load` but skip `tables`, which are most of a file, and give its SHA-256 too."""
    results, content = _read(path, tables=False)
    return results, hashlib.sha256(content).hexdigest()


def _read(path: PathLike, *, tables: bool) -> tuple[Results, bytes]:
    from pydantic_core import from_json  # Four times as fast as json, and as exact.

    file = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise InputError(f"{file} does not exist. Give a folder that Overread saved results in.")
    content = file.read_bytes()
    try:
        # Notepad may add the mark to a file that someone opens to check before sending it.
        stored = from_json(content.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
        return _results(stored, file, tables), content
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{file} is damaged or is not a results file ({type(error).__name__}: "
            f"{str(error).splitlines()[0]}). Copy it again, or repeat the run that made it."
        ) from error


def _results(stored: Any, file: Path, tables: bool) -> Results:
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
    frames: dict[str, Any] = {n: _standard(stored[n], schema) for n, schema in FRAMES.items()}
    return Results(
        kind=stored["kind"],
        summary=tuple(stored["summary"]),
        notes=tuple(stored["notes"]),
        details=stored["details"],
        provenance=Provenance(**{**provenance, "inputs": inputs}),
        tables={name: frame_from(t) for name, t in stored["tables"].items()} if tables else {},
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


def _object(members: Mapping[str, Iterable[bytes]]) -> Iterator[bytes]:
    """Join values that are already JSON, a line each."""
    yield b"{"
    for place, (name, pieces) in enumerate(members.items()):
        yield f"{',' * bool(place)}\n{json.dumps(name)}: ".encode()
        yield from pieces
    yield b"\n}"


def _standard(columns: Mapping[str, Any], schema: pl.Schema) -> pl.DataFrame:
    """Columns that came with a later release are empty in an earlier one's file."""
    frame = frame_from(columns)
    return frame if frame.schema == schema else conform(schema, frame)
