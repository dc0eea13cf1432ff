"""Gaps between the subgroups of a dataset, and who is in each."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np

from overread.arrays import Ints
from overread.evaluation.cells import Cell, Finding
from overread.evaluation.dataset import WHOLE, Dataset
from overread.evaluation.operating import tables_of
from overread.evaluation.placing import Placed
from overread.evaluation.rows import Block, contrast_block
from overread.evaluation.small_cells import covers
from overread.stats.differences import Contrasts
from overread.stats.gaps import auroc_gaps, share_gaps
from overread.stats.influence import spread_of
from overread.stats.sample import Sample
from overread.stats.table_metrics import SHARES


def _pairs(finding: Finding, cells: list[Cell]) -> Ints:
    """Give the places of the cells that are set against each other, as two rows."""
    place = {(cell.model, cell.subgroup): index for index, cell in enumerate(cells)}
    pairs = [
        (place[model, a], place[model, b])
        for model in finding.outputs
        for a, b in finding.dataset.subgroup_pairs
        if (model, a) in place and (model, b) in place
    ]
    return np.array(pairs, dtype=np.intp).reshape(-1, 2).T


def _block(
    finding: Finding, cells: list[Cell], pairs: Ints, contrasts: Contrasts, **labels: Any
) -> Block:
    both = [(cells[a], cells[b]) for a, b in pairs.T]
    return contrast_block(
        contrasts,
        finding.dataset.settings.confidence_level,
        dataset=finding.dataset.name,
        finding=finding.name,
        model=[a.model for a, _ in both],
        a=[a.subgroup for a, _ in both],
        b=[b.subgroup for _, b in both],
        n=[a.sample.size + b.sample.size for a, b in both],
        **labels,
    )


def _auroc_block(finding: Finding, cells: list[Cell]) -> Block:
    @cache
    def in_both(a: Sample, b: Sample) -> tuple[Ints, Ints]:
        at = np.minimum(b.members.searchsorted(a.members), b.members.size - 1)
        found = np.flatnonzero(b.members[at] == a.members)
        return found, at[found]

    def shared(a: Cell, b: Cell) -> float:
        if finding.dataset.cohort.patient is None or a.auroc is None or b.auroc is None:
            return 0.0
        first, second = (
            one.sides[:, at].sum(axis=0)
            for one, at in zip((a.auroc, b.auroc), in_both(a.sample, b.sample), strict=True)
        )
        return float((first * second).sum())

    pairs, delong = _pairs(finding, cells), finding.dataset.settings.interval == "delong"
    covariances = np.array([shared(cells[a], cells[b]) for a, b in pairs.T])
    contrasts = auroc_gaps(spread_of([cell.auroc for cell in cells]), pairs, covariances, delong)
    method = finding.dataset.delong_method if delong else "guarded-t"
    return _block(finding, cells, pairs, contrasts, metric="auroc", method=method)


def gap_rows(finding: Finding, placed: Mapping[str, list[Placed]]) -> Iterator[Block]:
    """Give each model's gaps in AUROC, sensitivity and specificity.

    AUPRC and predictive values are left out: they differ wherever prevalence does.
    """
    shown = [cell for cell in finding.own if cell.subgroup != WHOLE and not cell.withheld]
    if scored := [cell for cell in shown if cell.output.scale != "decision"]:
        yield _auroc_block(finding, scored)
    for point in dict.fromkeys(one.point for own in placed.values() for one in own):
        spots = [
            (c, p) for c in shown for p in placed[c.model] if p.point == point and not p.undefined
        ]
        if not spots:
            continue
        cells, tables = [cell for cell, _ in spots], tables_of(spots)
        pairs = _pairs(finding, cells)
        for metric in ("sensitivity", "specificity"):
            contrasts = share_gaps(tables.tally(*SHARES[metric][:2]), pairs)
            labels = {"metric": metric, "operating_point": point.label, "method": "guarded-t"}
            yield _block(finding, cells, pairs, contrasts, **labels)


def characteristics(dataset: Dataset) -> Iterator[tuple[str, Block]]:
    """Count the labelled cases and patients of each subgroup."""
    labelled = np.logical_or.reduce([truth >= 0 for truth in dataset.cohort.truth.values()])
    samples = dataset.samples(labelled, labelled)
    for subgroup, sample in samples.items():
        withheld = dataset.withholds(subgroup, sample)
        row = {
            "dataset": dataset.name,
            "subgroup": subgroup,
            "n": None if withheld else sample.size,
            "patients": None if withheld or dataset.cohort.patient is None else sample.members.size,
            "withheld": withheld,
        }
        yield "characteristics", row
    yield from covers(dataset, samples)
