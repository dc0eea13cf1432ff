"""Applying the policy for uncertain labels, and showing what the other policies would give."""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

import numpy as np
import polars as pl

from overread.arrays import Array, Bools
from overread.evaluation.cells import Cell
from overread.evaluation.dataset import WHOLE, Dataset
from overread.evaluation.rows import Block
from overread.evaluation.settings import UncertainPolicy
from overread.stats.influence import spread_of
from overread.stats.rank_intervals import auroc_interval
from overread.tables.cohort import UNCERTAIN, UNKNOWN, Cohort
from overread.words import plural

_BECOMES = {"drop": UNKNOWN, "positive": 1, "negative": 0}
_REASON = "uncertain label"
_FATES = {"drop": "left out", "positive": "counted as positive", "negative": "counted as negative"}


def _resolved(truth: Array, policy: str) -> Array:
    return np.where(truth == UNCERTAIN, np.int8(_BECOMES[policy]), truth)


def resolve(cohort: Cohort, policy: UncertainPolicy) -> Cohort:
    """Give the cohort with no uncertain label left, and an account of them."""
    labels = sum(int(np.count_nonzero(truth == UNCERTAIN)) for truth in cohort.truth.values())
    if not labels:
        return cohort
    truth = {name: _resolved(values, policy) for name, values in cohort.truth.items()}
    note = (
        f"{plural(labels, 'uncertain label')} {'was' if labels == 1 else 'were'} {_FATES[policy]}."
    )
    resolved = replace(cohort, truth=truth, notes=(*cohort.notes, note))
    lost = ~np.logical_or.reduce([values >= 0 for values in truth.values()])
    return _with_account(resolved, lost) if lost.any() and cohort.flow.height else resolved


def _with_account(cohort: Cohort, lost: Bools) -> Cohort:
    """Move the cases that have no label left from `used` to a step of their own."""
    counts = {"truth": int(lost.sum())}
    for name, model in cohort.models.items():
        scored = np.logical_or.reduce([~np.isnan(one.values) for one in model.outputs.values()])
        counts[name] = int((scored & lost).sum())
    steps = []
    for source, step, rows in cohort.flow.select("source", "step", "rows").rows():
        moved = counts.get(source, 0) if step == "used" else 0
        steps += [(source, _REASON, moved)] * bool(moved) + [(source, step, rows - moved)]
    left_out = pl.DataFrame({"id": cohort.ids.filter(lost)}).with_columns(
        source=pl.lit("truth"),
        row=pl.lit(None) if cohort.rows is None else pl.Series(cohort.rows[lost]),
        reason=pl.lit(_REASON),
    )
    return replace(
        cohort,
        flow=pl.DataFrame(steps, ["source", "step", "rows"], orient="row"),
        excluded=pl.concat([cohort.excluded, left_out], how="diagonal_relaxed"),
    )


def policy_rows(dataset: Dataset, original: Cohort) -> Iterator[Block]:
    """Give the AUROC under each policy, for every finding that has uncertain labels."""
    policies = list(get_args(UncertainPolicy))
    for finding, truth in original.truth.items():
        if not (truth == UNCERTAIN).any():
            continue
        for name, model in original.models.items():
            output = model.outputs.get(finding)
            if output is None or output.scale == "decision":
                continue
            cells = []
            for policy in policies:
                labels = _resolved(truth, policy)
                sample = dataset.sample(labels == 1, (labels >= 0) & ~np.isnan(output.values))
                cells.append(Cell(name, WHOLE, output, sample, withheld=False))
            spread = spread_of([cell.auroc for cell in cells])
            low, high = auroc_interval(spread, dataset.settings.confidence_level)
            where = {"dataset": dataset.name, "model": name, "finding": finding, "policy": policies}
            n = [cell.sample.size for cell in cells]
            yield where | {"auroc": spread.value, "low": low, "high": high, "n": n}
