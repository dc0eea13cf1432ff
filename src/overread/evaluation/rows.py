"""Laying arrays of figures out as the rows of result tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from overread.arrays import Ints
from overread.results.frames import METRICS
from overread.stats.differences import Contrasts
from overread.stats.figure import Figure

# Some rows of a table. An array or list has a value for each row; anything else is for them all.
Block = dict[str, Any]


@dataclass(frozen=True)
class Repeated:
    """A column of few distinct values: row i holds `values[index[i]]`."""

    values: list[Any]
    index: Ints


_NUMBERS = ("estimate", "low", "high", "se", "effective_n")


def stacked(blocks: Sequence[Block]) -> pl.DataFrame:
    """Join blocks that have the same columns into one frame, with null for NaN."""
    if not blocks:
        return pl.DataFrame()
    many = [name for name, value in blocks[0].items() if isinstance(value, np.ndarray | list)]
    sizes = [len(block[many[0]]) if many else 1 for block in blocks]
    owner = np.arange(len(blocks)).repeat(sizes)

    def column(name: str) -> pl.Series:
        values = [block[name] for block in blocks]
        if isinstance(values[0], np.ndarray):
            return pl.Series(name, np.concatenate(values), nan_to_null=True)
        if isinstance(values[0], Repeated):
            starts = np.cumsum([0, *(len(one.values) for one in values[:-1])])
            index = np.concatenate([one.index for one in values]) + starts[owner]
            few = [value for one in values for value in one.values]
            series = pl.Series(name, few, strict=False).gather(index)
        elif name in many:
            series = pl.Series(name, list(chain.from_iterable(values)), strict=False)
        else:
            series = pl.Series(name, values, strict=False).gather(owner)
        if series.dtype == pl.Null:
            return series.cast(METRICS.get(name, pl.String))
        return series.fill_nan(None) if series.dtype.is_float() else series

    return pl.DataFrame([column(name) for name in blocks[0]])


def metric_block(labels: Sequence[Mapping[str, Any]], figures: Mapping[str, Figure]) -> Block:
    """Give a row of metrics for each figure of each of `labels`, which say what is measured.

    A label's `undefined` or else the figure's says why a value is empty.
    """
    numbers = np.array([figure.columns() for figure in figures.values()]).transpose(1, 2, 0)
    label, figure = np.divmod(np.arange(len(labels) * len(figures)), len(figures))
    block: Block = {name: values.ravel() for name, values in zip(_NUMBERS, numbers, strict=True)}
    for name in METRICS.keys() - {*_NUMBERS, "metric", "method", "note"}:
        block[name] = Repeated([one.get(name) for one in labels], label)
    block["metric"] = Repeated(list(figures), figure)
    empty = np.isnan(block["estimate"])
    methods = [*(one.method for one in figures.values()), None]
    block["method"] = Repeated(methods, np.where(empty, len(figures), figure))
    notes = [one.get(name) for name in ("note", "undefined") for one in labels]
    explained = np.array([bool(one.get("undefined")) for one in labels])[label]
    reason = np.where(explained, len(labels) + label, 2 * len(labels) + figure)
    notes += [one.undefined for one in figures.values()]
    block["note"] = Repeated(notes, np.where(empty, reason, label))
    return block


def contrast_block(contrasts: Contrasts, confidence_level: float, **labels: Any) -> Block:
    """Give rows of comparisons; `labels` fill every column but the numbers."""
    low, high, p = contrasts.test(confidence_level)
    numbers = {"difference": contrasts.value, "low": low, "high": high, "p": p, "se": contrasts.se}
    size = contrasts.value.size
    listed = {name: v if isinstance(v, list) else [v] * size for name, v in labels.items()}
    names = "dataset finding subgroup operating_point metric a b model n method note".split()
    return numbers | {name: listed.get(name, [None] * size) for name in names}
