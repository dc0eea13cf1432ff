import cv2
import numpy as np
import polars as pl
import pytest

from overread.demos.phantoms import phantom
from overread.images.degradations import degrade
from overread.images.duplicates import shortlist
from overread.images.duplicates.finding import find_duplicates
from overread.images.duplicates.fingerprints import fingerprint
from overread.images.features import grey
from overread.images.reading import read_image


def turned(image, degrees):
    height, width = image.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    return cv2.warpAffine(image, turn, (width, height))


def cropped(image, share):
    return image[: int(len(image) * share), -int(image.shape[1] * share) :]


EDITS = {
    "resized": lambda image: cv2.resize(image, (150, 150)),
    "cropped": lambda image: cropped(image, 0.87),
    "compressed": lambda image: degrade(image, "jpeg", 3),
    "mirrored": lambda image: image[:, ::-1],
    "upside down": lambda image: image[::-1],
    "on its side": np.rot90,
    "turned": lambda image: turned(image, 8),
    "brightened": lambda image: np.clip(1.2 * image**0.8, 0, 1),
    "all": lambda image: degrade(cropped(turned(image, -5), 0.9)[:, ::-1] * 0.8, "jpeg", 2),
}


def find(images):
    return find_duplicates(np.array([fingerprint(image) for image in images]))


def pairs(found):
    return set(found.pairs.select("a", "b").rows())


def folder(data, name, count=None):
    files = sorted((data / name / "images").iterdir())[:count]
    return [f"images/{file.name}" for file in files], (grey(read_image(file)) for file in files)


def test_it_finds_the_published_breast_ultrasound_pairs_and_no_others(data):
    files, images = folder(data, "breast-ultrasound")
    listed = pl.read_csv(data / "breast-ultrasound" / "duplicate_pairs.csv")
    published = {frozenset(row[:2]) for row in listed.rows()}
    found = {frozenset((files[a], files[b])) for a, b in pairs(find(images))}
    assert len(found & published) >= 0.95 * len(published)
    assert len(found & published) >= 0.95 * len(found)


@pytest.mark.parametrize(("side", "count"), [(320, None), (28, 300)])
def test_different_patients_chests_are_not_copies(data, side, count):
    _, images = folder(data, "cxr-adult", count)
    small = (cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA) for image in images)
    assert not pairs(find(small))


@pytest.mark.parametrize("name", ["cxr-adult", "cxr-child", "fetal-planes"])
def test_edited_copies_of_real_images_are_found(data, name):
    images = list(folder(data, name, 90)[1])
    copies = [edit(image) for image, edit in zip(images, [*EDITS.values()] * 5, strict=False)]
    group = find(images + copies).group
    assert np.mean(group[: len(copies)] == group[len(images) :]) >= 0.95


@pytest.mark.parametrize("edit", EDITS)
def test_a_copy_is_found_even_among_two_images(edit):
    assert pairs(find([phantom(1), EDITS[edit](phantom(1))])) == {(0, 1)}


def test_a_shared_fan_and_caption_make_no_duplicate():
    def captioned(patient):
        screen = np.zeros((200, 260), np.uint8)
        screen[40:168, 66:194] = 255 * phantom(patient)
        for y in (15, 32, 192):
            cv2.putText(screen, "GENERAL HOSPITAL 4C-RS MI 1.1", (4, y), 0, 0.45, 255)
        return screen / 255

    assert not pairs(find(map(phantom, range(150))))
    assert not pairs(find(map(captioned, range(60))))
    assert not pairs(find(map(captioned, range(2))))


def test_noise_and_blank_images_match_only_themselves():
    noise = list(np.random.default_rng(0).random((30, 64, 64)))
    blank = [np.zeros((40, 40)), np.full((40, 40), 0.5), np.zeros((1, 1)), np.zeros((40, 40))]
    assert find(noise + blank).pairs.rows() == [(30, 33, "identical", 1.0)]
    assert find(noise[:1]).pairs.is_empty()


def test_pairs_say_how_they_match():
    one = phantom(1)
    found = find([one, phantom(2), one.copy(), one[:, ::-1], 0.7 * turned(phantom(2), 4)])
    assert found.pairs.drop("agreement").rows() == [
        (0, 2, "identical"),
        (0, 3, "mirrored"),
        (1, 4, "altered"),
        (2, 3, "mirrored"),
    ]


def test_many_close_copies_do_not_crowd_out_a_farther_one():
    near = [degrade(phantom(1), "noise", 1, seed) for seed in range(12)]
    far = [degrade(cropped(turned(phantom(1), 9), 0.85), "noise", 1, seed) for seed in range(12)]
    group = find(near + far + [phantom(patient) for patient in range(2, 30)]).group
    assert len(set(group[:24])) == 1
    assert len(set(group)) == 29


def test_a_thousand_identical_files_list_a_thousand_pairs_not_half_a_million():
    found = find_duplicates(np.repeat(fingerprint(phantom(1)), 1001))
    assert found.pairs.height == 1000


def test_order_and_threads_change_nothing(monkeypatch):
    images = [phantom(patient) for patient in range(40)]
    images += [edit(image) for image, edit in zip(images, EDITS.values(), strict=False)]
    forwards = find(images).pairs
    monkeypatch.setenv("OVERREAD_THREADS", "1")
    last = len(images) - 1
    backwards = find(images[::-1]).pairs.with_columns(a=last - pl.col("b"), b=last - pl.col("a"))
    assert forwards.height == len(EDITS)
    assert forwards.equals(backwards.sort("a", "b"))


def test_searching_only_some_cells_still_finds_copies(monkeypatch):
    monkeypatch.setattr(shortlist, "_CELL", 4)
    images = [phantom(patient) for patient in range(300)]
    copies = [edit(image) for image, edit in zip(images, [*EDITS.values()] * 4, strict=False)]
    assert len(pairs(find(images + copies))) >= 0.9 * len(copies)
