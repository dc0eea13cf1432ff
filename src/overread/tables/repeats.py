"""Rows with the same id, which count once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from overread.arrays import Array, Floats, Ints
from overread.errors import InputError
from overread.tables.options import Repeats
from overread.tables.reading import Table
from overread.tables.sheets import Sheet, shown_ids


def settle(
    sheet: Sheet, values: Mapping[str, Array], policy: Repeats | None, *, same: Sequence[str] = ()
) -> tuple[Sheet, dict[str, Array]]:
    """Keep one row for each id, and give the values of those rows.

    A row with a result takes the place of one with none (all NaN). Rows that disagree in their
    values, or in the columns `same`, are an error unless `policy` says what to do.
    """
    if not sheet.has_repeats:
        return sheet, dict(values)
    at = sheet.repeated()
    matrix = np.column_stack([column[at] for column in values.values()]).astype(np.float64)
    empty = np.asarray(np.isnan(matrix).all(axis=1))
    order, starts = _best_first(sheet, at, empty, policy)
    at, matrix, empty = at[order], matrix[order], empty[order]
    group = np.cumsum(starts) - 1
    first = np.flatnonzero(starts)[group]
    differs = ~empty & ~(
        (matrix == matrix[first]) | np.isnan(matrix) & np.isnan(matrix[first])
    ).all(1)
    if differs.any() and policy is None:
        raise _disagreement(sheet, at[first][differs], at[differs], "results")
    for column in same:
        text = sheet.table.text(column)
        if (other := (text.gather(at) != text.gather(at[first])).fill_null(False).to_numpy()).any():
            raise _disagreement(sheet, at[first][other], at[other], repr(column))
    values = dict(values)
    if policy in ("mean", "max"):
        for name, combined in zip(values, _combined(matrix, starts, policy).T, strict=True):
            values[name] = values[name].astype(np.float64)
            values[name][at[starts]] = combined
    disputed = np.isin(group, group[differs])
    reasons = np.zeros(len(sheet.keys), dtype=np.int8)
    reasons[at[~starts]] = np.where(disputed[~starts], 2, 1)
    if policy == "drop":
        reasons[at[disputed]] = 2
    outcome = "all left out" if policy == "drop" else f"the {policy} is used"
    sheet = sheet.without(reasons == 1, "repeated row")
    sheet = sheet.without(reasons[reasons != 1] == 2, f"repeated id, rows differ ({outcome})")
    return sheet, {name: column[reasons == 0] for name, column in values.items()}


def _best_first(sheet: Sheet, at: Ints, empty: Array, policy: Repeats | None) -> tuple[Ints, Array]:
    """Order repeated rows by id with the one to keep first, and mark where each id starts."""
    table = sheet.table.take(at)
    ranks = [sheet.keys.gather(at), pl.Series(empty)]
    if policy in ("first", "last"):
        sign = 1 if policy == "first" else -1
        ranks += [sign * rank for rank in (*_times(table), pl.Series(table.rows))]
    else:
        ranks += table.frame.get_columns()  # Content decides, so that row order cannot.
    frame = pl.DataFrame({str(i): rank for i, rank in enumerate(ranks)})
    order = frame.select(pl.arg_sort_by(frame.columns, nulls_last=True)).to_series()
    return order.to_numpy().astype(np.int64), ranks[0].gather(order).is_first_distinct().to_numpy()


def _times(table: Table) -> list[pl.Series]:
    from overread.tables.times import read_times

    column = table.usual("time")
    return [] if column is None else [read_times(table, column).to_physical()]


def _combined(matrix: Floats, starts: Array, policy: Repeats | None) -> Floats:
    edges = np.flatnonzero(starts)
    if policy == "max":
        return np.fmax.reduceat(matrix, edges)
    known = ~np.isnan(matrix)
    with np.errstate(invalid="ignore"):
        sums: Floats = np.add.reduceat(np.where(known, matrix, 0), edges)
        return sums / np.add.reduceat(known.astype(np.float64), edges)


def _disagreement(sheet: Sheet, firsts: Ints, seconds: Ints, what: str) -> InputError:
    table = sheet.table
    a, b = sorted((int(firsts[0]), int(seconds[0])))
    part = replace(sheet, keys=sheet.keys.head(50_000))
    others = table.frame.head(50_000).drop(sheet.ids, strict=False)
    completing = [
        column.name
        for column in others
        if column.n_unique() <= len(part.keys) / 2
        and pl.DataFrame({"a": part.keys, "b": column}).n_unique() == len(part.keys)
    ]
    fuller = " ".join(f"--id {name!r}" for name in (*sheet.ids, *completing[:1]))
    fuller += "" if completing else " --id COL"
    remedy = f"If they are different cases, name every column that identifies one: {fuller}."
    if what == "results":
        remedy += (
            " If not, correct the file or choose with --repeats first, last or drop "
            "(or, for scores, mean or max)."
        )
    return table.error(
        b,
        f"id {shown_ids(sheet.keys[b : b + 1])[0]!r} is also in row {table.rows[a]}, "
        f"and the rows differ in their {what}. {remedy}",
    )
