"""The prediction run: images and models in, one table of scores for each model out."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import polars as pl

from overread.arguments import PathLike
from overread.images.executor import stream
from overread.images.gathering import gather
from overread.images.image import Frame, parse_frame
from overread.images.listing import list_images
from overread.models.loading import ModelSource, load_model
from overread.models.model import Model
from overread.models.predictions import Predictions, check_destination, tabulate
from overread.tables.reading import Source


def predict(
    model: ModelSource,
    images: Source,
    *,
    out: PathLike | None = None,
    weights: PathLike | None = None,
    finding: str | Sequence[str] | None = None,
    clone: PathLike | None = None,
    python: PathLike | None = None,
    device: str = "auto",
    frame: Frame = "first",
    scheduler: str | None = None,
    cache: bool = True,
) -> pl.DataFrame:
    """Run a model on images and give the table that `evaluate` reads.

    Parameters
    ----------
    model
        A catalogue name, a card, `FILE.py:FUNCTION`, or a function. A function takes a list of
        arrays as `read_image` returns them and gives a mapping from finding to one score each.
    images
        A folder, or a table whose `file` column is relative to that table.
    out
        A `.csv` or `.parquet` file to write, with a record of the run beside it.
    weights
        A folder that holds the model's files.
    finding
        The findings to keep or, of a zero-shot model, to ask for.
    clone, python
        For a model that runs research code: its repository and its interpreter.
    device
        `auto` uses a GPU if there is one; or `cpu`, `cuda`, `cuda:1`, `mps`.
    frame
        Which frame of a multi-frame file is scored: `first`, `middle`, `last` or a position.
    scheduler
        The address of a Dask scheduler whose workers see the same files.
    cache
        Whether to reuse and store scores by image content and model.

    Returns
    -------
    polars.DataFrame
        `file` and one column for each finding; the fields `patient_id`, `age`, `sex`, `view` and
        `manufacturer` where DICOM headers give them; and `error` if any image failed. An image
        that cannot be read has no score.
    """
    loaded = load_model(
        model, weights=weights, finding=finding, clone=clone, python=python, device=device
    )
    return predict_to(out, loaded, images, frame=frame, scheduler=scheduler, cache=cache).table


def predict_to(
    out: PathLike | None,
    model: Model,
    images: Source,
    *,
    frame: Frame = "first",
    scheduler: str | None = None,
    cache: bool = True,
) -> Predictions:
    """Run one loaded model, and save its predictions if `out` names a file."""
    if out is not None:
        check_destination(Path(out), images)
    with closing(model):
        (predictions,) = run_models([model], images, frame=frame, scheduler=scheduler, cache=cache)
    if out is not None:
        predictions.save(Path(out))
    return predictions


def run_models(
    models: Sequence[Model],
    images: Source,
    *,
    frame: Frame = "first",
    scheduler: str | None = None,
    cache: bool = True,
) -> list[Predictions]:
    """Run several models on one set of images, decoding each image once."""
    frame, listing = parse_frame(frame), list_images(images)
    # A manifest in long form names an image once for each finding.
    paths = dict(zip(listing.files, listing.paths, strict=True))
    description = ", ".join(model.name for model in models)
    outcomes = stream(
        list(paths.values()),
        models,
        scheduler=scheduler,
        cache=cache,
        frame=frame,
        description=description,
    )
    with closing(outcomes):
        gathered = gather(outcomes, len(paths), len(models))
    files = gathered.files.with_columns(file=pl.Series(list(paths)))
    return [
        tabulate(model, files, column, frame, listing.notes)
        for model, column in zip(models, gathered.columns, strict=True)
    ]
