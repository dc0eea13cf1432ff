"""A pydicom decoding plug-in built on imagecodecs.

Its codecs (libjpeg-turbo, CharLS, OpenJPEG) have permissive licences and release the GIL.
Naming the plug-in on every call keeps pixels the same whatever else is installed.
"""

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


def is_available(syntax: str) -> bool:
    """Tell pydicom which transfer syntaxes the plug-in decodes."""
    return syntax in SYNTAXES


def decode_frame(source: bytes, runner: DecodeRunner) -> bytes:
    """Decode one frame, leaving its colour space for pydicom to convert."""
    # libjpeg fills the rest of a cut-off frame with grey and reports no error.
    if _END_OF_IMAGE not in source[-1024:] and not source.rstrip(b"\0").endswith(_END_OF_IMAGE):
        raise ValueError("the compressed pixel data is cut short")
    if runner.transfer_syntax in _JPEG:
        frame = _jpeg(source, runner)
    elif runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        frame = imagecodecs.jpegls_decode(source)
    else:
        frame = _jpeg_2000(source, runner)
    _check_size(frame.shape[1], frame.shape[0], runner)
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
    _check_size(*Jpeg2KImageFile(BytesIO(source)).size, runner)
    if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
        runner.set_option("photometric_interpretation", "RGB")
    return imagecodecs.jpeg2k_decode(source, planar=False)


def _check_size(width: int, height: int, runner: DecodeRunner) -> None:
    if (width, height) != (runner.columns, runner.rows):
        raise ValueError(
            f"the header says {runner.columns} x {runner.rows} pixels "
            f"but the pixel data holds {width} x {height}"
        )


for _syntax in SYNTAXES:
    if PLUGIN not in get_decoder(_syntax).available_plugins:
        get_decoder(_syntax).add_plugin(PLUGIN, (__name__, "decode_frame"))
