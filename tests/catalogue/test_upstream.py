"""Each adapter against its authors' code, from file to score, on the same random weights.

DenseNet and ResNet need only torchxrayvision. The rest need, and skip without:

OVERREAD_TEST_CLONES            a folder with the clones, each under its repository's name
OVERREAD_TEST_UPSTREAM_PYTHON   an interpreter that can run them (transformers 4.30 can)
OVERREAD_TEST_ADAPTER_PYTHON    optionally another for the adapters, to try newer libraries
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest

import overread
from overread.images.reading import decode
from overread.models.catalogue import readers

RUNS = Path(__file__).parent / "upstream"
TOLERANCE = 1e-4
FROM_HEADERS = ("patient_id", "age", "sex", "view", "manufacturer")
PICTURES = ["png", "jpeg", "child", "wide", "colour"]
UPSTREAM_PYTHON = os.environ.get("OVERREAD_TEST_UPSTREAM_PYTHON", sys.executable)
ADAPTER_PYTHON = os.environ.get("OVERREAD_TEST_ADAPTER_PYTHON", UPSTREAM_PYTHON)


def clone(name):
    folder = os.environ.get("OVERREAD_TEST_CLONES")
    if not folder or not (Path(folder) / name).is_dir():
        pytest.skip(f"needs a clone of {name} in the folder that OVERREAD_TEST_CLONES names")
    return Path(folder).absolute() / name


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)  # The weights of one test can take a gigabyte.


@pytest.fixture
def vocabulary(folder):
    """Put bert-base-cased's vocabulary, which Bio_ClinicalBERT shares, in a sub-folder."""
    from huggingface_hub import hf_hub_download

    def put(name):
        (folder / name).mkdir(exist_ok=True)
        shutil.copy(hf_hub_download("google-bert/bert-base-cased", "vocab.txt"), folder / name)

    return put


def run(name, source, folder, files, python=UPSTREAM_PYTHON):
    line = [python, RUNS / f"run_{name}.py", source, folder, *files]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]


def assert_agrees(model, files, folder, *, unscored=(), **options):
    upstream = json.loads((folder / "upstream.json").read_text())
    names = [str(file) for file in files]
    table = overread.predict(model, {"file": names}, weights=folder, cache=False, **options)
    assert "error" not in table.columns, table["error"].to_list()
    rows = {row["file"]: row for row in table.iter_rows(named=True)}
    findings = [name for name in table.columns if name not in ("file", *FROM_HEADERS)]
    scores = {finding: [rows[name][finding] for name in names] for finding in findings}
    assert all(set(upstream.pop(name)) == {0.5} for name in unscored)
    assert list(scores) == list(upstream)
    ours, theirs = np.array(list(scores.values())), np.array(list(upstream.values()))
    gap, spread = np.abs(ours - theirs).max(), np.ptp(theirs, axis=1)
    print(f"\n{ours.shape}: largest gap {gap:.1e}, median spread {np.median(spread):.2f}")
    assert spread.min() > 100 * TOLERANCE, "scores that hardly vary would prove nothing"
    assert gap < TOLERANCE


def test_densenet(need, chests, folder, write):
    need("torchvision")
    files = [chests[kind] for kind in [*PICTURES, "jpeg dicom", "monochrome1"]]
    run("torchxrayvision", "densenet121-res224-all", folder, files, sys.executable)
    # The catalogue pins the hash of the published file.
    card = write("card.yaml", f"extends: densenet\nweights: {next(folder.glob('*.pt')).name}")
    assert_agrees(card, files, folder)


@pytest.mark.slow
def test_resnet(need, chests, folder):
    need("torchvision")
    files = [chests[kind] for kind in [*PICTURES, "jpeg dicom", "monochrome1"]]
    run("torchxrayvision", "resnet50-res512-all", folder, files, sys.executable)
    assert_agrees("resnet", files, folder, unscored=["Lung Lesion", "Enlarged Cardiomediastinum"])


@pytest.mark.slow
def test_xraydar(chests, folder):
    source = clone("xraydar-cv")
    with_table = source / "demo_data" / "7c4a1d2144f81e0257fe32dac13d494e331d413e"
    files = [chests["jpeg"], chests["colour"], chests["monochrome1"], with_table]
    run("xraydar", source, folder, files)
    assert_agrees("xraydar", files, folder)


@pytest.mark.slow
def test_xraydar_cleans_dicom_to_the_same_pixels(chests, folder, radiographs):
    source = clone("xraydar-cv")
    samples = [file for file in (source / "demo_data").iterdir() if file.suffix != ".csv"]
    real = [*samples, chests["monochrome1"], chests["native dicom"]]
    files = [*real, *radiographs(folder, 300)]
    run("xraydar_cleaning", source, folder, files)
    cropped = 0
    for index, file in enumerate(files):
        image = decode(file)
        ours = readers.xraydar(image)
        np.testing.assert_array_equal(ours, np.load(folder / f"{index}.npy"), str(file))
        cropped += ours.shape != image.stored.shape
    print(f"\n{len(real)} real and {len(files) - len(real)} simulated files; {cropped} cropped")
    assert cropped > 50


@pytest.fixture
def radiographs():
    """Write small simulated DICOM files with borders, markers, windows and tables."""

    def written(folder, count):
        random = np.random.default_rng(0)
        for index in range(count):
            low, high = np.sort(random.integers(0, 4096, 2)) + np.array([0, 30])
            shape = random.integers(100, 200, 2)
            pixels = random.integers(low, high, shape).clip(0, 4095).astype(np.uint16)
            for edge in (np.s_[: random.integers(20)], np.s_[:, -random.integers(1, 20) :]):
                if random.random() < 0.7:
                    pixels[edge] = random.choice([0, 4095, low // 2])
            file = pydicom.Dataset()
            file.SOPClassUID = pydicom.uid.ComputedRadiographyImageStorage
            file.set_pixel_data(pixels, f"MONOCHROME{1 + index % 2}", 12)
            if index % 4 == 0:
                file.PresentationLUTShape = "INVERSE"
            if random.random() < 0.3:
                file.RescaleSlope, file.RescaleIntercept = 1.5, 7
            if random.random() < 0.6:
                file.WindowCenter, file.WindowWidth = int(high + low) // 2, int(2 * high)
            if random.random() < 0.4:
                table = pydicom.Dataset()
                table.add_new("LUTDescriptor", "US", [8192, 0, 16])
                table.add_new("LUTData", "US", (np.arange(8192) ** 1.2).astype(int).tolist())
                file.VOILUTSequence = [table]
            file.save_as(folder / f"{index}.dcm", enforce_file_format=True)
            yield folder / f"{index}.dcm"

    return written


@pytest.mark.slow
def test_chexzero(chests, folder):
    files = [chests[kind] for kind in PICTURES]
    run("chexzero", clone("CheXzero"), folder, files)
    findings = list(json.loads((folder / "upstream.json").read_text()))
    assert_agrees("chexzero", files, folder, finding=findings)


@pytest.mark.slow
def test_biovil_t(chests, folder, write, vocabulary):
    source = clone("hi-ml")
    vocabulary(".")
    # Upstream ignores MONOCHROME1, so it gets the same picture stored the usual way round.
    twin = pydicom.dcmread(chests["monochrome1"])
    twin.set_pixel_data(2**15 - 1 - twin.pixel_array, "MONOCHROME2", 15)
    twin.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    twin.save_as(folder / "twin.dcm")
    files = [chests[kind] for kind in [*PICTURES, "native dicom"]]
    run("biovil_t", source, folder, [*files, folder / "twin.dcm"])
    card = """
        extends: biovil-t
        outputs: [Pneumonia, Pleural Effusion, Edema]
        options:
          present: ["Findings suggesting {}.", "There is {}"]
          absent: ["No evidence of {}", "The lungs are free of {}!"]
    """
    assert_agrees(write("card.yaml", card), [*files, chests["monochrome1"]], folder)


@pytest.mark.slow
def test_medklip(chests, folder, vocabulary):
    source, files = clone("MedKLIP"), [chests[kind] for kind in PICTURES]
    vocabulary("Bio_ClinicalBERT")
    run("medklip", source, folder, files)
    assert_agrees("medklip", files, folder, clone=source, python=ADAPTER_PYTHON)


@pytest.mark.slow
def test_mavl(chests, folder, write, vocabulary):
    source, files = clone("MAVL"), [chests[kind] for kind in PICTURES]
    vocabulary("Bio_ClinicalBERT")
    run("mavl", source, folder, files)
    findings = list(json.loads((folder / "upstream.json").read_text()))
    card = write("card.yaml", f"extends: mavl\noutputs: {findings}")
    assert_agrees(card, files, folder, clone=source, python=ADAPTER_PYTHON)


@pytest.mark.slow
def test_pspg(chests, folder, write):
    source, files = clone("PsPG"), [chests[kind] for kind in PICTURES]
    run("pspg", source, folder, files)
    # The catalogue pins OpenAI's file. The batch shows that images do not affect each other.
    card = write("card.yaml", "extends: pspg\nfiles: {clip: RN50.pt}\nbatch_size: 8")
    assert_agrees(card, files, folder, clone=source, python=ADAPTER_PYTHON)
