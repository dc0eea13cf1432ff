"""Saying how columns were matched to findings. All of it reaches shared files."""

from collections.abc import Iterator, Sequence

import polars as pl

from overread.tables.affixes import parts
from overread.tables.names import counted, listed
from overread.tables.reference import Reference
from overread.tables.score_columns import Named
from overread.tables.scored import Scored
from overread.tables.vocabulary import NO_FINDING, Vocabulary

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
        if known or not reference.label or (reference.labels(name) == 1).sum() >= _COMMON:
            yield Named(name, None, "unmatched", vocabulary.nearest(name, spare))


def model_notes(models: Sequence[Scored], vocabulary: Vocabulary) -> Iterator[str]:
    """Say what was inferred about the models' columns, once for all the models that it concerns."""
    inferred = [
        columns[0]
        for model in models
        if len(model.plan.columns) == 1 and not (model.entry.stated or model.entry.widened)
        for columns in model.plan.columns.values()
    ]
    if inferred:
        yield f"Model output is read from {listed(dict.fromkeys(inferred), 6)}."
    for scale in ("logit", "log-probability"):
        if names := [model.name for model in models if scale in model.scales.values()]:
            yield f"Each score of {listed(names)} is read as a {scale}."
    named = [named for model in models for named in model.plan.mapping]
    for how in ("synonym", "merge"):
        pairs = {f"{parts(n.name).stem!r} for {n.finding!r}": None for n in named if n.how == how}
        if pairs:
            yield f"Matched by {how}: {', '.join(pairs)}."
    lost = {parts(n.name).stem or n.name: n.nearest for n in named if n.finding is None}
    if lost:
        yield f"No label goes with {counted(len(lost), 'column')} of numbers: {listed(lost, 6)}."
    for name, close in lost.items():
        # Two names that the vocabulary knows are two findings, however alike they look.
        if close and not (vocabulary.finding(name) and vocabulary.finding(close)):
            yield f"If {name!r} means {close!r}, say so with --rename or --vocabulary."
