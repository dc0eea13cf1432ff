"""MAVL, from a clone of HieuPhan33/MAVL."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch.nn.functional import normalize

from overread.errors import InputError
from overread.models.catalogue.clones import shared
from overread.models.checkpoints import fill, read_tensors

_QUERIES = 9  # A description and eight aspects of each entity.
_CONFIG = {
    **shared.DECODER,
    "base_model": "resnet50",
    "decoder": "cross",
    "self_attention": True,
    "pretrained": False,
    "text_encoder": "",
}


class Mavl:
    """Scores the 75 entities of training by their features, and any others by their text."""

    def __init__(
        self,
        files: dict[str, str],
        device: str,
        outputs: list[str],
        descriptions: str,
        aspects: str,
    ) -> None:
        seen = list(shared.read_book(descriptions))[: shared.ENTITIES]
        self.names = names = seen + [name for name in outputs if name and name not in seen]
        self.device = shared.chosen_device(device)
        self.network = _construct(
            shared.ClinicalBert(files, self.device),
            _select(descriptions, names),
            [sentence for eight in _select(aspects, names) for sentence in eight],
        )
        path = Path(files["weights"])
        tensors = {name: value for name, value in read_tensors(path).items() if "temp" not in name}
        fill(self.network, tensors, path)
        self.network.to(self.device).eval()

        book = self.network.concept_book
        if len(book) != _QUERIES * len(names):
            raise InputError(f"{aspects} must give eight aspects for each entity.")
        with torch.no_grad():
            self.texts = normalize(self.network.disease_embedding_layer(book), dim=-1)
        # Queries attend to each other, so unseen ones would change the scores of the rest.
        self.network.concept_book = book[: _QUERIES * len(seen)]
        self.network.n_disease = len(seen)
        self.network.pool.register_forward_hook(self._keep_pooled)

    def _keep_pooled(self, _layer: Any, _inputs: Any, pooled: torch.Tensor) -> None:
        self.pooled = pooled

    @torch.no_grad()
    def __call__(self, images: list[Any]) -> dict[str, torch.Tensor]:
        by_feature = self.network(shared.as_batch(images, self.device))[0].softmax(-1)[..., 1]
        cosines = (normalize(self.pooled, dim=-1) @ self.texts.T).view(len(images), -1, _QUERIES)
        # Each aspect of a finding is set against that aspect of "normal" and of "clear".
        against = cosines[:, shared.ENTITIES :, None] - cosines[:, None, :2]
        by_text = against.sigmoid().mean((2, 3))
        scores = torch.cat([by_feature, by_text], dim=1)
        return {name: scores[:, column] for column, name in enumerate(self.names)}


def _select(path: str, names: list[str]) -> list[Any]:
    book = shared.read_book(path)
    absent = [name for name in names if name not in book]
    if absent:
        raise InputError(f"{Path(path).resolve()} does not describe {', '.join(absent)}.")
    return [book[name] for name in names]


def _construct(bert: shared.ClinicalBert, descriptions: list[str], aspects: list[str]) -> Any:
    upstream = import_module("models.model_MAVL").MAVL
    # The sentences on location feed only an output that is not used, so one stands for all.
    books = [bert.book(sentences) for sentences in (["chest"], descriptions, aspects)]
    # The constructor would download two vision transformers, which it never uses.
    unused = {"vit_b_16": lambda *_: None, "vit_l_16": lambda *_: None}
    no_download = patch.multiple("torchvision.models", **unused)  # type: ignore[call-overload]
    with no_download, patch.object(upstream, "_get_bert_basemodel", return_value=bert):
        return upstream(_CONFIG, *books)
