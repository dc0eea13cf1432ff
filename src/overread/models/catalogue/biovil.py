"""BioViL-T's two encoders, built from torchvision and transformers."""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import torch
from torch import nn
from torchvision.models import resnet50

from overread.errors import InputError
from overread.models.catalogue.bert import Bert, padded
from overread.models.checkpoints import fill, read_tensors

_JOINT = 128
_PATCH = 256
_FILES = ("bert", "bert_config", "bert_vocabulary", "bert_tokeniser")


class BioVil:
    """Embeds single images and sentences in BioViL-T's joint space."""

    temperature = 1.0

    def __init__(self, files: Mapping[str, Path], architecture: str | None) -> None:
        if missing := [name for name in _FILES if name not in files]:
            raise InputError(f"The biovil encoder needs {', '.join(missing)} under 'files'.")
        self._files = files

    def image_tower(self) -> nn.Module:
        """Give the network from images to embeddings."""
        path, tower = self._files["weights"], _ImageTower()
        # The transformer runs only when there is an earlier image to compare with.
        unused = ("encoder.vit_pooler.", "encoder.encoder.fc.")
        fill(tower, {n: t for n, t in read_tensors(path).items() if not n.startswith(unused)}, path)
        return tower.eval()

    def embed(self, sentences: list[str]) -> torch.Tensor:
        """Give embeddings that are not normalised, since upstream averages them so."""
        bert, head = self._text
        tokens = padded([bert.ids(sentence.rstrip("!?.")) for sentence in sentences])
        limit = bert.network.config.max_position_embeddings
        if tokens["input_ids"].shape[1] > limit:
            raise InputError(f"A prompt is longer than the {limit} tokens that BioViL-T reads.")
        embeddings: torch.Tensor = head(bert.states(**tokens))
        return embeddings

    @cached_property
    def _text(self) -> tuple[Bert, nn.Module]:
        weights, config, vocabulary, tokeniser = (self._files[name] for name in _FILES)
        lower = json.loads(tokeniser.read_bytes()).get("do_lower_case", True)
        bert = Bert(config, vocabulary, weights, lower=lower)
        head = nn.Sequential()
        head.add_module("dense_to_hidden", nn.Linear(bert.network.config.hidden_size, _JOINT))
        head.add_module("activation", nn.GELU())
        head.add_module("LayerNorm", nn.LayerNorm(_JOINT, eps=1e-12))
        head.add_module("dense_to_output", nn.Linear(_JOINT, _JOINT))
        tensors = {n: t for n, t in bert.tensors.items() if n.startswith("cls_projection_head.")}
        fill(nn.ModuleDict({"cls_projection_head": head}), tensors, weights)
        return bert, head


class _Encoder(nn.Module):
    """ResNet-50's patches, each joined to the learnt stand-in for a missing earlier image."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential()
        for name, layer in list(resnet50().named_children())[:-2]:
            self.encoder.add_module(name, layer)
        self.backbone_to_vit = nn.Conv2d(2048, _PATCH, 1, bias=False)
        self.missing_previous_emb = nn.Parameter(torch.zeros(1, _PATCH, 1, 1))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        patches = self.backbone_to_vit(self.encoder(images))
        return torch.cat([patches, self.missing_previous_emb.expand_as(patches)], dim=1)


class _ImageTower(nn.Module):
    """The layers bear the names that the published file gives them."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = _Encoder()
        layers = nn.Sequential(
            nn.Conv2d(2 * _PATCH, _JOINT, 1, bias=False),
            nn.BatchNorm2d(_JOINT),
            nn.ReLU(),
            nn.Conv2d(_JOINT, _JOINT, 1),
        )
        self.projector = nn.ModuleDict({"model": layers})

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        patches: torch.Tensor = self.projector["model"](self.encoder(images))
        return patches.mean(dim=(2, 3))
