"""Choosing the columns that identify a case, and matching ids between files."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import polars as pl

from overread.arrays import Ints
from overread.errors import InputError
from overread.tables.cells import as_text
from overread.tables.names import USUAL, key
from overread.tables.options import MatchIds
from overread.tables.reading import Table
from overread.tables.sheets import JOINT, Sheet, shown_ids
from overread.words import plural, quoted

# The id given to arrays, which are matched by position.
POSITION = "(position)"
_SERIALS = ("index", "idx")
_SAMPLE = 20_000
_ROUNDED = r"^\d[.,]\d+[eE]\+\d+$"
_EXTENSION = r"(?i)\.(png|jpe?g|dcm|dicom|tiff?|bmp|webp|nii|nii\.gz|npy|mha|nrrd)$"


def stated_ids(table: Table, names: Sequence[str]) -> tuple[str, ...]:
    """Find the columns that `--id` names. `A=B` means whichever of the two the table has."""
    found = []
    for name in names:
        spellings = [name, *name.split("=")]
        found.append(table.column(next((s for s in spellings if table.find(s)), name)))
    return tuple(found)


def has_ids(table: Table, names: Sequence[str]) -> bool:
    """Tell whether a table has every column that `--id` names."""
    return all(any(map(table.find, [name, *name.split("=")])) for name in names)


def usual_ids(table: Table, *, but: Collection[str | None] = ()) -> list[str]:
    """List the columns with an id's usual name. Row numbers count only if there is no other."""
    found = [c for name in USUAL["id"] if (c := table.find(name)) and c not in but]
    return [column for column in found if key(column) not in _SERIALS] or found


def finest(table: Table, columns: Sequence[str]) -> str:
    """Give the first of the columns that tells the most rows apart."""
    return max(columns, key=lambda c: table.frame[c].n_unique()) if columns[1:] else columns[0]


def shared_id(truth: Table, other: Table, own: Sequence[str] = ()) -> tuple[str, str]:
    """Choose the column of each table to join on. `own` holds truth's, once that is settled."""
    ours, theirs = list(own) or usual_ids(truth), usual_ids(other)
    if alike := [column for column in ours if other.find(column)]:
        column = finest(truth, alike)
        # Where the like-named columns share no value, another of truth's ids may be the one.
        equal = (c for c in [column, *ours] if _shares_a_value(truth, c, other, column))
        return next(equal, column) if ours[1:] else column, other.column(column)
    first = other.frame.columns[0]
    for name in [] if own else [other.usual("patient"), first]:
        unnamed = name is None or key(name) in ("column1", "unnamed0")
        match = None if unnamed or (ours and theirs) else truth.find(str(name))
        if match and key(match) not in (*USUAL["label"], *USUAL["score"]):
            return match, str(name)
    # A column of numbers with no id's name may be a row count, which would join by position.
    ours = ours or [c for c in truth.frame.columns[:1] if _is_worded(truth, c)]
    theirs = theirs or [c for c in [first] if _is_worded(other, c)]
    serial = [key(column) in _SERIALS for column in (*ours[:1], *theirs[:1])]
    if not ours or not theirs or any(serial):
        raise InputError(
            f"No column joins {other.name} to {truth.name}, and rows are never matched by "
            "position. Name the id with --id COL, or --id A=B if the files spell it differently. "
            f"They have {quoted(other.frame.columns, 6)} and {quoted(truth.frame.columns, 6)}."
        )
    pairs = [(a, b) for a in ours for b in theirs]
    return max(pairs, key=lambda p: _overlap(truth, other, *p)) if pairs[1:] else pairs[0]


def _shares_a_value(truth: Table, ours: str, other: Table, theirs: str) -> bool:
    sample = as_text(other.frame[other.column(theirs)].head(_SAMPLE))
    return bool(truth.text(ours).is_in(sample.drop_nulls().implode()).any())


def _is_worded(table: Table, column: str) -> bool:
    text = table.text(column).drop_nulls()
    return text.cast(pl.Float64, strict=False).null_count() > 0 and text.n_unique() > len(text) / 50


def _overlap(truth: Table, other: Table, ours: str, theirs: str) -> int:
    sample = loosely(_last_parts(other.text(theirs).head(_SAMPLE), 1))
    return int(sample.is_in(loosely(_last_parts(truth.text(ours), 1)).implode()).sum())


def keyed(table: Table, ids: Sequence[str]) -> Sheet:
    """Give each row its id, and count the rows that have none. With no `ids`, rows are cases."""
    if not ids:
        return Sheet(table, pl.Series("id", table.rows))
    if tuple(ids) == (POSITION,):
        return Sheet(table, table.frame[POSITION].alias("id"), (POSITION,))
    texts = [_id_text(table, column) for column in ids]
    keys = texts[0]
    if texts[1:]:
        joint = pl.concat_str(pl.all().fill_null(""), separator=JOINT)
        keys = pl.DataFrame(texts).select(joint).to_series()
    sheet = Sheet(table, keys.alias("id"), tuple(ids))
    if not all(text.has_nulls() for text in texts):
        return sheet
    return sheet.without(np.all([text.is_null().to_numpy() for text in texts], axis=0), "no id")


def _id_text(table: Table, column: str) -> pl.Series:
    text = table.text(column)
    if not text.str.contains(f"^'|{_ROUNDED}").any():
        return text
    # Overread's own CSV files put an apostrophe before text that a spreadsheet would run.
    text = text.str.replace(r"^'([-=+@])", "${1}")
    problem = "an id that has lost digits, as a spreadsheet rounds them. Export it as text."
    table.refuse(column, text.str.contains(_ROUNDED).fill_null(False), problem)
    return text


def sorted_codes(values: pl.Series) -> Ints:
    """Number the different values from 0 in sorted order; -1 where there is none."""
    return positions(values, values.drop_nulls().unique().sort())


def positions(keys: pl.Series, among: pl.Series) -> Ints:
    """Give each key's position among unique keys, or -1."""
    if keys.equals(among):
        return np.arange(len(keys))
    right = among.alias("id").to_frame().with_row_index("at")
    joined = keys.alias("id").to_frame().join(right, on="id", how="left", maintain_order="left")
    at = joined["at"].cast(pl.Int64)
    return (at.fill_null(-1) if at.has_nulls() else at).to_numpy(writable=True)


def match(
    sheet: Sheet, truth: Sheet, how: MatchIds | None, pattern: str | None
) -> tuple[pl.Series, list[str]]:
    """Respell a sheet's ids as the reference standard spells them, and say what that took.

    `pattern` finds the part of an id or path that a public dataset's labels go by.
    """
    keys = sheet.keys
    notes: list[str] = []
    if sheet.lies_within(truth):
        return keys, notes
    known = pl.concat([truth.keys, *(s.keys for s in truth.steps if s.keys is not None)])
    found = keys.is_in(known.implode())
    if not found.all() and how != "exact" and keys.dtype == pl.String:
        known = known.drop_nulls().unique()
        if not found.any():
            keys, notes = _match_paths(keys, known, pattern)
        keys, more = _match_loosely(keys, known, how, sheet.table.name, truth.table.name)
        notes += more
        found = keys.is_in(known.implode())
    if not found.any():
        raise InputError(
            f"No id of {sheet.table.name} ({quoted(sheet.ids)}: {_examples(sheet.keys)}) is in "
            f"{truth.table.name} ({quoted(truth.ids)}: {_examples(truth.keys)}). "
            "Check that the files belong together, or name the columns to join with --id."
        )
    return keys, notes


def _examples(keys: pl.Series) -> str:
    return quoted(shown_ids(keys.head(2)))


def _respelled(
    keys: pl.Series, known: pl.Series, reduce: Callable[[pl.Series], pl.Series], *, many: bool
) -> pl.DataFrame:
    """Pair keys with the known ids that reduce to the same text, where that is unambiguous."""
    theirs = pl.DataFrame({"old": keys.unique()})
    theirs = theirs.with_columns(form=reduce(theirs["old"]))
    ours = pl.DataFrame({"new": known, "form": reduce(known)}).filter(pl.col("form").is_unique())
    theirs = theirs if many else theirs.filter(pl.col("form").is_unique())
    return theirs.join(ours, on="form").sort("old")


def _slashed(keys: pl.Series) -> pl.Series:
    return keys.str.replace_all("\\", "/", literal=True).str.strip_prefix("./")


def _last_parts(keys: pl.Series, depth: int) -> pl.Series:
    bare = _slashed(keys).str.replace(_EXTENSION, "")
    return bare.str.split("/").list.tail(depth).list.join("/")


def _match_paths(
    keys: pl.Series, known: pl.Series, pattern: str | None
) -> tuple[pl.Series, list[str]]:
    """Match where one file gives more of each path than the other, or another extension."""
    pairs = pl.DataFrame()
    if pattern:
        pairs = _respelled(keys, known, lambda k: _slashed(k).str.extract(pattern), many=True)
    if pairs.is_empty():
        depths = (_slashed(side).str.count_matches("/").to_numpy().min() for side in (keys, known))
        depth = int(min(depths)) + 1
        pairs = _respelled(keys, known, lambda k: _last_parts(k, depth), many=False)
    if pairs.is_empty():
        return keys, []
    note = "Ids were matched without their leading folders and file extensions."
    return keys.replace(pairs["old"], pairs["new"]), [note]


def _no_zeros(keys: pl.Series) -> pl.Series:
    return keys.str.replace_all(rf"(^|{JOINT})0+(\w)", "${1}${2}")


def loosely(keys: pl.Series) -> pl.Series:
    """Spell ids without what spreadsheets change: case, slashes, leading zeros and a final `.0`."""
    plain = _slashed(keys).str.normalize("NFC").str.to_lowercase().str.strip_prefix("'")
    return _no_zeros(plain.str.replace_all(rf"(^|{JOINT})(\d+)\.0($|{JOINT})", "${1}${2}${3}"))


def _match_loosely(
    keys: pl.Series, known: pl.Series, how: MatchIds | None, name: str, truth_name: str
) -> tuple[pl.Series, list[str]]:
    """Deal with the ids left over on both sides that differ only as a spreadsheet changes them."""
    lost = keys.filter(~keys.is_in(known.implode()))
    spare = known.filter(~known.is_in(keys.implode()))
    pairs = _respelled(lost, spare, loosely, many=how is None)
    if pairs.is_empty():
        return keys, []
    zeros = _no_zeros(pairs["old"]).equals(_no_zeros(pairs["new"]))
    cause = "leading zeros" if zeros else "letter case, slashes, leading zeros or a final '.0'"
    if how is None:
        ours, theirs = (shown_ids(pairs[side])[0] for side in ("new", "old"))
        raise InputError(
            f"{name} has {plural(pairs.height, 'id')} that would match {truth_name} but for "
            f"{cause}, such as {theirs!r} and {ours!r}. Spreadsheets make such changes. If they "
            "are the same cases, add --match-ids loose; if not, add --match-ids exact."
        )
    note = f"{plural(pairs.height, 'id')} matched only when ignoring {cause}."
    return keys.replace(pairs["old"], pairs["new"]), [note]
