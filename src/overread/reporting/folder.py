"""The results folder."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

from overread.errors import InputError
from overread.reporting import bundle
from overread.reporting.csv_files import csv_bytes
from overread.reporting.document import REPORT, pages_and_sections
from overread.reporting.owned_files import recover, refuse_others, replace_files, written
from overread.results import stored
from overread.results.results import Results

EXPORTS = "exports/"
_FRAMES = ("metrics", "comparisons", "leaderboard", "checks")


def check_folder(
    out: str | os.PathLike[str] | None, *, inputs: Iterable[str | os.PathLike[str]] = ()
) -> None:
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
    names = (REPORT, stored.FILE_NAME, *(f"{name}.csv" for name in _FRAMES), *again)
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
    with ThreadPoolExecutor(1) as pool:
        data = pool.submit(_data_files, results)
        pages, _ = pages_and_sections([results])
    replace_files(folder, data.result() | {name: page.encode() for name, page in pages.items()})
    return folder / REPORT


def _data_files(results: Results) -> dict[str, bytes]:
    frames = {f"{name}.csv": getattr(results, name) for name in _FRAMES}
    frames |= {f"tables/{name}.csv": t for name, t in results.tables.items() if t.width}
    private = {f"private/{name}": content for name, content in results.private.items()}
    files = {name: _encoded(content) for name, content in (frames | private).items()}
    return files | {stored.FILE_NAME: stored.dumps(results)}


def _encoded(content: pl.DataFrame | str | bytes) -> bytes:
    if isinstance(content, pl.DataFrame):
        return csv_bytes(content)
    return content.encode() if isinstance(content, str) else content
