"""A seeded, stratified list of exams for chart review, with its sampling weights."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from overread.arguments import PathLike
from overread.arrays import Bools, Ints
from overread.errors import InputError
from overread.planning.sampling import draw, weights
from overread.reporting.csv_files import csv_bytes
from overread.reporting.owned_files import replace_files
from overread.stats.validation import dense_codes
from overread.tables import identifiers
from overread.tables.cohort import UNKNOWN
from overread.tables.grouping import grouping
from overread.tables.options import Reading, Repeats
from overread.tables.reading import Source, Table, read_table
from overread.tables.repeats import settle
from overread.tables.scales import is_decisions, read_output
from overread.tables.sheets import Sheet, shown_ids
from overread.words import plural, quoted

WEIGHT = "sampling_weight"
TO_READ, SAMPLE = "private/to-read.csv", "private/sample.csv"


@dataclass(frozen=True, eq=False)
class Review:
    """The exams drawn for review.

    Attributes
    ----------
    to_read
        The ids that still need a read, with an empty `label`. Nothing in it shows what the model
        said, so readers stay blind.
    sample
        Every exam drawn: its id, `label`, `stratum` and `sampling_weight`. Once it has labels it
        is the truth for `evaluate`.
    strata
        Each stratum's `exams`, and how many were `drawn` and `read`.
    """

    summary: tuple[str, ...]
    to_read: pl.DataFrame
    sample: pl.DataFrame
    strata: pl.DataFrame

    def __str__(self) -> str:
        return "\n".join(self.summary)


def review(
    exams: Source,
    *,
    reads: int,
    id: str | Sequence[str] | None = None,
    score: str | None = None,
    positive: str | None = None,
    threshold: float | None = None,
    by: str | Sequence[str] | None = None,
    repeats: Repeats | None = None,
    labels: "Source | list[Source] | None" = None,
    seed: int = 0,
    out: PathLike | None = None,
) -> Review:
    """Draw exams for chart review, half from those flagged and half from the rest.

    The same exams and seed give the same list in any row order, and more `reads` keep it.

    Parameters
    ----------
    exams
        The model's decision or score for every exam. Failed exams are counted, and not drawn.
    positive
        The decision that means flagged, if it is not a usual word.
    by
        Further columns to stratify by.
    labels
        The lists that the readers filled in. Their labels are joined to the sample by id, and
        the weights then rest on the exams that were really read.
    """
    options = Reading(id=id or (), by=by or (), positive=positive, repeats=repeats)
    if seed < 0:
        raise InputError(f"--seed is {seed}, but must be 0 or more.")
    sheet, flagged, account = _exams(
        read_table(exams, role="predictions"), options, score, threshold
    )
    names, stratum = _strata(sheet, flagged, options.by)
    if reads < len(names):
        raise InputError(f"--reads is {reads:,}, but each of the {len(names)} strata needs one.")
    by_id = sheet.keys.arg_sort().to_numpy().astype(np.int64)
    chosen = by_id[draw(flagged[by_id], stratum[by_id], min(reads, by_id.size), seed)]
    sources = labels if isinstance(labels, list) else [] if labels is None else [labels]
    drawn = Sheet(sheet.table.take(chosen), sheet.keys.gather(chosen), sheet.ids)
    label = _labels(drawn, sources)
    read = label != UNKNOWN
    counts = {"exams": stratum, "drawn": stratum[chosen], "read": stratum[chosen[read]]}
    strata = pl.DataFrame(
        {"stratum": names, **{k: np.bincount(v, minlength=len(names)) for k, v in counts.items()}}
    )
    if sources and (unread := strata.filter(read=0)["stratum"]).len():
        raise InputError(f"No exam of {quoted(unread)} has been read, so nothing stands for it.")
    weight, counted = np.full(chosen.size, np.nan), read if sources else ~read
    weight[counted] = weights(stratum, chosen[counted])
    sample = pl.DataFrame([drawn.table.text(column) for column in sheet.ids]).with_columns(
        label=pl.Series(label).replace(UNKNOWN, None),
        stratum=pl.Series(names).gather(stratum[chosen]),
        **{WEIGHT: pl.Series(weight).fill_nan(None)},
    )
    to_read = sample.filter(~read).select(*sheet.ids, "label")
    if out is not None:
        replace_files(
            Path(out), {TO_READ: csv_bytes(to_read), SAMPLE: csv_bytes(sample)}, job="review"
        )
    summary = (*_told(strata, seed), *account, *_next_steps(out, strata))
    return Review(summary, to_read, sample, strata)


def _exams(
    table: Table, options: Reading, score: str | None, threshold: float | None
) -> tuple[Sheet, Bools, list[str]]:
    """Give each processed exam once, and account for the other rows."""
    usual = identifiers.usual_ids(table)
    column = table.column(score) if score else table.usual("decision") or table.usual("score")
    if column is None or not (options.id or usual):
        option = "the model's output with --score" if column is None else "the exam's id with --id"
        raise InputError(f"{table.name} has {quoted(table.frame.columns)}. Name {option}.")
    ids = identifiers.stated_ids(table, options.id) or (identifiers.finest(table, usual),)
    sheet = identifiers.keyed(table, ids)
    sheet, values = settle(
        sheet, {"": read_output(sheet.table, column, None, options.positive)}, options.repeats
    )
    if not (is_decisions(values[""]) if threshold is None else math.isfinite(threshold)):
        raise InputError(
            f"Column {column!r} of {table.name} holds scores. Say which count as flagged, with a "
            "number after --threshold."
        )
    failed = np.isnan(values[""])
    if failed.all():
        raise InputError(f"Column {column!r} of {table.name} holds no result to sample by.")
    flagged = values[""][~failed] >= (1 if threshold is None else threshold)
    sheet = sheet.without(failed, "not processed")
    account = [
        f"Left out: {plural(len(step.rows), 'row')} ({step.reason})." for step in sheet.steps
    ]
    account.append(f"Exams are known by {quoted(ids)}, and flagged by {column!r}.")
    return sheet, flagged, account


def _strata(sheet: Sheet, flagged: Bools, by: Sequence[str]) -> tuple[list[str], Ints]:
    names, codes = ["flagged", "unflagged"], (~flagged).astype(np.int64)
    if by:
        groups = grouping(sheet.table, "*".join(by), identifiers=sheet.ids)
        names = [f"{name} & {label}" for name in names for label in groups.labels]
        codes = codes * len(groups.labels) + groups.index
    present, stratum = dense_codes(codes)
    return [names[code] for code in present], stratum


def _labels(drawn: Sheet, sources: Sequence[Source]) -> NDArray[np.int8]:
    """Give each drawn exam the label that the readers returned, or `UNKNOWN`."""
    labels = np.full(len(drawn.keys), UNKNOWN, dtype=np.int8)
    for source in sources:
        table = read_table(source, role="truth")
        sheet = identifiers.keyed(table, identifiers.stated_ids(table, drawn.ids))
        given = sheet.table.truth(table.usual("label") or "label")
        # These ids are our own, back from a spreadsheet that may have dropped their zeros.
        keys, _ = identifiers.match(sheet, drawn, "loose", None)
        places = identifiers.positions(keys, drawn.keys)
        problem = "which was not drawn. Use the file, options and seed that made the list."
        sheet.table.refuse(sheet.ids[0], places < 0, problem)
        for row in np.flatnonzero(given != UNKNOWN).tolist():
            if labels[places[row]] not in (UNKNOWN, given[row]):
                name = shown_ids(keys)[row]
                raise sheet.table.error(row, f"{name!r} has another label too. Keep one of them.")
            labels[places[row]] = given[row]
    return labels


def _told(strata: pl.DataFrame, seed: int) -> Iterator[str]:
    totals = strata.sum().row(0, named=True)
    done = f"; {totals['read']:,} have been read" * bool(totals["read"])
    yield f"Drew {totals['drawn']:,} of {plural(totals['exams'], 'exam')} with seed {seed}{done}."
    for name, exams, drawn, read in strata.rows():
        count, verb = (read, "read") if read else (drawn, "drawn")
        yield f"- {name}: {count:,} of {exams:,} {verb}, weight {round(exams / count, 2):,g}"


def _next_steps(out: PathLike | None, strata: pl.DataFrame) -> Iterator[str]:
    if out is None:
        return
    read = int(strata["read"].sum())
    if waiting := int(strata["drawn"].sum()) - read:
        yield (
            f"To read, blind to the model: {Path(out, TO_READ)} ({plural(waiting, 'exam')}). Save "
            "the filled list under another name, and run this again with --labels FILE."
        )
    if read:
        yield f"To evaluate: --truth {Path(out, SAMPLE)} --weight {WEIGHT}"
