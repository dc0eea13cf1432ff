"""DICOM files, real and made here, against pydicom's own pipeline and worked values."""

import csv
import io
import shutil

import imagecodecs
import numpy as np
import PIL.Image
import pydicom
import pytest
from pydicom import Dataset, pixels, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

from overread import InputError, read_image
from overread.images.reading import decode, read_header

RSNA = "1.2.276.0.7230010.3.1.4.8323329.6904.1517875201.850819.dcm"


def dataset(values, bits=None, photometric="MONOCHROME2", **fields):
    made = Dataset()
    made.file_meta = FileMetaDataset()
    made.SOPClassUID, made.SOPInstanceUID = uid.SecondaryCaptureImageStorage, "1.2.3"
    made.set_pixel_data(values, photometric, bits or 8 * values.itemsize)
    made.update(fields)
    return made


def saved(made, folder):
    made.save_as(folder / "image.dcm", enforce_file_format=True)
    return folder / "image.dcm"


def compressed(made, syntax, frame):
    made.file_meta.TransferSyntaxUID = syntax
    made.PixelData = encapsulate([frame])
    made["PixelData"].VR = "OB"
    return made


def item(**fields):
    made = Dataset()
    made.update(fields)
    return [made]


def lut(entries, first, bits):
    (made,) = item()
    made.add_new("LUTDescriptor", "SS" if first < 0 else "US", [len(entries), first, bits])
    made.add_new("LUTData", "OW", np.asarray(entries, "<u2").tobytes())
    return [made]


def test_every_real_file_holds_the_values_in_the_index(data):
    with (data / "dicom/index.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["Rows"]]
    assert len(rows) == 32
    for row in rows:
        path = data / "dicom" / row["file"]
        images = [decode(path, frame=at) for at in range(int(row["NumberOfFrames"] or 1))]
        shown = images[0].pixels
        colour = (3,) * (not row["photometric"].startswith("MONO"))
        assert shown.shape == (int(row["Rows"]), int(row["Columns"]), *colour), path
        assert shown.dtype == np.float32 and 0 <= shown.min() < shown.max() <= 1, path
        if row["photometric"] == "PALETTE COLOR":
            whole = pydicom.dcmread(path)
            indices = pixels.pixel_array(whole, index=0)
            assert np.array_equal(images[0].stored, pixels.apply_color_lut(indices, whole))
            continue
        stored = np.stack([image.stored for image in images])
        # Decoders of lossy JPEG may differ by a level.
        lossy = row["transfer_syntax"].startswith(("JPEG Baseline", "JPEG Extended"))
        assert stored.min() == pytest.approx(float(row["decoded_min"]), abs=lossy), path
        assert stored.max() == pytest.approx(float(row["decoded_max"]), abs=lossy), path
        assert stored.mean() == pytest.approx(float(row["decoded_mean"]), abs=0.1 * lossy + 6e-4)


@pytest.mark.parametrize(
    "name", ["RG3_J2KI", "MR2_J2KI", "MR_small", "examples_overlay", "mlut_18", "vlut_04"]
)
def test_shades_equal_pydicoms_pipeline(data, name):
    path = data / f"dicom/files/{name}.dcm"
    whole = pydicom.dcmread(path)

    def shown(values):
        return pixels.apply_voi_lut(pixels.apply_modality_lut(values, whole), whole).astype(float)

    stored, bits = whole.pixel_array, whole.BitsStored
    low = -(2 ** (bits - 1)) * whole.PixelRepresentation
    ends = pixels.apply_modality_lut(np.array([low, low + 2**bits - 1]), whole)
    black, white = (0, 65535) if "lut" in name else ends
    expected = (shown(stored) - black) / (white - black)
    expected = 1 - expected if whole.PhotometricInterpretation == "MONOCHROME1" else expected
    assert np.abs(read_image(path) - expected).max() < 1e-6


@pytest.mark.parametrize(
    ("pattern", "count"),
    [("MR_small*", 6), ("emri_small*", 3), ("color-p*", 2), ("SC_ybr*", 2), ("OBXXXX1A*", 2)],
)
def test_equal_pixel_families_read_equal(data, pattern, count):
    first, *others = map(read_image, (data / "dicom/files").glob(pattern))
    assert len(others) == count - 1
    assert all(np.array_equal(first, other) for other in others)


def test_ybr_reads_as_pillow_converts_it(data):
    path = data / "dicom/files/SC_ybr_full_uncompressed.dcm"
    ybr = PIL.Image.frombytes("YCbCr", (100, 100), pydicom.dcmread(path).PixelData)
    assert np.abs(255 * read_image(path) - np.asarray(ybr.convert("RGB"))).max() < 1.01


def test_monochrome1_is_the_negative_of_its_twin(data):
    folder = data / "dicom/files"
    total = read_image(folder / RSNA) + read_image(folder / "Fake_MONOHR1.dcm")
    assert np.abs(total - 1).max() < 1e-6


def test_a_structured_report_is_refused_by_name(data):
    with pytest.raises(InputError, match=r"reportsi\.dcm: it is a DICOM structured report"):
        read_image(data / "dicom/files/reportsi.dcm")


def test_header_fields_need_no_extension(data, tmp_path):
    header = read_header(shutil.copy(data / "dicom/files" / RSNA, tmp_path / "IM0001"))
    assert (header.age, header.sex, header.view, header.bits) == (62, "M", "PA", 8)
    assert header.patient_id.startswith("16d7f894")


@pytest.mark.parametrize("name", [RSNA, "MR_small.dcm", "MR2_J2KI.dcm", "JPEG-LL.dcm"])
def test_a_cut_off_file_is_refused(data, tmp_path, name):
    content = (data / "dicom/files" / name).read_bytes()
    (tmp_path / "cut.dcm").write_bytes(content[: len(content) * 3 // 4])
    with pytest.raises(InputError, match=r"damaged|cut short"):
        read_image(tmp_path / "cut.dcm")


def test_a_cut_off_frame_in_a_whole_file_is_refused(tmp_path):
    values = np.random.default_rng(0).integers(0, 256, (64, 64), dtype=np.uint8)
    frame = bytes(imagecodecs.jpeg8_encode(values))[:2000]
    with pytest.raises(InputError, match=r"damaged .*the compressed pixel data is cut short\)"):
        read_image(saved(compressed(dataset(values), uid.JPEGBaseline8Bit, frame), tmp_path))


def test_non_linear_luts_apply_in_order_and_before_inversion(tmp_path):
    values = np.array([[0, 100, 101, 102, 103, 4000]], np.uint16)
    made = dataset(
        values,
        12,
        "MONOCHROME1",
        ModalityLUTSequence=lut([0, 1, 4, 9], 100, 16),
        VOILUTSequence=lut(np.rint(1023 * np.sqrt(np.arange(10) / 9)), 0, 10),
        WindowCenter=5,
        WindowWidth=2,
        PresentationLUTShape="INVERSE",
    )
    path = saved(made, tmp_path)
    assert read_image(path)[0] == pytest.approx([1, 1, 2 / 3, 1 / 3, 0, 0], abs=1e-6)
    assert read_image(path, form="modality")[0].tolist() == [0, 0, 1, 4, 9, 9]
    assert read_image(path, form="stored") == pytest.approx(1 - values / 4095, abs=1e-6)


def test_a_lut_may_start_below_zero_and_have_more_entries_than_a_byte_counts(tmp_path):
    values = np.array([[-300, -200, 0, 199, 300]], np.int16)
    made = dataset(values, VOILUTSequence=lut(np.arange(400) ** 2 // 4, -200, 16))
    expected = np.array([0, 0, 10000, 399**2 // 4, 399**2 // 4]) / 65535
    assert read_image(saved(made, tmp_path))[0] == pytest.approx(expected)


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
def test_window_functions(tmp_path, function):
    values = np.arange(256, dtype=np.uint8).reshape(16, 16)
    made = dataset(values, WindowCenter=100, WindowWidth=51, VOILUTFunction=function)
    path = saved(made, tmp_path)
    assert read_image(path) == pytest.approx(pixels.apply_windowing(values, made) / 255, abs=1e-6)
    assert read_image(path, form="unwindowed") == pytest.approx(values / 255)


def test_each_frame_of_an_enhanced_file_has_its_own_window(tmp_path):
    made = dataset(np.full((3, 2, 2), 1050, np.uint16), 12)
    rescale = item(RescaleSlope=1, RescaleIntercept=-1000)
    made.SharedFunctionalGroupsSequence = item(PixelValueTransformationSequence=rescale)
    windows = [item(WindowCenter=c + 0.5, WindowWidth=101) for c in (25, 50, 75)]
    made.PerFrameFunctionalGroupsSequence = [item(FrameVOILUTSequence=w)[0] for w in windows]
    path = saved(made, tmp_path)
    shades = [read_image(path, frame=frame)[0, 0] for frame in ("first", "middle", "last")]
    assert shades == [0.75, 0.5, 0.25]
    with pytest.raises(InputError, match="no frame 3"):
        read_image(path, frame=3)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.HTJ2KLossless, lambda v: imagecodecs.htj2k_encode(v, reversible=True)),
        (uid.JPEG2000Lossless, lambda v: imagecodecs.jpeg2k_encode(v, codecformat="j2k")),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.JPEGLossless, lambda v: imagecodecs.jpeg8_encode(v, lossless=True, predictor=4)),
    ],
)
def test_lossless_syntaxes_give_back_the_values(tmp_path, syntax, encode):
    values = np.random.default_rng(0).integers(0, 4096, (40, 33), dtype=np.uint16)
    made = compressed(dataset(values, 12), syntax, bytes(encode(values)))
    assert np.array_equal(decode(saved(made, tmp_path)).stored, values)


@pytest.mark.parametrize("photometric", ["RGB", "YBR_FULL"])
def test_colour_jpeg_is_converted_exactly_once(tmp_path, photometric):
    values, file = np.full((16, 16, 3), (200, 30, 90), np.uint8), io.BytesIO()
    PIL.Image.fromarray(values).save(file, "JPEG", quality=99, keep_rgb=photometric == "RGB")
    made = compressed(dataset(values, 8, photometric), uid.JPEGBaseline8Bit, file.getvalue())
    assert read_image(saved(made, tmp_path)) == pytest.approx(values / 255, abs=2.5 / 255)


def test_lossless_colour_jpeg(tmp_path):
    values = np.random.default_rng(0).integers(0, 256, (9, 7, 3), dtype=np.uint8)
    frame = bytes(imagecodecs.jpeg8_encode(values, lossless=True))
    made = compressed(dataset(values, 8, "RGB"), uid.JPEGLosslessSV1, frame)
    assert np.array_equal(decode(saved(made, tmp_path)).stored, values)


def test_a_bare_data_set_and_a_deflated_one(tmp_path):
    values = np.arange(12, dtype=np.uint16).reshape(3, 4)
    made = dataset(values)
    made.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    assert np.array_equal(decode(saved(made, tmp_path)).stored, values)
    bare = dataset(values)
    del bare.file_meta
    bare.save_as(tmp_path / "bare", implicit_vr=True)
    assert np.array_equal(decode(tmp_path / "bare").stored, values)


@pytest.mark.parametrize(
    ("fields", "age"),
    [
        ({"PatientAge": "018M"}, 1.5),
        ({"PatientAge": "000D"}, 0),
        ({"PatientAge": "000Y"}, None),
        ({"PatientBirthDate": "19600101", "StudyDate": "20200101"}, 60),
        ({"PatientBirthDate": "19000101", "StudyDate": "20100101"}, None),
    ],
)
def test_ages(tmp_path, fields, age):
    assert read_header(saved(dataset(np.zeros((2, 2), np.uint8), **fields), tmp_path)).age == age


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    made = dataset(np.zeros((2, 2), np.uint8), Rows=60000, Columns=60000)
    with pytest.raises(InputError, match="60,000 x 60,000 pixels, and the limit is 80,000,000"):
        read_image(saved(made, tmp_path))


def test_a_frame_larger_than_its_header_is_refused_before_it_is_decoded(tmp_path):
    values = np.zeros((8, 8), np.uint8)
    frame = bytearray(imagecodecs.jpeg8_encode(values))
    at = frame.index(b"\xff\xc0") + 5
    frame[at : at + 4] = (60000).to_bytes(2) * 2
    with pytest.raises(InputError, match="pixel data holds 60000 x 60000"):
        read_image(saved(compressed(dataset(values), uid.JPEGBaseline8Bit, bytes(frame)), tmp_path))


def test_a_frame_deeper_than_its_header_is_refused(tmp_path):
    frame = bytes(imagecodecs.jpegls_encode(np.full((4, 4), 300, np.uint16)))
    made = compressed(dataset(np.zeros((4, 4), np.uint8)), uid.JPEGLSLossless, frame)
    with pytest.raises(InputError, match="deeper than the header's 8 bits"):
        read_image(saved(made, tmp_path))


def test_values_past_the_stored_bits_stay_within_white(tmp_path):
    values = np.array([[0, 1023, 5000, 5000]] * 4, np.uint16)
    frame = bytes(imagecodecs.jpegls_encode(values))
    made = compressed(dataset(values, BitsStored=10), uid.JPEGLSLossless, frame)
    assert read_image(saved(made, tmp_path))[0].tolist() == [0, 1, 1, 1]


def test_an_unconverted_colour_space_is_refused(tmp_path):
    made = dataset(np.zeros((2, 2, 3), np.uint8), 8, "RGB", PhotometricInterpretation="HSV")
    with pytest.raises(InputError, match="HSV, is not supported"):
        read_image(saved(made, tmp_path))


def test_video_is_refused_by_its_syntax(tmp_path):
    made = compressed(dataset(np.zeros((2, 2), np.uint8)), uid.MPEG4HP41, b"video!")
    with pytest.raises(InputError, match=r"MPEG-4.*is not supported"):
        read_image(saved(made, tmp_path))


def test_signed_values_keep_their_sign_in_a_wider_jpeg_ls_stream(tmp_path):
    values = np.array([[-2000, -1000, -1, 0, 5, 2000]] * 4, np.int16)
    frame = bytes(imagecodecs.jpegls_encode(values.view(np.uint16) & 0xFFF))
    made = compressed(dataset(values, 12), uid.JPEGLSLossless, frame)
    assert np.array_equal(read_image(saved(made, tmp_path), form="modality"), values)


@pytest.mark.parametrize("shift", [4, 0])
@pytest.mark.parametrize("values", [np.uint16([[0, 100, 4095]]), np.int16([[-2000, 100, 2047]])])
def test_a_high_bit_above_the_stored_bits_is_followed_unless_it_is_a_slip(tmp_path, values, shift):
    made = dataset(values, 12, HighBit=15)
    made.PixelData = (values << shift).tobytes()
    assert np.array_equal(read_image(saved(made, tmp_path), form="modality"), values)
