"""Reading DICOM files: header fields, one frame's stored values, and their transforms."""

import re
import warnings
from dataclasses import replace
from datetime import date
from io import BytesIO
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.multival import MultiValue
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut

from overread.arrays import Array
from overread.images.dicom_codecs import PLUGIN, SYNTAXES
from overread.images.image import Header, Image, ImageError
from overread.images.tones import Lut, Tones, Window, tones_of

# pydicom warns of harmless oddities, and its warnings quote header values such as identifiers.
warnings.filterwarnings("ignore", module=r"pydicom\.")

_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
# What is left once YBR has been converted.
_SPACES = ("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR", "RGB")
_YEARS = {"Y": 1.0, "": 1.0, "M": 1 / 12, "W": 7 / 365.25, "D": 1 / 365.25}


class DicomFile:
    """A parsed DICOM file whose pixels are not yet decoded."""

    def __init__(self, content: bytes) -> None:
        self._dataset = dataset = pydicom.dcmread(BytesIO(content), force=True)
        if not any(keyword in dataset for keyword in _PIXEL_KEYWORDS):
            raise ImageError(_without_pixels(dataset))
        if "TransferSyntaxUID" not in dataset.file_meta:
            implicit = dataset.original_encoding[0]
            dataset.file_meta.TransferSyntaxUID = (
                uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
            )
        self.header = _header(dataset)

    def decode(self, index: int, threads: int) -> Image:
        """Decode the frame at `index`."""
        dataset = self._dataset
        stored = _stored(dataset, index, threads)
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            return Image(*_through_palette(stored, dataset), self.header)
        if stored.ndim == 3:
            return Image(stored, tones_of(stored, self.header.bits), self.header)
        tones = _grey_tones(stored, dataset, index, self.header.bits)
        return Image(stored, tones, self.header, dataset)


def _without_pixels(dataset: Dataset) -> str:
    kind = dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID")
    name = kind.name if kind else "unknown kind"
    if dataset.get("Modality") == "SR" or " SR " in name:
        return f"it is a DICOM structured report ({name}), which has no pixel data"
    cause = "; it may be cut short" if "Image" in name or not kind else ""
    return f"it is a DICOM file ({name}) with no pixel data{cause}"


def _header(dataset: Dataset) -> Header:
    def text(keyword: str) -> str | None:
        return str(_first(dataset.get(keyword)) or "").strip() or None

    return Header(
        format="DICOM",
        width=int(dataset.Columns),
        height=int(dataset.Rows),
        bits=int(dataset.get("BitsStored") or dataset.BitsAllocated),
        colour=not dataset.PhotometricInterpretation.startswith("MONOCHROME"),
        frames=int(dataset.get("NumberOfFrames") or 1),
        patient_id=text("PatientID"),
        age=_age(text("PatientAge"), text("PatientBirthDate"), text("StudyDate")),
        sex=(text("PatientSex") or "").upper() or None,
        view=(text("ViewPosition") or "").upper() or None,
        manufacturer=text("Manufacturer"),
        scanner=text("ManufacturerModelName"),
        site=text("InstitutionName"),
        modality=text("Modality"),
        burned_in={"YES": True, "NO": False}.get((text("BurnedInAnnotation") or "").upper()),
    )


def _age(stated: str | None, born: str | None, studied: str | None) -> float | None:
    if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([YMWD]?)", (stated or "").upper()):
        # Anonymisers write 000Y; a newborn's age is stated in days, weeks or months.
        years = round(float(match[1]) * _YEARS[match[2]], 3)
        return None if years == 0 and match[2] in ("Y", "") else years
    try:
        days = (date.fromisoformat(studied or "") - date.fromisoformat(born or "")).days
    except ValueError:
        return None
    # Anonymisers also write placeholder dates, such as 1 January 1900.
    return round(days / 365.25, 3) if 0 < days < 115 * 365.25 and born != "19000101" else None


def _first(value: Any) -> Any:
    return (value[0] if value else None) if isinstance(value, MultiValue | list) else value


def _stored(dataset: Dataset, index: int, threads: int) -> Array:
    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        raise ImageError(
            f"its transfer syntax, {syntax.name}, is not supported; export it uncompressed"
        ) from None
    bits, high_bit = dataset.get("BitsStored") or 0, dataset.get("HighBit") or 0
    # pydicom takes no account of High Bit, nor of a JPEG-LS stream wider than the stored bits.
    raised = syntax not in SYNTAXES and 0 < bits <= high_bit < dataset.BitsAllocated
    options: dict[str, Any] = {"correct_unused_bits": False} if raised else {}
    options |= {"decoding_plugin": PLUGIN if syntax in SYNTAXES else "", "threads": threads}
    stored, found = decoder.as_array(dataset, index=index, **options)
    if (space := found["photometric_interpretation"]) not in _SPACES:
        raise ImageError(f"its photometric interpretation, {space}, is not supported")
    stored = np.ascontiguousarray(stored, dtype=stored.dtype.newbyteorder("="))
    if raised or (stored.dtype.kind == "i" and syntax in uid.JPEGLSTransferSyntaxes):
        return _own_bits(stored, bits, high_bit if raised else bits - 1)
    return stored


def _own_bits(cells: Array, bits: int, high_bit: int) -> Array:
    """Take the `bits` that end at `high_bit` out of each cell, keeping their sign."""
    below = 2 ** (high_bit + 1 - bits) - 1
    # Some writers state the cell's top bit although their values fill the lowest ones.
    if (cells & below).any() and -(2 ** (bits - 1)) <= int(cells.min()) <= cells.max() < 2**bits:
        high_bit = bits - 1
    size = 8 * cells.itemsize
    return cells if bits >= size else (cells << max(0, size - 1 - high_bit)) >> (size - bits)


def _through_palette(stored: Array, dataset: Dataset) -> tuple[Array, Tones]:
    if stored.dtype not in (np.uint8, np.uint16):
        raise ValueError("palette colour needs unsigned indices of 8 or 16 bits")
    palette = apply_color_lut(
        np.arange(np.iinfo(stored.dtype).max + 1, dtype=stored.dtype), dataset
    )
    # Some files declare 8-bit entries and hold 16-bit ones.
    bits = 16 if palette.max() > 255 else dataset.RedPaletteColorLookupTableDescriptor[2]
    return palette[:, :3][stored], Tones(0, 2**bits - 1)


def _grey_tones(stored: Array, dataset: Dataset, index: int, bits: int) -> Tones:
    # With MONOCHROME1 the shape INVERSE states the same inversion, not a second one.
    inverted = (
        dataset.PhotometricInterpretation == "MONOCHROME1"
        or dataset.get("PresentationLUTShape") == "INVERSE"
    )
    rescale = _for_frame(dataset, index, "PixelValueTransformationSequence")
    little_endian = dataset.file_meta.TransferSyntaxUID.is_little_endian
    tones = replace(
        tones_of(stored, bits, inverted=inverted),
        slope=float(_first(rescale.get("RescaleSlope")) or 1),
        intercept=float(_first(rescale.get("RescaleIntercept")) or 0),
    )
    if luts := rescale.get("ModalityLUTSequence"):
        tones = replace(tones, modality_lut=_lut(luts[0], little_endian, signed=tones.low < 0))
    voi = _for_frame(dataset, index, "FrameVOILUTSequence")
    if luts := voi.get("VOILUTSequence"):
        signed = tones.modality(np.array([tones.low])).item() < 0
        return replace(tones, voi=_lut(luts[0], little_endian, signed=signed))
    return replace(tones, voi=_window(voi))


def _for_frame(dataset: Dataset, index: int, keyword: str) -> Dataset:
    """Find a transform where enhanced multi-frame files keep it, else at the top level."""
    per_frame = list(dataset.get("PerFrameFunctionalGroupsSequence") or [])[index : index + 1]
    for group in (*per_frame, *(dataset.get("SharedFunctionalGroupsSequence") or [])):
        if items := group.get(keyword):
            found: Dataset = items[0]
            return found
    return dataset


def _window(source: Dataset) -> Window | None:
    center, width = _first(source.get("WindowCenter")), _first(source.get("WindowWidth"))
    if center in (None, "") or not width or width <= 0:
        return None
    function = str(source.get("VOILUTFunction") or "LINEAR").upper()
    return Window(float(center), float(width), function)


def _lut(item: Dataset, little_endian: bool, *, signed: bool) -> Lut:
    count, first, bits = item.LUTDescriptor
    count = count % 2**16 or 2**16
    data = item.LUTData
    if isinstance(data, bytes):
        packed = len(data) < 2 * count
        entries = np.frombuffer(data, "u1" if packed else "<u2" if little_endian else ">u2")
    else:
        entries = np.atleast_1d(np.array(data, dtype=np.int64)) % 2**16
    if len(entries) < count:
        raise ValueError(f"a lookup table has {len(entries)} of its {count} entries")
    entries = entries[:count]
    # Implicit VR does not say whether the first mapped value is signed; the input's range does.
    if signed and first >= 2**15:
        first -= 2**16
    return Lut(first, entries, 2 ** max(bits, int(entries.max()).bit_length()) - 1)
