"""The results folder."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import polars as pl

from overread.arguments import PathLike
from overread.errors import InputError
from overread.reporting import bundle
from overread.reporting.csv_files import write_csv
from overread.reporting.document import REPORT, further_pages, page_and_sections
from overread.reporting.owned_files import Content, recover, refuse_others, replace_files, written
from overread.results import stored
from overread.results.frames import FRAMES
from overread.results.results import Results

EXPORTS = "exports/"


def check_folder(out: PathLike | None, *, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before a long run starts, a folder that its results could not be saved in.

    This creates nothing. It also starts on the report's chart script, which a first run must
    build. `inputs` are results that the run reads, and so must not replace.
    """
    if out is None:
        return
    folder = Path(out)
    check_writable(folder)
    own = (folder.resolve(), folder.resolve() / stored.FILE_NAME)
    if any(Path(source).resolve() in own for source in inputs):
        raise InputError(
            f"{folder} holds results that this run reads, and saving there would replace them. "
            "Choose another folder with --out."
        )
    recover(folder)
    again = [name for name in written(folder) if not name.startswith(EXPORTS)]
    names = (REPORT, stored.FILE_NAME, *(f"{name}.csv" for name in FRAMES), *again)
    refuse_others(folder, dict.fromkeys(names))
    bundle.prepare()


def check_writable(folder: Path) -> None:
    """Refuse a path at which no folder can be written."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, not a folder. Give --out a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} cannot be written to. Choose another folder with --out.")


def save(results: Results, folder: Path) -> Path:
    """Replace the results in `folder`, all together or not at all, and give the report's path."""
    check_writable(folder)
    bundle.prepare()
    # The report takes longest, so it is started first.
    files: dict[str, Content] = {
        REPORT: lambda file: file.write(page_and_sections([results])[0].encode()),
        stored.FILE_NAME: lambda file: file.writelines(stored.pieces(results)),
    }
    others: dict[str, pl.DataFrame | str | bytes] = {**further_pages([results])}
    others |= {f"{name}.csv": getattr(results, name) for name in FRAMES}
    others |= {f"tables/{name}.csv": t for name, t in results.tables.items() if t.width}
    others |= {f"private/{name}": content for name, content in results.private.items()}
    replace_files(folder, files | {name: _content(item) for name, item in others.items()})
    return folder / REPORT


def _content(item: pl.DataFrame | str | bytes) -> Content:
    if isinstance(item, pl.DataFrame):
        return partial(write_csv, item)
    return item.encode() if isinstance(item, str) else item
