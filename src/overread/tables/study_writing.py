"""Writing the study file that repeats a run."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from overread.errors import InputError
from overread.files import replacing
from overread.tables.study import FORMAT_VERSION, Dataset, Study
from overread.tables.submissions import named_sources

_FIRST_LINE = "# Written by Overread. Run it with: overread evaluate"


def write_study(
    path: str | os.PathLike[str],
    predictions: Any,
    truth: Any,
    *,
    dataset: str,
    options: Mapping[str, Any],
) -> None:
    """Write a study file with one dataset. Its paths are relative to the file.

    Parameters
    ----------
    predictions, truth
        As `read_cohort` took them. They must be files.
    options
        By the study file's keys. Those that are empty or at their default are left out.

    Raises
    ------
    InputError
        If a source is not a file, or `path` holds a file that this function did not write.
    """
    target = Path(path)
    if target.exists() and not target.read_bytes().startswith(_FIRST_LINE.encode()):
        raise InputError(f"{target} exists and Overread did not write it. Choose another name.")
    folder = target.resolve().parent
    stated = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in options.items()
        if value is not None and value not in ([], (), Study.model_fields[name].default)
    }
    if "vocabulary" in stated:
        stated["vocabulary"] = [_relative(file, folder) for file in stated["vocabulary"]]
    own: dict[str, Any] = {} if truth is None else {"truth": _relative(truth, folder)}
    own["predictions"] = [
        "=".join(filter(None, [name, _relative(source, folder)]))
        for name, source in named_sources(predictions)
    ]
    own |= {name: stated.pop(name) for name in list(stated) if name in Dataset.model_fields}
    content = {"format_version": FORMAT_VERSION, "datasets": {dataset: own}, **stated}
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
    with replacing(target) as scratch:
        scratch.write_text(f"{_FIRST_LINE} {target.name}\n{text}", encoding="utf-8")


def _relative(source: Any, folder: Path) -> str:
    if not isinstance(source, str | os.PathLike):
        raise InputError("A study file can repeat a run on files, but not on frames or arrays.")
    file = Path(source).expanduser()
    file = file.parent.resolve() / file.name
    if file.anchor != folder.anchor:
        return file.as_posix()
    return Path(os.path.relpath(file, folder)).as_posix()
