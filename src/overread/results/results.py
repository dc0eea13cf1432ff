"""The one object that every analysis returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import polars as pl

from overread.arguments import PathLike
from overread.results.frames import CHECKS, COMPARISONS, LEADERBOARD, METRICS, conform
from overread.results.provenance import Provenance

Kind = Literal["evaluation", "pool", "audit", "claims", "readers", "monitoring"]


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """The findings of one run. Everything but `private` is safe to pass on.

    Attributes
    ----------
    summary
        The answer in plain sentences, the most important first.
    metrics, comparisons, leaderboard, checks
        Polars frames with the columns given in `overread.results.frames`.
    tables
        Further frames that the report draws, such as `flow` and `roc`. They hold text,
        numbers and booleans only.
    details
        Further JSON values that the report needs.
    notes
        What was inferred from the input, such as a column's role.
    private
        Case-level material by file name: a frame (written as CSV), text or bytes. It is saved
        under `private/` and is no part of results.json or the report.
    """

    kind: Kind
    summary: tuple[str, ...] = ()
    metrics: pl.DataFrame = field(default_factory=partial(conform, METRICS))
    comparisons: pl.DataFrame = field(default_factory=partial(conform, COMPARISONS))
    leaderboard: pl.DataFrame = field(default_factory=partial(conform, LEADERBOARD))
    checks: pl.DataFrame = field(default_factory=partial(conform, CHECKS))
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    provenance: Provenance = field(default_factory=Provenance)
    private: Mapping[str, pl.DataFrame | str | bytes] = field(default_factory=dict)

    def save(self, out: PathLike) -> Path:
        """Write the results folder and return the path of its report."""
        from overread.reporting.folder import save

        return save(self, Path(out))

    def _repr_html_(self) -> str:
        from overread.reporting.notebook import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        return "\n".join((f"Overread results: {self.kind}", *self.summary))
