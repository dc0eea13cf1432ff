"""Opening a label file in the layout that is named or recognised."""

import os
from dataclasses import replace
from pathlib import Path

from overread.errors import InputError
from overread.tables.layouts import chexpert, nih, padchest, vindr
from overread.tables.layouts.native import Native
from overread.tables.options import Reading
from overread.tables.reading import Source, Table, read_table
from overread.tables.vocabulary import Vocabulary


def is_table(source: Source, options: Reading) -> bool:
    """Tell a reference standard that `read_table` can open from a dataset's own archive."""
    return _layout(source, options) not in ("openi", "openi-automatic", "ricord")


def _path(source: Source) -> Path | None:
    return Path(source).expanduser() if isinstance(source, str | os.PathLike) else None


def _layout(source: Source, options: Reading) -> str | None:
    path = _path(source)
    return options.layout or (_archive_layout(path) if path else None)


def open_labels(source: Source, options: Reading, vocabulary: Vocabulary) -> Native:
    """Read a reference standard. A table of no known layout comes back as it is."""
    if not is_table(source, options):
        from overread.tables.layouts import openi, ricord

        path, layout = _path(source), str(_layout(source, options))
        if path is None:
            raise InputError(f"The {layout} layout needs the path of the dataset's own file.")
        native = ricord.read(path) if layout == "ricord" else openi.read(path, layout, vocabulary)
    else:
        native = _from_table(
            read_table(source, role="truth").renamed(options.rename), options, vocabulary
        )
    if options.votes is not None and native.layout != "vindr":
        raise InputError("--votes applies only to VinDr-CXR files with a row for each reader.")
    if native.layout and not options.layout:
        recognised = (
            f"The labels were recognised as the {native.layout} layout. If the images are not "
            "that dataset's, add --layout plain."
        )
        return replace(native, notes=(recognised, *native.notes))
    return native


def _archive_layout(path: Path) -> str | None:
    if path.name.lower().endswith((".tgz", ".tar.gz", ".tar")):
        return "openi"
    if path.is_dir():
        return "openi" if next(path.glob("*.xml"), None) else None
    if path.suffix.lower() == ".json" and path.is_file():
        with path.open("rb") as file:
            return "ricord" if b'"labelGroups"' in file.read(1 << 16) else None
    return None


def _from_table(table: Table, options: Reading, vocabulary: Vocabulary) -> Native:
    match options.layout or _recognised(table):
        case "chexpert":
            return chexpert.read(table)
        case "mimic":
            return chexpert.read_mimic(table)
        case "nih":
            return nih.read(table, vocabulary)
        case "nih-google":
            return nih.read_google(table)
        case "padchest":
            return padchest.read(table, vocabulary)
        case "vindr":
            return vindr.read(table, options.votes)
    return Native(table)


def _recognised(table: Table) -> str | None:
    def has(*names: str) -> bool:
        return all(map(table.find, names))

    if has(*nih.ADJUDICATED) and nih.names_images(table):
        return "nih-google"
    if has("Finding Labels") and nih.names_images(table):
        return "nih"
    if has("ImageID", "PatientID", "Labels", "MethodLabel"):
        return "padchest"
    if has("image_id") and (
        has("rad_id", "class_name")
        or has("Aortic enlargement", "ILD", "Nodule/Mass", "Other lesion")
    ):
        return "vindr"
    if has("subject_id", "study_id", *chexpert.FINDINGS):
        return "mimic"
    return "chexpert" if chexpert.recognises(table) else None
