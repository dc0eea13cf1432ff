"""Predictions and a reference standard, joined into a cohort with every row accounted for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from overread.errors import InputError
from overread.tables.affixes import parts
from overread.tables.assembly import Labelled, assemble
from overread.tables.cohort import Cohort
from overread.tables.entries import (
    Entry,
    entries,
    model_ids,
    reserved,
    selected,
    truth_ids,
    wide_truth,
)
from overread.tables.grouping import holder
from overread.tables.identifiers import POSITION, match
from overread.tables.labelling import chosen_findings, settled_labels, unscored, with_merges
from overread.tables.layouts.native import Native
from overread.tables.layouts.opening import open_labels
from overread.tables.names import USUAL, key, listed
from overread.tables.options import Reading
from overread.tables.reference import Reference, find_reference, from_columns
from overread.tables.scored import Scored, class_names, score, with_names
from overread.tables.sheets import Sheet
from overread.tables.submissions import Submission, gather
from overread.tables.vocabulary import Vocabulary, load_vocabulary
from overread.threads import thread_map

MAPPING = dict.fromkeys(("source", "name", "finding", "how", "nearest"), pl.String)


def read_cohort(
    predictions: Any, truth: Any = None, *, dataset: str | None = None, **options: Any
) -> Cohort:
    """Read one dataset's predictions and reference standard.

    Parameters
    ----------
    predictions
        A path, `NAME=FILE`, a frame or an array; a mapping of model names to these; or a list.
        None reads the reference standard alone.
    truth
        A path, frame or array. Without it, the labels are in the predictions' table.
    dataset
        The cohort's name. The default is the layout's name, or `data`.
    **options
        The fields of `options.Reading`.

    Raises
    ------
    InputError
        Where a file is ambiguous or faulty, with the option or correction that settles it.
    """
    reading = Reading(**options)
    vocabulary = load_vocabulary(reading.vocabulary, reading.merges)
    submissions, truth, reading = gather(predictions, truth, reading)
    home = None if truth is not None else _with_labels(submissions, reading)
    native = open_labels(truth if home is None else home.table, reading, vocabulary)
    if native.patient and reading.patient is None and reading.patient_pattern is None:
        reading = replace(reading, patient=native.patient)
    tables = [native.table, *(submission.table for submission in submissions)]
    for name in (*reading.score, *(condition.partition("=")[0] for condition in reading.where)):
        holder(name, tables[::-1]).column(name)

    others = [submission.table for submission in submissions if submission is not home]
    sheet = selected(native.table, truth_ids(native, others, reading), reading)
    sheet = replace(sheet, steps=(*native.steps, *sheet.steps))
    notes = [*native.table.notes, *native.notes, *_id_notes(sheet, reading, home, others)]
    found = []
    for submission in submissions:
        own = sheet
        if submission is not home:
            own = selected(submission.table, model_ids(submission.table, sheet, reading), reading)
            keys, matched = match(own, sheet, reading.match_ids, native.id_pattern)
            own = replace(own, keys=keys)
            notes += [*submission.table.notes, *matched]
        found += entries(submission, own, reading, own=submission is home)

    sheet, reference = _reference(sheet, native, found, reading, vocabulary)
    each = thread_map(
        lambda e: score(_without_labels(e, home, reference), reference, reading, vocabulary), found
    )
    models = with_names([model for scored in each for model in scored])
    classes = class_names(models, reference)
    findings = _findings(models, reference, classes, reading, vocabulary)
    sheet, labels, index, blanks = settled_labels(sheet, reference, findings, reading, vocabulary)
    mapping = _mapping(models, reference, findings, vocabulary)
    notes += [*reference.notes, *blanks, *_model_notes(models)]
    cohort = assemble(Labelled(sheet, reference, labels, classes, index), models, reading)
    inputs = [
        replace(m.entry.submission.table.input, role=f"predictions of {m.name}") for m in models
    ]
    name = dataset or native.layout or "data"
    return replace(
        cohort,
        dataset=name,
        mapping=mapping,
        notes=tuple(dict.fromkeys([*notes, *cohort.notes])),
        inputs=(native.table.input, *inputs),
        layout=native.layout,
        label_column=reference.label,
        received=cohort.received and replace(cohort.received, dataset=name),
    )


def _with_labels(submissions: Sequence[Submission], options: Reading) -> Submission:
    """Choose the table of predictions that also holds the reference standard."""
    if not submissions:
        raise InputError("No predictions were given.")
    labelled = (
        s
        for s in submissions
        if (s.table.find(options.label) if options.label else s.table.usual("label"))
    )
    return next(labelled, submissions[0])


def _id_notes(
    sheet: Sheet, options: Reading, home: Submission | None, others: Sequence[object]
) -> list[str]:
    notes = ["The labels are those of the first table that has any."] if home and others else []
    if not sheet.ids:
        notes.append("No column identifies cases, so each row is one and repeats cannot be seen.")
    elif not options.id and sheet.ids != (POSITION,):
        notes.append(f"Cases are identified by {listed(sheet.ids)}.")
    return notes


def _reference(
    sheet: Sheet, native: Native, found: Sequence[Entry], options: Reading, vocabulary: Vocabulary
) -> tuple[Sheet, Reference]:
    offered = {column for entry in found for column in entry.columns}
    if native.reference and options.label is None and options.positive is None:
        reference = native.reference(sheet.table)
    else:
        sheet, columns, label = wide_truth(sheet, options)
        if columns:
            reference = replace(from_columns(sheet.table, columns), label=label)
        else:
            together = any(entry.own for entry in found)
            taken = reserved(sheet, options)
            if together:
                taken |= {column for e in found if e.own and e.stated for column in e.columns}
            reference = find_reference(
                sheet.table, options, vocabulary, offered, taken, with_scores=together
            )
    stems = {vocabulary.identity(parts(column).stem) for column in offered}
    return sheet, with_merges(reference, vocabulary, stems)


def _without_labels(entry: Entry, home: Submission | None, reference: Reference) -> Entry:
    """Keep a copy of the labels, which many prediction files carry, from being taken for output."""
    if entry.stated or entry.widened:
        return entry
    labels = {key(reference.label or "")} if home else set()
    labels |= set(USUAL["label"]) - {"label", "labels", "class"}
    copies = set(reference.columns) if entry.own else set()
    return replace(
        entry, columns=[c for c in entry.columns if key(c) not in labels and c not in copies]
    )


def _findings(
    models: Sequence[Scored],
    reference: Reference,
    classes: Sequence[str],
    options: Reading,
    vocabulary: Vocabulary,
) -> list[str]:
    if reference.positive is not None or not models:
        return chosen_findings(reference.names, options, vocabulary)
    scored = dict.fromkeys(name for model in models for name in model.values)
    ordered = [name for name in (*classes, *reference.names, *scored) if name in scored]
    return chosen_findings(list(dict.fromkeys(ordered)), options, vocabulary)


def _mapping(
    models: Sequence[Scored], reference: Reference, findings: Sequence[str], vocabulary: Vocabulary
) -> pl.DataFrame:
    rows = [(model.name, *named) for model in models for named in model.plan.mapping]
    if models and reference.positive is None:
        spare = {parts(n.name).stem for m in models for n in m.plan.mapping if n.finding is None}
        scored = {name for model in models for name in model.values}
        if all(model.plan.kind != "graded" for model in models):
            rows += [
                ("truth", *n)
                for n in unscored(reference, {*findings, *scored}, sorted(spare), vocabulary)
            ]
    return pl.DataFrame(rows, MAPPING, orient="row")


def _model_notes(models: Sequence[Scored]) -> list[str]:
    notes = []
    for model in models:
        pairs = [n for n in model.plan.mapping if n.how in ("synonym", "merge")]
        if pairs:
            matched = "; ".join(f"{n.name!r} for {n.finding!r}" for n in pairs)
            notes.append(f"{model.name} is scored with {matched}.")
        if lost := [n for n in model.plan.mapping if n.finding is None]:
            close = [f" {n.name!r} is nearest to {n.nearest!r}." for n in lost if n.nearest]
            names = listed([n.name for n in lost], 6)
            notes.append(f"{model.name}: no label matches {names}.{''.join(close[:3])}")
        if declared := sorted(
            {s for s in model.scales.values() if s in ("logit", "log-probability")}
        ):
            notes.append(f"{model.name}: each score is read as a {' or '.join(declared)}.")
    generic = [
        c
        for m in models
        if not m.entry.stated and not m.plan.mapping[1:]
        for cs in m.plan.columns.values()
        for c in cs
    ]
    if generic:
        notes.append(f"Model output is read from {listed(dict.fromkeys(generic), 6)}.")
    return notes
