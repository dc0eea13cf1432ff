"""Any model that open_clip can build, as an encoder for the zero-shot back end."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import open_clip
import torch
from torch.overrides import TorchFunctionMode

from overread.errors import InputError
from overread.models.checkpoints import fill, read_tensors
from overread.tables.names import suggestion

_CONFIG = "open_clip_config.json"
_WEIGHTS = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")


class Clip:
    """A weights file with the name of its architecture, or a folder in open_clip's Hub layout."""

    def __init__(self, files: Mapping[str, Path], architecture: str | None) -> None:
        name, path = _name_and_file(files["weights"], architecture)
        # open_clip warns that the weights are random, as they are until the line after.
        logging.getLogger("open_clip").setLevel(logging.ERROR)
        with _Uninitialised():
            self._model = open_clip.create_model(name, load_weights=False, pretrained_text=False)
        tensors = read_tensors(path)
        fill(self._model, {n: t for n, t in tensors.items() if "position_ids" not in n}, path)
        self._model.eval()
        self._tokeniser = open_clip.get_tokenizer(name)
        self.temperature = 1 / self._model.logit_scale.exp().item()

    def image_tower(self) -> torch.nn.Module:
        """Give the network from images to embeddings."""
        tower: torch.nn.Module = self._model.visual
        return tower

    def embed(self, sentences: list[str]) -> torch.Tensor:
        """Give unit vectors, which is what CLIP averages over a set of prompts."""
        tokens, model = self._tokeniser(sentences), self._model
        if isinstance(self._tokeniser, open_clip.SimpleTokenizer) and tokens[:, -1].any():
            long = sentences[int(tokens[:, -1].argmax())]
            raise InputError(
                f"The prompt {long[:40] + '...'!r} is longer than the {tokens.shape[1]} tokens "
                "that this model reads. Shorten it."
            )
        if not _is_causal(model):
            return torch.as_tensor(model.encode_text(tokens, normalize=True))
        # Nothing after the end token can reach it, and short prompts are mostly padding.
        end = int(tokens.argmax(dim=1).max()) + 1
        whole = model.positional_embedding.data, model.attn_mask
        model.positional_embedding.data, model.attn_mask = whole[0][:end], whole[1][:end, :end]
        try:
            return torch.as_tensor(model.encode_text(tokens[:, :end], normalize=True))
        finally:
            model.positional_embedding.data, model.attn_mask = whole


class _Uninitialised(TorchFunctionMode):
    """Skips drawing random weights, which takes longer than reading the real ones."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (torch.nn.init.normal_, torch.nn.init.kaiming_uniform_):
            return args[0] if args else kwargs["tensor"]
        if func is torch.Tensor.uniform_:
            return args[0]
        return func(*args, **(kwargs or {}))


def _is_causal(model: Any) -> bool:
    masked = type(model) is open_clip.CLIP and model.attn_mask is not None
    return masked and model.text_pool_type == "argmax"


def _name_and_file(path: Path, architecture: str | None) -> tuple[str, Path]:
    if path.is_dir():
        files = [path / name for name in _WEIGHTS if (path / name).is_file()]
        if not (files and (path / _CONFIG).is_file()):
            raise InputError(f"{path} must hold {_CONFIG} and {' or '.join(_WEIGHTS)}.")
        return f"local-dir:{path}", files[0]
    if architecture is None:
        raise InputError(f"Name the network of {path} under options: architecture, e.g. ViT-B-32.")
    known = open_clip.list_models()
    name = architecture.replace("/", "-")
    if name not in known:
        raise InputError(f"open_clip has no architecture {name!r}.{suggestion(name, known)}")
    return name, path
