"""What browsers get of an image: masks, held files, depth and windows."""

import zlib

import numpy as np
import pydicom
import pytest
from PIL import Image

from overread.images.image import ImageError
from overread.images.reading import decode
from overread.rating.pixels import encode


def test_masks_reach_raters_and_the_preview_alike(serve, scans, visit):
    study = serve(scans(2), scale="no,yes", rater="ann", mask="0,0,1,0.26", hidden_repeats=0)
    organiser, ann = visit(study.organiser), visit(study.links["ann"])
    before = ann.read("state")
    organiser.post("masks", json={"x0": 0, "y0": 0.5, "x1": 0.5, "y1": 1, "case": 2})
    assert ann.read("state")["masks"] != before["masks"]
    for task in before["queue"]:
        case = ann.case_of(task)
        expected = np.full((24, 32), case + 1)
        expected[:7] = 0
        if case == 1:
            expected[12:, :16] = 0
        assert np.array_equal(ann.pixels(f"images/{task}"), expected)
        assert np.array_equal(organiser.pixels(f"cases/{case + 1}/image"), expected)


def test_burned_in_annotation_is_held_until_released(serve, scans, visit, data):
    folder = scans(2)
    dataset = pydicom.dcmread(data / "dicom/files/MR_small.dcm")
    dataset.BurnedInAnnotation = "YES"
    dataset.save_as(folder / "a.dcm")
    study = serve(folder, scale="no,yes", rater="ann", hidden_repeats=0)
    organiser, ann = visit(study.organiser), visit(study.links["ann"])
    assert study.notes[0].startswith("1 image held back")
    assert len(ann.rate_all(lambda case: 0)) == 2

    held = organiser.read("cases?state=held")
    organiser.post("masks", json={"x0": 0, "y0": 0, "x1": 1, "y1": 0.5, "case": held["id"]})
    assert ann.read("state")["queue"] == []
    organiser.post("release", json={"case": held["id"]})
    (task,) = ann.read("state")["queue"]
    values = ann.pixels(f"images/{task}")
    assert values[32:].any()
    assert not values[:32].any()

    organiser.delete(f"masks/{organiser.read('cases')['masks'][0]['id']}")
    assert ann.get(f"images/{task}").status_code == 410
    assert ann.read("state")["queue"] == []


def test_a_damaged_image_is_withdrawn_without_naming_it(serve, scans, visit):
    folder = scans(3)
    damaged = folder / "secret_001.png"
    damaged.write_bytes(damaged.read_bytes()[:40])
    study = serve(folder, scale="no,yes", rater="ann", hidden_repeats=0)
    ann = visit(study.links["ann"])
    replies = [ann.get(f"images/{task}") for task in ann.read("state")["queue"]]
    assert [r.text for r in replies if r.status_code != 200] == ["This image cannot be shown."]
    assert ann.read("state")["total"] == 2
    assert visit(study.organiser).read("cases?state=unreadable")["name"] == "secret_001.png"


def as_shown(image):
    body, headers = encode(image, [])
    height, width, channels, bits = map(int, headers["x-pixels"].split(","))
    low, high = map(float, headers["x-window"].split(","))
    values = np.frombuffer(zlib.decompress(body), f"<u{bits // 8}").reshape(height, width, channels)
    return values, np.clip((values / (2**bits - 1) - low) / (high - low), 0, 1)


def test_every_dicom_opens_with_the_shades_of_read_image(data):
    compared = 0
    for path in sorted((data / "dicom/files").iterdir()):
        try:
            image = decode(path)
        except ImageError:
            continue
        expected = np.atleast_3d(image.pixels)
        if image.header.bits > 8 and image.tones.voi is None:
            expected = (expected - expected.min()) / np.ptp(expected)
        assert np.abs(as_shown(image)[1] - expected).max() < 1 / 255, path.name
        compared += 1
    assert compared == 32


def test_a_window_can_be_opened_to_values_outside_it(data):
    image = decode(data / "dicom/files/examples_overlay.dcm")
    assert len(np.unique(as_shown(image)[0])) == len(np.unique(image.stored))
    assert len(np.unique(image.pixels)) < len(np.unique(image.stored))


def test_a_dim_sixteen_bit_image_is_not_shown_black(tmp_path):
    Image.fromarray(np.array([[0, 300, 2000, 4095]], np.uint16)).save(tmp_path / "deep.png")
    shown = as_shown(decode(tmp_path / "deep.png"))[1].ravel()
    assert shown == pytest.approx(np.array([0, 300, 2000, 4095]) / 4095, abs=1e-4)
