"""Each reader and each model against the reference, and models against other references."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from overread.arrays import Array, Floats, Ints
from overread.reader_study.question import Question
from overread.reader_study.settings import READERS
from overread.results.estimate import Estimate
from overread.stats.consensus import RULES, consensus
from overread.stats.curve import Curve
from overread.stats.multireader import Average, Figure, auroc_figure, rate_figure
from overread.stats.proportions import proportion
from overread.stats.ranking import auroc
from overread.stats.sample import Sample

Row = dict[str, Any]
GIVEN = "reference standard"
_CURVE_POINTS = 150


def _estimates(
    question: Question, reference: Ints, ranks: Floats | None, calls: Array | None, level: float
) -> dict[str, Estimate]:
    """Give the AUROC of `ranks` and the rates of `calls`, whichever are there."""

    def patients(rows: Array) -> Ints | None:
        return None if question.patient is None else question.patient[rows]

    found = {}
    if ranks is not None:
        rows = (reference >= 0) & ~np.isnan(ranks)
        found["auroc"] = auroc(reference[rows], ranks[rows], patients(rows), confidence_level=level)
    if calls is not None:
        for metric, outcome in (("sensitivity", 1), ("specificity", 0)):
            rows = (reference == outcome) & (calls >= 0)
            found[metric] = proportion(
                calls[rows] == outcome, patients(rows), confidence_level=level
            )
    return found


def reader_figures(question: Question, reader: int, sample: Sample) -> dict[str, Figure]:
    """Give a reader's figures of merit on a sample that has both outcomes."""
    flagged = question.calls[:, reader] == 1
    figures = {
        "sensitivity": rate_figure(sample, flagged, "sensitivity"),
        "specificity": rate_figure(sample, flagged, "specificity"),
    }
    if question.ranks is not None:
        figures["auroc"] = auroc_figure(Curve(sample, question.ranks[:, reader]))
    return figures


def reader_metrics(question: Question, level: float) -> Iterator[Row]:
    """Give each reader's accuracy on the cases that they read, then the average reader's.

    The average reader's rows also hold their `Average`, under `average`.
    """
    figures = []
    for reader, name in enumerate(question.readers):
        reference = question.reference_for(reader)
        ranks = None if question.ranks is None else question.ranks[:, reader]
        found = _estimates(question, reference, ranks, question.calls[:, reader], level)
        yield from (e.row(model=name, finding=question.finding, metric=m) for m, e in found.items())
        if (sample := question.sample(reference)).rarer > 1:
            figures.append(reader_figures(question, reader, sample))
    for metric in figures[0] if len(figures) > 1 else ():
        average = Average.of([own[metric] for own in figures])
        note = f"mean of {len(figures)} readers"
        labels = {"model": READERS, "finding": question.finding, "metric": metric}
        yield average.estimate(level).row(**labels, note=note, average=average)


def _model_estimates(question: Question, model: str, reference: Ints, level: float) -> list[Row]:
    output = question.models[model]
    ranks, calls = (None, output.values) if output.scale == "decision" else (output.values, None)
    found = _estimates(question, reference, ranks, calls, level)
    return [e.row(model=model, finding=question.finding, metric=m) for m, e in found.items()]


def model_metrics(question: Question, level: float) -> Iterator[Row]:
    """Give each model's accuracy on the study's cases."""
    for model in question.models:
        yield from _model_estimates(question, model, question.reference, level)


def by_reference(question: Question, level: float) -> Iterator[Row]:
    """Score each model against every reference that could have been chosen."""
    if not question.models:
        return
    references = [(GIVEN, "given", question.truth)] if question.truth is not None else []
    references += [(rule, "consensus", consensus(question.calls, 2, rule)) for rule in RULES]
    references += [(n, "reader", question.calls[:, r]) for r, n in enumerate(question.readers)]
    for model in question.models:
        for name, kind, reference in references:
            for row in _model_estimates(question, model, reference, level):
                yield {**row, "reference": name, "kind": kind}


def roc_points(question: Question) -> Iterator[Row]:
    """Give the corners of each model's ROC curve, thinned to what a chart can show."""
    for model, output in question.models.items():
        sample = question.sample(question.reference, model)
        if output.scale == "decision" or sample.lacking:
            continue
        curve = Curve(sample, output.values)
        tpr = np.append(0, curve.tp / sample.positive.total).repeat(2)
        corners = np.column_stack([curve.negative_above, curve.negative_ends]).ravel()
        fpr = np.concatenate([[0], corners / sample.negative.total, [1]])
        # Points evenly spread along the curve keep its shape within a pixel or two.
        kept = np.unique(np.floor((tpr + fpr) * _CURVE_POINTS), return_index=True)[1]
        for x, y in zip(fpr[kept].tolist(), tpr[kept].tolist(), strict=True):
            yield {"finding": question.finding, "model": model, "fpr": x, "tpr": y}
