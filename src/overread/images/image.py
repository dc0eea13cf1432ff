"""One decoded image and what its file says about it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from overread.arrays import Array
from overread.errors import InputError
from overread.images.tones import Form, Tones

if TYPE_CHECKING:
    from pydicom import Dataset

MAX_PIXELS = 80_000_000

Pixels: TypeAlias = NDArray[np.float32]
Frame: TypeAlias = Literal["first", "middle", "last"] | int


class ImageError(InputError):
    """One image cannot be processed. A run over many images lists it and goes on."""


def parse_frame(given: str | int) -> Frame:
    """Check the choice of a frame, as it is typed or passed."""
    text = str(given).lower()
    for name in ("first", "middle", "last"):
        if text == name:
            return name
    if not text.isdecimal():
        raise InputError(f"--frame must be first, middle, last or a position from 0, not {given}.")
    return int(text)


@dataclass(frozen=True, slots=True)
class Header:
    """What a file says before its pixels are decoded. Only DICOM fills the optional fields.

    Attributes
    ----------
    format
        `DICOM`, `PNG`, `JPEG`, `TIFF`, `BMP` or `WEBP`.
    age
        In years.
    burned_in
        Whether the file declares that text is burned into its pixels; None if it does not say.
    """

    format: str
    width: int
    height: int
    bits: int
    colour: bool
    frames: int = 1
    patient_id: str | None = None
    age: float | None = None
    sex: str | None = None
    view: str | None = None
    manufacturer: str | None = None
    scanner: str | None = None
    site: str | None = None
    modality: str | None = None
    burned_in: bool | None = None

    def check_size(self) -> None:
        """Refuse an image that is too large to decode safely."""
        if self.width * self.height > MAX_PIXELS:
            raise ImageError(
                f"it is {self.width:,} x {self.height:,} pixels, and the limit is "
                f"{MAX_PIXELS:,} pixels; reduce it or cut it into tiles"
            )

    def frame_index(self, frame: Frame) -> int:
        """Give the position, from 0, of a frame chosen by name or by position."""
        named = {"first": 0, "middle": self.frames // 2, "last": self.frames - 1}
        index = named.get(frame, -1) if isinstance(frame, str) else frame
        if not 0 <= index < self.frames:
            raise ImageError(
                f"it has no frame {frame!r}; choose first, middle, last or 0 to {self.frames - 1}"
            )
        return index


@dataclass(frozen=True, eq=False)
class Image:
    """One frame's stored values, from which each form is made once, on first use.

    Attributes
    ----------
    stored
        The numbers in the file, (H, W), or (H, W, 3) in RGB order.
    tones
        How those numbers become shades.
    dicom
        A grey DICOM file's whole header, for a model that applies its transforms in its own way.
    """

    stored: Array
    tones: Tones
    header: Header
    dicom: "Dataset | None" = None
    _change: Callable[[Form], Pixels] | None = None
    _forms: dict[Form, Pixels] = field(default_factory=dict, init=False)

    @property
    def pixels(self) -> Pixels:
        """The common form: float32 in 0..1, dense tissue bright. Shared, so do not write to it."""
        return self.form("display")

    def form(self, form: Form) -> Pixels:
        """Give the pixels in one of the forms that `overread.images.tones.Form` describes."""
        form = self.tones.simplest(form)
        if form not in self._forms:
            self._forms[form] = (
                self._change(form) if self._change else self.tones.apply(self.stored, form)
            )
        return self._forms[form]

    def copy_of(self, form: Form) -> Pixels:
        """Give a form as an array of the caller's own."""
        return self.form(form).copy() if self._change else self.tones.apply(self.stored, form)

    def altered(self, change: Callable[[Pixels], Pixels]) -> "Image":
        """Give this image with `change` applied to whichever form is asked for.

        A model that reads DICOM without its window thus sees its usual input, changed.
        """

        def changed(form: Form) -> Pixels:
            if form != "modality":
                return change(self.form(form))
            low, high = self.tones.span(self.stored)
            shades = change(self.form("unwindowed"))
            shades = 1 - shades if self.tones.inverted else shades
            return np.asarray(low + shades * (high - low), dtype=np.float32)

        return replace(self, _change=changed)
