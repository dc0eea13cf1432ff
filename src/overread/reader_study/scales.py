"""From the cells of a ratings table to codes on a scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from overread.arrays import Array, Floats, Ints
from overread.errors import InputError
from overread.rating.panel import Kind
from overread.rating.scale import MOST_OPTIONS, Scale
from overread.tables import cells
from overread.tables.grouping import categories
from overread.tables.identifiers import sorted_codes
from overread.tables.reading import Table
from overread.words import quoted

_NOT_RATED = r"(?i)^(can.?not rate|can't rate|not rated|not read|unread|unrated|skipped|[.?]|#\S+)$"
_DASH = r"^[-\u2013\u2014]+$"
# Whole numbers that span more steps than this are scores, such as a percentage.
_MOST_GRADES = 11


@dataclass(frozen=True)
class Coded:
    """The scale found, and codes with a row for each column read; -1 marks a gap."""

    options: tuple[str, ...]
    kind: Kind
    levels: Floats
    codes: Ints


@dataclass(frozen=True)
class _Cells:
    """Several columns end to end, so that they get one scale."""

    table: Table
    columns: Sequence[str]

    def text(self, options: Sequence[str] = ()) -> pl.Series:
        """Give the cells as text, null where they say that there is no rating and are no option."""
        text = pl.concat([self.table.text(column).alias("") for column in self.columns])
        if options and text.has_nulls():  # An option may be spelled like an empty cell, as N/A is.
            raw = pl.concat([self.table.frame[c].cast(pl.String).alias("") for c in self.columns])
            text = raw.zip_with(raw.is_in(list(options)).fill_null(False), text)
        values = text.drop_nulls().unique()
        values = values.filter(~values.is_in(list(options)))
        gaps = values.str.contains(_NOT_RATED)
        if "+" not in values:  # Beside a plus, a dash is a rating.
            gaps |= values.str.contains(_DASH)
        return text.replace(values.filter(gaps), None) if gaps.any() else text

    def refuse(self, wrong: pl.Series | Array, problem: str) -> None:
        for column, mask in zip(self.columns, self.shaped(np.asarray(wrong)), strict=True):
            self.table.refuse(column, mask, problem)

    def shaped(self, values: Array) -> Array:
        return values.reshape(len(self.columns), -1)


def code_ratings(
    table: Table, columns: Sequence[str], scale: Scale | None, ordered: bool | None
) -> Coded:
    """Code the columns on the given scale, or on the one that their values imply."""
    source = _Cells(table, columns)
    if scale is not None:
        return _on_scale(source, scale)
    raw = [table.frame[column] for column in columns]
    plain = [column.cast(pl.Float64, strict=False) for column in raw]
    if all(a.null_count() == b.null_count() for a, b in zip(raw, plain, strict=True)):
        return _from_numbers(source, np.concatenate([c.to_numpy() for c in plain]), ordered)
    text = source.text()
    numbers = cells.spelled_numbers(text)
    words = (numbers.is_null() & text.is_not_null()).to_numpy()
    if words.sum() > numbers.count():
        return _from_words(source, text, ordered)
    words = words & ~(cells.is_empty(text) | cells.is_failure(text)).to_numpy()
    source.refuse(
        words,
        "among ratings that are numbers. Correct it, or list the ratings in order, "
        "as in --scale 1,2,3,4a,4b,5 --ordered.",
    )
    return _from_numbers(source, numbers.to_numpy(), ordered)


def _on_scale(source: _Cells, scale: Scale) -> Coded:
    text = source.text(scale.options)
    places = {cells.value_key(option): place for place, option in enumerate(scale.options)}
    values = text.drop_nulls().unique()
    new = pl.Series([places.get(cells.value_key(value), -2) for value in values], dtype=pl.Int32)
    codes = text.replace_strict(values, new, default=-1, return_dtype=pl.Int32).to_numpy()
    source.refuse(codes == -2, f"which is not on the scale {scale}. Correct it or leave it empty.")
    levels = np.arange(len(scale.options), dtype=np.float64)
    kind: Kind = "grades" if scale.ordered else "classes"
    return Coded(scale.options, kind, levels, source.shaped(codes))


def _from_words(source: _Cells, text: pl.Series, ordered: bool | None) -> Coded:
    if text.n_unique() > 20 * MOST_OPTIONS or len((found := categories(text))[0]) > MOST_OPTIONS:
        raise InputError(
            f"{source.table.name} has more than {MOST_OPTIONS} different ratings in "
            f"{quoted(source.columns)}. Name the right columns with --reader and --rating."
        )
    names, codes = found
    if ordered:
        raise InputError(
            f"The order of {quoted(names)} is not known. List them in it with --scale."
        )
    return Coded(tuple(names), "classes", np.arange(len(names), dtype=float), source.shaped(codes))


def _from_numbers(source: _Cells, numbers: Floats, ordered: bool | None) -> Coded:
    source.refuse(np.isinf(numbers), "which is not finite.")
    missing, ranked = np.isnan(numbers), np.sort(numbers)
    ranked = ranked[: len(ranked) - np.count_nonzero(missing)]
    levels = ranked[np.diff(ranked, prepend=-np.inf) > 0] + 0.0
    if not len(levels):
        raise InputError(f"{source.table.name} has no rating in {quoted(source.columns)}.")
    whole = bool((levels == levels.round()).all())
    if whole and 3 < len(levels) <= _MOST_GRADES:
        _refuse_outliers(source, numbers, levels)
    # In labels of 1, 0 and -1, the last means uncertain: it is not below 0.
    unordered = len(levels) < 3 or levels.tolist() == [-1, 0, 1]
    kind: Kind = "scores"
    if ordered is False or (ordered is None and unordered):
        kind = "classes"
        if len(levels) > MOST_OPTIONS:
            raise InputError(f"{len(levels):,} different ratings are too many to be --unordered.")
    elif whole and levels[-1] - levels[0] < _MOST_GRADES:
        kind, levels = "grades", np.arange(levels[0], levels[-1] + 1)
    places = numbers - levels[0] if kind == "grades" else _places(numbers, levels)
    codes = np.where(missing, -1, places).astype(np.int32)
    options = () if kind == "scores" else tuple(f"{level:.12g}" for level in levels)
    return Coded(options, kind, levels, source.shaped(codes))


def _places(numbers: Floats, levels: Floats) -> Ints:
    if len(levels) < 1000:
        return levels.searchsorted(numbers)
    # Among many levels, one sort is much quicker than a search for each number.
    return sorted_codes(pl.Series(numbers))


def _refuse_outliers(source: _Cells, numbers: Floats, levels: Floats) -> None:
    """Refuse a code for "not rated", such as 99 or -9, which would swamp a weighted kappa."""
    for odd, rest in ((levels[-1], levels[:-1]), (levels[0], levels[1:])):
        if (np.diff(rest) == 1).all() and np.abs(rest - odd).min() >= max(len(rest) - 1, 4):
            source.refuse(
                numbers == odd,
                f"far from the other ratings ({rest[0]:g} to {rest[-1]:g}). Leave unread cases "
                "empty or, if it is a rating, list the ratings with --scale.",
            )
