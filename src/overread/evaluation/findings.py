"""The whole analysis of one finding in one dataset."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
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
from overread.evaluation.small_cells import finding_covers
from overread.evaluation.subgroups import gap_rows
from overread.results.check import Check
from overread.tables.cohort import Cohort
from overread.threads import cores, process_map, thread_map

_WORST_ERRORS = 10
# All curves together get about this many points, so that a large study's report stays quick.
_CURVE_POINTS = 60_000
# Each cell holds the GIL for a few milliseconds, so threads soon stop helping.
_CELLS_FOR_PROCESSES = 1500
# A batch's findings draw their resamples once. Smaller batches share the cores more evenly.
_BATCHES_A_CORE = 4
# A curve's fixed cost is about that of so many cases.
_CASES_A_CURVE = 5000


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


def _analyse_finding(finding: Finding, curve_points: int) -> Part:
    """Sort and resample every model's scores once, then read all figures off them."""
    placed = {model: place_points(finding, model) for model in finding.outputs}
    paired = matches(finding)
    drawn = [cell for match in paired for cell in match.cells] + contest_cells(finding)
    if finding.dataset.settings.interval == "percentile":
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
        *finding_covers(finding),
    ]
    return Part(rows, list(finding_checks(finding)), list(contests(finding)))


def curve_count(cohort: Cohort) -> int:
    """Count the pairs of a model and a finding that it scores."""
    return sum(len(model.outputs) for model in cohort.models.values())


def _analyse_batch(dataset: Dataset, curve_points: int) -> list[Part]:
    # The copy takes the kept resamples with it when the batch is done.
    own = replace(dataset)
    return [_analyse_finding(Finding(own, name), curve_points) for name in own.cohort.truth]


def _batches(dataset: Dataset, share: float) -> list[Dataset]:
    """Split the scored findings, so that a dataset with this share of the work fills the cores."""
    models = dataset.cohort.models.values()
    names = [name for name in dataset.cohort.truth if any(name in one.outputs for one in models)]
    size = math.ceil(len(names) / math.ceil(share * _BATCHES_A_CORE * cores() + 1)) or 1
    return [dataset.of_findings(names[at : at + size]) for at in range(0, len(names), size)]


def _work(dataset: Dataset) -> int:
    return curve_count(dataset.cohort) * (len(dataset.cohort.ids) + _CASES_A_CURVE)


def analyse_findings(datasets: Sequence[Dataset]) -> list[Part]:
    """Analyse every finding that some model scores, on all cores."""
    total = max(sum(map(_work, datasets)), 1)
    batches = [batch for one in datasets for batch in _batches(one, _work(one) / total)]
    curves = [curve_count(one.cohort) for one in batches]
    points = min(max(_CURVE_POINTS // max(sum(curves), 1), 30), 200)
    groups = (1 + sum(len(g.labels) for g in one.cohort.groups.values()) for one in batches)
    cells = sum(count * each for count, each in zip(curves, groups, strict=True))
    many = cells >= _CELLS_FOR_PROCESSES and min(cores(), len(batches)) > 1
    spread = process_map if many else thread_map
    # The longest batches go first, so that all cores finish together.
    ordered = sorted(batches, key=_work, reverse=True)
    done = dict(
        zip(ordered, spread(partial(_analyse_batch, curve_points=points), ordered), strict=True)
    )
    return [part for batch in batches for part in done[batch]]
