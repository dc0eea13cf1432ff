"""A set of labelled cases, split by outcome and grouped by patient."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from overread.arrays import Bools, Floats, Ints
from overread.stats import validation


@dataclass(frozen=True, eq=False)
class Side:
    """The positive or the negative cases of a sample.

    `rows` index the caller's arrays, and `unit` numbers each row's patient among the sample's
    `units` patients. Unless the sample is `clustered`, each has one case.
    """

    rows: Ints
    unit: Ints
    weight: Floats | None
    units: int
    clustered: bool

    @cached_property
    def mass(self) -> Floats:
        """Each patient's total weight on this side."""
        return np.bincount(self.unit, self.weight, self.units).astype(np.float64, copy=False)

    @cached_property
    def total(self) -> float:
        """The total weight."""
        return float(self.rows.size if self.weight is None else self.weight.sum())

    @cached_property
    def squares(self) -> float:
        """The total of the squared weights."""
        return self.total if self.weight is None else float(np.square(self.weight).sum())

    @cached_property
    def patients(self) -> int:
        """The number of patients with a case on this side."""
        return int(np.count_nonzero(self.mass)) if self.clustered else self.rows.size

    @cached_property
    def independent(self) -> float:
        """Kish's effective count, were each patient's cases to agree perfectly."""
        squares = float(np.square(self.mass).sum()) if self.clustered else self.squares
        return self.total**2 / squares if self.rows.size else 0.0


@dataclass(frozen=True, eq=False)
class Sample:
    """Cases ready for any number of scores. `members` gives each unit's code in the dataset."""

    positive: Side
    negative: Side
    members: Ints

    @classmethod
    def of(
        cls,
        truth: Bools,
        patient: Ints | None = None,
        weight: Floats | None = None,
        rows: Ints | None = None,
    ) -> "Sample":
        """Take `rows` (by default all) of a dataset. Without patients, each row is one."""
        whole, outcome = rows is None, truth if rows is None else truth[rows]
        rows = np.arange(truth.size) if rows is None else rows.astype(np.intp, copy=False)
        members, units = (rows, None) if patient is None else validation.dense_codes(patient[rows])

        def side(chosen: Bools) -> Side:
            places = np.flatnonzero(chosen)
            own = places if whole else rows[places]
            weights = None if weight is None else weight[own]
            unit = places if units is None else units[places]
            return Side(own, unit, weights, members.size, members.size < outcome.size)

        return cls(side(outcome), side(~outcome), members)

    @classmethod
    def checked(
        cls, truth: ArrayLike, patient: ArrayLike | None, weight: ArrayLike | None
    ) -> "Sample":
        """Validate a caller's arrays and take all of their rows."""
        outcome = validation.binary(truth)
        cases = len(np.atleast_1d(outcome))
        validation.one_each(outcome, cases, "truth")
        codes = validation.patient_codes(patient, cases)
        return cls.of(outcome, codes, validation.weights(weight, cases))

    @property
    def size(self) -> int:
        """The number of cases."""
        return self.positive.rows.size + self.negative.rows.size

    @property
    def clustered(self) -> bool:
        """Whether any patient has several cases."""
        return self.positive.clustered

    @property
    def weighted(self) -> bool:
        """Whether the cases carry sampling weights."""
        return self.positive.weight is not None

    @cached_property
    def totals(self) -> Floats:
        """The weight of the positive and of the negative cases, and below them their squares'."""
        sides = self.positive, self.negative
        return np.array([[side.total for side in sides], [side.squares for side in sides]])

    @cached_property
    def rarer(self) -> int:
        """The number of patients on the side that has fewer."""
        return min(self.positive.patients, self.negative.patients)

    @property
    def lacking(self) -> str:
        """Why no ranking metric exists, or empty text when one does."""
        if not self.positive.rows.size:
            return "no positive cases"
        return "" if self.negative.rows.size else "no negative cases"

    @cached_property
    def cases(self) -> tuple[Ints, Bools, Ints, Floats]:
        """Each case's row, outcome, patient and weight, the positives first."""
        sides = self.positive, self.negative
        given = [side.weight for side in sides if side.weight is not None]
        return (
            np.concatenate([side.rows for side in sides]),
            np.arange(self.size) < self.positive.rows.size,
            np.concatenate([side.unit for side in sides]),
            np.concatenate(given) if given else np.ones(self.size),
        )

    def counts(self) -> dict[str, int]:
        """Give the `n`, `positives` and `patients` that an estimate carries."""
        return {"n": self.size, "positives": self.positive.rows.size, "patients": self.members.size}
