"""Reading ratings: a study's database, or a table that is wide or long and may have gaps."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from overread.arrays import Bools, Ints
from overread.errors import InputError
from overread.rating.collected import collected
from overread.rating.database import Database, is_database
from overread.rating.export import ratings_table
from overread.rating.panel import Panel
from overread.rating.scale import ONE_QUESTION, Scale
from overread.reader_study.columns import REPEAT_RATING, Asked, Columns, find_columns
from overread.reader_study.scales import Coded, code_ratings
from overread.stats.validation import dense_codes
from overread.tables.cells import label_meaning, spelled_numbers
from overread.tables.grouping import categories
from overread.tables.identifiers import keyed
from overread.tables.names import ANY_USUAL, key
from overread.tables.reading import Source, Table, read_table
from overread.words import quoted

MOST_READERS = 200
MOST_CELLS = 200_000_000
ROW = "row"
_THREADED_FROM = 20_000
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class Ratings:
    """Panels by finding, whose rows are the cases in the order of their keys.

    Attributes
    ----------
    cases
        The table cut to one row a case, which the panels' rows follow.
    beside
        The table cut to one row a case and finding, for its reference and models' scores.
    flow
        Each step in the account of the table's cells, with its count.
    """

    readers: tuple[str, ...]
    panels: dict[str, Panel]
    columns: Columns
    cases: Table
    beside: Table
    flow: dict[str, int]
    notes: tuple[str, ...]

    @property
    def rated(self) -> int:
        """The number of cases with any rating."""
        read = [(panel.codes >= 0).any(axis=1) for panel in self.panels.values()]
        return int(np.any(read, axis=0).sum())


def _open(source: Source, scale: Scale | None) -> tuple[Table, Scale | None]:
    """Read a table, or a database as the table that it exports."""
    if not (isinstance(source, str | os.PathLike) and is_database(Path(source))):
        return read_table(source, role="ratings"), scale
    with closing(Database(Path(source))) as database, database.transaction() as sql:
        study = collected(sql)
    if study.ratings.is_empty():
        raise InputError(f"{source} holds no ratings yet.")
    table = read_table(ratings_table(study), role="ratings")
    return replace(table, name=os.fspath(source)), scale or study.scale


def _index(table: Table, column: str | None, limit: int, what: str) -> tuple[list[str], Ints]:
    """Name a column's values, and give each row's place among them."""
    if column is None:
        return [ONE_QUESTION], np.zeros(len(table), np.int32)
    names, places = categories(table.frame[table.column(column)])
    table.refuse(column, places < 0, f"where the {what} should be named.")
    if len(names) > limit:
        raise InputError(f"{table.name} has over {limit} different values of {what} in {column!r}.")
    return names, places


def _case_keys(table: Table, ids: list[str]) -> pl.Series:
    keys = keyed(table, ids).keys
    if ids[1:] or len(keys) < len(table):
        table.refuse(ids[0], table.text(ids[0]).is_null(), "where the case should be named.")
    return keys


def _ranks(values: pl.Series) -> Ints:
    return values.rank("dense").to_numpy().astype(np.int64) - 1


def _case_index(table: Table, columns: Columns) -> Ints:
    """Number the cases in the order of their keys."""
    raw = table.frame[columns.case[0]]
    if len(columns.case) == 1 and raw.dtype == pl.String and not raw.has_nulls():
        # A long table repeats each id, which needs tidying only once.
        spelling = _ranks(raw)
        with suppress(InputError):  # Raised again below, where it can count all the rows.
            keys = _case_keys(table.take(_first_rows(spelling)), columns.case)
            return _ranks(keys)[spelling]
    return _ranks(_case_keys(table, columns.case))


def _first_rows(group: Ints) -> Ints:
    """Give the first row of each group, for groups numbered from 0 without gaps."""
    first = np.empty(int(group.max()) + 1, np.int64)
    first[group[::-1]] = np.arange(len(group))[::-1]
    return first


def _read_order(table: Table, column: str, occasions: list[str]) -> Ints:
    """Rank the occasions, to tell which read votes. As text, `post` would come before `pre`."""
    numbers = spelled_numbers(pl.Series(occasions))
    if not numbers.has_nulls() and numbers.is_finite().all():
        return _ranks(numbers)
    form, *others = {re.sub("[0-9]+", "#", name.casefold()) for name in occasions}
    numbered = not others and (form.count("#") == 1 or all(map(_ISO_DATE.match, occasions)))
    if not numbered and list(map(label_meaning, occasions)) != [0, 1]:
        raise InputError(
            f"{table.name}: cannot tell which of {quoted(occasions)} in {column!r} is the first "
            "read. Number the reads 1 and 2 or, if they are different conditions, keep only one."
        )
    return np.arange(len(occasions))


def _turns(table: Table, columns: Columns, slot: Ints, coded: Coded) -> tuple[Ints, Bools]:
    """Say which read of its case, reader and finding each row is, and if it copies another row."""
    turn = np.zeros(len(table), np.int64)
    if columns.occasion:
        occasions, order = _index(table, columns.occasion, 1000, "occasion")
        reads = pl.DataFrame({"slot": slot, "order": order})
        if reads.n_unique() > reads["slot"].n_unique():
            ranks = _read_order(table, columns.occasion, occasions)
            ranked = pl.col("order").rank("dense").over("slot").cast(pl.Int64) - 1
            turn = reads.with_columns(order=ranks[order]).select(ranked).to_series().to_numpy()
            named = quoted(occasions[place] for place in ranks.argsort(kind="stable"))
            columns.notes.append(
                f"Reads are in the order of {columns.occasion!r}: {named}. Only the first votes."
            )
    place = slot * (int(turn.max()) + 1) + turn
    if np.diff(np.sort(place)).all():
        return turn, np.zeros(len(place), bool)
    group = dense_codes(place)[1]
    original = _first_rows(group)[group]
    if (differs := (coded.codes != coded.codes[:, original]).any(axis=0)).any():
        row = int(differs.argmax())
        raise table.error(
            row,
            f"row {table.rows[original[row]]} has other ratings for the same "
            f"{quoted([*columns.case, *filter(None, [columns.reader])])}. If they are different "
            "cases, name the whole key with --id, once for each column. If it is a second read, "
            "number the reads in a column named 'session'.",
        )
    return turn, original != np.arange(len(table))


def _one_row_each(table: Table, group: Ints, shared: list[str]) -> Table:
    """Keep a row for each group, with the one value that the group has in each `shared` column."""
    kept = table.take(_first_rows(group))
    if len(kept) == len(table):
        return kept
    for column in shared:
        text = table.text(column)
        both = pl.DataFrame({"text": text, "group": group})
        known = both.select(pl.col("text").drop_nulls().first().over("group")).to_series()
        table.refuse(column, (text != known).fill_null(False), "unlike another row of its case.")
        kept = replace(kept, frame=kept.frame.with_columns(known[_first_rows(group)].alias(column)))
    return kept


def read_ratings(
    source: Source, asked: Asked, scale: Scale | None, ordered: bool | None
) -> Ratings:
    """Read ratings. An unread case is a gap: it is never taken for a negative."""
    table, scale = _open(source, scale)
    columns = find_columns(table, asked)
    if not columns.case:
        numbers = pl.Series(ROW, table.rows).cast(pl.String).str.zfill(len(str(table.rows.max())))
        table, columns.case = replace(table, frame=table.frame.with_columns(numbers)), [ROW]
    again = table.find(REPEAT_RATING) if len(columns.ratings) == 1 else None
    with ThreadPoolExecutor(1) as beside:
        number = partial(_case_index, table, columns)
        numbered = beside.submit(number).result if len(table) >= _THREADED_FROM else number
        coded = code_ratings(table, [*columns.ratings, *filter(None, [again])], scale, ordered)
        readers, reader = _index(table, columns.reader, MOST_READERS, "reader")
    case = numbered()
    findings, finding = _index(table, columns.finding, 1000, "finding")
    question = case * len(findings) + finding
    turn, copied = _turns(table, columns, question * len(readers) + reader, coded)

    # The columns of ratings stand for readers in the wide layout, and for findings in the long.
    across = np.arange(len(columns.ratings))[:, None]
    if not columns.reader:
        readers, reader = columns.ratings, across
    elif columns.finding and len(columns.ratings) > 1:
        raise InputError(f"{table.name} names a finding in each row. Give one --rating column.")
    elif not columns.finding and any(key(c) not in (*ANY_USUAL, "value") for c in columns.ratings):
        findings, finding = columns.ratings, across
    shape = (len(findings), 3, int(case.max()) + 1, len(readers))
    if len(readers) > MOST_READERS or np.prod(shape) > 3 * MOST_CELLS:
        raise InputError(
            f"{table.name} has {shape[2]:,} cases, {len(readers):,} readers and {shape[0]:,} "
            f"findings. The limits are {MOST_READERS} readers and a product of {MOST_CELLS:,}."
        )
    given = coded.codes[: len(columns.ratings)]
    grid = np.full((shape[0], 2, *shape[2:]), -1, np.int32)
    used = (turn < 2) & ~copied
    rows = slice(None) if used.all() else used
    at = tuple(x[rows] if x.ndim == 1 else x for x in (finding, turn, case, reader))
    grid[at] = kept = given[:, rows]
    if again:
        grid[finding, 1, case, reader] = coded.codes[-1]

    flow = {
        "read": given.size,
        "exact copy of another row": int(copied.sum()) * len(given),
        "third or later read": int((~used & ~copied).sum()) * len(given),
        "not rated": int(np.count_nonzero(kept < 0)),
        "used": int(np.count_nonzero(kept >= 0)),
    }
    panels = {
        name: Panel(coded.options, coded.kind, coded.levels, *grid[index])
        for index, name in enumerate(findings)
    }
    cases = _one_row_each(table, case, [columns.patient] if columns.patient else [])
    extras = [*filter(None, [columns.label]), *columns.scores]
    each = _one_row_each(table, dense_codes(question)[1], extras) if extras else cases
    notes = (*table.notes, *columns.notes, _scale_note(coded))
    return Ratings(tuple(readers), panels, columns, cases, each, flow, notes)


def _scale_note(coded: Coded) -> str:
    if coded.kind == "scores":
        return f"Ratings are scores, from {coded.levels[0]:g} to {coded.levels[-1]:g}."
    if coded.kind == "grades":
        return f"Ratings are ordered grades: {' < '.join(coded.options)}."
    hint = " If they are grades, list them with --scale and add --ordered."
    return f"Ratings are classes: {quoted(coded.options)}.{hint * (len(coded.options) > 2)}"
