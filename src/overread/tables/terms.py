"""Cells that list findings, as in `Effusion|Mass`."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from overread.arrays import Ints
from overread.tables import cells
from overread.tables.cohort import UNCERTAIN, UNKNOWN
from overread.tables.grouping import merged_spellings
from overread.tables.names import key
from overread.tables.vocabulary import Vocabulary


@dataclass(frozen=True)
class Terms:
    """The findings that each row lists, stored once for each different cell.

    `unlisted` gives each different cell's label for the findings that it does not name.
    """

    names: list[str]
    cells_with: dict[str, list[int]]
    cell: Ints
    unlisted: NDArray[np.int8]

    def labels(self, name: str) -> NDArray[np.int8]:
        """Give 1 where a row lists the finding, and otherwise 0, uncertain or unknown."""
        by_cell = self.unlisted.copy()
        by_cell[self.cells_with.get(name, [])] = 1
        return by_cell.take(self.cell)


def _is_bracketed(cell: str) -> bool:
    return cell.startswith(("[", "(", "{")) and cell.endswith(("]", ")", "}"))


def separator(values: Collection[str], known: Callable[[str], object]) -> str | None:
    """Find what separates findings in a column's different cells, if any cell lists several.

    A comma or semicolon may be part of a name, so it separates only parts that are `known`
    findings or that fill cells of their own.
    """
    if any("|" in cell for cell in values):
        return "|"
    if values and all(map(_is_bracketed, values)):
        return ","
    whole = set(map(cells.value_key, values))
    for mark in ";,\n":
        for cell in (cell for cell in values if mark in cell):
            named = [p for p in cell.split(mark) if known(p) or cells.value_key(p) in whole]
            if len(named) > 1 and not known(cell) and not cell.replace(mark, "").isdecimal():
                return mark
    return None


def read_terms(
    column: pl.Series,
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
    texts, cell = cells.factorized(column)
    listing = _cells_by_term(texts, mark, vocabulary)
    unlisted = np.array([0 if text else UNKNOWN for text in texts], dtype=np.int8)
    doubts = {term: doubt for term in listing if (doubt := _doubt(term))}
    for term, doubt in doubts.items():
        unlisted[listing.pop(term)] = doubt
    # Beside a finding, such a word says nothing of the other findings.
    for places in listing.values() if doubts else ():
        unlisted[places] = 0
    spellings, place = merged_spellings({term: len(at) for term, at in listing.items()})
    named: dict[str, str] = {}
    for name in (*also, *spellings):
        named.setdefault(vocabulary.identity(name), name)
    cells_with: dict[str, list[int]] = {}
    for term, places in listing.items():
        spelling = spellings[place[term]]
        above = (implied or vocabulary.ancestors)(spelling)
        for identity in {vocabulary.identity(name) for name in (spelling, *above)} & named.keys():
            cells_with.setdefault(named[identity], []).extend(places)
    return Terms(list(named.values()), cells_with, cell, unlisted)


def _doubt(term: str) -> int | None:
    """Give the label that a word such as `uncertain` or `not read` stands for."""
    meaning = cells.label_meaning(term)
    return meaning if meaning in (UNCERTAIN, UNKNOWN) and key(term) != "none" else None


def _cells_by_term(
    texts: list[str | None], mark: str, vocabulary: Vocabulary
) -> dict[str, list[int]]:
    """List the cells that hold each term."""
    written: dict[str, list[int]] = defaultdict(list)
    for place, text in enumerate(texts):
        for term in (text[1:-1] if _is_bracketed(text) else text).split(mark) if text else ():
            written[term].append(place)
    whole = set(map(cells.value_key, written))
    listing: dict[str, list[int]] = defaultdict(list)
    for term, places in written.items():
        for piece in _split_further(term.strip(" \t\r\n'\""), whole, vocabulary):
            listing[piece] += places
    return listing


def _split_further(term: str, whole: set[str], vocabulary: Vocabulary) -> list[str]:
    """Split a term in which somebody used another separator than the rest of the column."""
    pieces = [piece.strip() for piece in re.split("[;,\n]", term) if piece.strip()]
    known = all(vocabulary.finding(p) or cells.value_key(p) in whole for p in pieces)
    return pieces if known and not vocabulary.finding(term) else [term]
