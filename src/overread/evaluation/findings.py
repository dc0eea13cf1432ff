"""The whole analysis of one finding in one dataset."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from overread.evaluation.cells import Finding
from overread.evaluation.checks import finding_checks
from overread.evaluation.contests import Contest, contest_cells, contests, coverage
from overread.evaluation.curves import curve_rows
from overread.evaluation.dataset import Dataset
from overread.evaluation.discrimination import discrimination_rows
from overread.evaluation.operating import operating_rows
from overread.evaluation.pairs import matches, pair_rows
from overread.evaluation.placing import place_points
from overread.evaluation.probabilities import probability_rows
from overread.evaluation.rows import Block
from overread.evaluation.subgroups import gap_rows
from overread.results.check import Check
from overread.tables.cohort import Cohort
from overread.threads import cores, process_map, thread_map

_WORST_ERRORS = 10
# All curves together get about this many points, so that a large study's report stays quick.
_CURVE_POINTS = 60_000
# Each cell holds the GIL for a few milliseconds, so threads soon stop helping.
_CELLS_FOR_PROCESSES = 1500


@dataclass
class Part:
    """What one piece of an analysis adds to the results; each block comes with its table's name."""

    rows: list[tuple[str, Block]] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    contests: list[Contest] = field(default_factory=list)


def named(table: str, blocks: Iterable[Block]) -> list[tuple[str, Block]]:
    """Give each block its table's name."""
    return [(table, block) for block in blocks]


def _worst_errors(finding: Finding) -> Iterable[Block]:
    """Give each model's lowest-scoring positive and highest-scoring negative cases."""
    for cell in finding.whole:
        if cell.has_ranks and cell.model not in finding.dataset.derived:
            positive, negative = cell.curve.positive, cell.curve.negative
            missed = positive.side.rows[positive.order[::-1][:_WORST_ERRORS]]
            rows = np.concatenate((missed, negative.side.rows[negative.order[:_WORST_ERRORS]]))
            yield {
                "dataset": finding.dataset.name,
                "model": cell.model,
                "finding": finding.name,
                "id": [finding.dataset.cohort.ids[row] for row in rows.tolist()],
                "label": finding.outcome[rows].astype(np.int64),
                "score": cell.output.values[rows],
            }


def _lacking_resamples(finding: Finding) -> Iterable[Block]:
    lacking = np.isnan(finding.draws("auroc", finding.whole)).sum(axis=1)
    for cell, count in zip(finding.whole, lacking.tolist(), strict=True):
        if cell.has_ranks and 0 < count < finding.dataset.settings.resamples:
            where = {"dataset": finding.dataset.name, "model": cell.model, "finding": finding.name}
            yield where | {"resamples": count}


def _analyse_finding(dataset: Dataset, curve_points: int) -> Part:
    """Sort and resample every model's scores once, then read all figures off them."""
    finding = Finding(dataset, *dataset.cohort.truth)
    placed = {model: place_points(finding, model) for model in finding.outputs}
    paired = matches(finding)
    drawn = [cell for match in paired for cell in match.cells] + contest_cells(finding)
    if dataset.settings.interval == "percentile":
        drawn += finding.own
    drawn += [cell for cell in finding.whole if any(one.chosen for one in placed[cell.model])]
    finding.resample(drawn)
    rows = [
        *named("metrics", discrimination_rows(finding)),
        *named("metrics", operating_rows(finding, placed)),
        *probability_rows(finding),
        *curve_rows(finding, placed, curve_points),
        *named("comparisons", pair_rows(finding, paired, placed)),
        *named("comparisons", gap_rows(finding, placed)),
        *named("coverage", coverage(finding)),
        *named("lacking_resamples", _lacking_resamples(finding)),
        *named("worst_errors", _worst_errors(finding)),
    ]
    return Part(rows, list(finding_checks(finding)), list(contests(finding)))


def curve_count(cohort: Cohort) -> int:
    """Count the pairs of a model and a finding that it scores."""
    return sum(len(model.outputs) for model in cohort.models.values())


def analyse_findings(datasets: Sequence[Dataset]) -> list[Part]:
    """Analyse every finding that some model scores, on all cores."""
    narrowed = [
        dataset.of_finding(name)
        for dataset in datasets
        for name in dataset.cohort.truth
        if any(name in model.outputs for model in dataset.cohort.models.values())
    ]
    curves = [curve_count(one.cohort) for one in narrowed]
    points = min(max(_CURVE_POINTS // max(sum(curves), 1), 30), 200)
    groups = (1 + sum(len(g.labels) for g in one.cohort.groups.values()) for one in narrowed)
    cells = sum(count * each for count, each in zip(curves, groups, strict=True))
    many = cells >= _CELLS_FOR_PROCESSES and min(cores(), len(narrowed)) > 1
    work = partial(_analyse_finding, curve_points=points)
    return (process_map if many else thread_map)(work, narrowed)
