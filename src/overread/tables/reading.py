"""The one reader of users' tables."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from overread.arrays import Array, Floats, Ints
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

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        by_key: dict[str, list[str]] = {}
        for column in self.frame.columns:
            by_key.setdefault(key(column), []).append(column)
        return by_key

    def find(self, name: str) -> str | None:
        """Give the column that `name` means despite case and separators, or None."""
        alike = self._by_key.get(key(name), [])
        found = [name] if name in alike else alike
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
        return next((self.find(name) for name in USUAL[role] if name in self._by_key), None)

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
        if wrong.any():
            at = np.flatnonzero(np.asarray(wrong))
            cell = self.frame[self.column(column)][int(at[0])]
            value = "" if cell is None else str(cell)[:60]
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
        if not (raw.dtype.is_numeric() or raw.dtype in (pl.String, pl.Boolean)):
            raw = raw.cast(pl.String)
        values = None if "," in str(raw.first()) else raw.cast(pl.Float64, strict=False)
        if values is None or values.null_count() > raw.null_count():
            values = self._spelled_numbers(column, failures)
        numbers = values.to_numpy(writable=True)
        if finite:
            self.refuse(column, np.isinf(numbers), "which is not finite.")
        return numbers

    def _spelled_numbers(self, column: str, failures: bool) -> pl.Series:
        raw = self.frame[self.column(column)].cast(pl.String)
        values = raw.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if values.null_count() > raw.null_count():
            rest = (values.is_null() & raw.is_not_null()).arg_true()
            text = cells.as_text(raw.gather(rest))
            spelled = cells.spelled_numbers(text)
            values = values.scatter(rest, spelled)
            unread = (
                spelled.is_null() & ~cells.is_empty(text) & ~(cells.is_failure(text) & failures)
            )
            wrong = np.zeros(len(self), dtype=bool)
            wrong[rest.to_numpy()] = unread.to_numpy()
            self.refuse(column, wrong, "which is not a number. Correct it or leave the cell empty.")
        elif not ((values >= 1) | (values <= -1)).any():
            return values  # No mark groups thousands in a number below 1.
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
        found = cells.factorized(self.frame.get_column(self.column(column)))
        values = set(filter(None, found[0]))
        meanings = cells.meanings(values)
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
        return self._recoded(column, found, meanings, UNKNOWN, problem).astype(np.int8)

    def decisions(self, column: str, *, positive: str | None = None) -> Floats:
        """Read a model's decisions as 1 or 0, and NaN where it failed or gave none."""
        found = cells.factorized(self.frame.get_column(self.column(column)))
        values = pl.Series(list(filter(None, found[0])), dtype=pl.String)
        said = cells.meanings(values.to_list())
        lacking = cells.is_failure(values) | cells.is_empty(values)
        meanings = {
            value: said[value]
            for value, none in zip(values, lacking, strict=True)
            if not none or said[value] == 0
        }
        if positive is not None and cells.label_meaning(positive) is None:
            against = _against(positive, meanings)
            # Only one other word can mean negative: a third is a slip or an unknown failure.
            negatives = {cells.value_key(value) for value, side in against.items() if side == 0}
            meanings = against if len(negatives) < 2 and None in meanings.values() else meanings
        problem = (
            "which is not a decision such as 1, 0, POSITIVE, NEGATIVE or NOT_PROCESSED. "
            "Correct it, or name the positive value with --positive."
        )
        codes = self._recoded(column, found, meanings, UNKNOWN, problem)
        return np.where(codes >= 0, codes, np.nan)

    def values(self, column: str) -> list[str]:
        """List the different texts in a column, sorted."""
        return sorted(cells.distinct_texts(self.frame.get_column(self.column(column))))

    def coded(
        self, column: str, codes: Mapping[str, int | None], default: int, problem: str = ""
    ) -> NDArray[np.int32]:
        """Give each row the code of its text. A text whose code is None is an error."""
        found = cells.factorized(self.frame.get_column(self.column(column)))
        return self._recoded(column, found, codes, default, problem)

    def _recoded(
        self,
        column: str,
        found: tuple[list[str | None], Ints],
        codes: Mapping[str, int | None],
        default: int,
        problem: str,
    ) -> NDArray[np.int32]:
        texts, places = found
        new = [default if text is None else codes.get(text, default) for text in texts]
        if None in new:
            self.refuse(column, np.array([code is None for code in new])[places], problem)
        return np.array(new, dtype=np.int32).take(places)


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
