"""Tables with a row for each case and finding, or each case and model, made wide."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from overread.arrays import Floats
from overread.errors import InputError
from overread.tables.cells import label_meaning
from overread.tables.grid import MAX_COLUMNS
from overread.tables.grouping import categories
from overread.tables.identifiers import positions
from overread.tables.names import USUAL, key
from overread.tables.options import Repeats
from overread.tables.repeats import settle
from overread.tables.sheets import JOINT, Sheet, Step

MERGED = "merged with the same case's other rows"
MAX_CELLS = 500_000_000


def varying_column(sheet: Sheet, role: str, but: Collection[str | None]) -> str | None:
    """Find the column that says which finding or model a row is about, if the table is long."""
    table = sheet.table
    names = [*USUAL[role], *(("class", "label") if role == "finding" else ())]
    for column in filter(None, map(table.find, names)):
        if column in but or column in sheet.ids:
            continue
        values = table.values(column)
        if all(label_meaning(value) is not None for value in values) and key(column) != "model":
            continue
        plain = key(column) == role
        if not sheet.ids and plain and len(values) > 1:
            raise InputError(
                f"{table.name} has a column {column!r} but no id to tell which rows are the same "
                f"case. Name it with --id, or add --by {column!r} if each row is its own case."
            )
        if plain and (role == "finding" or len(values) > 1):
            return column
        pairs = pl.DataFrame([sheet.keys.alias("id"), table.frame[column].alias("what")])
        if sheet.has_repeats and pairs.n_unique() > sheet.keys.n_unique():
            return column
    return None


def split_by_model(sheet: Sheet, column: str) -> dict[str, Sheet]:
    """Give each model its own rows."""
    text = sheet.table.text(column)
    sheet.table.refuse(column, text.is_null(), "so the row belongs to no model. Fill it in.")
    names, codes = categories(text)
    # Rows left out earlier belong to no model in particular, so the first accounts for them.
    return {
        name: replace(sheet.take(codes == i), steps=() if i else sheet.steps)
        for i, name in enumerate(names)
    }


def widened(
    sheet: Sheet, finding: str, values: Floats, drop: Collection[str], policy: Repeats | None
) -> tuple[Sheet, list[str]]:
    """Make one row a case, with a column of `values` for each finding. Also name those columns."""
    names, slots = categories(sheet.table.frame[finding])
    sheet, values, slots = (
        sheet.without(slots < 0, "no finding named"),
        values[slots >= 0],
        slots[slots >= 0],
    )
    distinct = sheet.keys.unique()
    if len(names) > MAX_COLUMNS or len(names) * len(distinct) > MAX_CELLS:
        raise InputError(f"{sheet.table.name}: column {finding!r} names too many findings.")
    cases, kept = positions(sheet.keys, distinct), sheet
    taken = np.zeros((len(names), len(distinct)), dtype=bool)
    taken[slots, cases] = True
    if np.count_nonzero(taken) < len(cases):
        pairs = sheet.keys.cast(pl.String) + JOINT + pl.Series(names).gather(slots)
        by_pair = replace(sheet, keys=pairs, ids=(*sheet.ids, finding))
        kept, settled = settle(by_pair, {"": values}, policy)
        at = np.searchsorted(sheet.table.rows, kept.table.rows)
        cases, slots, values = cases[at], slots[at], settled[""]
    # Each case keeps the row of its first finding, so that row order cannot matter.
    first = slots == taken.argmax(axis=0)[cases]
    keys, table = distinct.gather(cases[first]), kept.table.take(first)
    wide = np.full((len(names), len(distinct)), np.nan)
    wide[slots, cases] = values
    wide = wide.take(cases[first], axis=1)
    clashing = [c for c in table.frame.columns if key(c) in set(map(key, names))]
    frame = table.frame.drop(finding, *drop, *clashing, strict=False)
    frame = pl.DataFrame([*frame, *(pl.Series(n, c) for n, c in zip(names, wide, strict=True))])
    merged = [] if first.all() else [Step(MERGED, kept.table.rows[~first])]
    return Sheet(replace(table, frame=frame), keys, sheet.ids, (*kept.steps, *merged)), names
