"""Whole columns as a reader sees them, with few calls of a style: a study has a million values."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from overread.reporting.formats import EMPTY, Style, signed, style_of


def with_shown(frame: pl.DataFrame, value: str = "estimate", metric: str = "") -> pl.DataFrame:
    """Add `shown`: `value` with `low` and `high`, written as suits each row's metric.

    A value named `difference` is written with its sign.
    """
    metrics = pl.Series([metric]).new_from_index(0, frame.height) if metric else frame["metric"]
    by_style: dict[Style, list[str]] = {}
    for name in metrics.unique():
        by_style.setdefault(style_of(name), []).append(name)
    figures = np.stack([frame[n].cast(pl.Float64).to_numpy() for n in (value, "low", "high")])
    places, texts = np.zeros(figures.shape, np.uint32), [EMPTY]
    for style, names in by_style.items():
        own = np.flatnonzero(metrics.is_in(names, nulls_equal=True).to_numpy())
        runs, found = _runs(figures[:, own], signed(style) if value == "difference" else style)
        places[:, own] = found + len(texts)
        texts += runs
    levels = pl.Series(texts)
    middle, low, high = (levels[part] for part in places)
    whole = pl.Series(~np.isnan(figures).any(axis=0))
    ranged = pl.concat_str(middle, pl.lit(" ("), low, pl.lit(" to "), high, pl.lit(")"))
    return frame.with_columns(shown=pl.when(whole).then(ranged).otherwise(middle))


def written(values: pl.Series, style: Callable[[Any], str]) -> pl.Series:
    """Write each of `values` in `style`."""
    if values.dtype.is_float():
        texts, places = _runs(values.cast(pl.Float64).to_numpy(), style)
        return pl.Series(values.name, texts)[places]
    distinct = values.unique()
    names = pl.Series(list(map(style, distinct)), dtype=pl.String)
    return values.replace_strict(distinct, names).cast(pl.String)


def _runs(numbers: NDArray[np.float64], style: Style) -> tuple[list[str], NDArray[np.intp]]:
    """Give the texts that `numbers` round to, and each number's place among them.

    All that lie between two that read alike must read that way too, so halving finds where each
    run of one text starts. NaN sorts last, and makes the last run.
    """
    known = np.sort(numbers[~np.isnan(numbers)])
    ascending = np.append(known[:1], known[1:][known[1:] != known[:-1]])
    at = ascending.item
    starts: list[int] = []
    texts: list[str] = []
    reached, current = -1, None
    ahead = [(len(ascending) - 1, style(at(-1)))] if len(ascending) else []
    while ahead:
        place, text = ahead[-1]
        if text != current and place > reached + 1:
            middle = (reached + place) // 2
            ahead.append((middle, style(at(middle))))
            continue
        reached = ahead.pop()[0]
        if text != current:
            current = text
            starts.append(place)
            texts.append(text)
    edges = np.append(ascending[starts], np.nan)
    return [*texts, style(None)], np.searchsorted(edges, numbers, "right") - 1
