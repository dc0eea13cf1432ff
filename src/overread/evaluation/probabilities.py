"""Calibration and net benefit, for outputs that are probabilities."""

from collections.abc import Iterator

import numpy as np

from overread.evaluation.cells import Cell, Finding
from overread.evaluation.labels import cell_labels
from overread.evaluation.placing import raw_cuts
from overread.evaluation.rows import Block, metric_block
from overread.stats import calibration
from overread.stats.figure import Figure
from overread.stats.table_metrics import net_benefit_figure
from overread.stats.two_by_two import TwoByTwo

RISKS = np.array([0.5, 1, 2, 3, 5, 7.5, 10, 15, 20, 25, 30, 40, 50, 60, 70, 80, 90]) / 100
_NOT_PROBABILITIES = "the scores are not probabilities: some lie outside 0 to 1"


def _bins(finding: Finding, cases: calibration.Forecasts) -> Block:
    """Bin so that no bin describes fewer cases than a subgroup may."""
    least = max(finding.dataset.settings.min_patients, 10)
    predicted, tally, n = calibration.calibration_bins(
        cases, min(10, max(cases.sample.size // least, 1))
    )
    observed, low, high, *_ = finding.dataset.share_figure(tally, "").columns()
    return {"predicted": predicted, "observed": observed, "low": low, "high": high, "n": n}


def _decision_curves(finding: Finding, cell: Cell) -> Iterator[Block]:
    settings, sample = finding.dataset.settings, cell.sample
    tables = TwoByTwo.at(cell.curve, raw_cuts(cell, RISKS))
    observed = sample.positive.total / (sample.positive.total + sample.negative.total)
    for stated in (None, *settings.prevalence):
        figure = net_benefit_figure(tables, RISKS, settings.confidence_level, stated)
        value, low, high, *_ = figure.columns()
        prevalence = stated or observed
        yield {
            "prevalence": stated,
            "threshold": RISKS,
            "net_benefit": value,
            "low": low,
            "high": high,
            "treat_all": prevalence - (1 - prevalence) * RISKS / (1 - RISKS),
        }


def probability_rows(finding: Finding) -> Iterator[tuple[str, Block]]:
    """Give rows of `metrics`, `calibration` and `decision_curve`, each with its table's name."""
    level = finding.dataset.settings.confidence_level
    for cell in finding.whole:
        labels = cell_labels(finding, cell)
        where = {name: labels[name] for name in ("dataset", "model", "finding")}
        probability = cell.output.probability
        if cell.output.scale == "score" and probability is None:
            none = Figure(np.array([np.nan]), undefined=_NOT_PROBABILITIES)
            yield "metrics", metric_block([labels], dict.fromkeys(calibration.METRICS, none))
        elif probability is not None and cell.output.scale != "decision" and cell.sample.size:
            cases = calibration.Forecasts.of(cell.sample, probability)
            estimates = calibration.calibration_estimates(cases, level)
            figures = {name: Figure.of(one) for name, one in estimates.items()}
            yield "metrics", metric_block([labels], figures)
            yield "calibration", where | _bins(finding, cases)
        if (probability is not None or cell.output.scale == "decision") and not cell.sample.lacking:
            for block in _decision_curves(finding, cell):
                yield "decision_curve", where | block
