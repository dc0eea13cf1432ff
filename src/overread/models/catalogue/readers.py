"""Two published models turn a file into eight bits in ways of their own."""

import numpy as np

from overread.arrays import Array
from overread.images.image import Image, ImageError
from overread.models.catalogue.xraydar_dicom import clean


def xraydar(image: Image) -> Array:
    """Clean a grey DICOM as X-Raydar does; take any other image as it is shown."""
    if image.dicom is None:
        return image.pixels
    try:
        return clean(image.stored, image.dicom)
    except (ValueError, AttributeError, NotImplementedError, TypeError) as error:
        raise ImageError(f"X-Raydar cannot apply its window or table: {error}") from error


def biovil(image: Image) -> Array:
    """Stretch the stored values over 0..255, truncating in float64 as BioViL's loader does.

    Unlike that loader, this shows MONOCHROME1 with bone bright and survives a constant image.
    """
    low, high = float(image.stored.min()), float(image.stored.max())
    values = image.stored.astype(np.float64)
    above_black = high - values if image.tones.inverted else values - low
    return (above_black / (high - low or 1) * 255).astype(np.uint8)
