"""The command and the function, with models that are Python functions."""

import json
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import polars as pl
import pytest

import overread
from overread import InputError
from overread.models.loading import load_model
from overread.models.run import run_models

MEAN = "def f(images):\n    return {'mass': [image.mean() for image in images]}\n"


def test_the_table_has_file_and_one_column_for_each_finding(cli, images, write):
    pixels = images()
    done = cli("predict", write("m.py", MEAN) + ":f", "images", "--out", "out/p.csv")
    table = pl.read_csv("out/p.csv")
    assert (done.status, done.err) == (0, "") and "scored 12 of 12 images" in done.out
    assert table.columns == ["file", "mass"] and table["file"][3] == "003.png"
    assert table["mass"].to_list() == [image.mean() for image in pixels]
    record = json.loads(Path("out/p.run.json").read_text())
    assert record["options"]["findings"] == ["mass"] and record["inputs"][0]["rows"] == 12


def test_an_unreadable_image_is_listed_and_never_scored(cli, images, write):
    images()
    Path("images/005.png").write_bytes(Path("images/005.png").read_bytes()[:200])
    for _ in range(2):
        done = cli("predict", write("m.py", MEAN) + ":f", "images", "--out", "p.csv")
        assert done.status == 4 and "005.png: the PNG file is damaged" in done.err
        failed = pl.read_csv("p.csv").filter(pl.col("mass").is_null())
        assert failed["file"].to_list() == ["005.png"] and "damaged" in failed["error"][0]


def test_evaluate_joins_the_table_to_its_manifest_with_no_options(images, write):
    images()
    shutil.move("images/000.png", "=1+1.png")
    files = ["=1+1.png", *(f"images/{at:03}.png" for at in range(1, 12))]
    pl.DataFrame({"file": files, "mass": [0] * 5 + [1, 0] + [1] * 5}).write_csv("truth.csv")
    overread.predict(write("m.py", MEAN) + ":f", "truth.csv", out="p.csv")
    auroc = overread.evaluate("p.csv", "truth.csv").metrics.filter(metric="auroc")
    assert auroc.select("estimate", "n").row(0) == (pytest.approx(35 / 36), 12)


def test_header_fields_reach_patients_and_subgroups_and_are_no_scores(data, write):
    overread.predict(write("m.py", MEAN) + ":f", data / "dicom/index.csv", out="p.csv")
    table = pl.read_csv("p.csv")
    assert table.columns[:7] == ["file", "mass", "patient_id", "age", "sex", "view", "manufacturer"]
    assert table.filter(file="files/emri_small.dcm")["frame"][0] == "first of 10"
    known = table.drop_nulls(["mass", "patient_id"])
    known.select("file", label=pl.int_range(pl.len()) % 2).write_csv("truth.csv")
    metrics = overread.evaluate("p.csv", "truth.csv", by=["sex"], min_patients=1).metrics
    overall = metrics.filter(metric="auroc", subgroup="all")
    assert overall["patients"].to_list() == [known["patient_id"].n_unique()]
    assert "sex=F" in metrics["subgroup"]


def test_a_model_that_fails_on_one_image_spoils_no_other(images):
    pixels = images()
    PIL.Image.new("RGB", (8, 8)).save("images/002.png")

    def doubling(batch):
        for image in batch:
            image *= 2
            _rows, _columns = image.shape
        return {"mass": [image.mean() for image in batch]}

    table = overread.predict(doubling, "images")
    assert table["mass"].to_list() == [None if i == 2 else 2 * pixels[i].mean() for i in range(12)]
    assert "raised ValueError: too many values" in table["error"][2]


def test_models_share_a_decode_but_not_an_array(images):
    pixels = images()
    wiping = load_model(lambda batch: {"a": [image.fill(0) or 0.5 for image in batch]})
    mean = load_model(lambda batch: {"b": [image.mean() for image in batch]})
    _, second = run_models([wiping, mean], "images")
    assert second.table["b"].to_list() == [image.mean() for image in pixels]


def test_a_score_that_is_not_finite_is_a_failure(images):
    images(2)
    table = overread.predict(lambda batch: {"a": [0.5, np.nan], "b": [1, 1]}, "images")
    assert table.row(1) == ("001.png", None, 1, "the model gave no finite score for 'a'")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(x): return [0.5] * len(x)", "must return a mapping"),
        ("def f(x): return {'a': [0.5]}", "1 score for 'a' when given 3 images"),
        ("def f(x): return {'a': ['high'] * len(x)}", "not numbers"),
        ("def f(x): return {'file': [1] * len(x)}", "output named 'file'"),
        ("def f(x): return 1 / 0", "failed on every image. On 000.png, the model raised Zero"),
        ("def ff(x): pass", "no function 'f'. Did you mean 'ff'?"),
        ("import not_there", "raised ModuleNotFoundError"),
        ("def f(x:", "raised SyntaxError"),
    ],
)
def test_a_faulty_function_gets_a_message_and_nothing_is_written(
    cli, images, write, source, message
):
    images(3)
    write("p.csv", "earlier")
    done = cli("predict", write("m.py", source) + ":f", "images", "--out", "p.csv")
    assert done.status == 2 and message in done.err
    assert Path("p.csv").read_text() == "earlier"


def test_the_manifest_is_never_overwritten(images, write):
    images(1)
    with pytest.raises(InputError, match="would be lost"):
        overread.predict(len, write("m.csv", "file\nimages/000.png\n"), out="./m.csv")


WEIGHTED = """
    from pathlib import Path

    def f(images):
        with open("calls", "a") as calls:
            calls.write("x" * len(images))
        weight = float(Path("weight.txt").read_text())
        return {"mass": [%s for image in images]}
"""


def test_a_second_run_rescores_one_image_as_a_check(cli, images, write):
    images(40)
    write("weight.txt", "1")
    line = ("predict", write("m.py", WEIGHTED % "weight * image.mean()") + ":f", "images")
    cli(*line, "--out", "a.csv")
    assert "40 from the cache" in cli(*line, "--out", "b.csv").out
    assert len(Path("calls").read_text()) == 41
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()


@pytest.mark.parametrize("score", ["weight * image.mean()", "weight * image.mean() > 0.5"])
def test_weights_that_a_function_reads_by_itself_never_leave_stale_scores(images, write, score):
    images()
    model = write("m.py", WEIGHTED % score) + ":f"
    write("weight.txt", "1")
    before = overread.predict(model, "images")
    write("weight.txt", "1.3")
    overread.predict(model, "images/000.png")
    after = overread.predict(model, "images")
    assert after.equals(overread.predict(model, "images", cache=False))
    assert not after.equals(before)


def test_two_models_each_get_their_own_helper_module(images, write):
    images(2)
    for folder, value in (("a", 0.25), ("b", 0.75)):
        write(f"{folder}/settings_of_model.py", f"VALUE = {value}")
        source = "from settings_of_model import VALUE\ndef f(x): return {'y': [VALUE] * len(x)}"
        write(f"{folder}/m.py", source)
    models = [load_model("a/m.py:f"), load_model("b/m.py:f")]
    assert models[0].key != models[1].key
    assert [each.table["y"][0] for each in run_models(models, "images")] == [0.25, 0.75]


def test_preview_shows_the_arrays_that_the_model_receives(cli, images, write):
    images(5)
    write("m.py", "def f(x): return {'corner': [image[3, 4, 1] for image in x]}")
    card = """
        backend: python
        options: {file: m.py, function: f}
        steps: [resize: 16, normalize: {mean: [0.1, 0.2, 0.3], std: 0.5}]
    """
    done = cli("preview", write("card.yaml", card), "images", "--out", "shown", "--count", 2)
    assert done.status == 0 and "16 x 16 x 3" in done.out
    with np.load("shown/private/inputs.npz") as received:
        assert list(received) == ["000.png", "004.png"]
        assert received["004.png"][3, 4, 1] == overread.predict("card.yaml", "images")["corner"][4]
    assert Path("shown/private/preview.html").read_text().count("<img") == 6


def test_a_card_that_is_extended_keeps_its_paths_in_its_own_folder(images, write):
    images(2)
    write("theirs/m.py", "def f(x): return {'y': [0.25] * len(x)}")
    write("theirs/card.yaml", "backend: python\noptions: {file: m.py, function: f}")
    write("m.py", "def f(x): return {'y': [0.75] * len(x)}")
    table = overread.predict(write("card.yaml", "extends: theirs/card.yaml"), "images")
    assert table["y"].to_list() == [0.25, 0.25]


def test_members_of_an_ensemble_share_no_array(images, write):
    pixels = images(2)
    write("m.py", "def f(x): return {'y': [image.__imul__(2).mean() for image in x]}")
    card = "backend: python\noptions: {file: m.py, function: f}\nmembers: [{}, {}]"
    table = overread.predict(write("card.yaml", card), "images")
    assert table["y"].to_numpy() == pytest.approx(2 * pixels.mean(axis=(1, 2)))


def test_a_softmax_counts_named_classes_that_the_card_leaves_out(images, write):
    images(1)
    write("m.py", "def f(x): return {'a': [0], 'b': [0], 'c': [0], 'd': [0]}")
    card = "backend: python\noptions: {file: m.py, function: f}\noutputs: [a, b]\nscores: softmax"
    assert overread.predict(write("card.yaml", card), "images").row(0) == ("000.png", 0.25, 0.25)


def test_weights_that_no_member_would_use_are_refused(write):
    with pytest.raises(InputError, match=r"line 2: .*each of its members has weights"):
        load_model(write("card.yaml", "extends: xraydar\nweights: mine.pt"))


def test_a_weights_folder_that_went_unused_is_noted(cli, images, write):
    images(1)
    write("m.py", MEAN)
    write("old.bin", "1")
    write("retrained/new.bin", "2")
    write("card.yaml", "backend: python\noptions: {file: m.py, function: f}\nweights: old.bin")
    line = ("predict", "card.yaml", "images", "--weights", "retrained", "--out", "p.csv")
    assert "--weights folder has no old.bin" in cli(*line).out
    write("retrained/old.bin", "2")
    assert "Note" not in cli(*line).out


def test_a_weights_folder_that_a_function_would_ignore_is_refused(write):
    with pytest.raises(InputError, match="--weights would change nothing"):
        load_model(write("m.py", MEAN) + ":f", weights=".")
    with pytest.raises(InputError, match="a function loads its own"):
        load_model(len, weights=".")


@pytest.mark.parametrize("device", ["gpu", "cuda:first", "cuda0"])
def test_an_unknown_device_is_refused(device):
    with pytest.raises(InputError, match=f"--device must be .* not '{device}'"):
        load_model(len, device=device)
