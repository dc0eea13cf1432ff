"""From stored numbers to shades: the greyscale pipeline of DICOM PS3.3, section C.11."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from overread.arrays import Array

# display     as a viewer shows it: modality LUT, then VOI LUT or window; 0..1, dense tissue bright
# unwindowed  the same without the VOI LUT or window
# stored      the same with no LUT at all: the stored range maps linearly to 0..1
# modality    after the modality LUT, in its own units (such as Hounsfield units); never inverted
Form: TypeAlias = Literal["display", "unwindowed", "stored", "modality"]
FORMS: tuple[Form, ...] = get_args(Form)

# A lookup widens its indices to 64 bits; so many of them stay in the processor's cache.
_BLOCK = 2**15


@dataclass(frozen=True, eq=False)
class Lut:
    """A lookup table whose first entry is for the input `first`, with outputs 0..`ceiling`."""

    first: int
    entries: Array
    ceiling: int

    def __call__(self, values: Array) -> Array:
        index = np.clip(np.rint(values) - self.first, 0, len(self.entries) - 1)
        return np.asarray(self.entries[index.astype(np.intp)], dtype=np.float64)


@dataclass(frozen=True)
class Window:
    """A window in modality units, with its VOI LUT Function."""

    center: float
    width: float
    function: str = "LINEAR"

    def __call__(self, values: Array) -> Array:
        if self.function == "SIGMOID":
            return np.asarray(0.5 + 0.5 * np.tanh(2 * (values - self.center) / self.width))
        center, width = self.center, self.width
        if self.function != "LINEAR_EXACT" and width >= 1:
            center, width = center - 0.5, width - 1
        if width == 0:
            return (values > center).astype(np.float64)
        return np.asarray(np.clip((values - center) / width + 0.5, 0, 1))


@dataclass(frozen=True)
class Tones:
    """The stored range `low`..`high` and the transforms that the file asks for.

    Signed and floating-point values have no natural black and white. For those `own_range` is
    set, and without a window the image's own extremes take their place, as in a viewer.
    """

    low: float
    high: float
    inverted: bool = False
    slope: float = 1.0
    intercept: float = 0.0
    modality_lut: Lut | None = None
    voi: Lut | Window | None = None
    own_range: bool = False

    def simplest(self, form: Form) -> Form:
        """Name the simplest form that equals `form`, so that equal forms are made once."""
        if form == "display" and self.voi is None:
            form = "unwindowed"
        linear = self.modality_lut is None and self.slope > 0 and not self.own_range
        return "stored" if form == "unwindowed" and linear else form

    def modality(self, values: Array) -> Array:
        """Give stored values in modality units, as float64."""
        values = values.astype(np.float64)
        if self.modality_lut is not None:
            return self.modality_lut(values)
        return values * self.slope + self.intercept

    def span(self, stored: Array) -> tuple[float, float]:
        """Give the modality values at the two ends of the `unwindowed` form."""
        if self.modality_lut is not None:
            return 0.0, float(self.modality_lut.ceiling)
        ends = (stored.min(), stored.max()) if self.own_range else (self.low, self.high)
        low, high = sorted(self.modality(np.array(ends)))
        return float(low), float(high)

    def apply(self, stored: Array, form: Form) -> NDArray[np.float32]:
        """Make a new array in the given form."""
        form = self.simplest(form)
        if form == "stored" and self.low == 0 and not self.inverted:
            shades: Array = np.divide(stored, np.float32(self.high), dtype=np.float32)
            # Compressed data can hold more bits than its header says.
            narrow = stored.dtype.kind == "u" and self.high < np.iinfo(stored.dtype).max
            overflows = narrow and stored.max() > self.high
            return np.minimum(shades, 1) if overflows else shades
        if stored.dtype.itemsize > 2 or stored.dtype.kind == "f":
            return self._shades(stored, form, stored)
        # Transforming each possible value once is several times faster than each pixel.
        possible = np.arange(int(stored.min()), int(stored.max()) + 1)
        table = np.zeros(2 ** (8 * stored.itemsize), np.float32)
        table[possible] = self._shades(possible, form, stored)
        return _looked_up(table, stored.view(f"u{stored.itemsize}"))

    def _shades(self, values: Array, form: Form, stored: Array) -> NDArray[np.float32]:
        if form == "modality":
            return self.modality(values).astype(np.float32)
        if form == "stored":
            shades = _between(values.astype(np.float64), self.low, self.high)
        elif form == "unwindowed" or self.voi is None:
            shades = _between(self.modality(values), *self.span(stored))
        elif isinstance(self.voi, Lut):
            shades = _between(self.voi(self.modality(values)), 0, self.voi.ceiling)
        else:
            shades = self.voi(self.modality(values))
        return (1 - shades if self.inverted else shades).astype(np.float32)


def _looked_up(table: NDArray[np.float32], codes: Array) -> NDArray[np.float32]:
    flat, shades = codes.ravel(), np.empty(codes.size, np.float32)
    for at in range(0, codes.size, _BLOCK):
        table.take(flat[at : at + _BLOCK], out=shades[at : at + _BLOCK], mode="wrap")
    return shades.reshape(codes.shape)


def _between(values: Array, low: float, high: float) -> Array:
    return np.asarray(np.clip((values - low) / ((high - low) or 1), 0, 1))


def tones_of(stored: Array, bits: int, *, inverted: bool = False) -> Tones:
    """Give the tones of an array that comes with no transform."""
    if stored.dtype.kind == "u":
        return Tones(0, 2**bits - 1, inverted)
    if stored.dtype.kind == "i":
        return Tones(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, inverted, own_range=True)
    low, high = float(stored.min()), float(stored.max())
    if not np.isfinite([low, high]).all():
        raise ValueError("some pixels are not finite numbers")
    if low >= 0 and high <= 1:
        return Tones(0, 1, inverted)
    return Tones(low, high if high > low else low + 1, inverted)
