"""A runnable model: a card's steps, back ends and scoring, as a job for the executor."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from overread.arrays import Array
from overread.errors import InputError
from overread.images.image import Image, Pixels
from overread.images.jobs import Job
from overread.images.tones import FORMS
from overread.models.backends.base import resolve
from overread.models.card import Card
from overread.models.runners import LazyRunner
from overread.models.scoring import scores_of
from overread.models.steps import StepEntry, as_float
from overread.words import quoted

# Further values of a card's `input`: functions from an Image to what the steps start from.
READERS = {
    "biovil": "overread.models.catalogue.readers:biovil",
    "xraydar": "overread.models.catalogue.readers:xraydar",
}


@dataclass(frozen=True)
class Network:
    """One member of a model, with the steps that follow the card's."""

    steps: tuple[StepEntry, ...]
    runner: LazyRunner


class Inputs(list[Array]):
    """What each network receives for one image."""

    @property
    def nbytes(self) -> int:
        return sum(pixels.nbytes for pixels in self)


class Model(Job):
    """A model that scores images. Nothing heavy is loaded until the first image needs it.

    Attributes
    ----------
    key
        A hash of everything known to decide the scores; None for a function in memory.
    findings
        The findings that are kept. Empty if they are known only once the model has run.
    """

    def __init__(
        self, card: Card, networks: Sequence[Network], key: str | None, findings: Sequence[str] = ()
    ) -> None:
        self.card, self.networks, self.key = card, tuple(networks), key
        self.name = card.name or "model"
        self.findings = tuple(findings) or card.findings
        self.batch_size, self.fixed_batch = card.batch_size, card.fixed_batch
        self.concurrent = all(network.runner.backend.concurrent for network in networks)
        self.opaque = any(network.runner.backend.opaque for network in networks)
        self._change: Callable[[Pixels], Pixels] | None = None

    def altered(self, key: str | None, change: Callable[[Pixels], Pixels]) -> "Model":
        """Give this model as run on changed images; the two share one loaded network.

        `change` takes and gives pixels in 0..1, and `key` names it in the cache.
        """
        variant = copy.copy(self)
        variant._change = change
        variant.key = None if key is None or self.key is None else f"{self.key}/{key}"
        return variant

    def source(self, image: Image) -> Array:
        """Give the array that the card's first step receives."""
        form = next((form for form in FORMS if form == self.card.input), None)
        if form is None:
            pixels: Array = resolve(READERS[self.card.input])(image)
            return self._change(as_float(pixels)) if self._change else pixels
        image = image.altered(self._change) if self._change else image
        # With no step in between, the model could write to an array that other jobs share.
        return image.form(form) if self.card.steps else image.copy_of(form)

    def prepare(self, image: Image) -> Inputs:
        shared = _through(self.card.steps, self.source(image))
        inputs = Inputs(as_float(_through(network.steps, shared)) for network in self.networks)
        if self.card.steps or len(inputs) > 1:
            # Each network gets its own, which also lets go of an image that a step gave a view of.
            return Inputs(pixels.copy() for pixels in inputs)
        return inputs

    def finish(self, batch: list[Any]) -> list[dict[str, float]]:
        each = [
            scores_of(network.runner([inputs[index] for inputs in batch]), len(batch), self.card)
            for index, network in enumerate(self.networks)
        ]
        names = self.findings or tuple(each[0])
        if missing := [name for name in names if name not in each[0]]:
            raise InputError(f"{self.name} scores {quoted(each[0])}, not {quoted(missing)}.")
        mean = np.mean([[scores[name] for name in names] for scores in each], axis=0)
        return [dict(zip(names, row, strict=True)) for row in mean.T.tolist()]

    def close(self) -> None:
        """Free whatever has been loaded."""
        for network in self.networks:
            network.runner.close()


def _through(steps: Sequence[StepEntry], pixels: Array) -> Array:
    for entry in steps:
        pixels = entry.step(pixels)
    return pixels
