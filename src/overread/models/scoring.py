"""From a network's outputs to scores by finding."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from overread.arrays import Floats
from overread.errors import InputError
from overread.models.backends.base import Outputs
from overread.models.card import Card
from overread.words import plural, quoted


def scores_of(outputs: Outputs, count: int, card: Card) -> dict[str, Floats]:
    """Check one batch's outputs and apply the card's `scores` and `thresholds`."""
    # A pandas frame is no Mapping, but is used like one.
    names: tuple[str | None, ...]
    if hasattr(outputs, "keys"):
        names, values = _from_mapping(dict(outputs), count, card)
    else:
        names, values = card.outputs, _from_array(outputs, count, card)
    with np.errstate(invalid="ignore", over="ignore"):
        if card.scores == "sigmoid":
            values = 1 / (1 + np.exp(-values))
        elif card.scores == "softmax":
            values = np.exp(values - values.max(axis=1, keepdims=True))
            values /= values.sum(axis=1, keepdims=True)
    if card.thresholds:
        by_name = dict(zip(card.outputs, card.thresholds, strict=True))
        cut = np.array([by_name.get(name) or 0.5 for name in names])
        values = np.where(values < cut, values / (2 * cut), 1 - (1 - values) / (2 * (1 - cut)))
    return {name: values[:, column] for column, name in enumerate(names) if name}


def _from_array(outputs: Any, count: int, card: Card) -> Floats:
    if not card.outputs:
        raise InputError(
            f"{card.name} returned a {type(outputs).__name__}. It must return a mapping from "
            "finding to one score for each image, such as {'pneumonia': [0.1, 0.8]}."
        )
    values = _numbers(outputs, card)
    if values.shape[:1] != (count,) or values.size != count * len(card.outputs):
        raise InputError(
            f"{card.name} gave outputs of shape {list(values.shape)} for "
            f"{plural(count, 'image')}, but its card lists {len(card.outputs)}. List every "
            "output, with null for those to leave out."
        )
    return values.reshape(count, -1)


def _from_mapping(
    outputs: Mapping[Any, Any], count: int, card: Card
) -> tuple[tuple[str, ...], Floats]:
    by_name = {str(name): values for name, values in outputs.items()}
    names = card.findings or tuple(by_name)
    if not names or not set(names) <= set(by_name):
        wanted = f"; its card lists {quoted(names)}" if names else ""
        raise InputError(f"{card.name} returned scores for {quoted(by_name) or 'nothing'}{wanted}.")
    if card.scores == "softmax":
        # Classes that the card leaves out still take their share.
        names = (*names, *(name for name in by_name if name not in names))
    columns = [_numbers(by_name[name], card).ravel() for name in names]
    for name, column in zip(names, columns, strict=True):
        if len(column) != count:
            raise InputError(
                f"{card.name} returned {plural(len(column), 'score')} for {name!r} when given "
                f"{plural(count, 'image')}. It must return one score for each image."
            )
    return names, np.stack(columns, axis=1)


def _numbers(values: Any, card: Card) -> Floats:
    if hasattr(values, "detach"):
        values = values.detach().cpu().double().numpy()
    elif isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        values = [_numbers(value, card) for value in values]
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{card.name} returned scores that are not numbers: {error}") from error
