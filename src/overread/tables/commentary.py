"""Saying how columns were matched to findings. All of it reaches shared files."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from overread.tables.affixes import parts
from overread.tables.candidates import Named
from overread.tables.names import nearest
from overread.tables.reference import Labels, Reference
from overread.tables.scored import Scored
from overread.tables.vocabulary import NO_FINDING, Vocabulary
from overread.words import plural, quoted

MAPPING = dict.fromkeys(("source", "name", "finding", "how", "nearest"), pl.String)
# A term in fewer rows may be somebody's remark about a patient.
_COMMON = 10


def mapping(models: Sequence[Scored], reference: Reference, vocabulary: Vocabulary) -> pl.DataFrame:
    """List each model's columns with their findings, then the findings that no model scores."""
    rows = [(model.name, *named) for model in models for named in model.plan.mapping]
    if reference.positive is None and any(model.plan.kind == "findings" for model in models):
        rows += [("truth", *named) for named in _unscored(models, reference, vocabulary)]
    return pl.DataFrame(rows, MAPPING, orient="row")


def _unscored(
    models: Sequence[Scored], reference: Reference, vocabulary: Vocabulary
) -> Iterator[Named]:
    spare = sorted({parts(n.name).stem for m in models for n in m.plan.mapping if not n.finding})
    scored = {name for model in models for name in model.values}
    for name in reference.names:
        known = vocabulary.finding(name)
        if name in scored or known == NO_FINDING:
            continue
        if close := _misspelt(name, scored, vocabulary):
            yield Named(name, None, "unmatched", close)
        elif known or not reference.label or (reference.labels(name) == 1).sum() >= _COMMON:
            yield Named(name, None, "unmatched", vocabulary.nearest(name, spare))


def _misspelt(name: str, scored: Collection[str], vocabulary: Vocabulary) -> str | None:
    return None if vocabulary.finding(name) else nearest(name, scored, likeness=0.85)


def label_notes(
    models: Sequence[Scored], reference: Reference, vocabulary: Vocabulary
) -> Iterator[str]:
    """Point out listed terms that look like a slip, since their cases count as negative."""
    scored = {name for model in models for name in model.values}
    for name in reference.names if reference.label and reference.positive is None else ():
        if name not in scored and (close := _misspelt(name, scored, vocabulary)):
            yield f"The label {name!r} is not counted as {close!r}. If it is a slip, correct it."


def one_hot_notes(labels: Mapping[str, Labels], reference: Reference) -> Iterator[str]:
    """Point out columns that may be exclusive classes. Labels alone cannot prove that they are."""
    if len(labels) > 2 and reference.label is None:
        positives = np.count_nonzero(np.array(list(labels.values())) == 1, axis=0)
        if (positives == 1).all():
            yield (
                "Every case has exactly one finding, and each finding is judged on its own. If "
                "they are exclusive classes, give the labels as one column of class names, for "
                "accuracy, a confusion matrix and a softmax of logits."
            )


def model_notes(models: Sequence[Scored], vocabulary: Vocabulary) -> Iterator[str]:
    """Say what was inferred about the models' columns, once for all the models that it concerns."""
    inferred = [
        columns[0]
        for model in models
        if len(model.plan.columns) == 1 and not (model.entry.stated or model.entry.widened)
        for columns in model.plan.columns.values()
    ]
    if inferred:
        yield f"Model output is read from {quoted(dict.fromkeys(inferred), 6)}."
    for scale in ("logit", "log-probability"):
        if names := [model.name for model in models if scale in model.scales.values()]:
            yield f"Each score of {quoted(names)} is read as a {scale}."
    for model in models:
        if model.plan.kind == "findings" and (empty := model.plan.columns.keys() - model.values):
            yield f"{model.name} has only empty cells for {quoted(sorted(empty))}."
    named = [named for model in models for named in model.plan.mapping]
    for how in ("synonym", "merge"):
        pairs = {f"{parts(n.name).stem!r} for {n.finding!r}": None for n in named if n.how == how}
        if pairs:
            yield f"Matched by {how}: {', '.join(pairs)}."
    lost = {parts(n.name).stem or n.name: n.nearest for n in named if n.finding is None}
    if lost:
        yield f"No label goes with {plural(len(lost), 'column')} of numbers: {quoted(lost, 6)}."
    for name, close in lost.items():
        # Two names that the vocabulary knows are two findings, however alike they look.
        if close and not (vocabulary.finding(name) and vocabulary.finding(close)):
            yield f"If {name!r} means {close!r}, say so with --rename or --vocabulary."
