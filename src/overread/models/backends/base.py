"""What a back end is, and which ones there are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import numpy as np

from overread.arrays import Array
from overread.images.image import ImageError
from overread.models.card import Card, Part
from overread.models.weights import Located

BACKENDS = {
    "onnx": "overread.models.backends.onnx:Onnx",
    "torchvision": "overread.models.backends.architectures:Torchvision",
    "timm": "overread.models.backends.architectures:Timm",
    "transformers": "overread.models.backends.architectures:Transformers",
    "exported": "overread.models.backends.exported:Exported",
    "python": "overread.models.backends.function:Function",
    "zero-shot": "overread.models.backends.zero_shot:ZeroShot",
    "process": "overread.models.backends.process:Process",
}

# An (images, outputs) array in the order of the card's outputs, or one sequence a finding.
Outputs: TypeAlias = Array | Mapping[str, Any]
Runner: TypeAlias = Callable[[list[Array]], Outputs]
Options = TypeVar("Options", bound=Part)


@dataclass(frozen=True)
class Setup:
    """What one network of a card is made from.

    Attributes
    ----------
    located
        The files, whose hashes have been checked: `weights`, and the card's `files` by name.
    key
        A hash of the back end, its options and those files.
    fixed_size
        Whether the steps give every image the same height and width.
    device
        `auto`, or a device as PyTorch names it.
    """

    card: Card
    located: Mapping[str, Located]
    key: str
    fixed_size: bool
    device: str

    @property
    def files(self) -> dict[str, Path]:
        return {name: file.path for name, file in self.located.items()}

    @property
    def hashes(self) -> dict[str, str]:
        return {name: file.sha256 for name, file in self.located.items()}


class Backend(ABC, Generic[Options]):
    """One network. Making it is cheap and it can be pickled; `load` does the heavy work.

    Attributes
    ----------
    options_type
        Validates the card's `options`.
    needs_weights
        The card must give `weights`.
    gives_scores
        The outputs are scores already, so a card may leave out `scores`.
    names_outputs
        The outputs come with names, so a card may leave out `outputs`.
    any_finding
        It scores whatever the card's `outputs` name, so `--finding` replaces those.
    concurrent
        Many threads may call the runner at once. Otherwise one thread loads and calls it.
    opaque
        Results may depend on more than `Setup.key` and `identity` cover.
    """

    options_type: type[Options]
    needs_weights: ClassVar[bool] = True
    gives_scores: ClassVar[bool] = False
    names_outputs: ClassVar[bool] = False
    any_finding: ClassVar[bool] = False
    concurrent: ClassVar[bool] = False
    opaque: bool = False

    def __init__(self, options: Options, setup: Setup) -> None:
        self.options, self.setup = options, setup

    def identity(self) -> Sequence[str]:
        """Give whatever else decides the results, such as hashes of source files."""
        return ()

    @abstractmethod
    def load(self) -> Runner:
        """Give a function from a list of preprocessed float32 images to their outputs.

        The images are (H, W) or (H, W, 3). An `ImageError` fails only the images at fault.
        If the function has a `close` method, that is called when it is no longer needed.
        """


def resolve(reference: str) -> Any:
    """Import what `module:name` refers to."""
    module, _, name = reference.partition(":")
    return getattr(import_module(module), name)


def stacked(batch: Sequence[Array]) -> Array:
    """Stack images as (N, C, H, W)."""
    if len({pixels.shape for pixels in batch}) > 1:
        raise ImageError("the images of one batch differ in size; add a resize step to the card")
    return np.array([np.atleast_3d(pixels).transpose(2, 0, 1) for pixels in batch], order="C")
