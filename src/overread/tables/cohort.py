"""One dataset's cases, reference standard and model outputs, aligned and ready to analyse."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from overread.arrays import Floats
from overread.results.provenance import Input

UNCERTAIN = -1
UNKNOWN = -2
MISSING_GROUP = "missing"

# "score" is any other ranking. A "decision" is 0 or 1.
Scale = Literal["probability", "score", "decision"]


@dataclass(frozen=True)
class Output:
    """One model's output for one finding or class, NaN where the case has none.

    `values` ranks cases exactly as the file does. `probability` is present when the scale is
    known: the values themselves, or what declared logits or log-probabilities stand for.
    """

    values: Floats
    scale: Scale
    probability: Floats | None = None


@dataclass(frozen=True)
class Model:
    """One model's outputs by finding, under the names that `Cohort.truth` uses.

    `predicted` is the index of the predicted class (-1 for none) when the cohort has classes,
    and 1 or 0 when a model gives a column for each side of one finding.
    `failed` marks the cases that the model received and could not process.
    """

    outputs: dict[str, Output]
    predicted: NDArray[np.int32] | None = None
    failed: NDArray[np.bool_] | None = None


@dataclass(frozen=True)
class Classes:
    """Mutually exclusive classes. `index` gives each case's class, or -1 where it is unknown."""

    names: tuple[str, ...]
    index: NDArray[np.int32]
    ordered: bool = False


@dataclass(frozen=True)
class Grouping:
    """A partition of the cases. Each label reads `COLUMN=VALUE`; every case has one."""

    labels: tuple[str, ...]
    index: NDArray[np.int32]
    notes: tuple[str, ...] = ()


def is_missing_group(label: str) -> bool:
    """Tell whether a grouping's label is that of the cases with no value."""
    return label.endswith(f"={MISSING_GROUP}")


@dataclass(frozen=True)
class Cohort:
    """Arrays with one entry a case, in an order that does not depend on the files' row order.

    Attributes
    ----------
    ids
        Case identifiers as text. They reach only `private/`.
    truth
        By finding: 1, 0, `UNCERTAIN` or `UNKNOWN`. With `classes`, each class against the rest.
        A two-class problem is one finding, with no `classes`.
    patient
        Codes from 0 without gaps, or None when patients are not known.
    groups
        By `--by` option as typed.
    flow
        The account of every input row: `source` (`truth` or a model's name), `step` (`read`,
        a reason for leaving rows out, or `used`) and `rows`.
    excluded
        The rows left out: `source`, `row`, `id` and `reason`.
    mapping
        How names were matched: `source`, `name`, `finding` (null if unmatched), `how`, `nearest`.
    layout
        The public dataset's format in which the labels came, if any.
    label_column, patient_column, weight_column
        The columns that held the labels, patients and weights, whether stated or inferred.
    rows
        Each case's row in the reference standard, as `Table.rows` numbers them.
    received
        The cohort holds only labelled cases. Where a model failed on some cases and others have
        no label, this holds every case sent to a model, without truth or weights, for failure
        rates.
    """

    dataset: str
    ids: pl.Series
    truth: dict[str, NDArray[np.int8]]
    models: dict[str, Model]
    classes: Classes | None = None
    patient: NDArray[np.int32] | None = None
    weight: Floats | None = None
    groups: dict[str, Grouping] = field(default_factory=dict)
    flow: pl.DataFrame = field(default_factory=pl.DataFrame)
    excluded: pl.DataFrame = field(default_factory=pl.DataFrame)
    mapping: pl.DataFrame = field(default_factory=pl.DataFrame)
    notes: tuple[str, ...] = ()
    inputs: tuple[Input, ...] = ()
    layout: str | None = None
    label_column: str | None = None
    patient_column: str | None = None
    weight_column: str | None = None
    rows: NDArray[np.int64] | None = None
    received: "Cohort | None" = None
