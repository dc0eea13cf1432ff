"""Telling what each column of a ratings table is for, in the wide layout or the long one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np

from overread.errors import InputError
from overread.tables import cells
from overread.tables.identifiers import has_ids, stated_ids
from overread.tables.names import ANY_USUAL, key, natural, words
from overread.tables.reading import Table
from overread.words import quoted

_READER_WORD = re.compile(
    r"(reader|rater|radiologist|observer|annotator|expert|doctor|grader|judge|coder|clinician"
    r"|pathologist|sonographer|resident|reviewer)\d*|(r|rad|dr|obs)\d+|dr|rad"
)
_NUMBERED_READER = re.compile(rf"\b(?:{_READER_WORD.pattern})(?:(?<=\d)| \d+| [a-z])\b")
MODEL_WORD = re.compile(r"(ai|model|algorithm|cad|cnn|prediction|pred)\d*")
_READER_COLUMNS = ("observer", "coder", "grader", "reader name", "rater name", "worker")
# These tell apart the cases of one exam, which are not independent.
_PARTS = ("side", "laterality", "eye", "breast", "view")
_OCCASIONS = ("repeat", "session", "occasion", "round", "attempt", "replicate")
_ABOUT = ("comment", "comments", "note", "notes", "status", "seconds", "age", "sex", "site")
REPEAT_RATING = "repeat_rating"


@dataclass(frozen=True)
class Asked:
    """The user's options that name columns. Readers, ratings and scores may be patterns.

    `separate` holds `truth` and `predictions` where they are in files of their own.
    """

    id: Sequence[str] = ()
    patient: str | None = None
    reader: Sequence[str] = ()
    rating: Sequence[str] = ()
    label: str | None = None
    score: Sequence[str] = ()
    separate: frozenset[str] = frozenset()


@dataclass
class Columns:
    """The role of each column. `reader` is set in the long layout only.

    `ratings` has a column a reader in the wide layout, and a column a finding in the long one.
    `exam` is the part of `case` that groups cases when no patient is known.
    """

    case: list[str]
    exam: list[str]
    patient: str | None
    label: str | None
    scores: list[str]
    ratings: list[str]
    reader: str | None = None
    finding: str | None = None
    occasion: str | None = None
    notes: list[str] = field(default_factory=list)


def _first(table: Table, names: Sequence[str]) -> str | None:
    return next(filter(None, map(table.find, names)), None)


def _matching(table: Table, patterns: Sequence[str]) -> list[str]:
    found: list[str] = []
    for pattern in patterns:
        hits = [c for c in table.frame.columns if fnmatchcase(c.casefold(), pattern.casefold())]
        found += hits if "*" in pattern and hits else [table.column(pattern)]
    return list(dict.fromkeys(found))


def named_like(columns: Sequence[str], word: re.Pattern[str]) -> list[str]:
    return [c for c in columns if any(word.fullmatch(part) for part in words(c))]


def _reader_column(table: Table, asked: Asked) -> str | None:
    """Find the column of readers' names, which makes the layout long."""
    named = _matching(table, asked.reader)
    if named:
        return named[0] if len(named) == 1 else None
    return table.usual("reader") or _first(table, _READER_COLUMNS)


def _case_columns(table: Table, asked: Asked, within: list[str]) -> list[str]:
    """Find the key. A side or view joins it if the id repeats `within` a reader and finding."""
    if asked.id and (has_ids(table, asked.id) or len(asked.id) > 1 or not asked.separate):
        return list(stated_ids(table, asked.id))
    named = table.usual("id") or _first(table, ("item", "unit", "units"))
    if not (found := named or table.usual("patient")):
        return []
    case = [found]

    def repeats() -> bool:
        return table.frame.select(*case, *within).is_duplicated().any()

    for part in filter(None, map(table.find, _PARTS)):
        if repeats():
            case.append(part)
    # A patient with several rows and no other id has several cases.
    return case if named or within or not repeats() else []


def find_columns(table: Table, asked: Asked) -> Columns:
    """Give each column its role."""
    own_label, own_scores = "truth" not in asked.separate, "predictions" not in asked.separate
    reader = _reader_column(table, asked)
    finding = table.usual("finding")
    occasion = _first(table, _OCCASIONS)
    within = [column for column in (reader, finding, occasion) if column]
    case = _case_columns(table, asked, within)
    parts = [column for column in case if key(column) in _PARTS]
    exam = [column for column in case if column not in parts] if parts else []
    patient = table.usual("patient")
    if asked.patient:
        patient = table.find(asked.patient) if asked.separate else table.column(asked.patient)
    label = table.column(asked.label) if asked.label and own_label else None
    columns = Columns(case, exam, patient, label, [], [], reader, finding, occasion)
    columns.scores = _matching(table, asked.score) if own_scores else []

    taken = {*case, *within, patient, label, *columns.scores, table.find(REPEAT_RATING)}
    free = [c for c in table.frame.columns if c not in taken and table.frame[c].count()]
    columns.ratings = _long(table, asked, free) if reader else _wide(table, asked, free)
    free = [column for column in free if column not in columns.ratings]
    if own_label and not label and (usual := table.usual("label")) in free:
        columns.label = usual
    if own_scores and not asked.score:
        usual_score = [column for column in free if column == table.usual("score")]
        columns.scores = named_like(free, MODEL_WORD) or usual_score
    if reader and not case:
        raise InputError(f"{table.name} has no column that names the case. Name it with --id.")
    unused = [c for c in free if c not in (columns.label, *columns.scores) and key(c) not in _ABOUT]
    columns.notes = _described(columns, unused)
    return columns


def _unexplained(free: Sequence[str]) -> list[str]:
    usual = {*ANY_USUAL, *_ABOUT, *_PARTS}
    return [c for c in free if key(c) not in usual and not named_like([c], MODEL_WORD)]


def _long(table: Table, asked: Asked, free: list[str]) -> list[str]:
    if asked.rating:
        return _matching(table, asked.rating)
    for usual in (table.usual("rating"), table.find("value"), table.usual("score")):
        if usual in free:
            return [usual]
    found = _unexplained(free) or [c for c in free if c == table.usual("label")]
    if not found:
        raise InputError(f"{table.name} has no column of ratings. Name it with --rating.")
    _require_one_scale(table, found, "--rating")
    return found


def _wide(table: Table, asked: Asked, free: list[str]) -> list[str]:
    found = _matching(table, asked.reader)
    if not found:
        found = [c for c in named_like(free, _READER_WORD) if not named_like([c], MODEL_WORD)]
        found = found if len(found) > 1 else _unexplained(free)
        _require_one_each(table, found)
        _require_one_scale(table, found, "--reader")
    if len(found) < 2:
        raise InputError(
            f"{table.name} needs a column for each of two or more readers, or the columns case, "
            f"reader and rating. It has {quoted(table.frame.columns)}. Name them with --reader."
        )
    return sorted((table.column(column) for column in found), key=natural)


def _require_one_each(table: Table, columns: list[str]) -> None:
    """Refuse to take `reader1_effusion` and `reader1_mass` for two readers."""
    seen: dict[str, str] = {}
    for column in columns:
        who = _NUMBERED_READER.search(" ".join(words(column)))
        if who and (other := seen.setdefault(who[0].replace(" ", ""), column)) != column:
            raise InputError(
                f"{table.name}: {other!r} and {column!r} seem to be one reader's. Choose one "
                "column for each reader, as in --reader '*_effusion'."
            )


def _require_one_scale(table: Table, columns: list[str], option: str) -> None:
    """Refuse to take a column, such as an age or a name, whose values are unlike the others'."""
    if len(columns) < 2:
        return
    values = {c: table.text(c).drop_nulls().head(5000).str.to_lowercase() for c in columns}
    numbers = {c: cells.spelled_numbers(v).drop_nulls().to_numpy() for c, v in values.items()}
    for column in columns:
        mine, others = values[column], [c for c in columns if c != column]
        if 2 * len(numbers[column]) > len(mine):
            theirs = np.concatenate([numbers[c] for c in others])
            low, high = (theirs.min(), theirs.max()) if len(theirs) else (np.nan, np.nan)
            slack = max(high - low, 1)
            alike = low - slack <= np.median(numbers[column]) <= high + slack
        else:
            alike = mine.is_empty() or any(mine.is_in(values[c].implode()).any() for c in others)
        if not alike:
            raise InputError(
                f"{table.name}: {quoted(columns)} do not all hold ratings on one scale; see "
                f"{column!r}. Name the columns of ratings with {option}, and the case with --id."
            )


def _described(columns: Columns, unused: list[str]) -> list[str]:
    if columns.reader:
        layout = f"Readers are named in {columns.reader!r}, with ratings in"
    else:
        layout = "Each reader has a column:"
    said = {
        f"{layout} {quoted(columns.ratings)}.": True,
        f"A case is known by {quoted(columns.case)}.": columns.case,
        f"The reference standard is {columns.label!r}.": columns.label,
        f"Models' scores are in {quoted(columns.scores)}.": columns.scores,
        f"Columns not used: {quoted(unused)}.": unused,
    }
    return [sentence for sentence, applies in said.items() if applies]
