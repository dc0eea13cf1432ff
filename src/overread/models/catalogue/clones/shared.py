"""What the three adapters have in common."""

from __future__ import annotations

import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from overread.errors import InputError
from overread.models.catalogue.bert import Bert, padded

# The decoder of MedKLIP, which MAVL inherits.
DECODER = {"d_model": 256, "N": 4, "H": 4, "dropout": 0.1, "attribute_set_size": 2}
ENTITIES = 75
_CLINICAL_BERT_WORDS = 28996


def chosen_device(wanted: str) -> torch.device:
    """Resolve `auto` in this interpreter, whose PyTorch may see other devices than Overread's."""
    # TF32 would move scores in their third decimal.
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(wanted)


def as_batch(images: list[Any], device: torch.device) -> torch.Tensor:
    """Stack (H, W, 3) images as (N, 3, H, W)."""
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).contiguous().to(device)


def read_book(path: str) -> dict[str, Any]:
    """Read one of the clone's files of descriptions."""
    if not Path(path).is_file():
        raise InputError(f"{Path(path).resolve()} does not exist. Is the clone complete?")
    return dict(json.loads(Path(path).read_text(encoding="utf-8")))


class ClinicalBert:
    """Stands where MedKLIP and MAVL load Bio_ClinicalBERT and their own broken tokeniser."""

    def __init__(self, files: dict[str, str], device: torch.device) -> None:
        paths = [Path(files[name]) for name in ("bert_config", "bert_vocabulary", "bert")]
        # Any BERT of this width would run, and BioViL-T's files have the same names.
        if json.loads(paths[0].read_bytes()).get("vocab_size") != _CLINICAL_BERT_WORDS:
            raise InputError(
                f"{paths[0].parent} holds another BERT than Bio_ClinicalBERT. Give each model's "
                "files a folder of their own, named as on the Hugging Face Hub."
            )
        # The vocabulary has capitals, yet upstream's tokeniser lower-cases, and training saw that.
        self.bert, self.device = Bert(*paths, lower=True), device

    def book(self, sentences: list[str]) -> dict[str, torch.Tensor]:
        """Tokenise as upstream does: at most 64 tokens and, unlike stock BERT, no `[SEP]`."""
        return padded([self.bert.ids(sentence)[:-1][:64] for sentence in sentences])

    def to(self, _device: torch.device) -> ClinicalBert:
        """Stay on the CPU: the descriptions are read only once."""
        return self

    def __call__(self, **tokens: torch.Tensor) -> SimpleNamespace:
        # Upstream keeps the result in plain attributes, which `.to(device)` would leave behind.
        states = self.bert.states(**tokens).to(self.device)
        return SimpleNamespace(last_hidden_state=states[:, None])
