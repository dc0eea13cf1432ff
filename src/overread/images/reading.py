"""From an image file to the one common form."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np

from overread.arguments import PathLike
from overread.errors import InputError
from overread.images.image import Frame, Header, Image, ImageError, Pixels, parse_frame
from overread.images.tones import FORMS, Form
from overread.threads import cores

MAX_BYTES = 2 * 2**30
SIGNATURE_BYTES = 132
# Raise this when the same file would decode to other pixels, so that cached results lapse.
DECODING_VERSION = 2

Stamp: TypeAlias = tuple[int, int, int, int]

_MOST_THREADS = 8
_SIGNATURES = {
    "PNG": (b"\x89PNG\r\n\x1a\n",),
    "JPEG": (b"\xff\xd8\xff",),
    "TIFF": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    # Old archives hold bare data sets, which start with an element of group 0002 or 0008.
    "DICOM": (b"\x02\0\0\0", b"\x02\0\x01\0", *(bytes([8, 0, e, 0]) for e in (0, 5, 8, 0x16))),
}


class ImageFile(Protocol):
    """A file whose header is known and whose pixels can be decoded."""

    header: Header

    def decode(self, index: int, threads: int) -> Image: ...


def read_image(path: PathLike, *, frame: Frame = "first", form: Form = "display") -> Pixels:
    """Read a DICOM, PNG, JPEG, TIFF, BMP or WebP file, whatever its name.

    Parameters
    ----------
    frame
        Which frame of a multi-frame file: `first`, `middle`, `last` or a position from 0.
    form
        `display` applies a DICOM file's modality LUT and its VOI LUT or window. `unwindowed`
        leaves out the second and `stored` both. `modality` gives the modality's own units,
        such as Hounsfield units, neither scaled to 0..1 nor inverted.

    Returns
    -------
    numpy.ndarray
        float32 in 0..1, (H, W) or (H, W, 3) in RGB order, with dense tissue bright.

    Raises
    ------
    InputError
        If the file is not an image, is damaged, or has more than 80 million pixels.
    """
    if form not in FORMS:
        raise InputError(f"form must be one of {', '.join(FORMS)}, not {form!r}.")
    return decode(path, frame=parse_frame(frame)).form(form)


def decode(path: PathLike, *, frame: Frame = "first") -> Image:
    """Read a file's header and one frame, on several cores if its codec can. Errors name it."""
    with _named(path):
        return decode_bytes(read_bytes(Path(path)), frame, min(cores(), _MOST_THREADS))


def read_header(path: PathLike) -> Header:
    """Read a file's header without decoding its pixels. Errors name the file."""
    with _named(path):
        return header_of(read_bytes(Path(path)))


def read_bytes(path: Path) -> bytes:
    """Read a whole file, or raise an `ImageError` that gives the reason alone."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ImageError("it is not a file")
        if status.st_size > MAX_BYTES:
            raise ImageError(f"the file is larger than the limit of {MAX_BYTES // 2**30} GiB")
        with path.open("rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise ImageError("the file does not exist") from None
    except OSError as error:
        raise ImageError(f"the file cannot be opened ({error.strerror})") from error


def stamp_of(path: Path) -> Stamp | None:
    """Give what changes whenever a file does, to spare hashing it twice; None if it is no file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    marks = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return marks if stat.S_ISREG(status.st_mode) else None


def decode_bytes(content: bytes, frame: Frame = "first", threads: int = 1) -> Image:
    """Decode a file's content, or raise an `ImageError` that gives the reason alone."""
    _keep_freed_memory()
    with _as_damage(content):
        file = _open(content)
        file.header.check_size()
        return file.decode(file.header.frame_index(frame), threads)


def header_of(content: bytes) -> Header:
    """Parse the header in a file's content."""
    with _as_damage(content):
        return _open(content).header


def format_of(start: bytes) -> str | None:
    """Name the format of a file from its first `SIGNATURE_BYTES` bytes."""
    # This comes first because a DICOM preamble may itself be a TIFF header.
    if start[128:132] == b"DICM":
        return "DICOM"
    if start[:4] == b"RIFF" and start[8:12] == b"WEBP":
        return "WEBP"
    if start[:2] == b"BM" and start[6:10] == bytes(4):
        return "BMP"
    return next((kind for kind, marks in _SIGNATURES.items() if start.startswith(marks)), None)


@cache
def _keep_freed_memory() -> None:
    """Have each image reuse the last one's memory; fresh pages cost a fifth of a decode.

    glibc keeps up to twice the size of the largest block that has been freed, up to 32 MiB.
    """
    np.empty(31 * 2**20, np.uint8)


def _open(content: bytes) -> ImageFile:
    kind = format_of(content)
    if kind == "DICOM":
        from overread.images.dicom import DicomFile

        return DicomFile(content)
    if kind is not None:
        from overread.images.raster import RasterFile

        return RasterFile(content, kind)
    if not content:
        raise ImageError("the file is empty")
    raise ImageError("it is not a DICOM, PNG, JPEG, TIFF, BMP or WebP file")


@contextmanager
def _as_damage(content: bytes) -> Iterator[None]:
    """Decoders raise errors of many types on a damaged file; all mean the same to the user."""
    try:
        yield
    except (ImageError, ImportError):
        raise
    except Exception as error:
        # pydicom puts a line about its plug-ins before the real cause.
        cause = str(error).rpartition("plugins:\n  overread:")[2]
        cause = " ".join(cause.split()) or type(error).__name__
        kind = format_of(content)
        raise ImageError(f"the {kind} file is damaged or unsupported ({cause})") from error


@contextmanager
def _named(path: PathLike) -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        raise ImageError(f"Cannot read {os.fspath(path)}: {error}.") from error
