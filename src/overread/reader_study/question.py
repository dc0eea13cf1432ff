"""One finding as readers, reference standard and models each saw it, case by case."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from overread.arrays import Floats, Ints
from overread.stats.consensus import Rule, consensus, consensus_of_others
from overread.stats.sample import Sample
from overread.tables.cohort import Output


@dataclass(frozen=True, eq=False)
class Question:
    """Arrays with a row a case. Negative codes and NaN mean that there is no value.

    Attributes
    ----------
    calls, ranks
        A column a reader: positive or not, and the rating itself where it is ordered.
    truth
        The reference standard, or None if the readers' consensus has to serve.
    """

    finding: str | None
    readers: tuple[str, ...]
    calls: Ints
    ranks: Floats | None
    truth: Ints | None
    models: dict[str, Output]
    patient: Ints | None
    rule: Rule

    @cached_property
    def reference(self) -> Ints:
        """What a model alone is measured against."""
        return consensus(self.calls, 2, self.rule) if self.truth is None else self.truth

    @cached_property
    def _references(self) -> Ints:
        if self.truth is None:
            return consensus_of_others(self.calls, 2, self.rule)
        return np.broadcast_to(self.truth[:, None], self.calls.shape)

    def reference_for(self, reader: int) -> Ints:
        """What a reader, and a model beside them, is measured against: never their own vote."""
        return np.where(self.calls[:, reader] >= 0, self._references[:, reader], -1)

    def sample(self, reference: Ints, model: str | None = None) -> Sample:
        """Take the cases that have this reference and, if one is named, the model's output."""
        known = reference >= 0
        if model is not None:
            known &= ~np.isnan(self.models[model].values)
        return Sample.of(reference == 1, self.patient, rows=np.flatnonzero(known))
