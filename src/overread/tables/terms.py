"""Cells that list findings, as in `Effusion|Mass`."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from overread.arrays import Bools, Ints
from overread.tables import cells
from overread.tables.cohort import UNKNOWN
from overread.tables.grouping import categories
from overread.tables.identifiers import positions
from overread.tables.vocabulary import Vocabulary

_BRACKETS = r"^[\[({].*[\])}]$"


@dataclass(frozen=True)
class Terms:
    """The findings that each row lists, stored once for each different cell."""

    names: list[str]
    cells_with: dict[str, Ints]
    cell: Ints
    blank: Bools

    def labels(self, name: str) -> NDArray[np.int8]:
        """Give 1 where a row lists the finding, 0 where it does not, unknown where it is blank."""
        present = np.isin(self.cell, self.cells_with.get(name, []), kind="table")
        return np.where(self.blank, UNKNOWN, present).astype(np.int8)


def separator(values: Iterable[str], known: Callable[[str], object]) -> str | None:
    """Find what separates findings in a column's different cells, if any cell lists several.

    A comma or semicolon may be part of a name, so it separates only parts that are `known`
    findings or that fill cells of their own.
    """
    text = pl.Series(list(values), dtype=pl.String)
    if text.str.contains("|", literal=True).any():
        return "|"
    if len(text) and text.str.contains(_BRACKETS).all():
        return ","
    whole = set(map(cells.value_key, text))
    for mark in ";,\n":
        for cell in text.filter(text.str.contains(mark, literal=True)):
            named = [p for p in cell.split(mark) if known(p) or cells.value_key(p) in whole]
            if len(named) > 1 and not known(cell) and not cell.replace(mark, "").isdecimal():
                return mark
    return None


def read_terms(
    text: pl.Series,
    mark: str,
    vocabulary: Vocabulary,
    *,
    also: Iterable[str] = (),
    implied: Callable[[str], Iterable[str]] | None = None,
) -> Terms:
    """Split cells into whole terms. Synonyms are one term, and a term counts for its parents.

    `also` names findings that the dataset covers even if no row lists them. `implied` takes the
    place of the vocabulary's hierarchy.
    """
    distinct = text.drop_nulls().unique().sort()
    bare = distinct.str.replace(r"^[\[({](.*)[\])}]$", "${1}")
    pairs = pl.DataFrame({"term": bare.str.split(mark)}).with_row_index("cell")
    pairs = pairs.explode("term", empty_as_null=False)
    pairs = pairs.with_columns(pl.col("term").str.strip_chars(" \t'\"")).filter(
        pl.col("term") != ""
    )
    pairs = _split_further(pairs, vocabulary)
    spellings, codes = categories(pairs["term"])
    named: dict[str, str] = {}
    for name in (*also, *spellings):
        named.setdefault(vocabulary.identity(name), name)
    order = np.argsort(codes, kind="stable")
    groups = np.split(pairs["cell"].to_numpy()[order], np.cumsum(np.bincount(codes))[:-1])
    found: dict[str, list[Ints]] = {}
    for spelling, group in zip(spellings, groups, strict=False):
        above = (implied or vocabulary.ancestors)(spelling)
        for identity in {vocabulary.identity(name) for name in (spelling, *above)} & named.keys():
            found.setdefault(named[identity], []).append(group.astype(np.int64))
    cell = positions(text, distinct)
    blank = np.append(cells.is_empty(distinct) & (distinct.str.to_lowercase() != "none"), True)
    cells_with = {name: np.concatenate(groups) for name, groups in found.items()}
    return Terms(list(named.values()), cells_with, cell, blank[cell])


def _split_further(pairs: pl.DataFrame, vocabulary: Vocabulary) -> pl.DataFrame:
    """Split the terms in which somebody used another separator than the rest of the column."""
    terms = pairs["term"].unique()
    whole = set(map(cells.value_key, terms))
    split = {}
    for term in terms.filter(terms.str.contains("[;,\n]")):
        pieces = [piece.strip() for piece in re.split("[;,\n]", term) if piece.strip()]
        known = all(vocabulary.finding(p) or cells.value_key(p) in whole for p in pieces)
        if pieces and known and not vocabulary.finding(term):
            split[term] = "|".join(pieces)
    if not split:
        return pairs
    pairs = pairs.with_columns(pl.col("term").replace(split).str.split("|"))
    return pairs.explode("term", empty_as_null=False)
