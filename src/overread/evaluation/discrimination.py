"""How well scores rank cases: AUROC, its partial form, and AUPRC beside its chance level."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from overread.evaluation.cells import Cell, Finding
from overread.evaluation.labels import cell_labels
from overread.evaluation.rows import Block, metric_block
from overread.stats import rank_intervals
from overread.stats.figure import Figure
from overread.stats.influence import partial_influence, spread_of
from overread.stats.intervals import percentile_interval
from overread.stats.proportions import sample_tallies
from overread.stats.ranking import DECISIONS_ONLY


def area_figure(finding: Finding, cells: Sequence[Cell], metric: str) -> Figure:
    """Give `auroc` or `auprc` of each cell, with the kind of interval that was asked for."""
    dataset, level = finding.dataset, finding.dataset.settings.confidence_level
    spread = spread_of([getattr(cell, metric) for cell in cells])
    if dataset.settings.interval == "percentile":
        bounds, method = percentile_interval(finding.draws(metric, cells), level), "percentile"
    elif metric == "auprc":
        bounds, method = rank_intervals.area_interval(spread, level), rank_intervals.AREA_METHOD
    elif dataset.settings.interval == "delong":
        bounds, method = rank_intervals.delong_interval(spread, level), dataset.delong_method
    else:
        bounds, method = rank_intervals.auroc_interval(spread, level), rank_intervals.AUROC_METHOD
    return Figure(spread.value, bounds, method, "", np.sqrt(spread.variance), spread.positives)


def _partial_figures(finding: Finding, cells: Sequence[Cell]) -> dict[str, Figure]:
    settings = finding.dataset.settings
    start = settings.partial_specificity
    spread = spread_of([partial_influence(c.curve, start) if c.has_ranks else None for c in cells])
    low, high = rank_intervals.area_interval(spread, settings.confidence_level)
    se = np.sqrt(spread.variance)
    mean = Figure(spread.value, (low, high), rank_intervals.AREA_METHOD, "", se, spread.positives)
    value, low, high = (rank_intervals.mcclish(part, start) for part in (mean.value, low, high))
    return {
        "partial_auroc": replace(mean, value=value, bounds=(low, high), se=se / (1 + start)),
        "partial_auroc_raw": mean.scaled(1 - start),
    }


def _prevalence_figure(finding: Finding, cells: Sequence[Cell]) -> Figure:
    tally = sample_tallies([cell.sample for cell in cells])
    return finding.dataset.share_figure(tally, "no labelled case has an output")


def discrimination_rows(finding: Finding) -> Iterator[Block]:
    """Give the rank metrics of every model and subgroup."""
    scored = [c for c in finding.own if c.output.scale != "decision" and not c.withheld]
    others = [c for c in finding.own if c.output.scale == "decision" and not c.withheld]
    hidden = [cell for cell in finding.own if cell.withheld]
    if scored:
        prevalence = _prevalence_figure(finding, scored)
        figures = {
            "auroc": area_figure(finding, scored, "auroc"),
            **_partial_figures(finding, scored),
            "auprc": area_figure(finding, scored, "auprc"),
            "auprc_chance": prevalence,
            "prevalence": prevalence,
        }
        labels = [cell_labels(finding, c) | {"undefined": c.sample.lacking} for c in scored]
        yield metric_block(labels, figures)
    if others:
        none = Figure(np.full(len(others), np.nan), undefined=DECISIONS_ONLY)
        figures = {"auroc": none, "prevalence": _prevalence_figure(finding, others)}
        yield metric_block([cell_labels(finding, cell) for cell in others], figures)
    if hidden:
        labels = [cell_labels(finding, cell) for cell in hidden]
        yield metric_block(labels, {"auroc": Figure(np.full(len(hidden), np.nan))})
