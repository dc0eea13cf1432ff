"""Paired differences between models, each pair on the cases that both scored."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from overread.arrays import Array, Floats, Ints
from overread.evaluation.cells import Cell, Finding
from overread.evaluation.dataset import WHOLE
from overread.evaluation.operating import chosen_tables
from overread.evaluation.placing import Placed
from overread.evaluation.rows import Block, contrast_block
from overread.stats.calibration import Forecasts
from overread.stats.differences import (
    Contrasts,
    auroc_contrasts,
    contrast_variance,
    guarded,
    share_contrasts,
)
from overread.stats.intervals import percentile_interval, resampled_se
from overread.stats.products import products
from overread.stats.table_metrics import SHARES, table_value
from overread.stats.two_by_two import patient_cells

_POINT_METRICS = ("sensitivity", "specificity", "ppv")


@dataclass(frozen=True)
class Match:
    """Cells on the same cases, and the places of the pairs among them that are compared."""

    cells: list[Cell]
    a: Ints
    b: Ints

    def among(self, kept: list[bool]) -> "Match | None":
        """Keep only these cells, and the pairs within them."""
        mask = np.array(kept)
        both, place = mask[self.a] & mask[self.b], mask.cumsum() - 1
        cells = [cell for cell, keep in zip(self.cells, kept, strict=True) if keep]
        return Match(cells, place[self.a[both]], place[self.b[both]]) if both.any() else None


def _model_pairs(finding: Finding) -> list[tuple[str, str]]:
    """Pair the submitted models, and each derived one with the best of its members."""
    derived = finding.dataset.derived
    pairs = list(combinations([model for model in finding.outputs if model not in derived], 2))

    def area(model: str) -> float:
        found = finding.cell(model).auroc if model in finding.outputs else None
        return found.value if found else -1.0

    return pairs + [(m, max(derived[m], key=area)) for m in finding.outputs if m in derived]


def matches(finding: Finding) -> list[Match]:
    """Group the pairs by subgroup and by the cases that they share."""
    by_cases: dict[int, list[tuple[str, str]]] = {}
    for pair in _model_pairs(finding):
        by_cases.setdefault(finding.shared_cases(pair), []).append(pair)
    found = []
    for cases, pairs in by_cases.items():
        models = list(dict.fromkeys(model for pair in pairs for model in pair))
        a, b = np.array([[models.index(model) for model in pair] for pair in pairs]).T
        for subgroup in finding.dataset.subgroups:
            cells = [finding.cell(model, subgroup, cases) for model in models]
            if not cells[0].withheld:
                found.append(Match(cells, a, b))
    return found


def _block(finding: Finding, match: Match, contrasts: Contrasts, **labels: Any) -> Block:
    first = match.cells[0]
    return contrast_block(
        contrasts,
        finding.dataset.settings.confidence_level,
        dataset=finding.dataset.name,
        finding=finding.name,
        subgroup=first.subgroup,
        a=[match.cells[place].model for place in match.a],
        b=[match.cells[place].model for place in match.b],
        n=first.sample.size,
        **labels,
    )


def _difference_se(draws: Array, match: Match) -> Floats:
    """Give each pair's resampled standard error."""
    defined = draws[:, ~np.isnan(draws).any(axis=0)]
    if defined.shape[1] < draws.shape[1] / 2:
        return resampled_se(draws[match.a] - draws[match.b])
    centred = defined - defined.mean(axis=1, keepdims=True, dtype=np.float64)
    matrix = products(centred) / (defined.shape[1] - 1)
    return np.sqrt(contrast_variance(matrix, match.a, match.b))


def _area_blocks(finding: Finding, match: Match) -> Iterator[Block]:
    settings, a, b = finding.dataset.settings, match.a, match.b
    for metric in ("auroc", "auprc"):
        areas = [getattr(cell, metric) for cell in match.cells]
        if metric == "auroc" and settings.interval != "percentile":
            delong = settings.interval == "delong"
            method = finding.dataset.delong_method if delong else "paired-t"
            contrasts = auroc_contrasts(areas, a, b, delong)
            yield _block(finding, match, contrasts, metric=metric, method=method)
            continue
        values, draws = np.array([one.value for one in areas]), finding.draws(metric, match.cells)
        patients = match.cells[0].sample.rarer
        contrasts = guarded(values[a] - values[b], _difference_se(draws, match), patients)
        block = _block(finding, match, contrasts, metric=metric, method="resampled-t")
        if settings.interval == "percentile":
            low, high = percentile_interval(draws[a] - draws[b], settings.confidence_level)
            block |= {"low": low, "high": high, "method": ["percentile"] * a.size}
        yield block


def _point_blocks(finding: Finding, match: Match, placed: list[Placed]) -> Iterator[Block]:
    point = placed[0].point
    spots = list(zip(match.cells, placed, strict=True))
    cells = np.stack([patient_cells(cell.curve, one.cut) for cell, one in spots], axis=1)
    drawn = None
    if all(one.chosen and cell.has_ranks for cell, one in spots):
        drawn = chosen_tables(finding, spots)
    for metric in _POINT_METRICS:
        if drawn is not None and metric == point.rule:
            continue
        (hit,), (miss,), *_ = SHARES[metric]
        contrasts = share_contrasts(cells[hit], cells[hit] + cells[miss], match.a, match.b)
        method = "paired-t"
        if drawn is not None:
            se = np.fmax(contrasts.se, _difference_se(table_value(metric, drawn), match))
            contrasts, method = replace(contrasts, se=se), "resampled-t"
        yield _block(
            finding, match, contrasts, metric=metric, operating_point=point.label, method=method
        )


def _brier_block(finding: Finding, match: Match) -> Block:
    sample = match.cells[0].sample
    probabilities = [c.output.probability for c in match.cells if c.output.probability is not None]
    errors = np.array([Forecasts.of(sample, one).squared_errors() for one in probabilities])
    mass = np.broadcast_to(sample.positive.mass + sample.negative.mass, errors.shape)
    contrasts = share_contrasts(errors, mass, match.a, match.b)
    return _block(finding, match, contrasts, metric="brier", method="paired-t")


def pair_rows(
    finding: Finding, found: list[Match], placed: Mapping[str, list[Placed]]
) -> Iterator[Block]:
    """Compare areas everywhere, and operating points and Brier scores on the whole dataset."""
    for match in found:
        if ranked := match.among([cell.has_ranks for cell in match.cells]):
            yield from _area_blocks(finding, ranked)
        if match.cells[0].subgroup != WHOLE or not match.cells[0].sample.size:
            continue
        forecast = [c.output.probability is not None and c.has_ranks for c in match.cells]
        if probable := match.among(forecast):
            yield _brier_block(finding, probable)
        usable = {
            cell.model: {one.point: one for one in placed[cell.model] if not one.undefined}
            for cell in match.cells
        }
        for point in dict.fromkeys(point for own in usable.values() for point in own):
            if sharing := match.among([point in own for own in usable.values()]):
                own = [usable[cell.model][point] for cell in sharing.cells]
                yield from _point_blocks(finding, sharing, own)
