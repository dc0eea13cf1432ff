"""One file, or a folder of exports, as one table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, cast

import numpy as np
import polars as pl

from overread.arguments import PathLike
from overread.arrays import Ints
from overread.errors import InputError
from overread.results.provenance import Input
from overread.tables.names import key
from overread.tables.reading import Source, Table, read_table
from overread.threads import thread_map
from overread.words import plural

Sources: TypeAlias = "Source | Sequence[Source]"

_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls")
_ROW_BITS = 40


@dataclass(frozen=True)
class Exports(Table):
    """Several tables, one under another. The high bits of `rows` say which each row is from."""

    names: tuple[str, ...] = ()
    inputs: tuple[Input, ...] = ()
    headers: tuple[list[str], ...] = ()

    @property
    def export(self) -> Ints:
        """Each row's place in `names`."""
        return (self.rows >> _ROW_BITS).astype(np.int32)

    def require_everywhere(self, columns: Sequence[str]) -> None:
        """Refuse an export with none of these columns, whose rows would pass for empty."""
        for name, header in zip(self.names, self.headers, strict=True):
            if set(header).isdisjoint(columns):
                raise InputError(
                    f"{name} has no column {columns[0]!r}, as the other exports do. Rename its "
                    "column, or move the file out of the folder."
                )

    def error(self, row_index: int, message: str) -> InputError:
        export, line = divmod(int(self.rows[row_index]), 1 << _ROW_BITS)
        return InputError(f"{self.names[export]}, row {line}: {message}")


def as_exports(table: Table) -> Exports:
    """Restore the type of exports that have been through a `Sheet`."""
    return cast("Exports", table)


def locate(rows: Ints) -> tuple[Ints, Ints]:
    """Split `Exports.rows` into each row's export and its line there."""
    return np.divmod(rows, 1 << _ROW_BITS)


def require_apart(out: PathLike | None, *sources: object) -> None:
    """Refuse to save results among the exports, where the next run would read them as a log."""
    folders = [
        Path(source).resolve() for source in sources if isinstance(source, str | os.PathLike)
    ]
    if out is not None and Path(out).resolve() in folders:
        raise InputError(f"{out} is also an input. Choose another folder with --out.")


def read_exports(sources: Sources, *, role: str) -> Exports:
    """Read a table, a list of tables, or every table in a folder in the order of their names.

    Columns are matched despite case and separators. One that an export lacks is empty there.
    """
    notes: list[str] = []
    if isinstance(sources, str | os.PathLike) and Path(sources).is_dir():
        listed: Sequence[Source] = _tables_in(Path(sources), notes)
    else:
        listed = sources if isinstance(sources, list | tuple) else [sources]  # type: ignore[list-item]
    if not listed:
        raise InputError(f"There is no table in {sources}. Give a CSV, Excel or Parquet file.")
    tables = _with_rows(listed, role, notes)
    spelling: dict[str, str] = {}
    frames = [
        table.frame.rename(
            {name: spelling.setdefault(key(name), name) for name in table.frame.columns}
        )
        if len(tables) > 1 and len(set(map(key, table.frame.columns))) == table.frame.width
        else table.frame
        for table in tables
    ]
    name = os.fspath(sources) if isinstance(sources, str | os.PathLike) else tables[0].name
    return Exports(
        frame=_stacked(frames),
        name=name,
        rows=np.concatenate([t.rows + (place << _ROW_BITS) for place, t in enumerate(tables)]),
        input=tables[0].input,
        notes=(*notes, *dict.fromkeys(note for table in tables for note in table.notes)),
        decimal_comma=any(table.decimal_comma for table in tables),
        repeated=frozenset().union(*(table.repeated for table in tables)),
        names=tuple(table.name for table in tables),
        headers=tuple(frame.columns for frame in frames),
        inputs=tuple(table.input for table in tables),
    )


def _with_rows(sources: Sequence[Source], role: str, notes: list[str]) -> list[Table]:
    """Read the exports, passing over those of days when there was nothing to export."""

    def read(source: Source) -> Table | InputError:
        try:
            return read_table(source, role=role)
        except InputError as error:
            if not str(error).endswith("has a header but no rows."):
                raise
            return error

    outcomes = thread_map(read, sources)
    tables = [table for table in outcomes if isinstance(table, Table)]
    if not tables:
        raise InputError(str(outcomes[0]))
    if empty := len(outcomes) - len(tables):
        notes.append(f"Passed over {plural(empty, f'{role} file')} with no rows.")
    return tables


def _stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Stack frames, as text wherever they disagree on a column's type."""
    kinds: dict[str, pl.DataType] = {}
    mixed = {n for f in frames for n, kind in f.schema.items() if kinds.setdefault(n, kind) != kind}
    as_text = pl.selectors.by_name(mixed, require_all=False).cast(pl.String)
    return pl.concat([frame.with_columns(as_text) for frame in frames], how="diagonal")


def _tables_in(folder: Path, notes: list[str]) -> list[Path]:
    # Names that begin with a dot or a tilde are editors' locks and copies in progress.
    visible = sorted(path for path in folder.iterdir() if path.name[0] not in ".~")
    tables = [
        path
        for path in visible
        if path.is_file() and path.name.lower().removesuffix(".gz").endswith(_SUFFIXES)
    ]
    if others := len(visible) - len(tables):
        notes.append(
            f"Passed over {plural(others, 'item')} in the folder: sub-folders or not tables."
        )
    return tables
