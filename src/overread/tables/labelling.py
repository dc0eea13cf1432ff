"""The reference standard's labels for the findings in use, with one row a case."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from overread.arrays import Array
from overread.errors import InputError
from overread.tables.cohort import UNKNOWN
from overread.tables.options import Reading
from overread.tables.reference import Labels, Reference
from overread.tables.repeats import settle
from overread.tables.sheets import Sheet
from overread.tables.vocabulary import NO_FINDING, Vocabulary
from overread.words import plural, quoted

_CLASS = "\x1fclass"
_NOT_ILLNESS = ("Support Devices", "Tube", NO_FINDING)


def with_merges(
    reference: Reference, vocabulary: Vocabulary, offered: Collection[str]
) -> Reference:
    """Offer a merged finding that a model scores, where the dataset has all of its parts."""
    own = {vocabulary.identity(name): name for name in reference.names}
    made = {}
    for merge in vocabulary.merges:
        identity, parts = (
            vocabulary.identity(merge.finding),
            list(map(vocabulary.identity, merge.any_of)),
        )
        # A merge of one part only renames, which is done to the model's side.
        if (
            identity in offered
            and identity not in own
            and len(parts) > 1
            and own.keys() >= set(parts)
        ):
            made[merge.finding] = [own[part] for part in parts]
    if not made:
        return reference

    def labels(name: str) -> Labels:
        if name not in made:
            return reference.labels(name)
        each = np.array([reference.labels(part) for part in made[name]])
        return np.where((each == 1).any(axis=0), 1, each.min(axis=0)).astype(np.int8)

    notes = [
        f"{name!r} is positive where any of {quoted(parts)} is." for name, parts in made.items()
    ]
    return replace(
        reference, names=[*reference.names, *made], labels=labels, notes=[*reference.notes, *notes]
    )


def chosen_findings(
    available: Sequence[str], options: Reading, vocabulary: Vocabulary
) -> list[str]:
    """Keep the findings that the user asked for, if any were named."""
    wanted = set(map(vocabulary.identity, options.finding))
    kept = [name for name in available if not wanted or vocabulary.identity(name) in wanted]
    if not kept:
        raise InputError(
            f"None of {quoted(options.finding)} is among the findings {quoted(available)}."
        )
    return kept


def settled_labels(
    sheet: Sheet,
    reference: Reference,
    findings: Sequence[str],
    options: Reading,
    vocabulary: Vocabulary,
) -> tuple[Sheet, dict[str, Labels], Array | None, list[str]]:
    """Read labels and classes, count each case once, and apply the policy for blanks."""
    values: dict[str, Array] = {name: reference.labels(name) for name in findings}
    notes = _fill_blanks(values, reference, options, vocabulary)
    if reference.index is not None:
        values[_CLASS] = reference.index
    if sheet.has_repeats:
        table = sheet.table
        stated = [table.find(n) for n in (options.patient, options.weight) if isinstance(n, str)]
        same = [column for column in (*stated, table.usual("patient")) if column]
        floats = {name: np.where(v == UNKNOWN, np.nan, v) for name, v in values.items()}
        sheet, floats = settle(sheet, floats, options.label_repeats, same=same)
        values = {
            n: np.nan_to_num(v, nan=UNKNOWN).astype(values[n].dtype) for n, v in floats.items()
        }
    index = values.pop(_CLASS, None)
    return sheet, values, index, notes


def _fill_blanks(
    labels: dict[str, Array], reference: Reference, options: Reading, vocabulary: Vocabulary
) -> list[str]:
    blank = {name: column == UNKNOWN for name, column in labels.items()}
    count = sum(int(mask.sum()) for mask in blank.values())
    if not count:
        return []
    if options.blank == "drop":
        if not any((column == 0).any() for column in labels.values()):
            raise InputError(
                "No label is negative, and some are blank. If a blank means that the finding is "
                "absent, add --blank negative."
            )
        several = len(labels) > 1 and not reference.classes and not reference.label
        note = f"{plural(count, 'blank label')} left out, each for its own finding (see --blank)."
        return [note] if several else []
    if options.blank == "no-finding":
        marks = [name for name in reference.names if vocabulary.finding(name) == NO_FINDING]
        if not marks:
            raise InputError("--blank no-finding needs a 'No Finding' column among the labels.")
        clear = reference.labels(marks[0]) == 1
        blank = {
            n: m & clear for n, m in blank.items() if vocabulary.finding(n) not in _NOT_ILLNESS
        }
    for name, mask in blank.items():
        labels[name] = np.where(mask, 0, labels[name]).astype(np.int8)
    return [f"{plural(sum(int(m.sum()) for m in blank.values()), 'blank label')} read as negative."]
