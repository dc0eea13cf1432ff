"""Labels and the model's answers, read by the cohort reader and laid out by the audit's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from overread.arrays import Array, Floats, Ints
from overread.auditing.baselines import decide
from overread.auditing.image_sets import ImageSet
from overread.auditing.settings import Settings
from overread.auditing.study import Guesses, Labels
from overread.errors import InputError
from overread.tables.affixes import declared_scale
from overread.tables.cohort import UNKNOWN, Cohort, Output
from overread.tables.grouping import categories
from overread.tables.identifiers import positions
from overread.tables.joining import read_cohort
from overread.tables.names import key
from overread.tables.options import choice
from overread.tables.scales import class_outputs, finding_outputs
from overread.words import quoted

_READING = ("label", "positive", "score", "scale", "blank", "repeats", "match_ids")


@dataclass(frozen=True)
class Joined:
    """A cohort, and for each of the audit's rows its place there, or -1."""

    cohort: Cohort
    places: Ints

    def spread(self, values: Array, missing: float) -> Array:
        return np.append(values, np.array(missing, values.dtype))[self.places]

    @property
    def findings(self) -> tuple[str, ...]:
        classes = self.cohort.classes
        return classes.names if classes else tuple(self.cohort.truth)

    def labels(self) -> Labels:
        if classes := self.cohort.classes:
            index = self.spread(classes.index, -1)[:, None]
            truth = np.where(index < 0, UNKNOWN, index == np.arange(len(classes.names)))
        else:
            truth = np.column_stack([self.spread(t, UNKNOWN) for t in self.cohort.truth.values()])
        return Labels(self.findings, truth.astype(np.int8), classes is not None)

    def guesses(self, threshold: float | None) -> Guesses:
        """Give the one model's answers."""
        ((name, model),) = self.cohort.models.items()
        outputs = [model.outputs.get(finding) for finding in self.findings]
        nothing = np.full(len(self.cohort.ids), np.nan)
        scores = np.column_stack([self.spread(o.values if o else nothing, np.nan) for o in outputs])
        given = [output for output in outputs if output]
        if all(output.scale == "decision" for output in given):
            return Guesses(name, None, scores)
        if self.cohort.classes:
            return Guesses(name, scores, decide(scores, True, 0))
        if all(output.scale != "score" for output in given):
            scale = np.column_stack(
                [self.spread(_cut(o) if o else nothing, np.nan) for o in outputs]
            )
            return Guesses(name, scores, decide(scale, False, _or_half(threshold)))
        return Guesses(
            name, scores, None if threshold is None else decide(scores, False, threshold)
        )


def _cut(output: Output) -> Floats:
    """Give the numbers that a threshold applies to."""
    return output.values if output.probability is None else output.probability


def join(audited: ImageSet, rows: int, predictions: Any, settings: Settings) -> Joined | None:
    """Read the labels, with the predictions if there are any. None if there are no labels."""
    table = audited.whole
    options: dict[str, Any] = {
        "id": settings.id or ([audited.column] if audited.column and predictions is None else ()),
        **{name: getattr(settings, name) for name in _READING},
    }
    column = table.find(settings.label) if settings.label else table.usual("label")
    values = categories(table.text(column))[0] if column else []
    if len(settings.quality) == 2 and settings.positive is None:
        options["positive"] = settings.quality[-1]
    try:
        truth = None if predictions is table else table
        cohort = read_cohort(predictions, truth, unscored=True, **options)
    except InputError:
        if predictions is None and column is None:
            return None
        if predictions is not None or len(values) != 2 or options["positive"] is not None:
            raise
        # With no model, it makes no difference which of two classes is called positive.
        options["positive"] = values[1]
        cohort = read_cohort(None, table, **options)
    if len(cohort.models) > 1:
        raise InputError(
            f"The predictions hold several models: {quoted(cohort.models)}. "
            "Choose one with --score."
        )
    assert cohort.rows is not None
    cases = audited.cases.gather(np.searchsorted(table.rows, cohort.rows))
    if cases.n_unique() < len(cases):
        raise InputError(f"{table.name} lists one file as several cases. Give each a single row.")
    places = positions(audited.rows["case"], cases)
    return Joined(cohort, np.pad(places, (0, rows - len(places)), constant_values=-1))


@dataclass(frozen=True)
class Translation:
    """How a model's own outputs become answers: for each finding, the output that scores it.

    `scales` holds each output's stated scale. One with none is taken as it is.
    """

    name: str
    findings: tuple[str, ...]
    outputs: tuple[str, ...]
    exclusive: bool
    threshold: float | None
    scales: tuple[str | None, ...]

    def __call__(self, names: Sequence[str], values: Floats) -> Guesses:
        scores = values[:, [names.index(output) for output in self.outputs]]
        scores = np.where(np.isfinite(scores).all(axis=1, keepdims=True), scores, np.nan)
        columns = dict(zip(self.findings, scores.T, strict=True))
        scales = {f: scale or "score" for f, scale in zip(self.findings, self.scales, strict=True)}
        outputs = (class_outputs if self.exclusive else finding_outputs)(columns, scales).values()
        scores = np.column_stack([output.values for output in outputs])
        if not self.exclusive and self.threshold is None:
            return Guesses(self.name, scores, None)
        cut = scores if self.exclusive else np.column_stack([_cut(output) for output in outputs])
        return Guesses(self.name, scores, decide(cut, self.exclusive, self.threshold or 0))


def by_labels(joined: Joined, settings: Settings) -> Translation | None:
    """Follow the cohort's matching of outputs to findings; None if it did more than choose."""
    guesses = joined.guesses(settings.threshold)
    mapping = joined.cohort.mapping.filter(source=guesses.name).drop_nulls("finding")
    named = dict(mapping.select("finding", "name").rows())
    if len(joined.findings) == 1 and named and joined.findings[0] not in named:
        # Two outputs, one a class. The cohort reader lists the positive one last.
        named = {joined.findings[0]: mapping["name"][-1]}
    if set(joined.findings) - set(named):
        return None
    threshold = None if guesses.decisions is None else _or_half(settings.threshold)
    outputs = tuple(named[finding] for finding in joined.findings)
    scales, exclusive = _scales(outputs, settings), joined.cohort.classes is not None
    # Of two classes' logits, neither alone gives the probability.
    if scales == ("logit",) and mapping.height > 1:
        return None
    return Translation(guesses.name, joined.findings, outputs, exclusive, threshold, scales)


def _scales(outputs: Sequence[str], settings: Settings) -> tuple[str | None, ...]:
    stated = settings.scale and choice(settings.scale.rpartition("=")[2])
    return tuple(stated or declared_scale(output) for output in outputs)


def by_itself(name: str, names: Sequence[str], values: Floats, settings: Settings) -> Translation:
    """With no labels, take outputs that add up to 1 for classes, and others for findings."""
    values = values[np.isfinite(values).all(axis=1)]
    scales = _scales(names, settings)
    columns = dict(zip(names, values.T, strict=True))
    outputs = finding_outputs(columns, dict(zip(names, scales, strict=True)))
    scaled = all(output.scale != "score" for output in outputs.values())
    total = sum(_cut(output) for output in outputs.values())
    whole = bool(settings.quality) or bool(np.allclose(total, 1, atol=0.02))
    threshold = _or_half(settings.threshold) if scaled else settings.threshold
    findings = tuple(names)
    return Translation(name, findings, findings, whole and len(names) > 1, threshold, scales)


def graded(labels: Labels, settings: Settings) -> tuple[Labels, Settings]:
    """Spell the classes of `--quality` as the labels do, and check that they are all there."""
    quality = settings.quality
    if len(quality) == 2 and len(labels.findings) == 1:
        return replace(labels, findings=(_positive(quality, settings.positive),)), settings
    spelled = {key(name): name for name in labels.findings}
    if quality and labels.findings and (not labels.exclusive or {*map(key, quality)} != {*spelled}):
        raise InputError(
            f"--quality names {quoted(quality)}, but the classes are {quoted(labels.findings)}. "
            "Name each of them once, best first."
        )
    return labels, replace(settings, quality=tuple(spelled.get(key(q), q) for q in quality))


def _positive(quality: Sequence[str], positive: str | None) -> str:
    return quality[0] if positive is not None and key(positive) == key(quality[0]) else quality[1]


def _or_half(threshold: float | None) -> float:
    return 0.5 if threshold is None else threshold
