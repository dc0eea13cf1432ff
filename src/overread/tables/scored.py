"""From a sheet of model output to models with one value a case."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import polars as pl
from numpy.typing import NDArray

from overread.arrays import Array, Bools, Floats
from overread.errors import InputError
from overread.tables import cells
from overread.tables.affixes import declared_scale
from overread.tables.candidates import Candidates, Plan
from overread.tables.cohort import Model, Output
from overread.tables.entries import Entry
from overread.tables.options import Reading
from overread.tables.reading import Table
from overread.tables.reference import Reference
from overread.tables.repeats import settle
from overread.tables.scales import as_output, class_outputs, finding_outputs, read_output
from overread.tables.score_columns import find_plans
from overread.tables.sheets import Sheet
from overread.tables.terms import read_terms
from overread.tables.vocabulary import Vocabulary
from overread.threads import thread_map
from overread.words import quoted

_WORTH_THREADS = 10_000


@dataclass(frozen=True)
class Scored:
    """One model's values by row of its sheet, under the names of findings or classes."""

    entry: Entry
    plan: Plan
    sheet: Sheet
    values: dict[str, Floats]
    scales: dict[str, str | None]
    failed: Bools
    name: str = ""

    def has_result(self) -> Bools:
        """Mark the rows in which the model gave any output."""
        missing = np.ones(len(self.sheet.keys), dtype=bool)
        for column in self.values.values():
            missing &= np.isnan(column)
        return ~missing


def score(
    entry: Entry, reference: Reference, options: Reading, vocabulary: Vocabulary
) -> list[Scored]:
    """Read every model in an entry, each with one row a case."""
    table = entry.sheet.table
    columns = entry.columns
    if entry.own and entry.stated and (both := set(columns) & set(reference.columns)):
        raise InputError(f"{table.name}: {quoted(both)} cannot be both the label and the score.")
    offer = Candidates(
        table, columns, entry.stated, reference, vocabulary, bool(options.order), entry.own
    )
    plans = find_plans(offer)
    by_plan = [
        _values(table, plan, entry.scale, reference, vocabulary, options.positive) for plan in plans
    ]
    scored = []
    for plan, (values, scales) in zip(plans, by_plan, strict=True):
        worded = plan.kind == "predicted" or all(map(_is_two_valued, values.values()))
        if options.repeats == "mean" and worded:
            raise InputError("--repeats mean needs scores. For decisions use first, last or max.")
        sheet, values = settle(entry.sheet, values, options.repeats)
        model = Scored(entry, plan, sheet, values, scales, np.zeros(0, dtype=bool))
        failed = ~model.has_result()
        if len(plans) > 1 and failed.any():
            # Beside other models' columns, an empty cell is a case that was never sent.
            text = sheet.table.text(next(iter(plan.columns.values()))[0])
            failed &= cells.is_failure(text).to_numpy()
        scored.append(replace(model, failed=failed))
    return scored


def _is_two_valued(values: Floats) -> bool:
    return as_output(values, None).scale == "decision"


def _values(
    table: Table,
    plan: Plan,
    stated: str | None,
    reference: Reference,
    vocabulary: Vocabulary,
    positive: str | None,
) -> tuple[dict[str, Floats], dict[str, str | None]]:
    if plan.kind == "predicted":
        decided = _decided(table, plan.columns[""][0], reference, vocabulary)
        return decided, dict.fromkeys(decided, "decision")
    scales = {}
    for name, columns in plan.columns.items():
        declared = {stated or declared_scale(column) for column in columns}
        if len(declared) > 1:
            raise InputError(f"{table.name}: {quoted(columns)} differ in scale, so cannot merge.")
        scales[name] = declared.pop()

    def read(name: str) -> Floats:
        word = positive or reference.positive
        each = (read_output(table, column, scales[name], word) for column in plan.columns[name])
        return reduce(np.maximum, each)

    found = thread_map(read, scales) if len(table) >= _WORTH_THREADS else map(read, scales)
    values = dict(zip(scales, found, strict=True))
    if plan.kind == "graded":
        cuts = [f"{reference.label}>={name}" for name in reference.classes[1:]]
        return dict.fromkeys(cuts, values[""]), dict.fromkeys(cuts, "score")
    if plan.kind == "findings":
        # An empty column is a finding that the model does not score.
        values = {n: v for n, v in values.items() if not np.isnan(v).all()} or values
    return values, scales


def _decided(
    table: Table, column: str, reference: Reference, vocabulary: Vocabulary
) -> dict[str, Floats]:
    """Turn a column of predicted classes, or lists of findings, into a decision for each."""
    text = table.text(column)
    text = text.set(
        cells.is_failure(text) & ~text.is_in(list(reference.classes)).fill_null(False), None
    )
    if reference.classes and text.str.contains("|", literal=True).any():
        reference = replace(reference, classes=())
    if not reference.classes:
        terms = read_terms(text, "|", vocabulary)
        own = {vocabulary.identity(name): name for name in terms.names}
        labels = {
            n: terms.labels(own[i]) for n in reference.names if (i := vocabulary.identity(n)) in own
        }
        return {name: np.where(said < 0, np.nan, said) for name, said in labels.items()}
    known = {vocabulary.identity(name): i for i, name in enumerate(reference.classes)}
    values = text.drop_nulls().unique().sort()
    values = values.filter(~cells.is_empty(values) | (values.str.to_lowercase() == "none"))
    names = list(reference.classes)
    for value in values:
        if vocabulary.identity(value) not in known:
            if reference.positive is not None and len(reference.classes) == 2:
                problem = f"which is neither of the labels {quoted(reference.classes)}."
                table.refuse(column, (text == value).fill_null(False), problem)
            known[vocabulary.identity(value)] = len(names)
            names.append(value)
    codes = {value: known[vocabulary.identity(value)] for value in values}
    index = table.coded(column, codes, -1)
    return {name: np.where(index < 0, np.nan, index == i) for i, name in enumerate(names)}


def with_names(models: list[Scored]) -> list[Scored]:
    """Name each model as the user did, else by its column or file, and tell namesakes apart."""
    sharing = Counter(id(model.entry.submission) for model in models)
    choices = []
    for model in models:
        file, alone = model.entry.submission, sharing[id(model.entry.submission)] == 1
        column = next(iter(model.plan.columns.values()))[0]
        inner = "/".join(filter(None, [model.entry.model, model.plan.name]))
        inner = inner or ("" if alone else column)
        if file.name:
            choices.append([file.name if alone else f"{file.name}/{inner}"])
        else:
            within = file.stem if alone else f"{file.stem}/{inner}"
            numbered = f"{within} {len(choices) + 1}" if not file.folder else ""
            choices.append([inner or file.stem, within, numbered or f"{file.folder}/{within}"])
    names = [options[0] for options in choices]
    for level in (1, 2):
        taken = Counter([*names, "truth"])
        names = [
            options[min(level, len(options) - 1)] if taken[name] > 1 else name
            for name, options in zip(names, choices, strict=True)
        ]
    if twice := [name for name, count in Counter([*names, "truth"]).items() if count > 1]:
        raise InputError(f"The name {twice[0]!r} is used twice. Name each model with NAME=FILE.")
    return [replace(model, name=name) for model, name in zip(models, names, strict=True)]


def class_names(models: Sequence[Scored], reference: Reference) -> list[str]:
    """List the exclusive classes, with any that only a model has; none if no model picks one."""
    picking = [model for model in models if _picks_a_class(model, reference)]
    if reference.positive is not None or not picking:
        return []
    return list(
        dict.fromkeys([*reference.classes, *(n for m in picking for n in sorted(m.values))])
    )


def _picks_a_class(model: Scored, reference: Reference) -> bool:
    exclusive = model.plan.kind in ("classes", "predicted")
    return exclusive and bool(reference.classes) and set(reference.classes) <= set(model.values)


def as_model(model: Scored, at: Array, reference: Reference, classes: Sequence[str]) -> Model:
    """Take a model's row for each case (-1 for none), and give its outputs their scales."""
    values = {name: column.take(at) for name, column in model.values.items()}
    absent = np.flatnonzero(at < 0)
    for column in values.values():
        column[absent] = np.nan
    failed = np.append(model.failed, False)[at]
    if not _picks_a_class(model, reference):
        return Model(finding_outputs(values, model.scales), None, failed)
    outputs = class_outputs(values, model.scales)
    if reference.positive is None:
        ordered = {name: outputs[name] for name in classes if name in outputs}
        places = np.array([*(classes.index(name) for name in ordered), -1], dtype=np.int32)
        return Model(ordered, places[_largest(list(ordered.values()))], failed)
    names = sorted(outputs, key=lambda name: name == reference.positive)
    chosen = _largest([outputs[name] for name in names])
    predicted = np.where(chosen < 0, -1, chosen == len(names) - 1).astype(np.int32)
    own = None if model.plan.kind == "predicted" else predicted
    return Model({reference.names[0]: outputs[reference.positive]}, own, failed)


def _largest(outputs: list[Output]) -> NDArray[np.int32]:
    """Give the first class with the highest output, or -1 where any is missing."""
    matrix = pl.DataFrame([pl.Series(str(i), o.values) for i, o in enumerate(outputs)]).to_numpy()
    none = np.isnan(matrix).any(axis=1)
    if all(output.scale == "decision" for output in outputs):
        none |= matrix.sum(axis=1) == 0
    return np.where(none, -1, matrix.argmax(axis=1)).astype(np.int32)
