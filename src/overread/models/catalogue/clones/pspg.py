"""PsPG, from a clone of fallingnight/PsPG."""

from __future__ import annotations

import hashlib
import sys
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch

from overread.models.catalogue.clones import shared
from overread.models.checkpoints import fill, read_tensors

# OpenAI publishes RN50.pt as TorchScript, which is code. Only this very file is opened as such.
_OPENAI_RN50 = "afeb0e10f9e5a86da6080e35cf09123aca3b358a0c3e3b6c78a7b63bc04b6762"


class PsPG:
    """Scores the card's outputs, one image at a time.

    The prompt decoder attends across the images of a batch, so in a batch one patient's image
    would change another patient's score.
    """

    def __init__(
        self, files: dict[str, str], device: str, outputs: list[str], **configs: str
    ) -> None:
        self.network = _construct(_read_clip(Path(files["clip"])), outputs, list(configs.values()))
        path = Path(files["weights"])
        # Upstream's loader passes over missing tensors, which would stay random.
        wanted = self.network.state_dict()
        fill(self.network, {n: t for n, t in read_tensors(path).items() if n in wanted}, path)
        self.device = shared.chosen_device(device)
        self.network.to(self.device).eval()
        self.network.prompt_learner.set_device(self.device)
        _drop_padding(self.network)

    @torch.no_grad()
    def __call__(self, images: list[Any]) -> torch.Tensor:
        singles = shared.as_batch(images, self.device)[:, None]
        return torch.cat([self.network(single)[1] for single in singles]).softmax(1)[:, 0]


def _read_clip(path: Path) -> dict[str, torch.Tensor]:
    if hashlib.sha256(path.read_bytes()).hexdigest() == _OPENAI_RN50:
        return dict(torch.jit.load(str(path), "cpu").state_dict())  # type: ignore[no-untyped-call]
    return read_tensors(path)


def _construct(
    clip_tensors: dict[str, torch.Tensor], findings: list[str], configs: list[str]
) -> Any:
    # The clone compares versions through pkg_resources, which setuptools no longer ships.
    import_module("packaging.version")
    stand_in: Any = SimpleNamespace(packaging=import_module("packaging"))
    sys.modules.setdefault("pkg_resources", stand_in)

    # Upstream builds its tokeniser anew, twice for each batch.
    text: Any = import_module("model.text_encoder.text_encoder")
    text.SimpleTokenizer = lru_cache(maxsize=None)(text.SimpleTokenizer)

    config = import_module("utils.cfg_builder")._C
    for file in configs:
        config.merge_from_file(file)
    config.USE_CUDA = False
    clip = import_module("clip.clip").build_model(clip_tensors)
    builder = import_module("model.build_model")
    with patch.object(builder, "load_clip", return_value=clip):
        return builder.build_pspg(config, findings)[0]


def _drop_padding(network: Any) -> None:
    """Cut each prompt from 77 tokens to its 18 real ones, a quarter of the work.

    Attention in the text encoder is causal, so what follows the end token cannot reach it.
    """
    learner, encoder = network.prompt_learner, network.text_encoder
    length = learner.max_length + 2
    learner.suffix_embed = learner.suffix_embed[:, :1]
    encoder.positional_embedding.data = encoder.positional_embedding.data[:length]
    for block in encoder.transformer.resblocks:
        block.attn_mask = block.attn_mask[:length, :length]
