"""The preprocessing steps that all cards share.

A step takes and gives an (H, W) or (H, W, 3) array and never writes to its input. The array is
float32, or uint8 standing for 0..1 in 256 levels; resizing, cropping and padding keep it so.
"""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, GetJsonSchemaHandler, model_validator

from overread.arrays import Array
from overread.images.image import ImageError
from overread.models.resampling import Library, Method, resize

Side = Annotated[int, Field(ge=1, le=8192)]
Number = Annotated[float, Field(allow_inf_nan=False)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
# Keeping the shape of a thin strip could otherwise ask for an enormous image.
_MAX_RESIZED = 8192 * 8192


def as_float(pixels: Array) -> Array:
    """Give an array of either kind as float32."""
    return pixels / np.float32(255) if pixels.dtype == np.uint8 else pixels


class Step(BaseModel):
    """One step with its settings. A bare value in a card sets the first of them."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        if isinstance(given, dict | Step) or not cls.model_fields:
            return given
        return {next(iter(cls.model_fields)): given}

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> Any:
        schema = handler(core)
        settings = list(handler.resolve_ref_schema(schema)["properties"].values())
        return {"anyOf": [schema, settings[0]]} if settings else schema

    @property
    def fixes_size(self) -> bool:
        """Whether every image leaves this step with the same height and width."""
        return False

    def __call__(self, pixels: Array) -> Array:
        raise NotImplementedError


class Grey(Step):
    """Reduce colour to one channel: by ITU-R 601 luma, by the mean, or by taking the first."""

    method: Literal["luma", "mean", "first"] = "luma"

    def __call__(self, pixels: Array) -> Array:
        if pixels.ndim == 2:
            return pixels
        if self.method == "first":
            return np.ascontiguousarray(pixels[..., 0])
        if self.method == "luma" and pixels.dtype == np.uint8:
            from PIL import Image

            return np.asarray(Image.fromarray(pixels).convert("L"))
        shares = (0.299, 0.587, 0.114) if self.method == "luma" else (1 / 3,) * 3
        red, green, blue = np.moveaxis(as_float(pixels), -1, 0)
        return np.asarray(shares[0] * red + shares[1] * green + shares[2] * blue)


class Rgb(Step):
    """Repeat one channel three times; colour is left as it is."""

    def __call__(self, pixels: Array) -> Array:
        return pixels if pixels.ndim == 3 else np.stack([pixels] * 3, axis=-1)


class Bgr(Step):
    """Give three channels in OpenCV's order."""

    def __call__(self, pixels: Array) -> Array:
        return np.ascontiguousarray(Rgb()(pixels)[..., ::-1])


class EightBit(Step):
    """Reduce 0..1 to 256 levels, and keep later resizing in 8 bits as an image library would."""

    rounding: Literal["nearest", "down"] = "nearest"

    def __call__(self, pixels: Array) -> Array:
        if pixels.dtype == np.uint8:
            return pixels
        levels = pixels * np.float32(255)
        # The small margin stops float32 error from pushing an exact level down by one.
        levels += np.float32(0.5 if self.rounding == "nearest" else 1e-4)
        return np.clip(levels, 0, 255, out=levels).astype(np.uint8)


class Stretch(Step):
    """Map the image's own extremes, or two of its percentiles, to 0 and 1."""

    percentiles: tuple[
        Annotated[float, Field(ge=0, lt=50)], Annotated[float, Field(gt=50, le=100)]
    ] = (0, 100)

    def __call__(self, pixels: Array) -> Array:
        pixels = as_float(pixels)
        if self.percentiles == (0, 100):
            low, high = pixels.min(), pixels.max()
        else:
            low, high = np.percentile(pixels, self.percentiles).astype(np.float32)
        return np.asarray(np.clip((pixels - low) / ((high - low) or 1), 0, 1))


class Window(Step):
    """Map center - width / 2 and center + width / 2 to 0 and 1, clipping the rest."""

    center: Number
    width: Positive

    def __call__(self, pixels: Array) -> Array:
        return np.asarray(np.clip((as_float(pixels) - self.center) / self.width + 0.5, 0, 1))


class Equalize(Step):
    """Equalise the histogram in 8-bit grey, globally or by CLAHE, as OpenCV does."""

    method: Literal["global", "clahe"] = "global"
    clip_limit: Positive = 2.0
    tiles: Annotated[int, Field(ge=1, le=64)] = 8

    def __call__(self, pixels: Array) -> Array:
        import cv2

        grey = EightBit()(Grey()(pixels))
        if self.method == "global":
            return cv2.equalizeHist(grey)
        return cv2.createCLAHE(self.clip_limit, (self.tiles, self.tiles)).apply(grey)


class Invert(Step):
    """Swap black and white."""

    def __call__(self, pixels: Array) -> Array:
        return (255 if pixels.dtype == np.uint8 else 1) - pixels


class Resize(Step):
    """Resize to `size` (a side, or height and width), or keep the shape and set one side."""

    size: Side | tuple[Side, Side] | None = None
    short: Side | None = None
    long: Side | None = None
    method: Method = "bilinear"
    library: Library = "pillow"
    by_ratio: bool = Field(False, description="Truncate size * ratio, which can fall one short.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if [self.size, self.short, self.long].count(None) != 2:
            raise ValueError("'resize' needs exactly one of size, short and long")
        if self.library == "skimage" and self.method != "bilinear":
            raise ValueError("'resize' with library skimage is bilinear only")
        return self

    @property
    def fixes_size(self) -> bool:
        return self.size is not None

    def __call__(self, pixels: Array) -> Array:
        height, width = self._target(*pixels.shape[:2])
        if height * width > _MAX_RESIZED:
            raise ImageError(f"resizing would make it {width:,} x {height:,} pixels")
        pixels = as_float(pixels) if self.library == "skimage" else pixels
        return resize(pixels, max(height, 1), max(width, 1), self.method, self.library)

    def _target(self, height: int, width: int) -> tuple[int, int]:
        if self.size is not None:
            return _pair(self.size)
        side = self.short or self.long or 0
        known = min(height, width) if self.short else max(height, width)
        if self.by_ratio:
            return int(height * (side / known)), int(width * (side / known))
        return side * height // known, side * width // known


class Crop(Step):
    """Keep the centre: `size` with torchvision's offsets, or else the largest square."""

    size: Side | tuple[Side, Side] | None = None

    @property
    def fixes_size(self) -> bool:
        return self.size is not None

    def __call__(self, pixels: Array) -> Array:
        if self.size is None:
            height = width = min(pixels.shape[:2])
            top, left = (side // 2 - height // 2 for side in pixels.shape[:2])
        else:
            height, width = _pair(self.size)
            pixels = _padded(pixels, height, width)
            top, left = round((pixels.shape[0] - height) / 2), round((pixels.shape[1] - width) / 2)
        return pixels[top : top + height, left : left + width]


class Pad(Step):
    """Centre the image on zeros: at least `size`, or else the smallest square."""

    size: Side | tuple[Side, Side] | None = None

    @property
    def fixes_size(self) -> bool:
        # A size is given after `resize: {long: ...}`, which leaves nothing larger.
        return self.size is not None

    def __call__(self, pixels: Array) -> Array:
        height, width = _pair(self.size or max(pixels.shape[:2]))
        if height * width > 4 * _MAX_RESIZED:
            raise ImageError(f"padding would make it {width:,} x {height:,} pixels")
        return _padded(pixels, height, width)


class Scale(Step):
    """Map 0 and 1 linearly to the two values of `to`."""

    to: tuple[Number, Number]

    def __call__(self, pixels: Array) -> Array:
        scaled = as_float(pixels) * np.float32(self.to[1] - self.to[0])
        scaled += np.float32(self.to[0])
        return scaled


class Normalize(Step):
    """Subtract `mean` and divide by `std`. Three values of each make a grey image RGB."""

    mean: Number | tuple[Number, Number, Number]
    std: Positive | tuple[Positive, Positive, Positive]

    def __call__(self, pixels: Array) -> Array:
        mean, std = np.array(self.mean, np.float32), np.array(self.std, np.float32)
        pixels = as_float(pixels)
        if pixels.ndim == 2 and (mean.ndim or std.ndim):
            pixels = pixels[..., None]
        return np.asarray((pixels - mean) / std)


def _pair(size: int | tuple[int, int]) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else size


def _padded(pixels: Array, height: int, width: int) -> Array:
    extra = max(0, height - pixels.shape[0]), max(0, width - pixels.shape[1])
    margins = [(n // 2, n - n // 2) for n in (*extra, 0)]
    return np.pad(pixels, margins[: pixels.ndim]) if any(extra) else pixels


class StepEntry(BaseModel):
    """One entry of a card's `steps`: a step's name, alone or with its settings."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    grey: Grey | None = None
    rgb: Rgb | None = None
    bgr: Bgr | None = None
    eight_bit: EightBit | None = None
    stretch: Stretch | None = None
    window: Window | None = None
    equalize: Equalize | None = None
    invert: Invert | None = None
    resize: Resize | None = None
    crop: Crop | None = None
    pad: Pad | None = None
    scale: Scale | None = None
    normalize: Normalize | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        given = {given: None} if isinstance(given, str) else given
        if not isinstance(given, dict) or len(given) != 1:
            raise ValueError("each step is one name, or one 'name: settings', after its own dash")
        return {name: {} if settings is None else settings for name, settings in given.items()}

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> Any:
        return {"anyOf": [handler(core), {"enum": list(cls.model_fields)}]}

    @property
    def name(self) -> str:
        return next(iter(self.model_fields_set))

    @property
    def step(self) -> Step:
        step: Step = getattr(self, self.name)
        return step
