"""Image-text models, which score any finding that can be put into words."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol

import numpy as np
from pydantic import BeforeValidator, Field, StringConstraints, field_validator

from overread import __version__
from overread.arguments import several
from overread.arrays import Array
from overread.errors import InputError
from overread.files import cache_folder, replacing
from overread.models.backends.base import Backend, Runner, resolve
from overread.models.backends.networks import NetworkRunner, require
from overread.models.card import Part
from overread.tables.names import key

if TYPE_CHECKING:
    import torch

# For each encoder: its class, and the packages that it needs beside PyTorch.
_ENCODERS = {
    "open_clip": ("overread.models.backends.clip:Clip", ("open_clip",)),
    "biovil": ("overread.models.catalogue.biovil:BioVil", ("torchvision", "transformers")),
}
_NEGATED = re.compile(r"(no|not|non|without)[ _-]", re.IGNORECASE)


def _one_or_many(given: Any) -> Any:
    if isinstance(given, dict):
        raise ValueError('a prompt that starts with {} needs quotes, as in "{}"')
    return several(given)


Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Sentences = Annotated[tuple[Sentence, ...], BeforeValidator(_one_or_many), Field(min_length=1)]


class Prompts(Part):
    """One finding's own sentences. A side that is left out uses the card's templates."""

    present: Sentences | None = None
    absent: Sentences | None = None


class ZeroShotOptions(Part):
    encoder: Literal["open_clip", "biovil"] = "open_clip"
    architecture: str | None = None
    present: Sentences = ("{}",)
    absent: Sentences = ("no {}",)
    prompts: dict[str, Prompts] = Field(default={})
    temperature: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None

    @field_validator("present", "absent")
    @classmethod
    def _has_a_place(cls, templates: tuple[str, ...]) -> tuple[str, ...]:
        for template in templates:
            if "{}" not in template:
                raise ValueError(f"{template!r} needs {{}} where the finding's name goes")
        return templates


class Encoder(Protocol):
    """Embeds images and sentences in one space."""

    temperature: float

    def __init__(self, files: Mapping[str, Path], architecture: str | None) -> None: ...

    def image_tower(self) -> "torch.nn.Module": ...

    def embed(self, sentences: list[str]) -> "torch.Tensor":
        """Give vectors whose mean stands for a set of sentences."""


class ZeroShot(Backend[ZeroShotOptions]):
    """Scores a finding by a softmax over an image's cosines with its two sets of prompts."""

    options_type = ZeroShotOptions
    gives_scores = True
    any_finding = True
    concurrent = True

    def identity(self) -> Sequence[str]:
        card = self.setup.card
        if card.scores not in (None, "raw") or None in card.outputs:
            raise InputError(
                f"{card.name} is a zero-shot model: its outputs are the findings to ask for and "
                "are scores already. Remove 'scores', and any null output, from its card."
            )
        return [repr(self.sentences(finding)) for finding in card.findings]

    def sentences(self, finding: str) -> tuple[Sequence[str], Sequence[str]]:
        """Give the sentences for a finding and those against it."""
        own = self._own_prompts(finding)
        if own.absent is None and _NEGATED.match(finding):
            raise InputError(
                f"{finding!r} is itself a negation, and negating it again confuses image-text "
                "models (CheXzero's AUROC for 'No Finding' is 0.07). Ask for what is present, or "
                "give it 'present' and 'absent' sentences under options: prompts in a card."
            )
        words = finding.replace("_", " ")
        present = own.present or [each.replace("{}", words) for each in self.options.present]
        absent = own.absent or [each.replace("{}", words) for each in self.options.absent]
        if set(present) == set(absent):
            raise InputError(f"The prompts for and against {finding!r} are the same.")
        return present, absent

    def _own_prompts(self, finding: str) -> Prompts:
        """Find a finding's entry. One that nearly matches is more likely a slip than meant."""
        names = {key(name): name for name in self.options.prompts}
        if key(finding) in names:
            return self.options.prompts[names[key(finding)]]
        unused = names.keys() - map(key, self.setup.card.findings)
        if close := get_close_matches(key(finding), unused, n=1, cutoff=0.8):
            raise InputError(
                f"There are prompts for {names[close[0]]!r}, which is not asked for. Did you mean "
                f"{finding!r}? If not, add the empty entry '{finding}: {{}}' under prompts."
            )
        return Prompts()

    def load(self) -> Runner:
        options, setup = self.options, self.setup
        require("torch", *_ENCODERS[options.encoder][1])
        directions = self._remembered_directions()
        # The prompts stay out of this key, so that a new question reuses the converted network.
        tower = (options.encoder, options.architecture, setup.hashes["weights"], __version__)
        images = NetworkRunner(lambda: self._encoder().image_tower(), setup, repr(tower))

        def score(batch: list[Array]) -> Array:
            # A softmax over two logits is the sigmoid of their difference.
            logits = np.einsum("id,fd->if", _unit(images(batch)), directions)
            return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))

        return score

    def _encoder(self) -> Encoder:
        kind: type[Encoder] = resolve(_ENCODERS[self.options.encoder][0])
        return kind(self.setup.files, self.options.architecture)

    def _remembered_directions(self) -> Array:
        """Keep the prompts' vectors, so that a later run need not load the text encoder."""
        path = cache_folder() / "networks" / f"{self.setup.key}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(path))
        directions = self._directions()
        with suppress(OSError):
            cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(path) as scratch:
                np.save(scratch, directions)
        return directions

    def _directions(self) -> Array:
        """Give each finding's unit vector for `present` less that for `absent`, as logits."""
        import torch

        encoder = self._encoder()
        # Each set is embedded alone, so that no score depends on which other findings are asked.
        sides = [side for name in self.setup.card.findings for side in self.sentences(name)]
        with torch.no_grad():
            means = _unit(np.stack([encoder.embed(list(side)).mean(0).numpy() for side in sides]))
        temperature = self.options.temperature or encoder.temperature
        return np.asarray((means[0::2] - means[1::2]) / temperature)


def _unit(vectors: Array) -> Array:
    vectors = vectors.astype(np.float64)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
