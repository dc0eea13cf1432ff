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
    assert "With conflicting labels: 1." in verdict(overread.audit(images), "duplicates")[1]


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


def split_cases():
    """Twenty patients to train on and twenty to test, with two images each."""
    return pl.DataFrame(
        {
            "id": range(80),
            "mrn": [f"{n // 2:03}" for n in range(80)],
            "split": ["train"] * 40 + ["test"] * 40,
            "label": np.arange(80) // 2 % 2,
        }
    )


def test_a_test_image_with_no_score_or_label_does_not_make_its_patient_a_leak():
    cases = split_cases()
    scores = cases[41:].select("id", score=pl.col("id") / 100)
    cases = cases.with_columns(label=pl.when(pl.col("id") != 79).then("label"))
    results = overread.audit(cases, predictions=scores)
    assert results.metrics.filter(subgroup="leaked=no").is_empty()
    steps = dict(results.tables["flow"].filter(source="images").select("step", "rows").rows())
    assert steps == {
        "read": 80,
        "in another split": 40,
        "no label": 1,
        "no model output": 1,
        "used": 38,
    }
    assert {"40", "79"} <= set(results.private["excluded.csv"]["id"])


def test_tested_images_whose_split_is_blank_are_searched_for_patients(verdict):
    cases = split_cases().with_columns(
        split=pl.Series(["train"] * 20 + ["val"] * 21 + [None] * 39).scatter(1, None)
    )
    status, message = verdict(overread.audit(cases), "patient-overlap")
    assert status == "flagged"
    assert "share 2 of 40 patients" in message


def test_a_patient_is_known_in_a_training_list_that_lost_its_zeros(verdict):
    cases = split_cases().drop("split")
    training = cases[:42].with_columns(pl.col("mrn").cast(pl.Int64))
    results = overread.audit(cases[40:], training=training)
    assert verdict(results, "patient-overlap")[0] == "flagged"
    assert results.private["patient_overlap.csv"]["patient"].to_list() == ["020"]


def test_training_images_that_could_not_be_searched_do_not_pass(write, verdict):
    images = write({"1.png": phantom(1), "2.png": phantom(2)})
    training = pl.DataFrame({"file": ["moved/1.png", "moved/2.png", "moved/3.png"]})
    status, message = verdict(overread.audit(images, training=training), "duplicates")
    assert status == "skipped"
    assert "among 2 images" in message
    assert "3 training images" in message


def test_splits_whose_names_say_nothing_are_pointed_out():
    cases = split_cases().with_columns(pl.col("split").replace({"train": "fit", "test": "check"}))
    assert any("all of 'check' and 'fit'" in note for note in overread.audit(cases).notes)
