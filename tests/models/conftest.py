"""Small images and models for the tests of `predict`."""

import sys
import textwrap

import numpy as np
import PIL.Image
import pytest


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("OVERREAD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    def written(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text))
        return name

    return written


@pytest.fixture
def images(tmp_path):
    """Write `count` noisy images of rising brightness into images/, and give their pixels."""

    def made(count=12, shape=(40, 48)):
        (tmp_path / "images").mkdir(exist_ok=True)
        noise = np.random.default_rng(0).integers(0, 100, (count, *shape))
        values = [(each + 150 * at // count).astype(np.uint8) for at, each in enumerate(noise)]
        for at, each in enumerate(values):
            PIL.Image.fromarray(each).save(tmp_path / f"images/{at:03}.png")
        return np.stack(values).astype(np.float32) / 255

    return made
