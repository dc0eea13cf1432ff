"""Models against readers: paired differences, and the test of non-inferiority."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from overread.arrays import Ints
from overread.reader_study.accuracy import Row, reader_figures
from overread.reader_study.question import Question
from overread.reader_study.settings import READERS, Settings
from overread.stats.curve import Curve
from overread.stats.multiplicity import holm
from overread.stats.multireader import Average, Figure, auroc_figure, matched_figure, rate_figure
from overread.stats.sample import Sample

MATCHED = "matched_specificity"


@dataclass(frozen=True)
class Outcome:
    """One model beside the readers who each have two positive and two negative patients.

    `means` holds, by metric, the model's mean, the readers' mean and their difference.
    """

    finding: str | None
    model: str
    readers: list[str]
    means: dict[str, tuple[float, float, Average]]
    at_readers: list[Row]

    @property
    def tested(self) -> list[str]:
        """The metrics on which non-inferiority is judged. With two, both must hold."""
        return next(([m] for m in ("auroc", MATCHED) if m in self.means), list(self.means))


class _Bench:
    """Samples and readers' figures, worked out once for all models that scored the same cases."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self._samples: dict[bytes, Sample] = {}
        self._figures: dict[tuple[int, Sample], dict[str, Figure]] = {}

    def sample(self, reference: Ints, model: str) -> Sample:
        scored = ~np.isnan(self.question.models[model].values)
        key = np.where(scored, reference, -1).astype(np.int8).tobytes()
        if key not in self._samples:
            self._samples[key] = self.question.sample(reference, model)
        return self._samples[key]

    def figures(self, reader: int, sample: Sample) -> dict[str, Figure]:
        if (reader, sample) not in self._figures:
            self._figures[reader, sample] = reader_figures(self.question, reader, sample)
        return self._figures[reader, sample]


def _compare(bench: _Bench, model: str, level: float) -> Outcome:
    question = bench.question
    output = question.models[model]
    pairs: dict[str, list[tuple[Figure, Figure]]] = defaultdict(list)
    curves: dict[Sample, tuple[Curve, Figure]] = {}
    readers, at_readers = [], []
    for reader, name in enumerate(question.readers):
        sample = bench.sample(question.reference_for(reader), model)
        if sample.rarer < 2:
            continue
        readers.append(name)
        theirs = bench.figures(reader, sample)
        if output.scale == "decision":
            for rate in ("sensitivity", "specificity"):
                pairs[rate].append((rate_figure(sample, output.values == 1, rate), theirs[rate]))
            continue
        if sample not in curves:
            curve = Curve(sample, output.values)
            curves[sample] = curve, auroc_figure(curve)
        curve, area = curves[sample]
        if "auroc" in theirs:
            pairs["auroc"].append((area, theirs["auroc"]))
        matched, threshold = matched_figure(curve, output.values, theirs["sensitivity"])
        pairs[MATCHED].append((matched, theirs["specificity"]))
        low, high = matched.interval(level)
        at_readers.append(
            {
                "finding": question.finding,
                "model": model,
                "reader": name,
                "n": sample.size,
                "sensitivity": theirs["sensitivity"].value,
                "reader_specificity": theirs["specificity"].value,
                "model_specificity": matched.value,
                "low": low,
                "high": high,
                "threshold": threshold if math.isfinite(threshold) else None,
            }
        )
    means = {metric: _means(both) for metric, both in pairs.items() if len(both) > 1}
    return Outcome(question.finding, model, readers, means, at_readers)


def _means(pairs: list[tuple[Figure, Figure]]) -> tuple[float, float, Average]:
    ours, theirs = np.mean([(a.value, b.value) for a, b in pairs], axis=0).tolist()
    return ours, theirs, Average.of([a - b for a, b in pairs])


def compare(question: Question, level: float) -> list[Outcome]:
    """Set each model beside each reader, on the cases that both have a result for."""
    bench = _Bench(question)
    return [_compare(bench, model, level) for model in question.models]


def comparison_rows(outcomes: list[Outcome], level: float) -> list[Row]:
    """Give the rows of `Results.comparisons`. Holm's family is all the tests of one metric."""
    rows = [
        average.difference(level).row(finding=o.finding, metric=metric, a=o.model, b=READERS)
        for o in outcomes
        for metric, (_, _, average) in o.means.items()
    ]
    for metric in {row["metric"] for row in rows}:
        family = [row for row in rows if row["metric"] == metric]
        for row, adjusted in zip(family, holm([row["p"] for row in family]), strict=True):
            row["p_adjusted"] = float(adjusted)
    return rows


def verdict_rows(outcomes: list[Outcome], settings: Settings) -> list[Row]:
    """Test every model and finding for non-inferiority, with Holm's correction across them."""
    outcomes = [outcome for outcome in outcomes if outcome.means]
    margin, tail = settings.margin, (1 - settings.confidence_level) / 2
    averages = [[o.means[metric][2] for metric in o.tested] for o in outcomes]
    p = [max(average.p_above(-margin) for average in both) for both in averages]
    adjusted = holm(p)
    better = holm([max(average.p_above(0) for average in both) for both in averages])
    worse = holm([len(both) * min(a.p_below(-margin) for a in both) for both in averages])
    verdicts = np.select(
        [better < tail, adjusted < tail, worse < tail],
        ["superior", "non-inferior", "inferior"],
        "inconclusive",
    )
    return [
        {
            **average.difference(settings.confidence_level).row(finding=o.finding, model=o.model),
            "metric": metric,
            "model_value": ours,
            "readers_value": theirs,
            "readers": average.readers,
            "margin": margin,
            "p": p[index],
            "p_adjusted": float(adjusted[index]),
            "verdict": str(verdicts[index]),
        }
        for index, o in enumerate(outcomes)
        for metric in o.tested
        for ours, theirs, average in [o.means[metric]]
    ]
