"""From aligned ratings to `Results`."""

from collections.abc import Iterable, Iterator
from itertools import chain

import polars as pl

from overread.reader_study import accuracy, answers, checks, comparison, concord
from overread.reader_study.accuracy import Row
from overread.reader_study.alignment import Aligned
from overread.reader_study.ratings import Ratings
from overread.reader_study.settings import Settings
from overread.results.frames import COMPARISONS, METRICS, checks_frame, conform, schema_of
from overread.results.provenance import Provenance
from overread.results.results import Results

_TEXT, _WHOLE, _REAL = pl.String, pl.Int64, pl.Float64
_TABLES = {
    "non_inferiority": schema_of(
        ("finding model metric verdict", _TEXT),
        ("model_value readers_value difference low high margin p p_adjusted", _REAL),
        ("readers n", _WHOLE),
    ),
    "at_readers": schema_of(
        ("finding model reader", _TEXT),
        ("sensitivity reader_specificity model_specificity low high threshold", _REAL),
        ("n", _WHOLE),
    ),
    "references": schema_of(
        ("finding model reference kind metric", _TEXT),
        ("estimate low high", _REAL),
        ("n positives", _WHOLE),
    ),
    "model_roc": schema_of(("finding model", _TEXT), ("fpr tpr", _REAL)),
    "pairs": schema_of(("finding a b", _TEXT), ("estimate low high", _REAL), ("n", _WHOLE)),
    "usage": schema_of(("finding reader rating", _TEXT), ("n", _WHOLE)),
    "averages": schema_of(
        ("finding model metric", _TEXT),
        ("value between shared", _REAL),
        ("readers patients cases", _WHOLE),
        ("optimism mean_a mean_b error_a error_b correlation", _REAL),
    ),
    "consensus": schema_of(("finding rule", _TEXT), ("decided open", _WHOLE)),
}


def _averages(by_reader: list[Row], outcomes: list[comparison.Outcome]) -> Iterator[Row]:
    """Give the parts of each mean over readers, from which a claim gets its own interval."""
    yield from ({**row, **row["average"].parts()} for row in by_reader if "average" in row)
    for outcome in outcomes:
        for metric, (_, _, average) in outcome.means.items():
            labels = {"finding": outcome.finding, "model": outcome.model, "metric": metric}
            yield {**labels, **average.parts()}


def analyse(
    ratings: Ratings, aligned: Aligned, settings: Settings, provenance: Provenance
) -> Results:
    """Measure agreement for every finding, and accuracy wherever there is a reference."""
    level, questions = settings.confidence_level, aligned.questions
    agreed = [concord.agreement_rows(ratings, n, aligned.patient, settings) for n in ratings.panels]
    by_reader = [row for q in questions for row in accuracy.reader_metrics(q, level)]
    by_model = (row for q in questions for row in accuracy.model_metrics(q, level))
    metrics = conform(METRICS, chain(*(rows for rows, _ in agreed), by_reader, by_model))
    compared = [comparison.compare(question, level) for question in questions]
    outcomes = list(chain(*compared))
    decided, labels = concord.consensus_tables(ratings, settings)
    rows: dict[str, Iterable[Row]] = {
        "non_inferiority": comparison.verdict_rows(outcomes, settings),
        "at_readers": chain(*(outcome.at_readers for outcome in outcomes)),
        "references": chain(*(accuracy.by_reference(question, level) for question in questions)),
        "model_roc": chain(*map(accuracy.roc_points, questions)),
        "pairs": chain(*(pairs for _, pairs in agreed)),
        "usage": chain(*(concord.usage_rows(ratings, name) for name in ratings.panels)),
        "consensus": decided,
        "averages": _averages(by_reader, outcomes),
    }
    listed = {name: list(found) for name, found in rows.items()}
    tables = {name: conform(_TABLES[name], found) for name, found in listed.items() if found}
    flow = pl.DataFrame([pl.Series("dataset", [None] * len(aligned.flow), _TEXT), *aligned.flow])
    tests = tables.get("non_inferiority", pl.DataFrame())
    by_consensus = any(question.truth is None for question in questions)
    found = chain(
        checks.of_accuracy(metrics) if questions else (),
        *map(checks.of_question, questions, compared),
        checks.of_ratings(ratings),
        aligned.checks,
    )
    return Results(
        "readers",
        answers.summary(metrics, tests, ratings.readers, ratings.rated, settings.margin),
        metrics,
        conform(COMPARISONS, comparison.comparison_rows(outcomes, level)),
        checks=checks_frame(found),
        tables={**tables, "flow": flow},
        details={
            "readers": list(ratings.readers),
            "rules": aligned.rules,
            "by_consensus": by_consensus,
            "methods": answers.methods(tests, settings, aligned.unit, by_consensus),
        },
        notes=(*ratings.notes, *aligned.notes),
        provenance=provenance,
        private={"consensus.csv": labels, **aligned.private},
    )
