"""How X-Raydar turns a DICOM file into eight bits: window, stretch, and trim the borders."""

from typing import TYPE_CHECKING

import numpy as np

from overread.arrays import Array

if TYPE_CHECKING:
    from pydicom import Dataset


def clean(stored: Array, header: "Dataset") -> Array:
    """Give the 8-bit picture that X-Raydar was trained on, from a grey DICOM's stored values."""
    shown = _display(stored, header)
    centre, width = (shown.min() + shown.max()) / 2, max(np.ptp(shown), 2)
    # The linear window of DICOM PS3.3 C.11.2.1.2, over the image's own range.
    levels = np.clip(((shown - (centre - 0.5)) / (width - 1) + 0.5) * 255, 0, 255)
    low, high = _exposed_range(stored)
    exposed = (stored > low) & (stored < high)
    rows, columns = _extent(exposed.sum(axis=1)), _extent(exposed.sum(axis=0))
    return np.asarray(levels[rows, columns], np.uint8)


def _display(stored: Array, header: "Dataset") -> Array:
    """Apply the file's tables, truncating to whole numbers wherever upstream does."""
    from pydicom.pixels import processing as pixels

    values = pixels.apply_modality_lut(stored, header).astype(np.int64)
    if header.get("PresentationLUTShape") == "INVERSE":
        values = pixels.apply_voi(pixels.apply_windowing(values, header).astype(np.int64), header)
    else:
        values = pixels.apply_voi_lut(values, header)
    if header.PhotometricInterpretation == "MONOCHROME1":
        values = values.max() - values
    return values.astype(np.int64)


def _exposed_range(stored: Array) -> tuple[int, int]:
    """Find the stored values beyond which pixels are collimation, padding or burnt-in marks.

    Those lie past the widest gap in the histogram on either side of the median.
    """
    low, high = int(stored.min()), int(stored.max())
    narrowest = int(0.005 * (high - low))
    if narrowest == 0:
        return low, high
    counts = np.histogram(stored, bins=high - low, range=(low, high))[0]
    median = np.median(stored)
    middle = int(median - low) + 1 if median < high else 0
    below, above = _widest_gap(counts[:middle]), _widest_gap(counts[middle:])
    return (
        low + below[-1] if len(below) > narrowest else low,
        low + middle + above[0] if len(above) > narrowest else high,
    )


def _widest_gap(counts: Array) -> range:
    """Find the first longest run of bins with under 1% of the mean count."""
    if len(counts) == 0:
        return range(0)
    sparse = (counts < 0.01 * counts.sum() / len(counts)) | (counts == 0)
    # Upstream sees no gap at all when the first bin is sparse.
    if sparse[0] or not sparse.any():
        return range(0)
    starts, stops = np.flatnonzero(np.diff(sparse, prepend=False, append=False)).reshape(-1, 2).T
    widest = np.argmax(stops - starts)
    return range(starts[widest], stops[widest])


def _extent(counts: Array) -> slice:
    """Span the lines that hold over a tenth as many exposed pixels as the fullest."""
    kept = np.flatnonzero(counts > 0.1 * counts.max())
    return slice(kept[0], kept[-1] + 1) if len(kept) else slice(None)
