"""Collecting a run's outcomes into arrays with one row a file."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from operator import attrgetter

import numpy as np
import polars as pl

from overread.arrays import Array, Bools
from overread.errors import InputError
from overread.images.image import Header
from overread.images.jobs import Outcome, Value

_KINDS: dict[str, type[pl.DataType]] = {
    **dict.fromkeys(("width", "height", "bits", "frames"), pl.Int64),
    **dict.fromkeys(("colour", "burned_in"), pl.Boolean),
    "age": pl.Float64,
}
_FIELDS = [field.name for field in fields(Header)]
_SCHEMA = {name: _KINDS.get(name, pl.String) for name in ("sha256", "error", *_FIELDS)}
_ROWS_A_BLOCK = 1024


class Column:
    """One job's results.

    Attributes
    ----------
    values
        One row a file; NaN, or zero for whole numbers, where `done` is false.
    names
        The name of each column of `values`, if the job gives numbers by name.
    failures
        By row, why the job failed on an image that was read.
    reused
        How many values came from the cache.
    """

    def __init__(self, count: int) -> None:
        self.values: Array = np.empty((count, 0))
        self.names: tuple[str, ...] = ()
        self.done: Bools = np.zeros(count, dtype=bool)
        self.failures: dict[int, str] = {}
        self.reused = 0
        self._shaped = False

    def set(self, row: int, value: Value) -> None:
        if not self._shaped:
            self._shape_for(value)
        if not isinstance(value, dict):
            self.values[row] = value
        elif value.keys() == set(self.names):
            self.values[row] = [value[name] for name in self.names]
        else:
            raise InputError(
                f"The model scored {', '.join(self.names)} for some images and "
                f"{', '.join(value)} for others. It must score the same findings for all."
            )
        self.done[row] = True

    def _shape_for(self, value: Value) -> None:
        if isinstance(value, dict):
            self.names, value = tuple(value), np.empty(len(value))
        empty = np.nan if value.dtype.kind == "f" else 0
        self.values = np.full((len(self.done), *value.shape), empty, dtype=value.dtype)
        self._shaped = True


@dataclass(frozen=True)
class Gathered:
    """A whole run.

    Attributes
    ----------
    files
        One row a file: `sha256`, `error` (why it could not be read) and every `Header` field.
    columns
        One for each job, in the jobs' order.
    """

    files: pl.DataFrame
    columns: tuple[Column, ...]


def gather(outcomes: Iterable[Outcome], count: int, jobs: int) -> Gathered:
    """Collect the outcomes of `count` files and `jobs` jobs, whose values have fixed shapes."""
    columns = tuple(Column(count) for _ in range(jobs))
    header_row, no_header = attrgetter(*_FIELDS), (None,) * len(_FIELDS)
    blocks, rows = [], []
    for row, outcome in enumerate(outcomes):
        header = header_row(outcome.header) if outcome.header else no_header
        rows.append((outcome.sha256, outcome.error, *header))
        for index, value in outcome.values.items():
            columns[index].set(row, value)
            columns[index].reused += index in outcome.reused
        for index, reason in outcome.failures.items():
            columns[index].failures[row] = reason
        if len(rows) == _ROWS_A_BLOCK:
            blocks.append(pl.DataFrame(rows, _SCHEMA, orient="row"))
            rows = []
    return Gathered(pl.concat([*blocks, pl.DataFrame(rows, _SCHEMA, orient="row")]), columns)
