"""The one reader of users' tables."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from overread.arrays import Array, Floats
from overread.errors import InputError
from overread.results.provenance import Input
from overread.tables import cells
from overread.tables.cohort import UNCERTAIN, UNKNOWN
from overread.tables.grid import tidy
from overread.tables.names import USUAL, key, suggestion
from overread.tables.sources import open_file, open_frame
from overread.words import plural, quoted

if TYPE_CHECKING:
    from typing import Protocol

    class PandasFrame(Protocol):
        """A pandas frame, named without importing pandas."""

        def reset_index(self) -> Any: ...


Source: TypeAlias = (
    "str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | PandasFrame | Mapping[str, Any] | Table"
)


@dataclass(frozen=True)
class Table:
    """A user's table without its titles and empty rows.

    Attributes
    ----------
    frame
        The cells. A text file's or workbook's are all text: read them through the methods.
    name
        What messages call the table. It may be a path, so it belongs in no shared output.
    rows
        Each row's line in the file, or its position from 1 in a frame.
    notes
        What was decided while reading, free of identifiers and paths.
    """

    frame: pl.DataFrame
    name: str
    rows: NDArray[np.int64]
    input: Input
    notes: tuple[str, ...] = ()
    decimal_comma: bool = False
    repeated: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return self.frame.height

    def find(self, name: str) -> str | None:
        """Give the column that `name` means despite case and separators, or None."""
        columns = self.frame.columns
        found = [name] if name in columns else [c for c in columns if key(c) == key(name)]
        if len(found) > 1 or self.repeated.intersection(found):
            raise InputError(
                f"{self.name} has more than one column named {name!r}. Rename or delete one."
            )
        return found[0] if found else None

    def column(self, name: str) -> str:
        """Give the column that `name` means, or an error that names the nearest."""
        if found := self.find(name):
            return found
        columns = self.frame.columns
        raise InputError(
            f"{self.name} has no column {name!r}.{suggestion(name, columns)} "
            f"Its columns are {quoted(columns)}."
        )

    def usual(self, role: str) -> str | None:
        """Give the column with a usual name for a role of `names.USUAL`, such as `patient`."""
        keys = {key(column) for column in self.frame.columns}
        return next((self.find(name) for name in USUAL[role] if name in keys), None)

    def take(self, indices: Array) -> "Table":
        """Keep the rows at these positions, or under this mask, with their row numbers."""
        positions = np.flatnonzero(indices) if indices.dtype == bool else indices
        return replace(self, frame=self.frame[positions], rows=self.rows[positions])

    def renamed(self, entries: Sequence[str]) -> "Table":
        """Apply each `NEW=OLD` whose old column is here. It displaces a column of the new name."""
        table = self
        for entry in entries:
            new, _, old = (part.strip() for part in entry.partition("="))
            if not (new and old):
                raise InputError(f"--rename takes NEW=OLD, but got {entry!r}.")
            if column := table.find(old):
                displaced = {table.find(new) or column} - {column}
                table = replace(table, frame=table.frame.drop(displaced).rename({column: new}))
        return table

    def error(self, row_index: int, message: str) -> InputError:
        """Make an error that names this table and the row at a position of `frame`."""
        return InputError(f"{self.name}, row {self.rows[row_index]}: {message}")

    def refuse(self, column: str, wrong: pl.Series | Array, problem: str) -> None:
        """Raise an error for the first row under the mask `wrong`, if there is one."""
        at = np.flatnonzero(np.asarray(wrong))
        if at.size:
            value = str(self.frame[self.column(column)][int(at[0])] or "")[:60]
            more = f" ({plural(at.size, 'such row')})" if at.size > 1 else ""
            raise self.error(int(at[0]), f"column {column!r} holds {value!r}{more}, {problem}")

    def text(self, column: str) -> pl.Series:
        """Read a column as trimmed text, null where it is empty or says NA."""
        return cells.as_text(self.frame.get_column(self.column(column)))

    def numbers(self, column: str, *, failures: bool = False, finite: bool = True) -> Floats:
        """Read a column as numbers, NaN where it is empty.

        Decimal commas, grouped thousands and percent signs are understood. With `failures`, a
        word such as `ERROR` is NaN too. Anything else is an error.
        """
        raw = self.frame.get_column(self.column(column))
        numeric = raw.dtype.is_numeric() or raw.dtype == pl.Boolean
        values = (raw if numeric or raw.dtype == pl.String else raw.cast(pl.String)).cast(
            pl.Float64, strict=False
        )
        if values.null_count() > raw.null_count():
            values = self._spelled_numbers(column, failures)
        numbers = values.to_numpy(writable=True)
        if finite:
            self.refuse(column, np.isinf(numbers), "which is not finite.")
        return numbers

    def _spelled_numbers(self, column: str, failures: bool) -> pl.Series:
        raw = self.frame[self.column(column)].cast(pl.String)
        values = raw.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        rest = (values.is_null() & raw.is_not_null()).arg_true()
        if len(rest):
            text = cells.as_text(raw.gather(rest))
            spelled = cells.spelled_numbers(text)
            values = values.scatter(rest, spelled)
            unread = (
                spelled.is_null() & ~cells.is_empty(text) & ~(cells.is_failure(text) & failures)
            )
            wrong = np.zeros(len(self), dtype=bool)
            wrong[rest.to_numpy()] = unread.to_numpy()
            self.refuse(column, wrong, "which is not a number. Correct it or leave the cell empty.")
        commas, points = (raw.str.contains(mark, literal=True).any() for mark in ",.")
        if commas and (points or not self.decimal_comma):
            self.refuse(
                column,
                cells.ambiguous_numbers(cells.as_text(raw), decimal_comma=self.decimal_comma),
                "in which the mark could be a decimal mark or group thousands. "
                "Save the column with decimal points and no grouping.",
            )
        return values

    def truth(self, column: str, *, positive: str | None = None) -> NDArray[np.int8]:
        """Read a column as 1, 0, `UNCERTAIN` or `UNKNOWN`.

        With `positive`, that value is 1 and other values are 0, except those that say uncertain
        or unknown. -1 is then uncertain only beside a 0.
        """
        values = self.values(column)
        meanings = {value: cells.label_meaning(value) for value in values}
        if positive is not None:
            meanings = _against(positive, meanings)
            if 1 not in meanings.values() and cells.label_meaning(positive) is None:
                raise InputError(
                    f"{self.name}: column {column!r} never holds {positive!r}, the positive "
                    f"label. It holds {quoted(sorted(values))}."
                )
        problem = (
            "which is not a label such as 1, 0, -1, yes or no. "
            "Correct it, or name the positive label with --positive."
        )
        return self.coded(column, meanings, UNKNOWN, problem).astype(np.int8)

    def decisions(self, column: str, *, positive: str | None = None) -> Floats:
        """Read a model's decisions as 1 or 0, and NaN where it failed or gave none."""
        values = pl.Series(self.values(column), dtype=pl.String)
        results = values.filter(~(cells.is_failure(values) | cells.is_empty(values)))
        meanings = {value: cells.label_meaning(value) for value in results}
        if positive is not None and cells.label_meaning(positive) is None:
            against = _against(positive, meanings)
            # Only one other word can mean negative: a third is a slip or an unknown failure.
            negatives = {cells.value_key(value) for value, side in against.items() if side == 0}
            meanings = against if len(negatives) < 2 and None in meanings.values() else meanings
        problem = (
            "which is not a decision such as 1, 0, POSITIVE, NEGATIVE or NOT_PROCESSED. "
            "Correct it, or name the positive value with --positive."
        )
        codes = self.coded(column, meanings, UNKNOWN, problem)
        return np.where(codes >= 0, codes, np.nan)

    def values(self, column: str) -> list[str]:
        """List the different texts in a column, sorted."""
        distinct = self.frame.get_column(self.column(column)).unique()
        return cells.as_text(distinct).drop_nulls().unique().sort().to_list()

    def coded(
        self, column: str, codes: Mapping[str, int | None], default: int, problem: str = ""
    ) -> NDArray[np.int32]:
        """Give each row the code of its text. A text whose code is None is an error."""
        raw = self.frame.get_column(self.column(column))
        distinct = raw.unique().drop_nulls()
        new = pl.Series([codes.get(text, default) for text in cells.as_text(distinct)])
        if distinct.is_empty():
            return np.full(len(self), default, dtype=np.int32)
        coded = raw.replace_strict(distinct, new.cast(pl.Int32), default=default)
        if coded.null_count():
            self.refuse(column, coded.is_null(), problem)
        return coded.to_numpy().astype(np.int32)


def _against(positive: str, meanings: dict[str, int | None]) -> dict[str, int | None]:
    """Give each value's meaning when one is named positive."""
    wanted = cells.value_key(positive)
    keys = {value: cells.value_key(value) for value in meanings}
    # `--positive 1` also means `yes`, where a column is written in words.
    alike = cells.label_meaning(positive) if wanted not in keys.values() else None
    against: dict[str, int | None] = {}
    for value, meaning in meanings.items():
        if keys[value] == wanted or (alike is not None and meaning == alike):
            against[value] = 1
        elif keys[value] == "none" or (keys[value] == "-1" and "0" not in keys.values()):
            against[value] = 0
        else:
            against[value] = meaning if meaning in (UNCERTAIN, UNKNOWN) else 0
    return against


def read_table(source: Source, *, role: str) -> Table:
    """Read a table as people save it.

    Parameters
    ----------
    source
        A CSV, TSV, JSON Lines, Parquet or Excel file, gzipped or not (`FILE#SHEET` picks a
        sheet); a Polars or pandas frame; or a mapping of names to columns.
    role
        What the table is for, such as `truth`. Provenance records it in place of the path.

    Raises
    ------
    InputError
        If the source is not a table. The message names the row where there is one.
    """
    if isinstance(source, Table):
        return replace(source, input=replace(source.input, role=role))
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        grid, digest = open_file(source)
    else:
        name = f"the {role} table"
        grid, digest = open_frame(source, name)
    grid, repeated = tidy(grid, name)
    provenance = Input(role, digest, grid.cells.height)
    return Table(
        grid.cells, name, grid.rows, provenance, tuple(grid.notes), grid.decimal_comma, repeated
    )
