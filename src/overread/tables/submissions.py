"""The many forms in which predictions and truth may be passed, brought to named tables."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from overread.errors import InputError
from overread.tables.identifiers import POSITION
from overread.tables.layouts.opening import is_table
from overread.tables.options import Reading
from overread.tables.reading import Table, read_table
from overread.tables.sources import SMALL_BYTES, split_sheet
from overread.threads import thread_map

_EXTENSIONS = r"(?i)(\.(csv|tsv|tab|txt|xls[xmb]?|ods|parquet|pq|jsonl?|ndjson))?(\.gz)?$"


@dataclass(frozen=True)
class Submission:
    """One table of predictions, the name that the user gave it, and names to fall back on."""

    table: Table
    name: str | None
    stem: str = "model"
    folder: str = ""

    @property
    def called(self) -> str:
        """The name by which options refer to these predictions."""
        return self.name or self.stem


def named_sources(predictions: Any) -> list[tuple[str | None, Any]]:
    """List each source of predictions with its stated name, if it has one."""
    if isinstance(predictions, str):
        name, equals, file = predictions.partition("=")
        if equals and name and not split_sheet(predictions)[0].exists():
            return [(name.strip(), file)]
    elif isinstance(predictions, Mapping) and not _is_columns(predictions):
        return [(str(name), source) for name, source in predictions.items()]
    elif isinstance(predictions, list | tuple) and not _is_array(predictions, numbers=True):
        return [named for source in predictions for named in named_sources(source)]
    return [(None, predictions)]


def _is_array(source: Any, *, numbers: bool = False) -> bool:
    if isinstance(source, list | tuple):
        first = next((item for item in source if item is not None), "")
        first = first[0] if isinstance(first, list | tuple) and first else first
        return not numbers or isinstance(first, int | float | np.number | np.bool_)
    return hasattr(source, "__array__") and not hasattr(source, "columns")


def _is_columns(source: Mapping[Any, Any]) -> bool:
    return bool(source) and all(_is_array(v) and np.ndim(v[:1]) == 1 for v in source.values())


def gather(predictions: Any, truth: Any, options: Reading) -> tuple[list[Submission], Any, Reading]:
    """Read all tables side by side. Where there are arrays, line everything up by position."""
    named = [] if predictions is None else named_sources(predictions)
    extras = {
        name: value
        for name in ("patient", "weight")
        if not isinstance(value := getattr(options, name), str | None)
    }
    sources = [source for _, source in named]
    if isinstance(predictions, Mapping) and _is_columns(predictions) and _is_array(truth):
        options = replace(options, score=options.score or list(map(str, predictions)))
    if extras or any(map(_is_array, [*sources, truth])):
        sources, truth = _by_position(sources, truth, extras)
        stated: dict[str, Any] = {name: f"({name})" for name in extras}
        options = replace(options, **stated)
    early = [truth] if truth is not None and is_table(truth, options) else []
    jobs = [*((source, "predictions") for source in sources), *((t, "truth") for t in early)]
    apply = map if all(_is_small(source) for source, _ in jobs) else thread_map
    tables: list[Table] = list(apply(lambda job: read_table(job[0], role=job[1]), jobs))
    truth = tables.pop() if early else truth
    submissions = [
        Submission(table, name, *_fallbacks(source))
        for table, (name, source) in zip(tables, named, strict=True)
    ]
    return submissions, truth, options


def _is_small(source: Any) -> bool:
    path = split_sheet(source)[0] if isinstance(source, str | os.PathLike) else None
    return path is not None and path.is_file() and path.stat().st_size < SMALL_BYTES


def _fallbacks(source: Any) -> tuple[str, str]:
    if not isinstance(source, str | os.PathLike):
        return "model", ""
    path, sheet = split_sheet(source)
    return sheet or re.sub(_EXTENSIONS, "", path.name) or "model", Path.resolve(path).parent.name


def _by_position(sources: list[Any], truth: Any, extras: dict[str, Any]) -> tuple[list[Any], Any]:
    """Give every source an id: its position, or its index where all are pandas objects."""
    given = sources if truth is None else [truth, *sources]
    stems = ["score"] * len(sources) if truth is None else ["label", *["score"] * len(sources)]
    frames = [_columns(source, stem) for source, stem in zip(given, stems, strict=True)]
    for name, values in extras.items():
        frames[0][f"({name})"] = _aligned(values, given[0])
    joined = not any(map(_is_array, given)) and truth is not None
    lined_up = frames[:1] if joined else frames
    lengths = sorted({len(column) for frame in lined_up for column in frame.values()})
    if len(lengths) > 1:
        raise InputError(
            f"Arrays are matched by position, but these differ in length: {lengths[0]:,} and "
            f"{lengths[-1]:,}. Pass tables with an id column to match cases by id."
        )
    tables = []
    for frame, source, stem in zip(frames, given, stems, strict=True):
        role = "truth" if stem == "label" else "predictions"
        if not joined:
            frame = {name: _aligned(column, given[0]) for name, column in frame.items()}
            frame[POSITION] = np.arange(lengths[0] if lengths else 0)
        table = read_table(frame, role=role)
        if isinstance(source, str | os.PathLike):
            table = replace(table, name=os.fspath(source))
        tables.append(table)
    return (tables, None) if truth is None else (tables[1:], tables[0])


def _aligned(values: Any, leader: Any) -> Any:
    """Put a pandas Series in the order of another pandas object with the same index labels."""
    if hasattr(values, "reindex") and hasattr(leader, "reindex"):
        ours, theirs = values.index, leader.index
        same = len(ours) == len(theirs) and ours.is_unique and ours.isin(theirs).all()
        if same and not ours.equals(theirs):
            return values.reindex(theirs)
    return values


def _columns(source: Any, stem: str) -> dict[str, Any]:
    if hasattr(source, "reindex") and hasattr(source, "columns") and source.index.name is None:
        return {str(name): column for name, column in source.items()}
    if not _is_array(source):
        return dict(read_table(source, role=stem).frame.to_dict())
    if isinstance(source, pl.Series) or hasattr(source, "reindex"):
        return {stem: source}
    try:
        array = np.asarray(source)
    except ValueError:
        raise InputError(f"The rows of the {stem} array differ in length.") from None
    if array.ndim not in (1, 2):
        raise InputError(f"A {stem} array must be (n,) or (n, k), but its shape is {array.shape}.")
    if array.ndim == 1 or array.shape[1] == 1:
        return {stem: array.ravel()}
    return {f"{stem}_{i}": column for i, column in enumerate(array.T)}
