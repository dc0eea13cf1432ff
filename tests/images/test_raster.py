"""Picture files, written by other libraries than the one that reads them."""

import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest

from overread import InputError, read_image


def noise(shape, kind):
    return np.random.default_rng(0).integers(0, np.iinfo(kind).max, shape, kind, endpoint=True)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_bit_depth_is_kept(tmp_path, suffix, kind, channels):
    values = noise((9, 14, *channels), kind)
    cv2.imwrite(str(tmp_path / f"a.{suffix}"), values[..., ::-1] if channels else values)
    shown = read_image(tmp_path / f"a.{suffix}")
    assert shown.dtype == np.float32 and shown.flags.c_contiguous and shown.flags.writeable
    assert np.array_equal(np.rint(shown * np.iinfo(kind).max), values)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [*((m, "png") for m in ("1", "LA", "P", "RGBA")), ("L", "jpg"), ("CMYK", "jpg"), ("L", "bmp")],
)
def test_other_modes_read_as_pillow_shows_them(tmp_path, mode, suffix):
    path = tmp_path / f"a.{suffix}"
    PIL.Image.fromarray(noise((9, 14, 3), np.uint8)).convert(mode).save(path)
    with PIL.Image.open(path) as file:
        expected = np.asarray(file.convert("L" if mode in ("1", "L", "LA") else "RGB")) / 255
    assert read_image(path) == pytest.approx(expected)


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_white_is_zero_tiff_is_inverted_once(tmp_path, need, kind):
    values = noise((5, 6), kind)
    need("tifffile").imwrite(tmp_path / "a", values, photometric="miniswhite")
    assert read_image(tmp_path / "a") == pytest.approx(1 - values / np.iinfo(kind).max, abs=1e-6)


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_pages_of_a_tiff(tmp_path, kind):
    pages = noise((3, 5, 6), kind)
    cv2.imwritemulti(str(tmp_path / "a.tif"), list(pages))
    assert read_image(tmp_path / "a.tif", frame="last") == pytest.approx(
        pages[2] / np.iinfo(kind).max
    )


def test_floating_point_tiff(tmp_path):
    cv2.imwrite(str(tmp_path / "a.tif"), np.array([[-10, 0, 30]], np.float32))
    assert read_image(tmp_path / "a.tif").tolist() == [[0, 0.25, 1]]
    cv2.imwrite(str(tmp_path / "a.tif"), np.array([[np.nan, 0]], np.float32))
    with pytest.raises(InputError, match="not finite"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_exif_orientation_is_honoured(tmp_path, orientation, suffix):
    exif, path = PIL.Image.Exif(), tmp_path / f"a.{suffix}"
    exif[0x0112] = orientation
    PIL.Image.fromarray(noise((8, 16), np.uint8)).save(path, exif=exif)
    expected = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert read_image(path) == pytest.approx(expected / 255, abs=1.1 / 255)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp"])
@pytest.mark.parametrize("lenient", [False, True])
def test_a_cut_off_file_is_refused(tmp_path, monkeypatch, suffix, lenient):
    # Models' own code often sets this, for the whole process.
    monkeypatch.setattr("PIL.ImageFile.LOAD_TRUNCATED_IMAGES", lenient)
    path = tmp_path / f"a.{suffix}"
    PIL.Image.fromarray(noise((64, 64), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(InputError, match=rf"a\.{suffix}: the \w+ file is damaged"):
        read_image(path)


@pytest.mark.parametrize(
    ("suffix", "mode", "options"),
    [
        ("png", "P", {}),
        ("png", "1", {}),
        ("jpg", "CMYK", {}),
        ("jpg", "L", {"progressive": True}),
        ("tif", "RGB", {"tiffinfo": {278: 8}}),
        ("tif", "L", {"compression": "tiff_lzw"}),
        ("bmp", "P", {}),
        ("webp", "RGB", {"lossless": True}),
    ],
)
def test_no_cut_gives_other_pixels(tmp_path, monkeypatch, suffix, mode, options):
    monkeypatch.setattr("PIL.ImageFile.LOAD_TRUNCATED_IMAGES", True)
    path = tmp_path / f"a.{suffix}"
    PIL.Image.fromarray(noise((64, 64, 3), np.uint8)).convert(mode).save(path, **options)
    content, whole, refused = path.read_bytes(), read_image(path), 0
    for length in np.linspace(20, len(content) - 1, 40, dtype=int):
        path.write_bytes(content[:length])
        try:
            assert np.array_equal(read_image(path), whole), length
        except InputError:
            refused += 1
    assert refused >= 38


def test_a_huge_png_is_refused_from_its_header(tmp_path):
    content = bytearray(cv2.imencode(".png", np.zeros((4, 4), np.uint8))[1])
    content[16:24] = struct.pack(">II", 100_000, 100_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match="100,000 x 100,000 pixels, and the limit is"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"", "is empty"), (b"<html>", "not a DICOM, PNG"), (None, "does not exist")],
)
def test_what_is_no_image(tmp_path, content, reason):
    if content is not None:
        (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match=reason):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize("options", [{}, {"progressive": True}])
def test_colour_jpeg_has_pillows_very_pixels(tmp_path, subsampling, options):
    path = tmp_path / "a.jpg"
    PIL.Image.fromarray(noise((37, 51, 3), np.uint8)).save(path, subsampling=subsampling, **options)
    with PIL.Image.open(path) as file:
        assert np.array_equal(np.rint(255 * read_image(path)), file)


def test_a_thumbnail_does_not_make_a_cut_off_jpeg_look_whole(tmp_path):
    thumbnail = cv2.imencode(".jpg", noise((8, 8), np.uint8))[1].tobytes()
    path = tmp_path / "a.jpg"
    PIL.Image.fromarray(noise((64, 64), np.uint8)).save(path, comment=thumbnail)
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(InputError, match="cut short"):
        read_image(path)
