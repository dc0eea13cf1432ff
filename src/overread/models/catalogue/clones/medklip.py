"""MedKLIP, from a clone of MediaBrain-SJTU/MedKLIP."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from overread.errors import InputError
from overread.models.catalogue.clones import shared
from overread.models.checkpoints import fill, read_tensors


class MedKlip:
    """Scores all 75 entities. The queries attend to each other, so none can be left out."""

    def __init__(self, files: dict[str, str], device: str, descriptions: str) -> None:
        upstream = import_module("models.model_MedKLIP").MedKLIP
        # Descriptions go by position, because the file misspells the key of pneumonia.
        sentences = list(shared.read_book(descriptions).values())
        if len(sentences) != shared.ENTITIES:
            raise InputError(
                f"{Path(descriptions).resolve()} describes {len(sentences)} entities, and MedKLIP "
                f"was trained with {shared.ENTITIES}. Restore the file."
            )
        self.device = shared.chosen_device(device)
        bert = shared.ClinicalBert(files, self.device)
        config = {**shared.DECODER, "res_base_model": "resnet50", "text_encoder": ""}
        with patch.object(upstream, "_get_bert_basemodel", return_value=bert):
            self.network = upstream(config, bert.book(sentences))
        path = Path(files["weights"])
        fill(self.network, read_tensors(path), path)
        self.network.to(self.device).eval()

    @torch.no_grad()
    def __call__(self, images: list[Any]) -> torch.Tensor:
        logits: torch.Tensor = self.network(shared.as_batch(images, self.device))
        return logits.softmax(-1)[..., 1]
