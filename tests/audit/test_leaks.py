import cv2
import numpy as np
import polars as pl

import overread
from overread.demos.phantoms import phantom, write_dicom

LEAKS = ["duplicates", "patient-overlap"]


def test_the_focus_leak_is_found(data, verdict):
    results = overread.audit(data / "fetal-heart" / "labels.csv", only="duplicates")
    pairs = results.private["duplicates.csv"].select("file_a", "file_b", "how")
    assert pairs.row(0) == ("images/testing_008.jpg", "images/training_021.jpg", "identical")
    assert verdict(results, "duplicates")[0] == "flagged"


def test_a_renamed_resized_copy_is_found_shown_and_left_out_of_the_score(write, figure, verdict):
    folders = ["train/a", "test/b", "train/b", "test/b"] * 4 + ["train/a", "test/b"]
    images = {f"{folder}/{n}.png": phantom(n) for n, folder in enumerate(folders)}
    images["test/a/new.png"] = cv2.resize(phantom(0), (200, 200))
    tested = [name for name in images if name.startswith("test")]
    # The model is right only on the image that it has met.
    scores = pl.DataFrame({"file": tested, "a": 0.9, "b": 0.1})
    results = overread.audit(write(images), predictions=scores, only=LEAKS)
    assert results.private["duplicates.csv"].row(0)[:2] == ("test/a/new.png", "train/a/0.png")
    assert "train/a/0.png: altered" in results.private["evidence.html"]
    assert "1 of 10 tested images" in verdict(results, "duplicates")[1]
    assert figure(results, "model", "accuracy")["estimate"] == 0.1
    assert figure(results, "model", "accuracy", "leaked=no")["estimate"] == 0
    assert verdict(results, "patient-overlap")[0] == "skipped"


def test_training_images_held_apart_are_searched(write, verdict):
    training = write({"pt1_a.png": phantom(1), "pt2_a.png": phantom(2)}, "training")
    images = write({"pt2_b.png": phantom(2, 1), "pt3_a.png": phantom(1)[:, ::-1]})
    results = overread.audit(images, training=training)
    assert results.tables["duplicates"]["where"].to_list() == ["test and training images"]
    assert results.private["patient_overlap.csv"]["patient"].to_list() == ["pt2"]
    assert [verdict(results, code)[0] for code in LEAKS] == ["flagged", "flagged"]


def test_conflicting_labels_are_counted(write, verdict):
    images = write({"cat/1.png": phantom(1), "dog/1.png": phantom(1), "dog/2.png": phantom(2)})
    assert "1 with conflicting labels" in verdict(overread.audit(images), "duplicates")[1]


def test_augmentations_within_a_split_are_no_fault(write, verdict):
    images = {
        f"{split}/pt{n}_aug{copy}.png": phantom(n) * (1 - copy / 10)
        for n, split in enumerate(["train", "train", "test"])
        for copy in range(2)
    }
    results = overread.audit(write(images))
    assert results.private["duplicates.csv"].height == 3
    assert [verdict(results, code)[0] for code in LEAKS] == ["passed", "passed"]


def test_one_file_listed_in_two_splits_is_a_leak(write, verdict):
    folder = write({"1.png": phantom(1), "2.png": phantom(2)})
    (folder / "list.csv").write_text(
        "file,split\n1.png,train\n2.png,train\n2.png,train\n1.png,test"
    )
    results = overread.audit(folder / "list.csv")
    assert "1 of 1 tested image" in verdict(results, "duplicates")[1]
    assert results.tables["flow"].filter(step="repeated row")["rows"].item() == 1


def test_patients_come_from_dicom_headers_when_nothing_else_names_them(tmp_path):
    for n, (split, patient) in enumerate([("train", "A"), ("train", "B"), ("test", "B")]):
        write_dicom(tmp_path / split / f"{n}.dcm", phantom(n), patient)
    overlap = overread.audit(tmp_path).private["patient_overlap.csv"]
    assert overlap.rows() == [("B", "test and train", 2)]


def test_patient_overlap_needs_no_images(figure, verdict):
    cases = pl.DataFrame(
        {
            "id": range(40),
            "mrn": [f"{n:03}" for n in [*range(20), *range(15, 35)]],
            "split": ["train"] * 20 + ["test"] * 20,
            "label": np.arange(40) % 2,
            "score": np.linspace(0.1, 0.9, 40),
        }
    )
    results = overread.audit(cases)
    assert "share 5 of 35 patients" in verdict(results, "patient-overlap")[1]
    assert figure(results, "model", "auroc", "leaked=no")["n"] == 15
