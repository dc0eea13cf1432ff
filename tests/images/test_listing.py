"""Folders and manifests."""

import pytest

from overread import InputError
from overread.images.listing import list_images


def fill(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(bytes(128) + b"DICM")


@pytest.mark.parametrize("pattern", ["{split}/{label}", "{label}/{split}", "all/{split}/{label}"])
def test_sub_folders_give_split_and_label(tmp_path, pattern):
    cases = [(split, label) for split in ("Test", "train") for label in ("sick", "well")]
    fill(tmp_path, *(pattern.format(split=s, label=c) + "/a.png" for s, c in cases))
    assert sorted(list_images(tmp_path).table.frame.select("split", "label").rows()) == cases


def test_images_are_known_by_suffix_or_content_and_the_rest_are_counted(tmp_path):
    fill(tmp_path, "b.JPG", "IM0001", "1.2.840.7", "._b.JPG", "DICOMDIR", ".git/x.png")
    (tmp_path / "labels.csv").write_text("file\n")
    (tmp_path / "loop").symlink_to(tmp_path)
    listing = list_images(tmp_path)
    assert listing.files == ("1.2.840.7", "IM0001", "b.JPG")
    assert listing.notes == ("Passed over files that are not images (.csv: 1).",)


def test_a_manifest_keeps_its_spelling_and_order(tmp_path):
    fill(tmp_path, "x/b.png", "x/a.png")
    (tmp_path / "m.csv").write_text("My list\n\nFile Name;label\nx\\b.png;1\nx/a.png;0\n")
    listing = list_images(tmp_path / "m.csv")
    assert listing.files == ("x\\b.png", "x/a.png")
    assert listing.paths == (tmp_path / "x/b.png", tmp_path / "x/a.png")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("who,label\na,1\n", "no column of image files"),
        ("file,label\na.png,1\n,0\n", "row 3: column 'file' is empty"),
        ("file,label\ngone.png,1\n", "relative to the table's own folder"),
    ],
)
def test_bad_manifests(tmp_path, text, message):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        list_images(tmp_path / "m.csv")


def test_an_empty_or_absent_folder(tmp_path):
    with pytest.raises(InputError, match="holds no DICOM"):
        list_images(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        list_images(tmp_path / "gone")
