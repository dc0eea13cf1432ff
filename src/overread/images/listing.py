"""From IMAGES, a folder or a manifest, to a list of files with a table beside it."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from overread.errors import InputError
from overread.images.reading import SIGNATURE_BYTES, format_of
from overread.tables.reading import Source, Table, read_table
from overread.words import quoted

_SUFFIXES = {".bmp", ".dcm", ".dicom", ".ima", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
_NOT_IMAGES = {"dicomdir", "__macosx", "thumbs.db", "desktop.ini"}
_SPLITS = {"train", "training", "val", "valid", "validation", "dev", "tune", "test", "testing"}
# More sub-folders than this are patients or studies, not classes.
_MAX_CLASSES = 50


class NoFiles(InputError):
    """A table was read, but it leads to no image file."""


@dataclass(frozen=True)
class Listing:
    """Image files in the order of the manifest's rows, or of their names in a folder.

    Attributes
    ----------
    files
        Each file as the manifest spells it, or relative to the folder with forward slashes.
        This is the `file` column that `predict` writes.
    paths
        The absolute path of each.
    table
        One row a file: the manifest, or for a folder `file` with `label` and `split` where
        sub-folders give them.
    column
        The name of the table's column that holds `files`.
    """

    files: tuple[str, ...]
    paths: tuple[Path, ...]
    table: Table
    column: str = "file"
    notes: tuple[str, ...] = ()


def list_images(images: Source, *, role: str = "images") -> Listing:
    """List a folder's images, a manifest's, or one image file.

    A manifest's paths are relative to the manifest, and a frame's to the working directory.
    """
    if not isinstance(images, str | os.PathLike):
        return _manifest(read_table(images, role=role), Path.cwd())
    path = Path(images).absolute()
    if path.is_dir():
        return _folder(path, role)
    if not path.exists():
        raise InputError(f"{images} does not exist. Name a folder of images or a table of files.")
    if _is_image(path):
        table = read_table(pl.DataFrame({"file": [path.name]}), role=role)
        return Listing((path.name,), (path,), table)
    return _manifest(read_table(images, role=role), path.parent)


def _manifest(table: Table, folder: Path) -> Listing:
    column = table.usual("file")
    if column is None:
        raise NoFiles(
            f"{table.name} has no column of image files. Name one 'file'; its columns are "
            f"{quoted(table.frame.columns)}."
        )
    files = tuple(table.text(column).to_list())
    for row, file in enumerate(files):
        if not file:
            raise table.error(row, f"column '{column}' is empty. Name a file or remove the row.")
    paths = tuple(folder / file.replace("\\", "/") for file in files)
    if not any(os.path.isfile(path) for path in paths):  # noqa: PTH113 (never raises)
        raise NoFiles(
            f"None of the files in {table.name} exists; the first would be {paths[0]}. "
            "Paths are taken relative to the table's own folder."
        )
    return Listing(files, paths, table, column)


def _folder(folder: Path, role: str) -> Listing:
    found: dict[str, Path] = {}
    others: Counter[str] = Counter()
    for name, path in _walk(folder, "", frozenset()):
        if _is_image(path):
            # Bytes that are not valid text cannot go in a table.
            found[name.encode(errors="backslashreplace").decode()] = path
        else:
            others[path.suffix.lower() or "no extension"] += 1
    kinds = ", ".join(f"{kind}: {count:,}" for kind, count in others.most_common(5))
    notes = [f"Passed over files that are not images ({kinds})."] if others else []
    if not found:
        raise InputError(" ".join([f"{folder} holds no DICOM, PNG, JPEG or TIFF image.", *notes]))
    files = tuple(sorted(found))
    table = read_table(pl.DataFrame({"file": files, **_from_sub_folders(files)}), role=role)
    return Listing(files, tuple(found[file] for file in files), table, notes=tuple(notes))


def _walk(folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[tuple[str, Path]]:
    """Yield every visible file, following links to folders but not round a loop."""
    real = folder.resolve()
    if real in above:
        return
    with os.scandir(folder) as entries:
        listed = [(entry.name, entry.is_dir()) for entry in entries]
    for name, is_folder in listed:
        if name.startswith(".") or name.lower() in _NOT_IMAGES:
            continue
        if is_folder:
            yield from _walk(folder / name, f"{prefix}{name}/", above | {real})
        else:
            yield prefix + name, folder / name


def _is_image(path: Path) -> bool:
    if path.suffix.lower() in _SUFFIXES:
        return True
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return format_of(file.read(SIGNATURE_BYTES)) is not None
    except OSError:
        # It may be an image, so the run should list it with the reason.
        return True


def _from_sub_folders(files: tuple[str, ...]) -> dict[str, list[str | None]]:
    """Read `split` and `label` from the levels of sub-folders, in either order."""
    folders = [file.split("/")[:-1] for file in files]
    columns: dict[str, list[str | None]] = {}
    for level in range(max(map(len, folders))):
        values = [parts[level] if level < len(parts) else None for parts in folders]
        names = {value for value in values if value is not None}
        if {name.lower() for name in names} <= _SPLITS:
            columns.setdefault("split", values)
        elif len(names) > _MAX_CLASSES:
            break
        elif len(names) > 1:
            columns.setdefault("label", values)
    return columns
