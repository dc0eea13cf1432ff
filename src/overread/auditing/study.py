"""All that is known about the audited images, in arrays with one row an image."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from overread.arrays import Array, Bools, Floats, Ints
from overread.auditing.settings import Settings
from overread.results.check import Check, Status
from overread.stats.linking import merged_groups
from overread.tables.cohort import Grouping

# The three sets of images, as `Study.rows["set"]` names them.
IMAGES, UNALTERED, TRAINING = "images", "unaltered", "training"

# A kind of damage and a step of it.
Condition: TypeAlias = tuple[str, int]


def mask(rows: pl.DataFrame, condition: pl.Expr) -> Bools:
    """Mark the rows that are known to meet a condition."""
    return rows.select(condition.fill_null(False)).to_series().to_numpy()


@dataclass(frozen=True)
class Labels:
    """The reference standard: a column a finding, of 1, 0, or below 0 where it is not known.

    The findings of an `exclusive` task are its classes, and there are at least three.
    """

    findings: tuple[str, ...]
    truth: Array
    exclusive: bool


@dataclass(frozen=True)
class Guesses:
    """A model's or a baseline's answers: a column a finding, NaN where there is none.

    `scores` is None for bare decisions, and `decisions` for scores that have no threshold.
    """

    name: str
    scores: Floats | None
    decisions: Floats | None

    @property
    def given(self) -> Bools:
        """Mark the answers that are there."""
        answers = self.decisions if self.scores is None else self.scores
        return np.asarray(~np.isnan(np.asarray(answers)))


@dataclass(frozen=True)
class Sweep:
    """The model's answers on some rows under each condition. Other rows are left out."""

    rows: Ints
    guesses: dict[Condition, Guesses]


@dataclass(frozen=True)
class Study:
    """The images under audit, then the unaltered ones, then the model's training images.

    Attributes
    ----------
    rows
        `set`, `file`, `path`, `label`, `split`, `patient`, `source` and `error`; `held` marks
        the splits that the score is taken on, `tested` their cases that have a label and an
        answer, and `trained` the training split.
    features, pairs, copies
        The nine measurements; the duplicate pairs; and a code that copies share. The first two
        are None if no image was read for them.
    strata
        Groupings of the audited images by what is known of them without looking.
    sizes
        The width and height of each image.
    """

    dataset: str
    rows: pl.DataFrame
    labels: Labels
    settings: Settings
    copies: Ints
    model: Guesses | None = None
    features: Floats | None = None
    pairs: pl.DataFrame | None = None
    sweep: Sweep | None = None
    strata: dict[str, Grouping] = field(default_factory=dict)
    sizes: Floats | None = None

    def mask(self, condition: pl.Expr) -> Bools:
        """Mark the rows that meet a condition."""
        return mask(self.rows, condition)

    def codes(self, column: str) -> Ints:
        """Number a column's values. A row without one shares its code with no other.

        The unaltered images come from elsewhere, so their ids are not those of the rest.
        """
        apart = pl.concat_str(pl.col("set") == UNALTERED, column)
        code = apart.rank("dense").cast(pl.Int64).fill_null(-pl.int_range(pl.len()))
        return self.rows.select(code).to_series().to_numpy()

    @cached_property
    def tested(self) -> Bools:
        """Mark the cases that the score is taken on."""
        return self.mask(pl.col("tested"))

    @cached_property
    def group(self) -> Ints:
        """Code the independent units: images joined by a patient, a source or being copies."""
        return merged_groups(self.codes("patient"), self.codes("source"), self.copies)

    @property
    def labelled(self) -> bool:
        """Whether any tested case has a label."""
        return bool((self.labels.truth[self.tested] >= 0).any())

    @property
    def classes(self) -> tuple[str, ...]:
        """Name the columns of `fired`."""
        findings = self.labels.findings
        if len(findings) > 1:
            return findings
        others = [name for name in self.settings.quality if name != findings[0]]
        return (others[0] if others else f"not {findings[0]}", findings[0])

    def fired(self, decisions: Floats) -> Floats:
        """Give decisions with a column a class: a single finding gains its opposite."""
        return decisions if decisions.shape[1] > 1 else np.hstack([1 - decisions, decisions])

    def check(self, code: str, status: Status, message: str, finding: str | None = None) -> Check:
        """Make a check about this dataset and model."""
        model = self.model.name if self.model else None
        return Check(code, status, message, self.dataset, model, finding)

    def skipped(self, code: str, reason: str) -> "Findings":
        """Say that a check could not run."""
        return Findings([self.check(code, "skipped", reason)])


@dataclass
class Findings:
    """What one check adds to the results."""

    checks: list[Check] = field(default_factory=list)
    metrics: list[dict[str, Any]] = field(default_factory=list)
    comparisons: list[dict[str, Any]] = field(default_factory=list)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    private: dict[str, pl.DataFrame] = field(default_factory=dict)
    methods: list[str] = field(default_factory=list)
