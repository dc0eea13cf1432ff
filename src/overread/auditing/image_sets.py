"""The sets of images under audit as one frame: each file's split, patient and source."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from overread.arrays import Array
from overread.auditing.settings import Settings
from overread.auditing.study import IMAGES, TRAINING
from overread.errors import InputError
from overread.images.listing import NoFiles, list_images
from overread.tables import cells
from overread.tables.identifiers import loosely, usual_ids
from overread.tables.names import key
from overread.tables.patients import find_patients
from overread.tables.reading import Source, Table, read_table

_TRAIN, _TEST = r"^train", r"test|hold_?out|held|external"
_EXTENSION = r"\.[A-Za-z]\w{1,4}$"
_AUGMENTED = r"(?i)[-_ .]aug(?:mented|mentation)?[-_]?\d*$"


@dataclass(frozen=True)
class ImageSet:
    """One of the three sets, in an order that does not depend on its table's.

    Attributes
    ----------
    table, rows
        The user's table and the audit's own columns, a row each for every file of a split.
    whole, cases
        The table with its repeated rows, and for each of those the `case` of `rows`.
    column
        The table's column of files; None if it names no files that exist.
    """

    table: Table
    rows: pl.DataFrame
    whole: Table
    cases: pl.Series
    column: str | None
    notes: list[str] = field(default_factory=list)


def read_set(source: Source, name: str, settings: Settings, *, needs_files: bool) -> ImageSet:
    """List a folder or a table. Options that name columns bind only the audited images."""
    try:
        listing = list_images(source, role=name)
    except NoFiles:
        if needs_files:
            raise
        whole, column, notes = read_table(source, role=name), None, []
        cases, paths = pl.Series(whole.rows).cast(pl.String), None
        named = usual_ids(whole)
        files = whole.text(named[0]) if named else cases
    else:
        whole, column, notes = listing.table, listing.column, [*listing.notes]
        cases = files = pl.Series(listing.files)
        paths = pl.Series([os.fspath(path) for path in listing.paths])

    listed_folder = isinstance(source, str | os.PathLike) and Path(source).is_dir()

    def stated(option: str | None) -> str | None:
        return option and (whole.column(option) if name == IMAGES else whole.find(option))

    def text(found: str | None) -> pl.Series | None:
        return whole.text(found) if found else None

    own = {
        "case": cases,
        "file": files,
        "path": paths,
        "label": text(stated(settings.label) or whole.usual("label")),
        "split": _splits(whole, stated(settings.split), notes) if name == IMAGES else None,
        "patient": _patients(whole, column, name, stated(settings.patient), settings, notes),
        "source": text(stated(settings.source)) if settings.source else _sources(files, notes),
    }
    rows = pl.DataFrame(own).cast(pl.String).with_columns(set=pl.lit(name))
    if listed_folder and rows["label"].equals(rows["patient"], null_equal=False):
        # The sub-folders are patients, whose ids must not reach the report as classes.
        whole = replace(whole, frame=whole.frame.drop("label"))
        rows = rows.with_columns(label=pl.lit(None, pl.String))
    content = whole.frame.select(pl.all().name.prefix("table ")) if column is None else None
    order = _order(rows, content)
    return ImageSet(whole.take(order), rows[order], whole, cases, column, notes)


def _order(rows: pl.DataFrame, content: pl.DataFrame | None) -> Array:
    """Sort files by name, dropping repeats within a split; rows without files, by content."""
    if content is not None:
        return content.with_row_index().sort(content.columns)["index"].to_numpy().astype(int)
    ordered = rows.with_row_index().sort(rows.columns)
    return ordered.unique(["case", "split"], maintain_order=True)["index"].to_numpy().astype(int)


def _splits(table: Table, stated: str | None, notes: list[str]) -> pl.Series | None:
    if (column := stated or table.usual("split")) is None:
        return None
    splits = table.text(column).str.normalize("NFKC").str.to_lowercase()
    if stated is None:
        meant = key(column) in ("split", "fold") or splits.str.contains(f"{_TRAIN}|{_TEST}").any()
        if not meant:
            return None
        notes.append(f"Splits are read from {column!r}.")
    if splits.n_unique() > 50:
        raise InputError(
            f"Column {column!r} of {table.name} has {splits.n_unique():,} different values, too "
            "many for splits. Name the column that says train, val or test with --split."
        )
    return splits


def _patients(
    table: Table,
    files: str | None,
    name: str,
    column: str | None,
    settings: Settings,
    notes: list[str],
) -> pl.Series | None:
    pattern = settings.patient_pattern if name in (IMAGES, TRAINING) else None
    ids = [files] if files else usual_ids(table)[:1]
    found, _, inferred = find_patients([table], ids, column, pattern)
    if found is None:
        return None
    notes += inferred * (name == IMAGES)
    return found.set(cells.is_empty(found), None)


def _sources(files: pl.Series, notes: list[str]) -> pl.Series | None:
    """Take `x_aug2.png` to come from `x`, unless names repeat, as when each folder counts anew."""
    stems = files.str.replace(r".*[/\\]", "").str.replace(_EXTENSION, "")
    if not stems.str.contains(_AUGMENTED).any() or stems.n_unique() < files.n_unique():
        return None
    notes.append("Files whose names differ only in an ending such as '_aug2' share a source.")
    return stems.str.replace(_AUGMENTED, "")


def with_roles(rows: pl.DataFrame, scored: pl.Series | None = None) -> pl.DataFrame:
    """Mark the rows that are `trained` on, and those `held` out to take the score on.

    That is the test split, else whatever is not for training, else everything. With `scored`,
    only splits that hold a prediction count.
    """
    audited, split = pl.col("set") == IMAGES, pl.col("split")
    if TRAINING in rows["set"]:
        outside = pl.when(pl.col("set") == TRAINING).then(pl.lit("training images"))
        rows = rows.with_columns(split=outside.when(audited).then(split.fill_null("test")))
    train = (audited & split.str.contains(_TRAIN)).fill_null(False)
    test = (audited & split.str.contains(_TEST)).fill_null(False) & ~train
    splits = (rows if scored is None else rows.filter(audited & scored))["split"].unique()
    predicted = split.is_in(splits.implode(), nulls_equal=True)
    for tier in (test, audited & ~train, audited):
        held = rows.select(tier & predicted).to_series()
        if held.any():
            break
    return rows.with_columns(held=held, trained=train & ~held)


def with_headers(rows: pl.DataFrame, files: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Add each file's error, and take patients from DICOM headers in sets that name none."""
    rows = rows.with_columns(header=files["patient_id"])
    # An anonymiser may give everyone the same id.
    usable = (pl.col("patient").count() == 0) & (pl.col("header").drop_nulls().n_unique() > 1)
    rows = rows.with_columns(usable=usable.over("set"), error=files["error"])
    if rows["usable"].any():
        notes.append("Patients are read from the DICOM headers.")
    patient = pl.when("usable").then("header").otherwise("patient")
    return rows.with_columns(patient=patient).drop("header", "usable")


def with_one_spelling(rows: pl.DataFrame) -> pl.DataFrame:
    """Spell the patients of the training images as the audited images do.

    The two lists are saved apart, so one may have lost its leading zeros or changed its case.
    """
    if TRAINING not in rows["set"]:
        return rows
    patient, audited = pl.col("patient"), pl.col("set") == IMAGES
    theirs = patient.filter(audited).first().over("loose")
    differs = (pl.col("set") == TRAINING) & ~patient.is_in(patient.filter(audited).implode())
    respelled = pl.when(differs).then(pl.coalesce(theirs, patient)).otherwise(patient)
    rows = rows.with_columns(loose=loosely(rows["patient"]))
    return rows.with_columns(patient=respelled).drop("loose")
