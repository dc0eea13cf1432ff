"""The table that `predict` gives, and the record that is saved beside it."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from overread.errors import InputError
from overread.files import replacing
from overread.images.gathering import Column
from overread.images.image import Frame
from overread.models.card import PATH_OPTIONS
from overread.models.model import Model
from overread.models.steps import StepEntry
from overread.reporting.csv_files import csv_bytes
from overread.results.provenance import Input, Provenance
from overread.tables.names import key
from overread.tables.reading import Source
from overread.words import plural, quoted

RECORD_VERSION = 1
_PACKAGES = ("imagecodecs", "pillow", "pydicom", "onnxruntime", "torch", "torchvision", "timm")
_HEADER_FIELDS = ("patient_id", "age", "sex", "view", "manufacturer")


@dataclass(frozen=True)
class Predictions:
    """One model's scores on one set of images.

    Attributes
    ----------
    table
        What `predict` returns.
    notes
        What the user should know about the model and the images, free of file names.
    provenance
        The images' joint hash, and everything about the model that decides the scores.
    reused
        How many images' scores came from the cache.
    """

    table: pl.DataFrame
    findings: tuple[str, ...]
    notes: tuple[str, ...]
    provenance: Provenance
    reused: int

    @property
    def failures(self) -> pl.DataFrame:
        """The `file` and `error` of each image that lacks a score."""
        if "error" not in self.table.columns:
            return pl.DataFrame(schema={"file": pl.String, "error": pl.String})
        return self.table.select("file", "error").drop_nulls("error")

    def save(self, path: Path) -> None:
        """Write the table whole, and its record as `NAME.run.json`."""
        record = {"format_version": RECORD_VERSION, **asdict(self.provenance), "notes": self.notes}
        with replacing(path.with_suffix(".run.json")) as note, replacing(path) as scratch:
            note.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
            if path.suffix.lower() == ".parquet":
                self.table.write_parquet(scratch)
            else:
                scratch.write_bytes(csv_bytes(self.table))


def check_destination(path: Path, images: Source) -> None:
    """Refuse, before a long run, a file that could not or should not be written."""
    if path.is_dir() or path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out must name a .csv or .parquet file, not {path}.")
    if isinstance(images, str | os.PathLike) and path.resolve() == Path(images).resolve():
        raise InputError(f"--out names the manifest, {path}, which would be lost. Choose another.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path} cannot be written, as {folder} is not a writable folder.")


def tabulate(
    model: Model, files: pl.DataFrame, column: Column, frame: Frame, notes: Sequence[str]
) -> Predictions:
    """Lay one model's results out beside the `file`, `error` and header fields of `files`."""
    if column.failures and not column.done.any():
        row, reason = next(iter(column.failures.items()))
        raise InputError(f"{model.name} failed on every image. On {files['file'][row]}, {reason}")
    findings = column.names or model.findings
    if taken := [name for name in findings if name in ("file", "error", "frame")]:
        raise InputError(f"{model.name} has an output named {taken[0]!r}. Give it another name.")
    values = column.values if column.names else np.full((files.height, len(findings)), np.nan)
    values = np.where(np.isfinite(values), values, np.nan)
    scores = [pl.Series(name, values[:, at], nan_to_null=True) for at, name in enumerate(findings)]
    # A model may itself predict sex or age.
    named = {key(name) for name in findings}
    extras = [files[f].alias(f"header_{f}" if key(f) in named else f) for f in _HEADER_FIELDS]
    extras += [_frames(files, frame), _errors(files, column, values, findings)]
    table = pl.DataFrame(
        [files["file"], *scores, *(extra for extra in extras if extra.is_not_null().any())]
    )
    notes = (*model.card.notes, *notes, *_image_notes(files, frame))
    provenance = _provenance(model, findings, files, frame)
    return Predictions(table, findings, notes, provenance, column.reused)


def _frames(files: pl.DataFrame, frame: Frame) -> pl.Series:
    count = pl.col("frames")
    return files.select(
        frame=pl.when(count > 1).then(pl.format("{} of {}", pl.lit(str(frame)), count))
    )["frame"]


def _errors(files: pl.DataFrame, column: Column, values: Any, findings: Sequence[str]) -> pl.Series:
    errors = files["error"].to_list()
    for row, reason in column.failures.items():
        errors[row] = " ".join(reason.split())
    for row in np.flatnonzero(column.done & np.isnan(values).any(axis=1)).tolist():
        lacking = [
            name for name, value in zip(findings, values[row], strict=True) if np.isnan(value)
        ]
        errors[row] = f"the model gave no finite score for {quoted(lacking)}"
    return pl.Series("error", errors, dtype=pl.String)


def _image_notes(files: pl.DataFrame, frame: Frame) -> list[str]:
    several = files.filter(pl.col("frames") > 1).height
    if not several:
        return []
    which = f"the {frame} frame" if isinstance(frame, str) else f"frame {frame}"
    return [f"Only {which} was scored of {plural(several, 'multi-frame file')}; see --frame."]


def _provenance(
    model: Model, findings: Sequence[str], files: pl.DataFrame, frame: Frame
) -> Provenance:
    joint = hashlib.sha256(files["sha256"].drop_nulls().sort().str.join().item().encode())
    card, setups = model.card, [network.runner.backend.setup for network in model.networks]
    options = {
        "model": model.name,
        "fingerprint": model.key,
        "files": [setup.hashes for setup in setups if setup.hashes],
        "options": {
            name: value for name, value in card.options.items() if name not in PATH_OPTIONS
        },
        "input": card.input,
        "steps": _described(card.steps),
        "member_steps": [_described(member.steps) for member in card.members if member.steps],
        "scores": card.scores,
        "device": setups[0].device,
        "findings": list(findings),
        "outputs": list(card.outputs),
        "fixed_batch": card.batch_size if card.fixed_batch else None,
        "trained_on": list(card.trained_on),
        "frame": frame,
    }
    provenance = Provenance((Input("images", joint.hexdigest(), files.height),), options)
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            provenance.versions[package] = version(package)
    return provenance


def _described(steps: Sequence[StepEntry]) -> list[dict[str, Any]]:
    return [entry.model_dump(mode="json", exclude_none=True) for entry in steps]
