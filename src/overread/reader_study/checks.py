"""Signs that a reader study's numbers do not mean what they seem to."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from overread.reader_study.columns import MODEL_WORD, named_like
from overread.reader_study.comparison import Outcome
from overread.reader_study.concord import shown_finding
from overread.reader_study.question import Question
from overread.reader_study.ratings import Ratings
from overread.reader_study.settings import READERS
from overread.reporting.formats import number
from overread.results.check import Check
from overread.words import listed, plural

# With fewer cases, one rating throughout or a faultless record can happen by chance.
_TELLING = 50


def of_ratings(ratings: Ratings) -> Iterator[Check]:
    """Look for readers who gave one answer throughout or may be models, and for repeats."""
    for name, panel in ratings.panels.items():
        finding = shown_finding(name)
        for reader, codes in zip(ratings.readers, panel.codes.T, strict=True):
            given = codes[codes >= 0]
            if len(given) < _TELLING or given.min() < given.max():
                continue
            message = (
                f"{reader} gave every case the same rating{f' for {finding}' * bool(finding)}."
            )
            yield Check("constant-output", "flagged", message, model=reader, finding=finding)
    for reader in named_like(ratings.readers, MODEL_WORD):
        message = (
            f"{reader} is counted as a reader, but is named like a model. If it is one, take its "
            "rows out and give them with --predictions."
        )
        yield Check("model-among-readers", "flagged", message, model=reader)
    if not any((panel.repeats >= 0).any() for panel in ratings.panels.values()):
        message = "No reader rated a case twice, so agreement with self was not measured."
        yield Check("self-agreement", "skipped", message)


def of_accuracy(metrics: pl.DataFrame) -> Iterator[Check]:
    """Flag a reader or a model whose scale seems to run backwards."""
    areas = metrics.filter(pl.col("metric") == "auroc", pl.col("model") != READERS)
    backwards = areas.filter(pl.col("high") < 0.5)
    for row in backwards.iter_rows(named=True):
        message = (
            f"{row['model']} has an AUROC of {number(row['estimate'])}, clearly below chance. "
            "Higher must mean positive; check the direction of the scale."
        )
        yield Check("below-chance", "flagged", message, model=row["model"], finding=row["finding"])
    if areas["high"].count() and backwards.is_empty():
        yield Check("below-chance", "passed", "No reader or model is clearly below chance.")


def of_question(question: Question, outcomes: list[Outcome]) -> Iterator[Check]:
    """Flag a reader who is the reference, and comparisons that lack cases or readers."""
    finding = question.finding
    for reader, name in enumerate(question.readers if question.truth is not None else ()):
        reference = question.reference_for(reader)
        read = reference >= 0
        same = np.array_equal(reference[read], question.calls[read, reader])
        if same and min(np.bincount(reference[read], minlength=2)) >= _TELLING / 2:
            message = (
                f"{name} matches the reference standard on all {read.sum():,} cases. "
                "If it was made from these reads, leave this reader out."
            )
            yield Check("reader-is-reference", "flagged", message, model=name, finding=finding)
    for outcome in outcomes:
        about = {"model": outcome.model, "finding": finding}
        left_out = [name for name in question.readers if name not in outcome.readers]
        needs = "two positive and two negative patients with a reference and a score"
        if not outcome.means:
            message = f"{outcome.model} was not tested: that takes two readers, each with {needs}."
            yield Check("reader-comparison", "skipped", message, **about)
        elif left_out:
            message = (
                f"{outcome.model} is not compared with {listed(left_out, 5)}, who lack {needs}."
            )
            yield Check("reader-comparison", "flagged", message, **about)
        lacking = np.isnan(question.models[outcome.model].values) & (question.reference >= 0)
        if missing := int((lacking & (question.calls >= 0).any(axis=1)).sum()):
            message = (
                f"{outcome.model} has no result for {plural(missing, 'rated case')}. "
                "It is compared with readers on the others only."
            )
            yield Check("unscored-cases", "flagged", message, **about)
