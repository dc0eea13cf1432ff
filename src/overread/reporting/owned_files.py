"""Replacing a set of files in a folder together, and never touching anyone else's.

`.overread/files.json` lists what Overread wrote, with a hash of each file, so a file that
someone has since edited counts as theirs. New files are staged beside that list and swapped in
by renaming. Putting the new list in place commits the swap; until then it can be undone.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from overread.errors import InputError
from overread.files import replacing
from overread.threads import cores

STATE = ".overread"
LIST_VERSION = 1
_LIST, _PENDING = "files.json", "pending.json"


# A file's bytes, or a function that writes them, which spares a large file a copy in memory.
Content = bytes | Callable[[BinaryIO], object]


def replace_files(
    folder: Path,
    files: Mapping[str, Content],
    *,
    keep: Callable[[str], bool] = lambda name: False,
    job: str = "",
) -> None:
    """Write `files`, and remove those written earlier but for the names that `keep` accepts.

    Whatever is not results or their report names its `job`. Each job has a list of its own, so
    that two can share a folder and neither clears the other's files away.
    """
    if strays := [name for name in files if not _stays_inside(name)]:
        raise ValueError(f"{strays[0]!r} is not a name within the folder")
    state = folder / STATE / job
    with _locked(state):
        _undo(folder, state)
        earlier = written(folder, job)
        try:
            # Not `thread_map`, under which a page could not spread its own work.
            with ThreadPoolExecutor(cores()) as pool:
                staged = pool.map(_stage, (state / "new" / name for name in files), files.values())
                present = pool.map(_digest, (folder / name for name in earlier))
                hashes = dict(zip(files, staged, strict=True))
                owned = {n for n, now in zip(earlier, present, strict=True) if now == earlier[n]}
            same = {n for n in files if n not in owned and _digest(folder / n) == hashes[n]}
            refuse_others(folder, (name for name in files if name not in owned | same), job)
            kept = {name: digest for name, digest in earlier.items() if keep(name)}
            leaving = sorted(same | {name for name in owned if name in files or name not in kept})
            with replacing(state / _PENDING) as scratch:
                listing = {"format_version": LIST_VERSION, "files": kept | hashes}
                scratch.write_text(json.dumps({**listing, "fresh": list(files)}, indent=1))
            for name in leaving:
                _move(folder / name, state / "old" / name)
            for name in files:
                _move(state / "new" / name, folder / name)
            (state / _PENDING).replace(state / _LIST)
        finally:
            _undo(folder, state)
        _prune(folder, leaving)


def written(folder: Path, job: str = "") -> dict[str, str]:
    """Give the hash of each file that Overread wrote in `folder`, by name."""
    return _read_list(folder / STATE / job / _LIST)[0]


def recover(folder: Path) -> None:
    """Put back the earlier files if a run was killed in the middle of its swap."""
    if (folder / STATE / _PENDING).exists():
        with _locked(folder / STATE):
            _undo(folder, folder / STATE)


def refuse_others(folder: Path, names: Iterable[str], job: str = "") -> None:
    """Stop if writing any of `names` would overwrite something that is not Overread's."""
    earlier = written(folder, job)
    for name in names:
        path = folder / name
        for parent in PurePosixPath(name).parents[:-1]:
            if os.path.lexists(folder / parent) and not (folder / parent).is_dir():
                raise _in_the_way(folder / parent, "is a file where Overread needs a folder")
        if not os.path.lexists(path):
            continue
        if name not in earlier:
            raise _in_the_way(path, "was not written by Overread")
        if _digest(path) != earlier[name]:
            raise _in_the_way(path, "has been changed since Overread wrote it")


def _in_the_way(path: Path, why: str) -> InputError:
    return InputError(
        f"{path} {why}, so it will not be overwritten. "
        "Move or rename it, or choose another folder with --out."
    )


def _stays_inside(name: str) -> bool:
    return not ({"", ".", ".."} & set(name.split("/")) or {"\\", ":"} & set(name))


def _read_list(path: Path) -> tuple[dict[str, str], list[str]]:
    """Give a list's hashes, and the names that its own swap wrote."""
    if not path.is_file():
        return {}, []
    try:
        listing = json.loads(path.read_bytes())
        if listing["format_version"] <= LIST_VERSION:
            hashes = {n: digest for n, digest in listing["files"].items() if _stays_inside(n)}
            return hashes, [name for name in listing["fresh"] if name in hashes]
        problem = "comes from a newer Overread. Upgrade"
    except (ValueError, LookupError, TypeError, AttributeError):
        problem = "is damaged, so Overread cannot tell which files are its own. Move the folder"
    raise InputError(f"{path} {problem}, or choose another folder with --out.")


def _digest(path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _locked(state: Path) -> Iterator[None]:
    from filelock import FileLock

    state.mkdir(parents=True, exist_ok=True)
    with FileLock(state / "lock"):
        yield


def _stage(path: Path, content: Content) -> str | None:
    """Write a file through to the disk, and give its hash."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        if callable(content):
            content(file)
        else:
            file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return _digest(path)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


def _undo(folder: Path, state: Path) -> None:
    """Reverse a swap that was not committed, and clear the staging area. Safe to repeat."""
    hashes, fresh = _read_list(state / _PENDING)
    for name in fresh:
        if not (state / "new" / name).exists() and _digest(folder / name) == hashes[name]:
            _move(folder / name, state / "new" / name)
    if (state / _PENDING).exists():
        for path in [path for path in (state / "old").rglob("*") if path.is_file()]:
            home = folder / path.relative_to(state / "old")
            if not os.path.lexists(home):
                _move(path, home)
        (state / _PENDING).unlink()
        _prune(folder, fresh)
    for staging in ("new", "old"):
        shutil.rmtree(state / staging, ignore_errors=True)


def _prune(folder: Path, names: Iterable[str]) -> None:
    """Remove the sub-folders that held `names`, where they are now empty."""
    parents = {parent for name in names for parent in PurePosixPath(name).parents[:-1]}
    for parent in sorted(parents, reverse=True):
        with suppress(OSError):
            (folder / parent).rmdir()
