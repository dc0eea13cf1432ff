"""Lining up labels and models by case, and closing the account of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from overread.arrays import Array, Bools, Ints
from overread.errors import InputError
from overread.tables.attributes import aligned, completed, with_attributes
from overread.tables.cohort import UNKNOWN, Classes, Cohort
from overread.tables.identifiers import POSITION, positions
from overread.tables.options import Reading
from overread.tables.reference import Labels, Reference
from overread.tables.scored import Scored, as_model
from overread.tables.sheets import Sheet, Step, account, leave_out, shown_ids


@dataclass(frozen=True)
class Labelled:
    """The reference standard with one row a case. `index` gives each row's place in `classes`."""

    sheet: Sheet
    reference: Reference
    labels: dict[str, Labels]
    classes: Sequence[str]
    index: Array | None


def assemble(
    truth: Labelled, models: Sequence[Scored], options: Reading, *, unscored: bool
) -> Cohort:
    """Make the cohort of the labelled cases that some model received, or with `unscored` all."""
    sheet = truth.sheet
    known = np.zeros(len(sheet.keys), dtype=bool)
    for labels in truth.labels.values():
        known |= labels != UNKNOWN
    places = [positions(model.sheet.keys, sheet.keys) for model in models]
    received = np.full(len(known), unscored or not models)
    sources = []
    for model, at in zip(models, places, strict=True):
        result = model.has_result()
        received[at[(at >= 0) & (result | model.failed)]] = True
        sources.append(
            (model.name, *leave_out(model.sheet, _reasons(model, at, known, result, sheet)))
        )
    own = leave_out(sheet, {"no label": ~known, "no model output": ~received})
    flow, excluded = account([("truth", *own), *sources])
    for source, steps, used in [("the reference standard", *own), *sources]:
        if not used:
            raise _nothing_left(source, steps)

    rows = np.flatnonzero(known & received)
    at_rows = [_inverse(at, len(known)) for at in places]
    rows = rows[_order(truth, rows, models, at_rows, options)]
    cohort = _cohort(
        truth, sheet.keys.gather(rows), rows, models, [a[rows] for a in at_rows], options
    )
    everything = None
    if any((~np.append(known, False)[at]).any() for at in places) and any(
        m.failed.any() for m in models
    ):
        everything = _received(truth, models, options)
    # The flow counts the files' rows, so it cannot show the rows that a file lacks. A caller that
    # keeps unscored cases knows which of them needed a score, and accounts for those itself.
    gaps = [
        f"{model.name} has no row for {lacking:,} of the {len(rows):,} cases."
        for model, at in zip(models, at_rows, strict=True)
        if not unscored and (lacking := np.count_nonzero(at[rows] < 0))
    ]
    notes = (*gaps, *cohort.notes)
    return replace(cohort, flow=flow, excluded=excluded, received=everything, notes=notes)


def _reasons(
    model: Scored, at: Ints, known: Bools, result: Bools, truth: Sheet
) -> dict[str, Bools]:
    """Give the reasons to leave a model's rows out, in the order in which they apply."""
    reasons: dict[str, Bools] = {}
    if (at < 0).any():
        for step in truth.steps:
            if step.keys is not None and step.keys.dtype == model.sheet.keys.dtype:
                gone = model.sheet.keys.is_in(step.keys.implode()).to_numpy() & (at < 0)
                reason = step.reason if step.reason.startswith("not selected") else "no label"
                reasons[reason] = reasons.get(reason, False) | gone
    unlabelled = reasons.pop("no label", False) | ((at >= 0) & ~known[at])
    return {
        **reasons,
        "not processed": model.failed,
        "no output": ~result,
        "no label": unlabelled,
        "not in the reference standard": at < 0,
    }


def _nothing_left(source: str, steps: Sequence[Step]) -> InputError:
    reasons = "; ".join(f"{len(step.rows):,} {step.reason}" for step in steps)
    return InputError(f"No case has both a label and an output. The rows of {source}: {reasons}.")


def _inverse(at: Ints, size: int) -> Ints:
    inverse = np.full(size + 1, -1)
    inverse[at] = np.arange(len(at))
    return inverse[:size]


def _order(
    truth: Labelled, rows: Ints, models: Sequence[Scored], at_rows: Sequence[Ints], options: Reading
) -> Array:
    """Sort cases by id or, where rows have none, by content, so that row order cannot matter."""
    sheet = truth.sheet
    if sheet.ids not in ((), (POSITION,)):
        return sheet.keys.gather(rows).arg_sort().to_numpy()
    content = [
        pl.Series(v[at[rows]])
        for m, at in zip(models, at_rows, strict=True)
        for v in m.values.values()
    ]
    content += [pl.Series(labels[rows]) for labels in truth.labels.values()]
    content += [
        c for c in aligned(sheet, rows, options).frame if c.dtype != pl.Null and c.name != POSITION
    ]
    frame = pl.DataFrame({str(i): column for i, column in enumerate(content)})
    return frame.select(pl.arg_sort_by(frame.columns)).to_series().to_numpy()


def _cohort(
    truth: Labelled,
    keys: pl.Series,
    rows: Ints,
    models: Sequence[Scored],
    at_rows: Sequence[Ints],
    options: Reading,
    *,
    labelled: bool = True,
) -> Cohort:
    built = {}
    for model, at in zip(models, at_rows, strict=True):
        whole = as_model(model, at, truth.reference, truth.classes)
        kept = {name: whole.outputs[name] for name in truth.labels if name in whole.outputs}
        built[model.name] = replace(whole, outputs=kept)
    classes = None
    names = truth.classes or (truth.reference.classes if options.order or not models else ())
    if labelled and names and truth.index is not None:
        index = np.maximum(truth.index[rows], -1).astype(np.int32)
        classes = Classes(tuple(names), index, ordered=bool(options.order))
    labels = {name: column[rows] for name, column in truth.labels.items()} if labelled else {}
    lines = truth.sheet.table.rows[rows] if labelled else None
    cohort = Cohort("", shown_ids(keys), labels, built, classes, rows=lines)
    tables = [aligned(truth.sheet, rows, options, listing=True)]
    files = {
        id(m.entry.submission): (m, at)
        for m, at in zip(models, at_rows, strict=True)
        if not m.entry.own
    }
    # One model's file may lack a case for which another's gives the patient or subgroup.
    tables += completed([aligned(model.sheet, at, options) for model, at in files.values()])
    return with_attributes(cohort, tables, truth.sheet.ids, options, labelled=labelled)


def _received(truth: Labelled, models: Sequence[Scored], options: Reading) -> Cohort:
    """Gather every case sent to a model, so that failures are counted whether labelled or not."""
    keys = pl.concat([model.sheet.keys for model in models]).unique().sort()
    for step in truth.sheet.steps:
        if step.keys is not None and step.reason.startswith("not selected"):
            keys = keys.filter(
                ~keys.is_in(step.keys.implode()) | keys.is_in(truth.sheet.keys.implode())
            )
    at_rows = [positions(keys, model.sheet.keys) for model in models]
    return _cohort(
        truth, keys, positions(keys, truth.sheet.keys), models, at_rows, options, labelled=False
    )
