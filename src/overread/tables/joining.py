"""Predictions and a reference standard, joined into a cohort with every row accounted for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from overread.tables.affixes import parts
from overread.tables.assembly import Labelled, assemble
from overread.tables.cohort import Cohort
from overread.tables.commentary import label_notes, mapping, model_notes, one_hot_notes
from overread.tables.entries import (
    Entry,
    reserved,
    wide_truth,
)
from overread.tables.labelling import chosen_findings, settled_labels, with_merges
from overread.tables.names import USUAL, key
from overread.tables.options import Reading
from overread.tables.pairing import Paired, pair
from overread.tables.reference import Reference, find_reference, from_columns
from overread.tables.score_columns import OtherFindingsError
from overread.tables.scored import Scored, class_names, score, with_names
from overread.tables.sheets import Sheet
from overread.tables.vocabulary import Vocabulary, load_vocabulary
from overread.threads import thread_map
from overread.words import plural


def read_cohort(
    predictions: Any,
    truth: Any = None,
    *,
    dataset: str | None = None,
    optional: Sequence[str] | None = None,
    unscored: bool = False,
    **options: Any,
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
    optional
        For one dataset of a study: the groupings of `by` that it may lack the columns for. A
        model that scores none of its findings is then left out too, with a note.
    unscored
        Whether to keep labelled cases that no model received.
    **options
        The fields of `options.Reading`.

    Raises
    ------
    InputError
        Where a file is ambiguous or faulty, with the option or correction that settles it.
    """
    reading = Reading(**options)
    vocabulary = load_vocabulary(reading.vocabulary, reading.merge)
    paired = pair(predictions, truth, reading, vocabulary, optional or ())
    reading, native = paired.options, paired.native
    sheet, reference = _reference(paired, vocabulary)
    models, skipped = _models(paired, reference, vocabulary, may_skip=optional is not None)
    classes = class_names(models, reference)
    findings = _findings(models, reference, classes, reading, vocabulary)
    sheet, labels, index, blanks = settled_labels(sheet, reference, findings, reading, vocabulary)
    cohort = assemble(
        Labelled(sheet, reference, labels, classes, index), models, reading, unscored=unscored
    )
    notes = [*paired.notes, *reference.notes, *blanks, *skipped, *model_notes(models, vocabulary)]
    notes += [*label_notes(models, reference, vocabulary), *one_hot_notes(cohort.truth, reference)]
    inputs = [
        replace(m.entry.submission.table.input, role=f"predictions of {m.name}") for m in models
    ]
    name = dataset or native.layout or "data"
    return replace(
        cohort,
        dataset=name,
        mapping=mapping(models, reference, vocabulary),
        notes=tuple(dict.fromkeys([*notes, *cohort.notes])),
        inputs=(native.table.input, *inputs),
        layout=native.layout,
        label_column=reference.label,
        received=cohort.received and replace(cohort.received, dataset=name),
    )


def _reference(paired: Paired, vocabulary: Vocabulary) -> tuple[Sheet, Reference]:
    sheet, native, options = paired.truth, paired.native, paired.options
    offered = {column for entry in paired.entries for column in entry.columns}
    if native.reference and options.label is None and options.positive is None:
        reference = native.reference(sheet.table)
    else:
        sheet, columns, label = wide_truth(sheet, options)
        if columns:
            reference = replace(from_columns(sheet.table, columns), label=label)
        else:
            own = [entry for entry in paired.entries if entry.own]
            taken = reserved(sheet, options).union(*(e.columns for e in own if e.stated))
            reference = find_reference(
                sheet.table, options, vocabulary, offered, taken, with_scores=bool(own)
            )
    stems = {vocabulary.identity(parts(column).stem) for column in offered}
    return sheet, with_merges(reference, vocabulary, stems)


def _models(
    paired: Paired, reference: Reference, vocabulary: Vocabulary, *, may_skip: bool
) -> tuple[list[Scored], list[str]]:
    """Read every model's output, and note the files that score only other datasets' findings."""
    # Many prediction files carry a copy of the labels, which must not be taken for output.
    labels = set(USUAL["label"]) - {"label", "labels", "class"}
    if any(entry.own for entry in paired.entries):
        labels.add(key(reference.label or ""))

    def read(entry: Entry) -> list[Scored] | OtherFindingsError:
        if not (entry.stated or entry.widened):
            copies = reference.columns if entry.own else ()
            columns = [c for c in entry.columns if key(c) not in labels and c not in copies]
            entry = replace(entry, columns=columns)
        try:
            return score(entry, reference, paired.options, vocabulary)
        except OtherFindingsError as error:
            return error

    models, notes, errors = [], [], []
    for entry, outcome in zip(paired.entries, thread_map(read, paired.entries), strict=True):
        if isinstance(outcome, list):
            models += outcome
        else:
            errors.append(outcome)
            rows = plural(len(entry.sheet.keys), "row")
            notes.append(f"{entry.submission.called} scores none of these findings; {rows} unused.")
    if errors and not (models and may_skip):
        raise errors[0]
    return with_names(models), notes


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
