"""The points of each curve that the report draws."""

from collections.abc import Iterator, Mapping

import numpy as np

from overread.evaluation.cells import Cell, Finding
from overread.evaluation.placing import Placed, shown_thresholds
from overread.evaluation.rows import Block
from overread.stats.table_metrics import table_value

_HISTOGRAM_BINS = 20


def _curve(cell: Cell, placed: list[Placed], points: int) -> Block:
    """Take attainable thresholds evenly along both axes, and each operating point's own."""
    curve = cell.curve
    sides = curve.positive, curve.negative
    along = np.linspace(0, 1, points // 2)
    # Few negatives outscore most positives, so they are sampled most closely at the top.
    places = [
        (spacing * (ranked.key.size - 1)).round().astype(np.intp)
        for ranked, spacing in zip(sides, (along, along**2), strict=True)
    ]
    own = {one.cut: one.shown for one in placed if np.isfinite(one.shown)}
    spread = [-ranked.key[at] for ranked, at in zip(sides, places, strict=True)]
    cuts = np.unique(np.concatenate([list(own), *spread]))[::-1]
    shown = shown_thresholds(cell.output, curve, cuts).copy()
    for cut, value in own.items():
        shown[cuts == cut] = value
    tp, fp = (ranked.weight_of_first(ranked.at_least(cuts)) for ranked in sides)
    rest = [np.maximum(r.side.total - part, 0.0) for r, part in zip(sides, (tp, fp), strict=True)]
    cells = np.array([tp, fp, *rest])[:, np.isfinite(shown)]
    rates = {name: table_value(name, cells) for name in ("sensitivity", "specificity", "ppv")}
    return {"threshold": shown[np.isfinite(shown)], **rates}


def _distributions(cell: Cell) -> Iterator[Block]:
    output, sample = cell.output, cell.sample
    values = output.values if output.probability is None else output.probability
    scores = [values[side.rows] for side in (sample.negative, sample.positive)]
    finite = np.concatenate(scores)
    finite = finite[np.isfinite(finite)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    if high - low <= 1e-9 * abs(high):
        high = low + max(abs(low), 1.0) / _HISTOGRAM_BINS
    edges = np.linspace(low, high, _HISTOGRAM_BINS + 1)
    for outcome, side in enumerate((sample.negative, sample.positive)):
        place = np.clip(
            (scores[outcome] - low) * (_HISTOGRAM_BINS / (high - low)), 0, _HISTOGRAM_BINS - 1
        )
        share = np.bincount(place.astype(np.intp), side.weight, _HISTOGRAM_BINS) / side.total
        yield {"outcome": outcome, "from": edges[:-1], "to": edges[1:], "share": share}


def curve_rows(
    finding: Finding, placed: Mapping[str, list[Placed]], points: int
) -> Iterator[tuple[str, Block]]:
    """Give rows of `curve` and `distribution`, each with its table's name."""
    for cell in finding.whole:
        if cell.has_ranks:
            where = {"dataset": finding.dataset.name, "model": cell.model, "finding": finding.name}
            yield "curve", where | _curve(cell, placed[cell.model], points)
            for block in _distributions(cell):
                yield "distribution", where | block
