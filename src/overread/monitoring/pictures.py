"""The nine image measurements of a log's exams."""

from pathlib import Path

import numpy as np

from overread import __version__
from overread.arrays import Floats, Ints
from overread.errors import InputError
from overread.images.executor import stream
from overread.images.features import FEATURES, measure
from overread.images.gathering import gather
from overread.images.image import Image
from overread.images.jobs import Measure
from overread.monitoring.account import Account
from overread.tables.reading import Table
from overread.words import plural, quoted


def _features(image: Image) -> Floats:
    return measure(image.pixels)


def measure_images(table: Table, at: Ints, folder: Path, account: Account) -> dict[str, Floats]:
    """Measure the image of each exam, whose row is in `at`. An exam may have none."""
    column = table.usual("file")
    if column is None:
        raise InputError(
            f"--images needs a column of file names in {table.name}. Call it 'file'; the columns "
            f"are {quoted(table.frame.columns)}."
        )
    files = table.text(column).gather(at)
    exams, files = files.is_not_null().arg_true().to_numpy(), files.drop_nulls()
    paths = [folder.absolute() / file.replace("\\", "/") for file in files]
    # Cached, so that each run decodes only the images that are new.
    job = Measure(f"features {__version__}", _features)
    run = gather(stream(paths, [job], description="Measuring images"), len(paths), 1)
    done = run.columns[0].done
    if not done.any():
        raise InputError(
            f"No image in column {column!r} of {table.name} could be read from {folder}. "
            "Give --images the folder that those names are relative to."
        )
    if unread := int((~done).sum()):
        account.unread_images = unread
        account.notes.append(f"{plural(unread, 'image')} could not be read, and went unmeasured.")
        reasons = ("image: " + run.files["error"].fill_null("not measured")).filter(~done)
        account.listed("log", reasons, table.rows[at[exams[~done]]], files.filter(~done))
    values = np.full((len(FEATURES), len(at)), np.nan)
    values[:, exams] = run.columns[0].values.T
    return {
        f"image {name.replace('_', ' ')}": row for name, row in zip(FEATURES, values, strict=True)
    }
