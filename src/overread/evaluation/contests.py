"""Each finding's entries for the leaderboard."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from overread.evaluation.cells import Cell, Finding
from overread.evaluation.dataset import WHOLE
from overread.evaluation.discrimination import area_figure
from overread.evaluation.operating import chosen_shares
from overread.evaluation.placing import choose
from overread.evaluation.points import HIGH_SENSITIVITY
from overread.evaluation.rows import Block
from overread.stats.means import Drawn
from overread.stats.table_metrics import table_value

# The rows of every entry. Subgroups have only the areas; the rest are at 95% sensitivity.
BOARD_METRICS = ("auroc", "auprc", "specificity", "ppv")


@dataclass(frozen=True)
class Contest:
    """The models that cover a finding: each on its own cases, and on those that all share."""

    dataset: str
    subgroup: str
    finding: str
    own: dict[str, Drawn]
    shared: dict[str, Drawn]


def contest_cells(finding: Finding) -> list[Cell]:
    """Give the covering models' cells on their own cases and on the shared ones."""
    if not (finding.covering and finding.dataset.ranked):
        return []
    cells = [
        finding.cell(model, subgroup, cases)
        for subgroup in finding.dataset.subgroups
        for model in finding.covering
        for cases in (None, finding.shared_cases(finding.covering))
    ]
    return [cell for cell in dict.fromkeys(cells) if cell.has_ranks]


def _entries(finding: Finding, cells: list[Cell], at_point: bool) -> dict[Cell, Drawn]:
    if not cells:
        return {}
    figures = [area_figure(finding, cells, metric) for metric in BOARD_METRICS[:2]]
    draws = [finding.draws(metric, cells) for metric in BOARD_METRICS[:2]]
    if at_point:
        spots = [(cell, choose(cell, HIGH_SENSITIVITY)) for cell in cells]
        found, tables = chosen_shares(finding, spots, BOARD_METRICS[2:])
        figures += [found[metric] for metric in BOARD_METRICS[2:]]
        draws += [table_value(metric, tables) for metric in BOARD_METRICS[2:]]
    value, low, high = np.array([figure.columns()[:3] for figure in figures]).transpose(1, 2, 0)
    drawn = np.stack(draws, axis=1)
    return {cell: Drawn.of(value[i], low[i], high[i], drawn[i]) for i, cell in enumerate(cells)}


def contests(finding: Finding) -> Iterator[Contest]:
    """Give the finding's contest in the whole dataset and in each subgroup."""
    if not (cells := contest_cells(finding)):
        return
    entries = _entries(finding, [cell for cell in cells if cell.subgroup == WHOLE], True)
    entries |= _entries(finding, [cell for cell in cells if cell.subgroup != WHOLE], False)
    for subgroup in finding.dataset.subgroups:
        own, shared = (
            {
                model: entries[cell]
                for model in finding.covering
                if (cell := finding.cell(model, subgroup, cases)) in entries
            }
            for cases in (None, finding.shared_cases(finding.covering))
        )
        if own:
            yield Contest(finding.dataset.name, subgroup, finding.name, own, shared)


def coverage(finding: Finding) -> Iterator[Block]:
    """Say whether each submitted model covers the finding, and if not, why."""
    dataset = finding.dataset
    for model in dataset.cohort.models:
        if model in dataset.derived:
            continue
        if model not in finding.outputs:
            status = "not attempted"
        elif model in finding.covering:
            status = "covered"
        else:
            status = "constant" if finding.cell(model).constant else "not estimable"
        seen = (model, dataset.name) in dataset.settings.seen
        where = {"dataset": dataset.name, "model": model, "finding": finding.name}
        yield where | {"status": status, "trained_on": seen}
