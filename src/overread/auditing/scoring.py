"""Accuracy and AUROC of a model or a baseline, always on the same cases."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from overread.arrays import Array, Bools
from overread.auditing.study import Guesses, Study
from overread.reporting import formats
from overread.results.estimate import Difference, Estimate
from overread.stats.differences import auroc_difference, proportion_difference
from overread.stats.proportions import proportion
from overread.stats.ranking import auroc


@dataclass(frozen=True, eq=False)
class Target:
    """One metric for one finding or, with no `column`, for the choice among all classes."""

    study: Study
    metric: str
    column: int | None

    @property
    def finding(self) -> str | None:
        return None if self.column is None else self.study.labels.findings[self.column]

    @property
    def cases(self) -> Bools:
        """Mark the tested cases that have a label and, if there is a model, its answer."""
        study, column = self.study, self.column or 0
        known = study.tested & (study.labels.truth[:, column] >= 0)
        return np.asarray(known & study.model.given[:, column] if study.model else known)

    @property
    def chance(self) -> float:
        """The best that one answer to every case can do."""
        if self.metric == "auroc":
            return 0.5
        shares = self.study.labels.truth[self.cases].mean(axis=0)
        if self.column is None:
            return float(shares.max())
        return float(max(shares[self.column], 1 - shares[self.column]))

    def applies(self, guesses: Guesses) -> bool:
        return (guesses.scores if self.metric == "auroc" else guesses.decisions) is not None

    def answers(self, guesses: Guesses, rows: Array | slice = slice(None)) -> Array:
        """Give what the metric is made from, scores or hits. `rows` are those of `guesses`."""
        truth = self.study.labels.truth[rows]
        if self.metric == "auroc":
            assert guesses.scores is not None
            return guesses.scores[:, self.column]
        assert guesses.decisions is not None
        right = guesses.decisions == truth
        return np.asarray(right.all(axis=1) if self.column is None else right[:, self.column])

    def measure(self, answers: Array, rows: Array) -> Estimate:
        """Estimate the metric from the `answers` for these rows."""
        study, level = self.study, self.study.settings.confidence_level
        if self.metric == "accuracy":
            return proportion(answers, study.group[rows], confidence_level=level)
        truth = study.labels.truth[rows, self.column]
        return auroc(truth, answers, study.group[rows], confidence_level=level)

    def estimate(self, guesses: Guesses, among: Bools | bool = True) -> Estimate:
        cases = self.cases & among
        return self.measure(self.answers(guesses)[cases], cases)

    def difference(self, a: Guesses, b: Guesses) -> Difference:
        cases, level = self.cases, self.study.settings.confidence_level
        both = self.answers(a)[cases], self.answers(b)[cases], self.study.group[cases]
        if self.metric == "accuracy":
            return proportion_difference(*both, confidence_level=level)
        truth = self.study.labels.truth[cases, self.column]
        return auroc_difference(truth, *both, confidence_level=level)

    def named(self, **more: Any) -> dict[str, Any]:
        """Give the columns that name this target in a row of the results."""
        point = operating_point(self.study) if self.metric == "accuracy" else None
        where = {"dataset": self.study.dataset, "finding": self.finding, "operating_point": point}
        return {**where, "metric": self.metric, **more}

    def number(self, value: float | None) -> str:
        return formats.style_of(self.metric)(value)

    def words(self, estimate: Estimate) -> str:
        """Write `accuracy 98.0% (95.1% to 99.3%)`."""
        shown = formats.interval(estimate.value, estimate.low, estimate.high, self.number)
        return f"{'AUROC' if self.metric == 'auroc' else self.metric} {shown}"


def operating_point(study: Study) -> str:
    """Name how scores become decisions."""
    if study.labels.exclusive:
        return "argmax"
    if study.model and study.model.scores is None:
        return "decision"
    threshold = study.settings.threshold
    return f"threshold={0.5 if threshold is None else threshold:g}"


def targets(study: Study) -> Iterator[Target]:
    """List every metric that is reported."""
    if study.labels.exclusive:
        yield Target(study, "accuracy", None)
    for column in range(len(study.labels.findings)):
        yield Target(study, "auroc", column)
        if not study.labels.exclusive:
            yield Target(study, "accuracy", column)


def headlines(study: Study) -> list[Target]:
    """List the metrics that verdicts rest on: accuracy among classes, else each AUROC."""
    if study.labels.exclusive:
        return [Target(study, "accuracy", None)]
    metric = "accuracy" if study.model and study.model.scores is None else "auroc"
    return [Target(study, metric, column) for column in range(len(study.labels.findings))]


def metric_rows(
    study: Study, guesses: Guesses, among: Bools | bool = True, subgroup: str = "all"
) -> list[dict[str, Any]]:
    """Give the rows of `Results.metrics` for one model or baseline."""
    return [
        target.estimate(guesses, among).row(**target.named(model=guesses.name, subgroup=subgroup))
        for target in targets(study)
        if target.applies(guesses)
    ]


def comparison_rows(study: Study, a: Guesses, b: Guesses) -> list[dict[str, Any]]:
    """Give the rows of `Results.comparisons` for `a` minus `b`."""
    return [
        target.difference(a, b).row(**target.named(a=a.name, b=b.name))
        for target in targets(study)
        if target.applies(a) and target.applies(b)
    ]
