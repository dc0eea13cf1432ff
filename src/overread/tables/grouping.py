"""Subgroups from a column, from bands of a number, or from an intersection of these."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import compress, pairwise

import numpy as np
import polars as pl

from overread.arrays import Floats, Ints
from overread.errors import InputError
from overread.tables import cells
from overread.tables.cohort import MISSING_GROUP, Grouping
from overread.tables.names import USUAL, key, natural, words
from overread.tables.reading import Table
from overread.words import plural

MAX_GROUPS = 500
OLDEST = 120
_AGE = r"(?i)^(?:>=?|\u2265)?\s*(\d+(?:[.,]\d+)?)\s*\+?\s*(?:([ymwd])[a-z. /]*)?$"
_YEARS = {"y": 1.0, "m": 12.0, "w": 365.25 / 7, "d": 365.25}
_ALSO_CALLED = {
    "age": ("patient age", "age years", "age in years"),
    "sex": ("patient sex", "gender", "patient gender", "PatientSex_DICOM"),
    "view": ("view position", "projection", "AP/PA"),
}
_SEXES = {"female": "f", "male": "m", "u": "unknown"}
_PERSONAL = ("name", "patientname", "lastname", "surname", "dob", "birthdate", "dateofbirth")
_IDENTIFIERS = frozenset({*USUAL["id"], *USUAL["patient"], *_PERSONAL}) - {"study", "exam", "case"}


def spec_columns(spec: str, known: Collection[str] = ()) -> list[tuple[str, list[float]]]:
    """Split `A*B:CUT,CUT` into columns and their cuts. A name in `known` is never split."""
    parsed: list[tuple[str, list[float]]] = []
    for part in [spec] if spec in known else spec.split("*"):
        name, colon, listed = part.rpartition(":")
        if not colon or part.strip() in known:
            parsed.append((part.strip(), []))
            continue
        try:
            cuts = [float(cut) for cut in listed.split(",")]
        except ValueError:
            cuts = [math.nan]
        if not all(map(math.isfinite, cuts)) or any(a >= b for a, b in pairwise(cuts)):
            raise InputError(
                f"The cuts in {spec!r} must be rising numbers between commas, as in 'age:18,65'."
            )
        parsed.append((name.strip(), cuts))
    return parsed


def spellings(name: str) -> tuple[str, ...]:
    """List the names that a column to group by may have: `age` also finds `Patient Age`."""
    return (name, *_ALSO_CALLED.get(key(name), ()))


def grouped_column(name: str, tables: Sequence[Table]) -> tuple[Table, str] | None:
    """Find the table and column that a name in a grouping means."""
    places = ((table, table.find(other)) for other in spellings(name) for table in tables)
    return next(((table, column) for table, column in places if column), None)


def label_identity(label: str) -> str:
    """Give a text that is equal for subgroup labels that differ only in spelling."""
    pairs = (part.partition("=") for part in label.split(" & "))
    return "&".join(f"{key(name)}={_value_identity(name, value)}" for name, _, value in pairs)


def _value_identity(column: str, value: str) -> str:
    reduced = cells.value_key(value)
    is_sex = reduced in _SEXES and key(column) in map(key, spellings("sex"))
    return _SEXES[reduced] if is_sex else reduced


def holder(name: str, tables: Sequence[Table]) -> Table:
    """Give the first table that has a column, or else the first, whose error lists its columns."""
    return next((table for table in tables if table.find(name)), tables[0])


def grouping(
    table: Table,
    spec: str,
    *,
    identifiers: Collection[str | None] = (),
    allow_identifiers: bool = False,
    beside: Sequence[Table] = (),
) -> Grouping:
    """Partition a table's rows by `COL`, `COL:CUT,CUT` or `A*B`.

    Labels read `sex=F`; `age=<18`, `age=18 to <65`, `age=65+`; `sex=F & view=AP`. Rows with no
    value form the group `COL=missing`, which comes last. Only groups that have rows are listed.

    Parameters
    ----------
    identifiers
        The columns in use as case or patient ids.
    allow_identifiers
        Otherwise those columns, columns with an identifier's usual name and columns with a
        different value in most rows are refused, since labels reach shared files.
    beside
        Tables with the same cases in the same order, for columns that `table` lacks.
    """
    tables = [table, *beside]
    labels, index, notes = [""], np.zeros(len(table), dtype=np.int64), []
    for name, cuts in spec_columns(spec, [c for t in tables for c in t.frame.columns]):
        table, column = grouped_column(name, tables) or (tables[0], tables[0].column(name))
        if key(column) != key(name):
            notes.append(f"{name!r} is read from {column!r}.")
        named = column in identifiers or key(column) in _IDENTIFIERS
        if cuts:
            values, codes, note = _bands(table, column, cuts)
            notes += note
        else:
            values, codes = _known_categories(table.frame[column])
        if not allow_identifiers and (named or len(values) > max(20, len(table) / 2)):
            raise InputError(
                f"Column {column!r} of {table.name} identifies cases or patients, and subgroup "
                f"names appear in shared files. Choose another, or band a number: '{column}:18,65'."
            )
        if MISSING_GROUP not in values:
            values.append(MISSING_GROUP)
        codes = np.where(codes < 0, values.index(MISSING_GROUP), codes)
        index = index * len(values) + codes
        present = np.bincount(index) > 0
        found, index = np.flatnonzero(present), (present.cumsum() - 1)[index]
        if len(found) > MAX_GROUPS:
            raise InputError(
                f"{spec!r} makes {len(found):,} subgroups; the limit is {MAX_GROUPS}. "
                f"Band a number with cuts, as in '{column}:18,65'."
            )
        pairs = (divmod(int(code), len(values)) for code in found)
        labels = [f"{labels[a]} & {name}={values[b]}".removeprefix(" & ") for a, b in pairs]
    return Grouping(tuple(labels), index.astype(np.int32), tuple(notes))


def _known_categories(column: pl.Series) -> tuple[list[str], Ints]:
    """Do as `categories`, but take `Unknown`, a dash and the like for an empty cell."""
    values, codes = categories(column)
    meanings = cells.meanings(values)
    spelled = pl.Series([_value_identity(column.name, value) for value in values], dtype=pl.String)
    # `None` is a common grade, and a dash beside a plus is a minus.
    empty = cells.is_empty(pl.Series(values, dtype=pl.String)) | (spelled == "unknown")
    known = [
        not lacking or key(value) == "none" or meanings[value] == 0
        for value, lacking in zip(values, empty, strict=True)
    ]
    places = np.append(np.where(known, np.cumsum(known, dtype=np.int32) - 1, -1), -1)
    return list(compress(values, known)), places.take(codes)


def categories(column: pl.Series) -> tuple[list[str], Ints]:
    """List a column's values in natural order, and give each row's place there (-1 if empty).

    Spellings that differ only in case or separators are one value, under the commonest.
    """
    texts, codes = cells.factorized(column)
    counts: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
        if text is not None:
            counts[text] += count
    names, places = merged_spellings(counts, column.name)
    new = [-1 if text is None else places[text] for text in texts]
    return names, np.array(new, dtype=np.int32).take(codes)


def merged_spellings(
    counts: Mapping[str, int], column: str = ""
) -> tuple[list[str], dict[str, int]]:
    """Name each value by its commonest spelling, and give each spelling's place among the names."""
    commonest_first = sorted(counts, key=lambda text: (-counts[text], text))
    keys = {text: _value_identity(column, text) for text in commonest_first}
    shown = {k: k if k == MISSING_GROUP else cells.shown(t) for t, k in reversed(keys.items())}
    order = sorted(shown, key=lambda k: (k == MISSING_GROUP, natural(shown[k]), k))
    place = {k: i for i, k in enumerate(order)}
    return [shown[k] for k in order], {text: place[k] for text, k in keys.items()}


def is_age(column: str) -> bool:
    """Tell whether a column's name says that it holds an age in years."""
    named = set(words(column))
    other_unit = {"days", "day", "weeks", "week", "months", "month", "hours", "gestational"}
    return bool(named & {"age", "patientage"}) and not named & other_unit


def ages(table: Table, column: str) -> Floats:
    """Read ages in years from `58`, `058Y`, `011M`, `58 years` or `90+`; NaN where empty."""
    raw = table.frame[table.column(column)]
    plain = (
        raw.cast(pl.Float64, strict=False)
        if raw.dtype == pl.String or raw.dtype.is_numeric()
        else None
    )
    if plain is not None and plain.null_count() == raw.null_count():
        return plain.to_numpy(writable=True)
    text = table.text(column)
    parts = text.str.extract_groups(_AGE).struct.unnest()
    number = parts["1"].str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    unit = parts["2"].str.to_lowercase().replace_strict(_YEARS, default=1.0)
    years = (number / unit).fill_null(text.cast(pl.Float64, strict=False))
    wrong = years.is_null() & ~cells.is_empty(text)
    table.refuse(column, wrong, "which is not an age. Correct it or leave the cell empty.")
    return years.to_numpy(writable=True)


def _bands(table: Table, column: str, cuts: list[float]) -> tuple[list[str], Ints, list[str]]:
    notes = []
    if is_age(column):
        values = ages(table, column)
        # Cuts past any lifetime show that the column is not in years.
        impossible = (values < 0) | (values > (OLDEST if cuts[-1] <= OLDEST else np.inf))
        if impossible.any():
            values[impossible] = np.nan
            notes.append(
                f"{column!r} is below 0 or above {OLDEST} in "
                f"{plural(int(impossible.sum()), 'case')}, which count as missing."
            )
    else:
        values = table.numbers(column)
    shown = [f"{cut:.12g}" for cut in cuts]
    names = [f"<{shown[0]}", *(f"{a} to <{b}" for a, b in pairwise(shown)), f"{shown[-1]}+"]
    codes = np.where(np.isnan(values), -1, np.searchsorted(cuts, values, side="right"))
    return names, codes, notes
