"""Each step against the library that models were trained with."""

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overread.models.steps import StepEntry, as_float

sides = st.integers(2, 150)


def through(pixels, *steps):
    pixels.flags.writeable = False
    for step in steps:
        pixels = StepEntry.model_validate(step).step(pixels)
    return as_float(pixels)


def levels(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)


@given(sides, sides, sides, sides, st.sampled_from([(-1024, 1024), (100, 900), (-900, -5)]))
def test_resize_equals_scikit_image(need, height, width, new_height, new_width, span):
    pixels = np.random.default_rng(0).uniform(*span, (height, width)).astype(np.float32)
    size = (new_height, new_width)
    expected = need("skimage.transform").resize(pixels, size, mode="constant", preserve_range=True)
    found = through(pixels, {"resize": {"size": size, "library": "skimage"}})
    assert found.dtype == np.float32 and np.abs(found - expected).max() < 1e-3


@given(sides, sides, st.sampled_from([(), (3,)]))
def test_the_usual_recipe_equals_torchvision(need, height, width, channels):
    transforms, values = need("torchvision.transforms"), levels(height, width, *channels)
    mean, std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    recipe = [transforms.Resize(37), transforms.CenterCrop(32), transforms.ToTensor()]
    tensor = transforms.Compose(recipe)(PIL.Image.fromarray(values).convert("RGB"))
    expected = transforms.Normalize(mean, std)(tensor).permute(1, 2, 0).numpy()
    steps = [{"resize": {"short": 37}}, {"crop": 32}, {"normalize": {"mean": mean, "std": std}}]
    assert np.abs(through(as_float(values), "eight_bit", *steps) - expected).max() < 1e-6


@pytest.mark.parametrize("method", ["bilinear", "bicubic"])
@pytest.mark.parametrize(("library", "antialias"), [("pillow", True), ("opencv", False)])
def test_float_resizing_equals_pytorch(need, method, library, antialias):
    torch, pixels = need("torch"), as_float(levels(90, 70, 3))
    expected = torch.nn.functional.interpolate(
        torch.tensor(pixels).permute(2, 0, 1)[None], (32, 40), mode=method, antialias=antialias
    )[0].permute(1, 2, 0)
    found = through(pixels, {"resize": {"size": [32, 40], "method": method, "library": library}})
    assert np.abs(found - expected.numpy()).max() < 2e-5


@pytest.mark.parametrize("rounding", ["nearest", "down"])
def test_eight_bit_files_pass_through_eight_bit_unchanged(rounding):
    pixels = as_float(np.arange(256, dtype=np.uint8)[None])
    assert np.array_equal(through(pixels, {"eight_bit": rounding}), pixels)


@pytest.mark.parametrize(
    ("step", "pixels", "expected"),
    [
        ("grey", [[[1, 0, 0], [0, 1, 1]]], [[0.299, 0.701]]),
        ({"grey": "mean"}, [[[0.9, 0, 0]]], [[0.3]]),
        ({"grey": "first"}, [[[0.9, 0, 0]]], [[0.9]]),
        ("rgb", [[0.5]], [[[0.5, 0.5, 0.5]]]),
        ("bgr", [[[1, 0.5, 0]]], [[[0, 0.5, 1]]]),
        ("stretch", [[0.2, 0.3, 0.6]], [[0, 0.25, 1]]),
        ("stretch", [[0.2, 0.2]], [[0, 0]]),
        ({"stretch": [25, 75]}, [[0, 0.2, 0.3, 0.4, 1]], [[0, 0, 0.5, 1, 1]]),
        ({"window": {"center": 40, "width": 80}}, [[-1000, 20, 500]], [[0, 0.25, 1]]),
        ("equalize", [[0.1, 0.2, 0.25, 0.9]], [[0, 1 / 3, 2 / 3, 1]]),
        ("invert", [[0.25]], [[0.75]]),
        ("crop", [[1, 2, 3, 4]], [[3]]),
        ("pad", [[1, 1]], [[1, 1], [0, 0]]),
        ({"scale": [-1024, 1024]}, [[0, 0.75]], [[-1024, 512]]),
    ],
)
def test_worked_examples(step, pixels, expected):
    found = through(np.array(pixels, np.float32), step)
    assert found.dtype == np.float32 and found == pytest.approx(np.array(expected), abs=1e-6)
