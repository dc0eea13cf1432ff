"""Labels and sampling weights, from the log itself or from files that arrive later."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from overread.arrays import Floats, Ints
from overread.errors import InputError
from overread.evaluation.settings import is_comparator
from overread.monitoring.exams import Exams, latest
from overread.monitoring.exports import Exports
from overread.monitoring.log import Finding
from overread.monitoring.settings import Settings
from overread.tables import identifiers
from overread.tables.affixes import parts
from overread.tables.cohort import UNCERTAIN, UNKNOWN
from overread.tables.names import key
from overread.tables.options import Reading
from overread.tables.reading import Table
from overread.tables.reference import Reference, find_reference
from overread.tables.sheets import Sheet
from overread.tables.vocabulary import Vocabulary, load_vocabulary
from overread.words import plural, quoted


@dataclass(frozen=True)
class Linked:
    """A table's rows, each with its exam's place in the log's arrays, or -1."""

    table: Exports
    exam: Ints
    exams: int

    def by_exam(self, values: Floats) -> Floats:
        """Give each exam its latest value, or NaN."""
        return latest(self.table, self.exam, values, self.exams)[0]

    def aligned(self, columns: Collection[str]) -> Table:
        """Give some columns with one row an exam; an exam that the table lacks has empty cells."""
        row = np.full(self.exams, len(self.table))
        row[self.exam[self.exam >= 0]] = np.flatnonzero(self.exam >= 0)
        cells = self.table.frame.select(columns)
        padded = replace(
            self.table, frame=cells.vstack(cells.clear(1)), rows=np.append(self.table.rows, 0)
        )
        return padded.take(row)


def link(truth: Sheet, log: Sheet, exams: Exams, reading: Reading) -> tuple[Ints, list[str]]:
    """Find each label's exam, or -1."""
    exam = exams.find(truth.keys)
    if (exam >= 0).all():
        return exam, []
    if not (exam >= 0).any():
        keys, notes = identifiers.match(truth, log, reading.match_ids, None)
        return exams.find(keys), notes
    # Only ids left over on both sides can be each other's misspellings. One pair that does
    # match goes along, to show that the files belong together.
    lost, spare = exam < 0, np.ones(len(exams.row), bool)
    spare[exam[~lost]] = False
    matched = int(np.argmin(lost))
    lost[matched] = spare[exam[matched]] = True
    keys, notes = identifiers.match(
        truth.take(lost), log.take(spare[exams.of_row]), reading.match_ids, None
    )
    exam[lost] = exams.find(keys)
    return exam, notes


def has_labels(
    table: Table,
    reading: Reading,
    offered: Collection[str],
    reserved: Collection[str],
    *,
    in_log: bool,
) -> bool:
    """Tell whether any label has arrived. In a log, only its name marks a column of labels."""
    named = table.column(reading.label) if reading.label else table.usual("label")
    free = [column for column in table.frame.columns if column not in reserved]
    if named in free:
        return bool(table.values(named))
    scored = {key(parts(column).stem) for column in offered}
    marked = (c for c in free if parts(c).role == "truth" or key(c) in scored)
    return not in_log or any(map(table.values, marked))


def with_labels(
    found: Sequence[Finding],
    source: Linked,
    settings: Settings,
    offered: Collection[str],
    reserved: Collection[str],
    *,
    in_log: bool,
) -> tuple[list[Finding], list[str]]:
    """Give each finding its labels. `offered` names the output columns."""
    table, vocabulary = source.table, load_vocabulary()
    reference = find_reference(
        table, settings.reading, vocabulary, offered, reserved, with_scores=in_log
    )
    comparator = settings.comparator or is_comparator(reference.label)
    notes, labelled, disputed, uncertain = list(reference.notes), [], 0, 0
    for finding in found:
        name = _counterpart(finding, reference, vocabulary, offered)
        if name is None:
            labelled.append(finding)
            continue
        labels = reference.labels(name)
        known = np.where(labels == UNKNOWN, np.nan, labels)
        values, clash = latest(table, source.exam, known, source.exams)
        truth = np.nan_to_num(values, nan=UNKNOWN).astype(np.int8)
        disputed, uncertain = disputed + clash.sum(), uncertain + (truth == UNCERTAIN).sum()
        labelled.append(replace(finding, truth=truth, label=name, comparator=comparator))
    if all(finding.truth is None for finding in labelled):
        raise InputError(
            f"The labels in {table.name} are for {quoted(reference.names)}, and the model's output "
            f"is in {quoted(offered)}. Say which label it predicts with --label or --positive."
        )
    for count, why in ((disputed, "given two values in one file"), (uncertain, "marked uncertain")):
        if count:
            notes.append(f"Left out {plural(int(count), 'label')} {why}.")
    return labelled, notes


def _counterpart(
    finding: Finding, reference: Reference, vocabulary: Vocabulary, offered: Collection[str]
) -> str | None:
    if finding.name is None and len(reference.names) == 1:
        return reference.names[0]
    names = [finding.name] if finding.name else [parts(column).stem for column in offered]
    wanted = set(map(vocabulary.identity, names))
    return next((name for name in reference.names if vocabulary.identity(name) in wanted), None)


def sampling_weights(
    sources: Sequence[Linked], name: str | None
) -> tuple[Floats | None, list[str]]:
    """Read the named column of weights, or one with a usual name, from the first that has it."""
    for source in sources:
        table = source.table
        if column := table.find(name) if name else table.usual("weight"):
            values = table.numbers(column)
            table.refuse(column, values < 0, "but a sampling weight cannot be negative.")
            notes = [] if name else [f"Sampling weights are read from {column!r}."]
            return source.by_exam(values), notes
    if name:
        sources[0].table.column(name)
    return None, []
