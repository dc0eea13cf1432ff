"""What a model does at each operating point, as observed and at stated prevalences."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from overread.arrays import Array, Floats
from overread.evaluation.cells import Cell, Finding
from overread.evaluation.dataset import WHOLE, Dataset
from overread.evaluation.labels import cell_labels
from overread.evaluation.placing import Placed, shown_thresholds
from overread.evaluation.points import ARGMAX, DECISION
from overread.evaluation.rows import Block, metric_block
from overread.stats.figure import Figure
from overread.stats.intervals import percentile_interval
from overread.stats.resampling import resample_sums
from overread.stats.table_metrics import (
    prevalence_figures,
    share_figure,
    table_figures,
    table_value,
)
from overread.stats.thresholds import step_thresholds
from overread.stats.two_by_two import CELLS, TwoByTwo, patient_cells

Spot = tuple[Cell, Placed]


def tables_of(spots: Sequence[Spot]) -> TwoByTwo:
    """Give the 2x2 table of each spot; those of one cell must be next to each other."""
    cuts: dict[Cell, list[float]] = {}
    for cell, placed in spots:
        cuts.setdefault(cell, []).append(placed.cut)
    return TwoByTwo.joined([table for cell, own in cuts.items() for table in cell.tables(own)])


def _fixed_draws(dataset: Dataset, spots: Sequence[Spot]) -> Array:
    """Resample tables whose thresholds stay put; gives cell, spot and resample."""
    drawn = np.empty((4, len(spots), dataset.settings.resamples))
    for sample in dict.fromkeys(cell.sample for cell, _ in spots):
        own = [index for index, (cell, _) in enumerate(spots) if cell.sample is sample]
        cells = np.concatenate([patient_cells(spots[i][0].curve, spots[i][1].cut) for i in own])
        sums = resample_sums(dataset.resampler, sample.members, cells)
        drawn[:, own] = sums.reshape(len(own), 4, -1).transpose(1, 0, 2)
    return drawn


def _with_draws(
    dataset: Dataset, figures: Mapping[str, Figure], drawn: Array | None, prevalence: float | None
) -> dict[str, Figure]:
    if drawn is None:
        return dict(figures)
    level, alone = dataset.settings.confidence_level, dataset.settings.interval == "percentile"
    return {
        metric: figure.with_resampled(
            percentile_interval(table_value(metric, drawn, prevalence), level), alone
        )
        for metric, figure in figures.items()
    }


def chosen_tables(finding: Finding, spots: Sequence[Spot]) -> Array:
    """Give the tables of thresholds chosen again in each resample, by cell, spot and resample."""
    return np.stack([finding.chosen_draws(cell, one.point)[0] for cell, one in spots], axis=1)


def chosen_shares(
    finding: Finding, spots: Sequence[Spot], metrics: Sequence[str]
) -> tuple[dict[str, Figure], Array]:
    """Give some shares at thresholds chosen on these cells, and the tables in each resample."""
    dataset, tables, drawn = finding.dataset, tables_of(spots), chosen_tables(finding, spots)
    level, method = dataset.settings.confidence_level, dataset.share_method
    figures = {metric: share_figure(tables, metric, level, method) for metric in metrics}
    return _with_draws(dataset, figures, drawn, None), drawn


def _threshold_figure(finding: Finding, spots: Sequence[Spot], chosen: bool) -> Figure:
    shown = np.array([placed.shown for _, placed in spots])
    if not chosen:
        return Figure(shown)
    bounds: list[Floats] = []
    for cell, placed in spots:
        table, steps = finding.chosen_draws(cell, placed.point)
        cuts = np.where(np.isnan(table[0]), np.nan, step_thresholds(cell.curve, steps))
        ends = np.array(percentile_interval(cuts, finding.dataset.settings.confidence_level))
        bounds.append(shown_thresholds(cell.output, cell.curve, ends))
    low, high = np.array(bounds).T
    return Figure(shown, (np.fmin(low, shown), np.fmax(high, shown)), "percentile")


def _weekly(dataset: Dataset, figures: dict[str, Figure]) -> dict[str, Figure]:
    """Add the counts a week."""
    if (exams := dataset.settings.per_week) is None:
        return figures
    rates = {name: figure for name, figure in figures.items() if name.endswith("_per_1000")}
    return figures | {n.replace("1000", "week"): f.scaled(exams / 1000) for n, f in rates.items()}


def _origin_note(finding: Finding, cell: Cell, placed: Placed) -> str:
    if placed.point.rule in ("decision", "argmax"):
        return ""
    where = " (the whole dataset's)" if placed.chosen and cell.subgroup != WHOLE else ""
    return f"threshold{where} {placed.point.origin(finding.dataset.name)}"


def spot_rows(finding: Finding, spots: Sequence[Spot], chosen: bool = False) -> Iterator[Block]:
    """Give every metric of each spot. `chosen` thresholds are chosen again in each resample."""
    if not spots:
        return
    dataset, settings = finding.dataset, finding.dataset.settings
    tables, drawn = tables_of(spots), None
    if chosen:
        drawn = chosen_tables(finding, spots)
    elif settings.interval == "percentile":
        drawn = _fixed_draws(dataset, spots)
    labels = [
        cell_labels(finding, cell, _origin_note(finding, cell, placed))
        | {"operating_point": placed.point.label, "undefined": placed.undefined}
        for cell, placed in spots
    ]
    observed = table_figures(tables, settings.confidence_level, dataset.share_method)
    counted = "count" if dataset.cohort.weight is None else "weighted count"
    figures = {name: Figure(tables.cells[:, i], method=counted) for i, name in enumerate(CELLS)}
    if spots[0][1].point.rule not in ("decision", "argmax"):
        figures = {"threshold": _threshold_figure(finding, spots, chosen)} | figures
    figures |= _with_draws(dataset, observed, drawn, None)
    # Accuracy says little at a threshold picked for another aim, or against a mere comparator.
    point = spots[0][1].point
    if point == ARGMAX or settings.comparator or not point.is_given:
        del figures["accuracy"]
    yield metric_block(labels, _weekly(dataset, figures))
    for prevalence in settings.prevalence:
        stated = prevalence_figures(tables, observed, prevalence)
        figures = _weekly(dataset, _with_draws(dataset, stated, drawn, prevalence))
        yield metric_block([label | {"prevalence": prevalence} for label in labels], figures)


def operating_rows(finding: Finding, placed: Mapping[str, list[Placed]]) -> Iterator[Block]:
    """Give the metrics of every model, subgroup and operating point."""
    chosen: list[Spot] = []
    fixed: list[Spot] = []
    given: list[Spot] = []
    decided: list[Spot] = []
    for cell in finding.own:
        for one in [] if cell.withheld else placed[cell.model]:
            if one.point == DECISION:
                decided.append((cell, one))
            elif one.point.is_given:
                given.append((cell, one))
            else:
                (chosen if one.chosen and cell.subgroup == WHOLE else fixed).append((cell, one))
    yield from spot_rows(finding, given)
    yield from spot_rows(finding, chosen, chosen=True)
    yield from spot_rows(finding, fixed)
    if finding.dataset.cohort.classes is None:
        yield from spot_rows(finding, decided)
