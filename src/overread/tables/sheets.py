"""A table on its way into a cohort, with the account of the rows that it has lost."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from overread.arrays import Array, Bools, Ints
from overread.tables.reading import Table

# Joins the parts of an id made of several columns; no cell holds it.
JOINT = "\x1f"
FLOW = {"source": pl.String, "step": pl.String, "rows": pl.Int64}
EXCLUDED = {"source": pl.String, "row": pl.Int64, "id": pl.String, "reason": pl.String}


@dataclass(frozen=True)
class Step:
    """Rows counted under one reason. Rows that were merged, not left out, have no `keys`."""

    reason: str
    rows: Ints
    keys: pl.Series | None = None


@dataclass(frozen=True)
class Sheet:
    """A table, each row's id, the columns that make the id, and the steps taken so far."""

    table: Table
    keys: pl.Series
    ids: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()

    @cached_property
    def _hashed(self) -> pl.Series:
        return self.keys.hash()

    @cached_property
    def hashes(self) -> Array:
        """The ids' hashes in order, which answer most questions about ids far sooner than text."""
        return np.sort(self._hashed.to_numpy())

    def repeated(self, most: int | None = None) -> Ints:
        """Give the rows of the ids that are in several, or of only `most` of those ids."""
        twice = self.hashes[1:][self.hashes[1:] == self.hashes[:-1]][:most]
        if not (self.ids and twice.size):
            return np.zeros(0, dtype=np.int64)
        alike = self._hashed.is_in(pl.Series(twice).implode()).arg_true()
        return alike.filter(self.keys.gather(alike).is_duplicated()).to_numpy().astype(np.int64)

    @cached_property
    def has_repeats(self) -> bool:
        """Whether any id is in more than one row."""
        return bool(self.repeated(most=1).size or self.repeated().size)

    def lies_within(self, other: "Sheet") -> bool:
        """Tell whether every id is also in another sheet."""
        if len(other.keys) == 0 or self.keys.equals(other.keys):
            return len(self.keys) <= len(other.keys)
        nearest = other.hashes.take(np.searchsorted(other.hashes, self.hashes), mode="clip")
        return bool((nearest == self.hashes).all())

    def take(self, mask: Bools) -> "Sheet":
        """Keep some rows without counting the others, which belong to another sheet."""
        return replace(self, table=self.table.take(mask), keys=self.keys.filter(mask))

    def without(self, mask: Bools, reason: str, *, merged: bool = False) -> "Sheet":
        """Count the rows under a mask and go on without them."""
        if not mask.any():
            return self
        step = Step(reason, self.table.rows[mask], None if merged else self.keys.filter(mask))
        return replace(self.take(~mask), steps=(*self.steps, step))


def shown_ids(keys: pl.Series) -> pl.Series:
    """Write keys as ids for people to read."""
    if keys.dtype != pl.String:
        return keys.cast(pl.String).alias("id")
    return keys.str.replace_all(JOINT, " / ", literal=True).alias("id")


def leave_out(sheet: Sheet, reasons: dict[str, Bools]) -> tuple[list[Step], int]:
    """Close a sheet's account: each row falls under its first reason, and the rest are used."""
    steps, left = list(sheet.steps), np.ones(len(sheet.table), dtype=bool)
    for reason, mask in reasons.items():
        if (mask := mask & left).any():
            steps.append(Step(reason, sheet.table.rows[mask], sheet.keys.filter(mask)))
            left &= ~mask
    return steps, int(left.sum())


def account(sources: Iterable[tuple[str, list[Step], int]]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Make the flow of cases and the list of excluded rows from each source's steps."""
    flow, excluded = [], [pl.DataFrame(schema=EXCLUDED)]
    for source, steps, used in sources:
        counts = {"read": used + sum(len(step.rows) for step in steps)}
        for step in steps:
            counts[step.reason] = counts.get(step.reason, 0) + len(step.rows)
            if step.keys is not None:
                rows = pl.DataFrame({"row": step.rows, "id": shown_ids(step.keys)})
                rows = rows.with_columns(source=pl.lit(source), reason=pl.lit(step.reason))
                excluded.append(rows.select(list(EXCLUDED)))
        flow += [(source, *count) for count in (*counts.items(), ("used", used))]
    return pl.DataFrame(flow, FLOW, orient="row"), pl.concat(excluded)
