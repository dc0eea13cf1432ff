"""An image as a browser gets it: masked pixel values, in no file format at all.

Bare values can carry no header or comment, and keep the depth that window and level need.
"""

import logging
import zlib
from pathlib import Path

import numpy as np

from overread.arrays import Array
from overread.images.image import Image, ImageError
from overread.images.reading import decode
from overread.images.tones import Window
from overread.rating import masks
from overread.rating.database import settings
from overread.rating.desk import Desk, NotYoursError


class WithdrawnError(Exception):
    """The image is held back or cannot be read. The message is safe to show a rater."""


def _shades(image: Image) -> tuple[Array, tuple[float, float] | None]:
    """Give shades in 0..1, and the part of that range which the file asks to have shown.

    A linear window is left for the browser to apply, so that raters can open it wider.
    """
    tones, voi = image.tones, image.tones.voi
    if not isinstance(voi, Window) or voi.function == "SIGMOID" or voi.width <= 1:
        return image.pixels, (0.0, 1.0) if voi or image.header.bits <= 8 else None
    least, most = tones.span(image.stored)
    start = voi.center - voi.width / 2
    end = start + voi.width - (voi.function != "LINEAR_EXACT")
    low, high = ((value - least) / ((most - least) or 1) for value in (start, end))
    return image.form("unwindowed"), (1 - high, 1 - low) if tones.inverted else (low, high)


def encode(image: Image, covered: list[masks.Mask]) -> tuple[bytes, dict[str, str]]:
    """Give the compressed values, and the HTTP headers that describe them."""
    shades, window = _shades(image)
    bits = 8 if image.header.bits <= 8 else 16
    top = 2**bits - 1
    values = np.rint(shades * np.float32(top)).astype(f"<u{bits // 8}")
    if values.ndim == 3 and all(np.array_equal(values[..., 0], values[..., c]) for c in (1, 2)):
        values = values[..., 0].copy()
    for mask in covered:
        masks.black_out(values, mask)
    # Deep images with no window seldom fill their range, and would look black.
    low, high = window or (int(values.min()) / top, (int(values.max()) + 1e-3) / top)
    height, width = values.shape[:2]
    # Run-length matching is several times faster than a full search, and nearly as small.
    packer = zlib.compressobj(level=1, strategy=zlib.Z_RLE)
    return packer.compress(values.tobytes()) + packer.flush(), {
        "content-encoding": "deflate",
        "x-pixels": f"{height},{width},{values.size // (height * width)},{bits}",
        "x-window": f"{low},{high}",
    }


def for_browser(desk: Desk, case: int, *, held_too: bool = False) -> tuple[bytes, dict[str, str]]:
    """Read and mask a case's image. One that cannot be read is taken out of every list."""
    with desk.database.transaction() as sql:
        row = sql.execute("SELECT path, state FROM cases WHERE id = ?", (case,)).fetchone()
        covered, frame = list(masks.covering(sql, case).values()), settings(sql)["frame"]
    if row is None:
        raise NotYoursError
    path, state = row
    if state != "ready" and not held_too:
        raise WithdrawnError("This image has been withdrawn.")
    try:
        return encode(decode(Path(path), frame=frame), covered)
    except ImageError as error:
        logging.getLogger(__name__).warning("%s It is left out until the next start.", error)
        with desk.rearranging() as sql:
            sql.execute("UPDATE cases SET readable = 0 WHERE id = ?", (case,))
        raise WithdrawnError(str(error) if held_too else "This image cannot be shown.") from None
