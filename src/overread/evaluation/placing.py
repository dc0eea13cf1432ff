"""Finding the threshold of each operating point for one model and finding."""

import math
from dataclasses import dataclass

import numpy as np

from overread.arrays import Floats
from overread.evaluation.cells import Cell, Finding
from overread.evaluation.dataset import Threshold
from overread.evaluation.points import DECISION, OperatingPoint
from overread.stats.curve import Curve
from overread.stats.thresholds import patients_to_assure
from overread.tables.cohort import Output


@dataclass(frozen=True)
class Placed:
    """An operating point with its threshold on the output's raw values, and as users see it.

    Both are NaN when there is none, and `undefined` says why.
    """

    point: OperatingPoint
    cut: float
    shown: float
    chosen: bool = False
    undefined: str = ""


def _is_recoded(output: Output) -> bool:
    return output.probability is not None and output.probability is not output.values


def raw_cuts(cell: Cell, probabilities: Floats) -> Floats:
    """Give the raw thresholds that flag the same cases as these thresholds on probability."""
    output = cell.output
    if output.probability is None or not _is_recoded(output):
        return probabilities
    cuts = np.full(probabilities.shape, np.inf)
    for ranked in (cell.curve.positive, cell.curve.negative):
        flagged = (-ranked.sorted(output.probability)).searchsorted(-probabilities, "right")
        cuts = np.minimum(cuts, np.concatenate(([np.inf], -ranked.key))[flagged])
    return cuts


def shown_thresholds(output: Output, curve: Curve, cuts: Floats) -> Floats:
    """Give raw thresholds as probabilities, if the output's scale is known."""
    if output.probability is None or not _is_recoded(output):
        return cuts
    shown = np.ones(cuts.shape)
    for ranked in (curve.positive, curve.negative):
        least = np.concatenate(([1.0], ranked.sorted(output.probability)))[ranked.at_least(cuts)]
        shown = np.minimum(shown, least)
    return np.where(np.isnan(cuts), np.nan, shown)


def _fixed(cell: Cell, point: OperatingPoint, threshold: Threshold) -> Placed:
    value = threshold.value
    cut = float(raw_cuts(cell, np.array([value]))[0]) if threshold.is_probability else value
    return Placed(point, cut, value)


def choose(cell: Cell, point: OperatingPoint) -> Placed:
    """Choose a point's threshold on a cell's own cases."""
    cut = cell.chosen_cut(point)
    if math.isnan(cut):
        why = cell.sample.lacking
        if not why and point.target and point.confidence:
            outcome = "positive" if point.rule == "sensitivity" else "negative"
            needed = patients_to_assure(point.target, point.confidence)
            why = f"that confidence needs {needed} independent {outcome} patients"
        return Placed(point, cut, cut, undefined=f"no threshold can be chosen: {why}")
    shown = shown_thresholds(cell.output, cell.curve, np.array([cut]))
    return Placed(point, cut, float(shown[0]), chosen=True)


def place_points(finding: Finding, model: str) -> list[Placed]:
    """Place every operating point of a model. Its subgroups all use the same thresholds."""
    cell, dataset = finding.cell(model), finding.dataset
    if cell.output.scale == "decision":
        return [Placed(DECISION, 1.0, math.nan)]
    placed = []
    for point in dataset.settings.points:
        if point.is_chosen_on(dataset.name):
            placed.append(choose(cell, point))
        elif point.target is not None and point.rule == "threshold":
            placed.append(_fixed(cell, point, Threshold(point.target, 0 < point.target < 1)))
        elif threshold := dataset.frozen.get((model, finding.name, point.label)):
            placed.append(_fixed(cell, point, threshold))
        else:
            why = f"no threshold could be chosen on {point.chosen_on}"
            placed.append(Placed(point, math.nan, math.nan, undefined=why))
    return placed
