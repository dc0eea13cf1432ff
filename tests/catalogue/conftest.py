"""Real chest images in every format, and cards."""

import textwrap

import numpy as np
import PIL.Image
import pydicom
import pytest

from overread.images.image import Header, Image
from overread.images.tones import Tones

RSNA = "1.2.276.0.7230010.3.1.4.8323329.6904.1517875201.850819.dcm"


@pytest.fixture(scope="session")
def chests(data, tmp_path_factory):
    """Chest X-rays by the kind of file. The last three are made from real ones."""
    folder = tmp_path_factory.mktemp("chests")
    full = sorted((data / "cxr-adult" / "full-size").iterdir())
    # Odd sides test every rounding, and 320 / 581 * 581 falls short of 320 in floating point.
    grey = np.asarray(PIL.Image.open(full[1]).convert("L"))[200:781, 300:793]
    PIL.Image.fromarray(grey.T).save(folder / "wide.png")
    tinted = np.stack([grey, grey * 0.9, grey * 0.7 + 30], axis=-1).astype(np.uint8)
    PIL.Image.fromarray(tinted).save(folder / "colour.png")
    # JPEG decoders differ by a grey level, and upstream's pydicom takes whichever is installed.
    native = pydicom.dcmread(data / "dicom" / "files" / RSNA)
    native.decompress()
    native.save_as(folder / "native.dcm")
    return {
        "png": full[0],
        "jpeg": min((data / "cxr-adult" / "images").iterdir()),
        "child": min((data / "cxr-child" / "images").iterdir()),
        "jpeg dicom": data / "dicom" / "files" / RSNA,
        "monochrome1": data / "dicom" / "files" / "RG1_J2KI.dcm",
        "wide": folder / "wide.png",
        "colour": folder / "colour.png",
        "native dicom": folder / "native.dcm",
    }


@pytest.fixture
def write(tmp_path):
    def written(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text))
        return tmp_path / name

    return written


@pytest.fixture
def as_image():
    """Wrap an array in the common form as if it had been read from a file."""

    def wrapped(pixels):
        header = Header("TIFF", pixels.shape[1], pixels.shape[0], 32, pixels.ndim == 3)
        return Image(pixels, Tones(0, 1), header)

    return wrapped


@pytest.fixture
def scored(as_image):
    """Score arrays as one batch, giving an array for each finding."""

    def scores(model, arrays):
        rows = model.finish([model.prepare(as_image(pixels)) for pixels in arrays])
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}

    return scores
