"""The zero-shot back end beside a plain open_clip loop, and the cost of a separate process."""

import os
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import PIL.Image

import overread
from benchmarks.cases.predict import TRIVIAL, copies
from benchmarks.harness import Case, command

ZERO_SHOT_IMAGES = {"small": 2, "usual": 16, "large": 160}
PROCESS_IMAGES = {"small": 10, "usual": 100, "large": 1000}
ARCHITECTURE = "ViT-B-32-quickgelu"
CHECKPOINT = "best_64_5e-05_original_22000_0.864.pt"


def open_clip_loop(paths: list[Path], weights: Path, findings: list[str]) -> np.ndarray:
    """Score with open_clip as its README shows, in batches of 16."""
    import open_clip
    import torch

    model, _, prepare = open_clip.create_model_and_transforms(ARCHITECTURE, str(weights))
    prompts = open_clip.tokenize([*findings, *(f"no {finding}" for finding in findings)])
    with torch.no_grad():
        texts = model.eval().encode_text(prompts, normalize=True)
        images = torch.stack([prepare(PIL.Image.open(path)) for path in paths])
        seen = torch.cat([model.encode_image(batch, normalize=True) for batch in images.split(16)])
    return (seen @ texts.T).view(len(paths), 2, -1).softmax(1)[:, 0].numpy()


def cases(size: str, scratch: Path, data: Path) -> Iterator[Case]:
    with patch.dict(os.environ, OVERREAD_CACHE=str(scratch / "cache")):
        yield from _cases(size, scratch, data)


def _cases(size: str, scratch: Path, data: Path) -> Iterator[Case]:
    import open_clip
    import torch

    # The catalogue has one size.
    if size == "small":
        yield Case("catalogue()", "eight cards", overread.catalogue)
        yield Case("overread catalogue", "eight cards", command("catalogue"))

    sources = sorted((data / "cxr-adult" / "full-size").iterdir())
    count = PROCESS_IMAGES[size]
    copies(sources, scratch / "for-process", count)
    (scratch / "trivial.py").write_text(TRIVIAL)
    card = scratch / "process.yaml"
    card.write_text("backend: process\noptions: {file: trivial.py, function: score}\n")
    yield Case(
        "predict(), separate process",
        f"trivial model, {count:,} images of 1,024 px",
        lambda: overread.predict(card, scratch / "for-process", cache=False),
    )

    count = ZERO_SHOT_IMAGES[size]
    paths = copies(sources, scratch / "for-zero-shot", count)
    torch.manual_seed(0)
    network = open_clip.CLIP(**open_clip.get_model_config(ARCHITECTURE))
    torch.save(network.state_dict(), scratch / CHECKPOINT)
    del network
    findings = overread.catalogue("chexzero")["findings"][0].to_list()

    def ours(images: object = scratch / "for-zero-shot") -> object:
        return overread.predict("chexzero", images, weights=scratch, cache=False)

    ours({"file": [str(paths[0])]})  # The network is converted once, on its first use.
    work = f"one CheXzero network, 13 findings, {count:,} images of 1,024 px"
    yield Case(
        "predict(), zero-shot",
        work,
        ours,
        "open_clip loop",
        lambda: open_clip_loop(paths, scratch / CHECKPOINT, findings),
        warm_up=False,
    )
