"""Reading PNG, JPEG, TIFF, BMP and WebP files at their full bit depth."""

from io import BytesIO

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageOps
from PIL.ExifTags import Base as Tag

from overread.arrays import Array
from overread.images.image import MAX_PIXELS, Header, Image, ImageError
from overread.images.tones import tones_of

_GREY_MODES = ("1", "L", "LA", "I", "F")
_PNG_DEPTH_BYTE = 24
# For each Exif orientation: whether to transpose, then the steps down and across.
_ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


class _Whole(BytesIO):
    """Refuses a read past the end, which any code in the process can tell Pillow to forgive."""

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._length = len(content)

    def read(self, size: int | None = -1) -> bytes:
        # Even a read of nothing: Pillow asks for no more than is left, however much it needs.
        if self.tell() >= self._length:
            raise OSError("it is cut short")
        return super().read(size)


class RasterFile:
    """A picture file whose header is parsed and whose pixels are not yet decoded."""

    def __init__(self, content: bytes, kind: str) -> None:
        self._content, self._stream = content, _Whole(content)
        # PIL.Image.open would warn or raise about size in its own words, before our limit applies.
        PIL.Image.preinit()
        if kind not in PIL.Image.OPEN:
            PIL.Image.init()
        self._file = file = PIL.Image.OPEN[kind][0](self._stream, "")
        colour = file.mode not in _GREY_MODES and not file.mode.startswith("I;")
        frames = getattr(file, "n_frames", 1) if kind == "TIFF" else 1
        self.header = Header(kind, file.width, file.height, self._bits(kind), colour, frames)

    def _bits(self, kind: str) -> int:
        if kind == "PNG":
            return max(8, self._content[_PNG_DEPTH_BYTE])
        if kind == "TIFF":
            return max(8, *np.atleast_1d(self._file.getexif().get(Tag.BitsPerSample, 1)).tolist())
        return 8

    def decode(self, index: int, threads: int) -> Image:
        """Decode the page at `index`. None of these codecs can use more than one thread."""
        file, bits, inverted = self._file, self.header.bits, False
        if self.header.format == "TIFF":
            file.seek(index)
            bits = self._bits("TIFF")
            if file.width * file.height > MAX_PIXELS:
                raise ImageError(f"page {index} has more than {MAX_PIXELS:,} pixels")
        if self.header.format == "PNG" and (bits > 8 or file.mode in ("L", "RGB", "RGBA")):
            stored = self._upright(imagecodecs.png_decode(self._content))
        elif self.header.format == "JPEG" and file.mode in ("L", "RGB") and self._jpeg_ends():
            stored = self._upright(imagecodecs.jpeg8_decode(self._content))
        elif bits > 8:
            stored = self._upright(self._deep_tiff(index))
            inverted = file.getexif().get(Tag.PhotometricInterpretation) == 0
        else:
            stored = self._eight_bit()
        if stored.ndim == 3:
            stored = stored[..., :3] if stored.shape[2] >= 3 else stored[..., 0]
        stored = np.ascontiguousarray(stored)
        return Image(stored, tones_of(stored, bits, inverted=inverted), self.header)

    def _jpeg_ends(self) -> bool:
        """Find the end marker after the header, as libjpeg would fill a cut-off file with grey."""
        return self._content.rfind(b"\xff\xd9", self._stream.tell()) >= 0

    def _eight_bit(self) -> Array:
        file = self._file
        if self.header.format == "TIFF" or "exif" in file.info:
            PIL.ImageOps.exif_transpose(file, in_place=True)
        mode = "RGB" if self.header.colour else "L"
        return np.asarray(file if file.mode == mode else file.convert(mode))

    def _deep_tiff(self, index: int) -> Array:
        stored = imagecodecs.tiff_decode(self._content, index=index)
        planar = self._file.getexif().get(Tag.PlanarConfiguration) == 2
        return np.moveaxis(stored, 0, -1) if planar and stored.ndim == 3 else stored

    def _upright(self, stored: Array) -> Array:
        if self.header.format != "TIFF" and "exif" not in self._file.info:
            return stored
        orientation = self._file.getexif().get(Tag.Orientation, 1)
        transpose, down, across = _ORIENTATIONS.get(orientation, (False, 1, 1))
        return (stored.swapaxes(0, 1) if transpose else stored)[::down, ::across]
