"""A pydicom decoding plug-in built on imagecodecs.

Its codecs (libjpeg-turbo, CharLS, OpenJPEG) have permissive licences and release the GIL.
Naming the plug-in on every call keeps pixels the same whatever else is installed.
"""

import struct
from io import BytesIO

import imagecodecs
import numpy as np
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile
from pydicom import uid
from pydicom.pixels.decoders.base import DecodeRunner, get_decoder

from overread.arrays import Array

PLUGIN = "overread"
_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
_JPEG_2000 = (uid.JPEG2000Lossless, uid.JPEG2000)
_HTJ2K = (uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K)
SYNTAXES = (*_JPEG, *uid.JPEGLSTransferSyntaxes, *_JPEG_2000, *_HTJ2K)
_END_OF_IMAGE = b"\xff\xd9"
# The markers that start a frame in the kinds of JPEG that DICOM uses, and in JPEG-LS.
_START_OF_FRAME = (0xC0, 0xC1, 0xC2, 0xC3, 0xF7)


def is_available(syntax: str) -> bool:
    """Tell pydicom which transfer syntaxes the plug-in decodes."""
    return syntax in SYNTAXES


def decode_frame(source: bytes, runner: DecodeRunner) -> bytes:
    """Decode one frame, leaving its colour space for pydicom to convert."""
    # libjpeg fills the rest of a cut-off frame with grey and reports no error.
    if _END_OF_IMAGE not in source[-1024:] and not source.rstrip(b"\0").endswith(_END_OF_IMAGE):
        raise ValueError("the compressed pixel data is cut short")
    # The pixel limit was checked against the header, so the frame must not be any larger.
    width, height = _size(source, runner)
    if (width, height) != (runner.columns, runner.rows):
        raise ValueError(
            f"the header says {runner.columns} x {runner.rows} pixels "
            f"but the pixel data holds {width} x {height}"
        )
    if runner.transfer_syntax in _JPEG:
        frame = _jpeg(source, runner)
    elif runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        frame = imagecodecs.jpegls_decode(source)
    else:
        frame = _jpeg_2000(source, runner)
    # pydicom would keep only the low byte of each value.
    if 8 * frame.itemsize > runner.bits_allocated and frame.max() >= 2**runner.bits_allocated:
        raise ValueError(f"the pixel data is deeper than the header's {runner.bits_allocated} bits")
    runner.set_option("bits_allocated", 8 * frame.dtype.itemsize)
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", 0)
    return np.ascontiguousarray(frame).tobytes()


def _jpeg(source: bytes, runner: DecodeRunner) -> Array:
    if runner.samples_per_pixel == 1:
        return imagecodecs.jpeg8_decode(source)
    space = "RGB" if runner.photometric_interpretation == "RGB" else "YCbCr"
    return imagecodecs.jpeg8_decode(source, colorspace=space, outcolorspace=space)


def _jpeg_2000(source: bytes, runner: DecodeRunner) -> Array:
    if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
        runner.set_option("photometric_interpretation", "RGB")
    return imagecodecs.jpeg2k_decode(source, planar=False, numthreads=runner.get_option("threads"))


def _size(source: bytes, runner: DecodeRunner) -> tuple[int, int]:
    """Read the width and height that the compressed frame declares."""
    if runner.transfer_syntax in (*_JPEG_2000, *_HTJ2K):
        return Jpeg2KImageFile(BytesIO(source)).size
    at = 2
    while source[at + 1] not in _START_OF_FRAME:
        is_filler = source[at + 1] == 0xFF
        at += 1 if is_filler else 2 + int.from_bytes(source[at + 2 : at + 4])
    height, width = struct.unpack_from(">HH", source, at + 5)
    return width, height


for _syntax in SYNTAXES:
    if PLUGIN not in get_decoder(_syntax).available_plugins:
        get_decoder(_syntax).add_plugin(PLUGIN, (__name__, "decode_frame"))
