"""Networks that torchvision, timm and transformers can build by name."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from overread.errors import InputError
from overread.models.backends.networks import Network
from overread.models.card import Card, Part
from overread.tables.names import key, suggestion
from overread.words import quoted

if TYPE_CHECKING:
    import torch


class TimmOptions(Part):
    architecture: str | None = None
    channels: int | None = Field(None, ge=1, le=3)
    arguments: dict[str, Any] = Field(default_factory=dict)
    key: str | None = None
    prefix: str = ""


class TorchvisionOptions(TimmOptions):
    architecture: str

    @model_validator(mode="after")
    def _check(self) -> Self:
        # The same tensors fit either way, so a wrong guess would only show as worse scores.
        rescales = self.architecture in ("inception_v3", "googlenet")
        if rescales and "transform_input" not in self.arguments:
            raise ValueError(
                f"{self.architecture} needs arguments: {{transform_input: true}} if it was "
                "fine-tuned from torchvision's weights, and false if it was not."
            )
        return self


class Torchvision(Network[TorchvisionOptions]):
    """A classifier of `torchvision.models` with as many classes as the card has outputs."""

    options_type = TorchvisionOptions
    packages = ("torch", "torchvision")

    def build(self) -> "torch.nn.Module":
        from torchvision import models

        name = _known(self.options.architecture, models.list_models(models), "torchvision")
        arguments = {"num_classes": len(self.setup.card.outputs), **self.options.arguments}
        network = _construct(models.get_model, name, arguments)
        if self.options.channels is not None:
            _set_channels(network, self.options.channels)
        return _filled(network, self.setup.files["weights"], self.options)


class Timm(Network[TimmOptions]):
    """A timm model. Weights that are a Hub repository or its folder name their architecture."""

    options_type = TimmOptions
    packages = ("torch", "timm")

    def identity(self) -> Sequence[str]:
        _check_order(self.setup.card, _config(self.setup.files["weights"]).get("label_names"))
        return ()

    def build(self) -> "torch.nn.Module":
        import timm

        path = self.setup.files["weights"]
        config = _config(path)
        if path.is_dir():
            path = path / "model.safetensors"
        name = self.options.architecture or config.get("architecture")
        if name is None:
            raise InputError(f"The card of {self.setup.card.name} needs options: architecture.")
        _known(name.partition(".")[0], timm.list_models(), "timm")
        arguments = {
            **config.get("model_args", {}),
            "num_classes": len(self.setup.card.outputs),
            **({"in_chans": self.options.channels} if self.options.channels else {}),
            **self.options.arguments,
        }
        return _filled(_construct(timm.create_model, name, arguments), path, self.options)


class Transformers(Network[Part]):
    """An image classifier in a Hub repository or its folder, with safetensors weights."""

    options_type = Part
    packages = ("torch", "transformers")

    def identity(self) -> Sequence[str]:
        labels = _config(self.setup.files["weights"]).get("id2label") or {}
        _check_order(self.setup.card, [labels.get(str(at)) for at in range(len(labels))])
        return ()

    def build(self) -> "torch.nn.Module":
        from transformers import AutoModelForImageClassification

        folder = self.setup.files["weights"]
        try:
            network, loading = AutoModelForImageClassification.from_pretrained(
                folder,
                use_safetensors=True,
                trust_remote_code=False,
                local_files_only=True,
                output_loading_info=True,
            )
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"{folder} holds no usable image classifier: {error}") from error
        # transformers would fill the gaps with random numbers.
        if missing := sorted(loading["missing_keys"]):
            raise InputError(f"{folder} lacks the weights {', '.join(missing[:3])}.")
        network.register_forward_hook(lambda _module, _inputs, outputs: outputs.logits)
        built: torch.nn.Module = network.float().eval()
        return built


def _config(weights: Path) -> dict[str, Any]:
    """Read a repository's configuration; a single file has none."""
    try:
        return dict(json.loads((weights / "config.json").read_bytes())) if weights.is_dir() else {}
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{weights} has no usable config.json: {error}") from error


def _check_order(card: Card, labels: Sequence[object] | None) -> None:
    """Refuse a card that gives one of the repository's labels to another of its outputs."""
    known = [key(str(label)) for label in labels or ()]
    for name, own in zip(card.outputs, known, strict=False):
        if name and key(name) in known and key(name) != own:
            raise InputError(
                f"The weights of {card.name} have their outputs in the order "
                f"{quoted(labels or ())}. List 'outputs' in that order in its card."
            )


def _known(name: str, names: list[str], library: str) -> str:
    if name not in names:
        raise InputError(f"{library} has no architecture {name!r}.{suggestion(name, names)}")
    return name


def _construct(factory: Any, name: str, arguments: dict[str, Any]) -> "torch.nn.Module":
    try:
        network: torch.nn.Module = factory(name, **arguments)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} cannot be built with {arguments}: {error}") from error
    return network


def _set_channels(network: "torch.nn.Module", channels: int) -> None:
    import torch

    stem = next(layer for layer in network.modules() if isinstance(layer, torch.nn.Conv2d))
    stem.in_channels = channels
    stem.weight = torch.nn.Parameter(torch.empty(stem.out_channels, channels, *stem.kernel_size))


def _filled(network: "torch.nn.Module", path: Path, options: TimmOptions) -> "torch.nn.Module":
    from overread.models.checkpoints import fill, read_tensors

    tensors = read_tensors(path, options.key)
    chosen = {
        name.removeprefix(options.prefix): tensor
        for name, tensor in tensors.items()
        if name.startswith(options.prefix)
    }
    fill(network, chosen, path)
    return network.eval()
