"""`predict` beside the loop in torchxrayvision's README, and beside bare decoding."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import imagecodecs
import numpy as np
import pydicom
from pydicom.pixels import apply_modality_lut, apply_voi_lut

import overread
from benchmarks.harness import Case, command
from overread.threads import thread_map

NETWORK_IMAGES = {"small": 10, "usual": 100, "large": 1000}
TRIVIAL_IMAGES = {"small": 100, "usual": 1000, "large": 10000}
DICOM_ROUNDS = {"small": 1, "usual": 10, "large": 100}
TRIVIAL = "def score(images):\n    return {'centre': [i[512, 512] for i in images]}\n"
# Peers take time in proportion to the images, so more than these only make the benchmark longer.
MOST_DECODED, MOST_LOOPED, MOST_DICOM = 1000, 100, 70


def copies(sources: list[Path], folder: Path, count: int) -> list[Path]:
    """Write files that decode like `sources` but differ in content, so none is found cached."""
    folder.mkdir()
    paths = [folder / f"{at:05}{sources[0].suffix}" for at in range(count)]
    for at, path in enumerate(paths):
        content = sources[at % len(sources)].read_bytes()
        mark = b"%08d" % at
        path.write_bytes(mark + content[8:] if path.suffix == ".dcm" else content + mark)
    return paths


def random_densenet(sources: list[Path], folder: Path) -> Path:
    """Save random weights whose scores vary between images, and give their card."""
    import torch
    import torchxrayvision as xrv

    torch.manual_seed(0)
    network = xrv.models.DenseNet()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        network.train()(torch.stack([_prepared(path) for path in sources[:4]]))
        network.classifier.bias -= 3
    name = Path(xrv.models.model_urls["densenet121-res224-all"]["weights_url"]).name
    torch.save(network.eval(), folder / name)
    (folder / "densenet.yaml").write_text(f"extends: densenet\nweights: {name}\n")
    return folder / "densenet.yaml"


def _prepared(path: Path):
    import skimage
    import torch
    import torchxrayvision as xrv

    # The README averages the channels of a colour file; these files have one.
    image = xrv.datasets.normalize(skimage.io.imread(path), 255)[None]
    return torch.from_numpy(xrv.datasets.XRayResizer(224)(xrv.datasets.XRayCenterCrop()(image)))


def readme_loop(paths: list[Path], weights: Path) -> np.ndarray:
    """Score images one at a time as torchxrayvision's README does, loading the model once."""
    import torchxrayvision as xrv

    model = xrv.models.DenseNet(weights="densenet121-res224-all", cache_dir=str(weights))
    return np.stack([model(_prepared(path)[None])[0].detach().numpy() for path in paths])


def uncached(work: Callable[[], object], cache: Path, *, networks: bool = False) -> Callable:
    def run() -> object:
        for file in cache.glob("results-*"):
            file.unlink()
        if networks:
            shutil.rmtree(cache / "networks", ignore_errors=True)
        return work()

    return run


def cases(size: str, scratch: Path, data: Path) -> Iterator[Case]:
    sources, cache = sorted((data / "cxr-adult/full-size").iterdir()), scratch / "cache"
    with patch.dict(os.environ, OVERREAD_CACHE=str(cache)):
        yield from _trivial(sources, TRIVIAL_IMAGES[size], scratch, cache)
        yield from _dicom(data / "dicom/files", DICOM_ROUNDS[size])
        yield from _densenet(sources, NETWORK_IMAGES[size], scratch, cache)


def _trivial(sources: list[Path], count: int, scratch: Path, cache: Path) -> Iterator[Case]:
    folder, work = scratch / "many", f"{count:,} PNG files of 1,024 px"
    paths = copies(sources, folder, count)
    some = paths[:MOST_DECODED]
    (scratch / "trivial.py").write_text(TRIVIAL)
    model = f"{scratch / 'trivial.py'}:score"

    def bare() -> object:
        return thread_map(lambda path: imagecodecs.png_decode(path.read_bytes()).shape, some)

    def library() -> object:
        return overread.predict(model, folder)

    peer = ("bare decoding, libpng on all cores", bare, count / len(some), count <= MOST_DECODED)
    line = command("predict", model, folder, "--out", scratch / "out.csv")
    if count <= MOST_DECODED:
        yield Case("predict(), trivial model", work, uncached(library, cache), *peer)
    yield Case("overread predict, trivial model", work, uncached(line, cache), *peer)
    yield Case("overread predict, trivial model, all cached", work, line, *peer)
    show = command("preview", "densenet", folder, "--out", scratch / "preview")
    yield Case("overread preview", f"4 of {work}", show)
    yield Case("preview()", f"4 of {work}", partial(overread.preview, "densenet", folder))


def _dicom(folder: Path, rounds: int) -> Iterator[Case]:
    names = ("1.2.*", "CT_small*", "MR2_J2KI*", "RG3_J2KI*", "examples_overlay*", "?lut_*")
    paths = [path for name in names for path in folder.glob(name)] * rounds
    some = paths[:MOST_DICOM]

    def peer() -> None:
        for path in some:
            file = pydicom.dcmread(path)
            shown = apply_voi_lut(apply_modality_lut(file.pixel_array, file), file)
            (shown / shown.max()).astype(np.float32)

    def ours() -> None:
        for path in paths:
            overread.read_image(path)

    work, scale = f"{len(paths):,} DICOM files", len(paths) / len(some)
    yield Case("read_image()", work, ours, "pydicom and its LUTs", peer, scale)


def _densenet(sources: list[Path], count: int, scratch: Path, cache: Path) -> Iterator[Case]:
    folder, work = scratch / "few", f"{count:,} PNG files of 1,024 px, random weights"
    paths = copies(sources, folder, count)
    card = random_densenet(sources, scratch)
    found = overread.predict(card, sources[0].parent).drop("file").to_numpy()
    if (gap := np.abs(found - readme_loop(sources, scratch)).max()) > 1e-4:
        raise RuntimeError(f"The scores differ from torchxrayvision's by {gap}.")
    some, name = paths[: MOST_LOOPED // 2], "torchxrayvision's README loop"
    yield Case(
        "predict(), DenseNet-121",
        work,
        uncached(lambda: overread.predict(card, folder), cache),
        name,
        lambda: readme_loop(some, scratch),
        peer_scale=count / len(some),
        warm_up=False,
    )
    if count > MOST_LOOPED:
        return
    line = command("predict", card, folder, "--out", scratch / "out.csv")
    script = [sys.executable, "-m", __name__, str(folder), str(scratch)]
    for label, first in (("", False), (", first use", True)):
        yield Case(
            f"overread predict, DenseNet-121{label}",
            work,
            uncached(line, cache, networks=first),
            f"{name}, as a script",
            lambda: subprocess.run(script, check=True),
            warm_up=False,
        )


if __name__ == "__main__":
    readme_loop(sorted(Path(sys.argv[1]).iterdir()), Path(sys.argv[2]))
