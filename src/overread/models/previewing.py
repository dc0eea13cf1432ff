"""Showing what a model receives, step by step. It needs the card but not the weights."""

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image
import polars as pl

from overread.arguments import PathLike
from overread.arrays import Array
from overread.errors import InputError
from overread.files import replacing
from overread.images.image import Frame, Image, ImageError, parse_frame
from overread.images.listing import list_images
from overread.images.reading import decode_bytes, read_bytes
from overread.models.card import Card, Member
from overread.models.card_files import find_card
from overread.models.model import Model
from overread.models.steps import StepEntry, as_float
from overread.tables.reading import Source

MAX_COUNT = 100
_THUMBNAIL = 320
_Row = dict[str, str | float]


@dataclass(frozen=True)
class _Stage:
    """The image after one step, and whether a network receives it."""

    step: str
    pixels: Array
    last: bool


def preview(
    model: PathLike,
    images: Source,
    *,
    out: PathLike | None = None,
    count: int = 4,
    frame: Frame = "first",
) -> pl.DataFrame:
    """Take a few images through a model's preprocessing.

    Parameters
    ----------
    out
        A folder. `private/preview.html` pictures each step, and `private/inputs.npz` holds the
        exact arrays that the model receives, by file name.
    count
        How many images, evenly spaced through the list.

    Returns
    -------
    polars.DataFrame
        `file`, `step`, `shape`, `minimum`, `mean` and `maximum` after each step, and `error`
        for an image that cannot be read.
    """
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"--count must be from 1 to {MAX_COUNT}, not {count}.")
    card, frame, listing = find_card(os.fspath(model))[0], parse_frame(frame), list_images(images)
    rows, errors, pictures, received = [], [], {}, {}
    for at in np.unique(np.linspace(0, len(listing.files) - 1, count).astype(int)):
        file = listing.files[at]
        try:
            stages = list(_stages(card, decode_bytes(read_bytes(listing.paths[at]), frame)))
        except ImageError as error:
            errors.append({"file": file, "error": str(error)})
            continue
        rows += [{"file": file, **_row(stage)} for stage in stages]
        if out is not None:
            pictures[file] = [(_picture(each.pixels), _row(each)) for each in stages]
            inputs = [stage.pixels for stage in stages if stage.last]
            for number, pixels in enumerate(inputs, 1):
                received[file + (f"#{number}" if len(inputs) > 1 else "")] = pixels
    if out is not None:
        _save(Path(out) / "private", card, pictures, received)
    schema = dict.fromkeys(("file", "step", "shape"), pl.String())
    numbers = dict.fromkeys(("minimum", "mean", "maximum"), pl.Float64())
    return pl.DataFrame([*rows, *errors], schema={**schema, **numbers, "error": pl.String()})


def _stages(card: Card, image: Image) -> Iterator[_Stage]:
    branches = list(dict.fromkeys(member.steps for member in card.members or [Member()]))
    steps = (*card.steps, *branches[0]) if len(branches) == 1 else card.steps
    pixels = Model(card, (), None).source(image)
    yield _stage(f"read ({card.input})", pixels, last=len(branches) == 1 and not steps)
    for at, entry in enumerate(steps, 1):
        pixels = entry.step(pixels)
        yield _stage(entry.name, pixels, last=len(branches) == 1 and at == len(steps))
    for number, branch in enumerate(branches if len(branches) > 1 else (), 1):
        yield from _branch(f"network {number}", branch, pixels)


def _branch(name: str, steps: Sequence[StepEntry], pixels: Array) -> Iterator[_Stage]:
    if not steps:
        yield _stage(name, pixels, last=True)
    for at, entry in enumerate(steps, 1):
        pixels = entry.step(pixels)
        yield _stage(f"{name}: {entry.name}", pixels, last=at == len(steps))


def _stage(step: str, pixels: Array, *, last: bool) -> _Stage:
    return _Stage(step, as_float(pixels), last)


def _row(stage: _Stage) -> _Row:
    return {
        "step": stage.step,
        "shape": " x ".join(map(str, stage.pixels.shape)),
        "minimum": float(stage.pixels.min()),
        "mean": float(stage.pixels.mean(dtype=np.float64)),
        "maximum": float(stage.pixels.max()),
    }


def _picture(pixels: Array) -> bytes:
    low, high = float(pixels.min()), float(pixels.max())
    # Values in 0..1 are drawn as they are, so that a flat or dark input looks flat or dark.
    if low < -0.1 or high > 1.1:
        shades = (pixels - low) / ((high - low) or 1)
    else:
        shades = np.clip(pixels, 0, 1)
    picture, file = PIL.Image.fromarray(np.rint(255 * shades).astype(np.uint8)), io.BytesIO()
    picture.thumbnail((_THUMBNAIL, _THUMBNAIL))
    picture.save(file, "PNG", compress_level=1)
    return file.getvalue()


def _save(
    folder: Path,
    card: Card,
    pictures: dict[str, list[tuple[bytes, _Row]]],
    received: dict[str, Array],
) -> None:
    from overread.reporting.blocks import Picture, Section
    from overread.reporting.page import render

    caption = "{step}: {shape}, from {minimum:.4g} to {maximum:.4g}"
    sections = [
        Section(file, tuple(Picture(png, caption.format(**row)) for png, row in each))
        for file, each in pictures.items()
    ]
    subtitle = "Values outside 0 to 1 are drawn from black to white over their own range."
    page = render(f"What {card.name} receives", sections, subtitle=subtitle)
    with replacing(folder / "preview.html") as scratch:
        scratch.write_text(page, encoding="utf-8")
    with replacing(folder / "inputs.npz") as scratch:
        np.savez(scratch, allow_pickle=False, **received)
