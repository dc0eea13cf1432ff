"""The eight cards, without clones: what each network receives, and what users are told."""

import sys

import numpy as np
import PIL.Image
import pydicom
import pytest

import overread
from overread import InputError
from overread.images.reading import decode, decode_bytes
from overread.models.card_files import catalogue, find_card
from overread.models.catalogue import readers
from overread.models.loading import load_model
from overread.models.model import Model
from overread.models.steps import as_float

NAMES = ["biovil-t", "chexzero", "densenet", "mavl", "medklip", "pspg", "resnet", "xraydar"]
PICTURES = ["png", "jpeg", "wide", "colour"]


def received(name, path, member=0):
    """What a card's network gets, as (C, H, W)."""
    card = find_card(name)[0]
    pixels = Model(card, [], None).source(decode(path))
    for entry in (*card.steps, *(card.members[member].steps if card.members else ())):
        pixels = entry.step(pixels)
    return np.atleast_3d(as_float(pixels)).transpose(2, 0, 1)


def letterboxed(picture, side, size, method):
    square = PIL.Image.new("L", (side, side))
    square.paste(picture.resize(size, method), [(side - n) // 2 for n in size])
    return square


@pytest.fixture
def transforms(need):
    return need("torchvision.transforms.functional")


@pytest.fixture
def xrv(need, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    return need("torchxrayvision")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [*PICTURES, "jpeg dicom", "monochrome1"])
@pytest.mark.parametrize(("name", "side"), [("densenet", 224), ("resnet", 512)])
def test_torchxrayvision_input(xrv, chests, kind, name, side):
    square = xrv.datasets.XRayCenterCrop()(xrv.utils.load_image(str(chests[kind])))
    expected = xrv.datasets.XRayResizer(side)(square)
    np.testing.assert_allclose(received(name, chests[kind]), expected, atol=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "weights"), [("densenet", "densenet121-res224-all"), ("resnet", "resnet50-res512-all")]
)
def test_torchxrayvision_outputs(xrv, name, weights):
    card, published = find_card(name)[0], xrv.models.model_urls[weights]
    pairs = zip(published["labels"], published["op_threshs"], strict=True)
    expected = [(None, None) if np.isnan(cut) else (label, cut) for label, cut in pairs]
    assert list(zip(card.outputs, card.thresholds, strict=True)) == expected
    assert card.weights.source == published["weights_url"]


@pytest.mark.parametrize("kind", PICTURES)
@pytest.mark.parametrize(("member", "side"), list(enumerate([299, 512, 1024])))
def test_xraydar_input(transforms, chests, kind, member, side):
    grey = PIL.Image.open(chests[kind]).convert("L")
    size = [int(n * 1024 / max(grey.size)) for n in grey.size]
    square = transforms.resize(letterboxed(grey, 1024, size, PIL.Image.BILINEAR), side)
    expected = transforms.normalize(transforms.to_tensor(square), 0.491, 0.271) / 2
    np.testing.assert_allclose(received("xraydar", chests[kind], member), expected, atol=1e-6)


@pytest.mark.parametrize("kind", PICTURES)
def test_chexzero_input(need, chests, kind):
    torch, colour = need("torch"), PIL.Image.open(chests[kind]).convert("RGB")
    size = [int(n * (320 / max(colour.size))) for n in colour.size]
    square = np.array(letterboxed(colour, 320, size, PIL.Image.LANCZOS), np.float32)
    scaled = (torch.from_numpy(square).expand(1, 3, -1, -1) - 101.48761) / 83.43944
    expected = torch.nn.functional.interpolate(scaled, 224, mode="bicubic")[0]
    np.testing.assert_allclose(received("chexzero", chests[kind]), expected, atol=1e-4)


@pytest.mark.parametrize("kind", PICTURES)
def test_biovil_input(transforms, chests, kind):
    values = np.array(PIL.Image.open(chests[kind]), float)
    stretched = ((values - values.min()) / np.ptp(values) * 255).astype(np.uint8)
    resized = transforms.resize(PIL.Image.fromarray(stretched).convert("L"), 512)
    expected = transforms.to_tensor(transforms.center_crop(resized, 448)).expand(3, -1, -1)
    np.testing.assert_array_equal(received("biovil-t", chests[kind]), expected)


@pytest.mark.parametrize("kind", PICTURES)
@pytest.mark.parametrize(
    ("name", "method", "mean", "std"),
    [
        ("medklip", PIL.Image.BILINEAR, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
        ("mavl", PIL.Image.BILINEAR, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
        ("pspg", PIL.Image.BICUBIC, 0.5061956, 0.2872394),
    ],
)
def test_squashed_inputs(transforms, chests, kind, name, method, mean, std):
    square = PIL.Image.open(chests[kind]).convert("RGB").resize((224, 224), method)
    expected = transforms.normalize(transforms.to_tensor(square), mean, std)
    np.testing.assert_allclose(received(name, chests[kind]), expected, atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_bone_is_bright_and_sixteen_bits_are_kept_in_range(name, chests, tmp_path):
    grey = np.array(PIL.Image.open(chests["wide"]))
    PIL.Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    expected = received(name, chests["wide"])
    level = np.ptp(expected) / 100
    np.testing.assert_allclose(received(name, tmp_path / "deep.png"), expected, atol=level)
    for photometric, values in [("MONOCHROME1", 255 - grey), ("MONOCHROME2", grey)]:
        file = pydicom.Dataset()
        file.SOPClassUID = pydicom.uid.ComputedRadiographyImageStorage
        file.set_pixel_data(values, photometric, 8)
        file.save_as(tmp_path / photometric, enforce_file_format=True)
    twins = [received(name, tmp_path / f"MONOCHROME{n}") for n in (1, 2)]
    np.testing.assert_allclose(*twins, atol=level)


def test_xraydar_trims_collimation_but_not_anatomy(tmp_path):
    values = np.full((120, 150), 4095, np.uint16)
    values[:10] = 0
    values[10:110, 20:140] = np.random.default_rng(0).integers(1500, 2000, (100, 120))
    file = pydicom.Dataset()
    file.SOPClassUID = pydicom.uid.ComputedRadiographyImageStorage
    file.set_pixel_data(values, "MONOCHROME2", 12)
    file.save_as(tmp_path / "x", enforce_file_format=True)
    cleaned = readers.xraydar(decode_bytes((tmp_path / "x").read_bytes()))
    np.testing.assert_array_equal(cleaned, (values[10:110, 20:140] / 4094 * 255).astype(np.uint8))


def test_a_constant_image_does_not_divide_by_zero(as_image):
    assert not readers.biovil(as_image(np.full((4, 4), 0.5, np.float32))).any()


def test_outputs_are_where_upstream_has_them():
    assert list(catalogue()) == NAMES
    findings = {name: find_card(name)[0].findings for name in NAMES}
    assert [len(each) for each in findings.values()] == [13, 13, 18, 75, 75, 14, 16, 38]
    assert [findings["medklip"][at] for at in (8, 20, 65)] == ["effusion", "pneumonia", "lesion"]
    assert [findings["xraydar"][at] for at in (27, 33)] == ["pleural_effusion", "scoliosis"]


@pytest.mark.parametrize(
    ("name", "place", "licence"),
    [
        ("densenet", "github.com/mlmed/torchxrayvision/releases", "Apache-2.0"),
        ("resnet", "github.com/mlmed/torchxrayvision/releases", "Apache-2.0"),
        ("xraydar", "huggingface.co/dnamodel/xraydar-cv", "non-commercial, non-clinical"),
        ("chexzero", "drive.google.com/drive/folders/1makF", "state none for the weights"),
        ("biovil-t", "huggingface.co/microsoft/BiomedVLP-BioViL-T", "MIT"),
        ("medklip", "drive.google.com/drive/folders/1HBSh", "none is stated"),
        ("mavl", "drive.google.com/drive/folders/1EN-o", "none is stated"),
        ("pspg", "drive.google.com/file/d/1Z6EB", "none is stated"),
    ],
)
def test_missing_weights_say_where_and_on_what_terms(
    cli, monkeypatch, tmp_path, name, place, licence
):
    def offline(*_, **__):
        raise OSError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    PIL.Image.new("L", (8, 8)).save(tmp_path / "a.png")
    done = cli("predict", name, tmp_path, "--out", tmp_path / "out.csv")
    assert done.status == 2
    assert place in done.err
    assert licence in done.err


def test_a_missing_clone_is_named(write):
    write("weights/PsPG.pth", "")
    card = write("weights/c.yaml", "extends: pspg\nfiles: {clip: PsPG.pth}")
    with pytest.raises(InputError, match=r"Clone https://github\.com/fallingnight/PsPG .* --clone"):
        load_model(card, weights=card.parent)


def test_part_of_chexzeros_ensemble_is_noted(write):
    folder = write("best_64_5e-05_original_22000_0.864.pt", "").parent
    assert "Only 1 of the ensemble's 10" in load_model("chexzero", weights=folder).card.notes[-1]


def test_the_listing(cli):
    table = overread.catalogue()
    assert table["name"].to_list() == NAMES
    assert table.row(6, named=True)["findings"][0] == "Atelectasis"
    assert all(name in cli("catalogue").out for name in NAMES)
    assert "pleural_effusion" in cli("catalogue", "X-Raydar").out
    assert "Did you mean 'densenet'" in cli("catalogue", "densnet").err
