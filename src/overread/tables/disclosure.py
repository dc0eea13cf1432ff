"""Withholding small subgroups, and keeping their counts from following by subtraction."""

from collections.abc import Mapping

import numpy as np

from overread.arrays import Ints
from overread.tables.cohort import is_missing_group

COVER_NOTE = "counts withheld, since they would reveal those of a smaller subgroup"


def withheld_note(fewest: int) -> str:
    """Say what stands in place of a withheld figure."""
    return f"withheld: fewer than {max(fewest, 1)} patients"


def cover(patients: Mapping[str, Ints], fewest: int) -> str | None:
    """Give the first shown subgroup, if the withheld ones hold too few patients between them.

    `patients` has the distinct patients behind one figure in each subgroup of one column. Having
    no value is no trait by which to know a person, so that subgroup alone needs no cover.
    """
    hidden = {label: own for label, own in patients.items() if 0 < own.size < fewest}
    if all(map(is_missing_group, hidden)):
        return None
    if np.unique(np.concatenate(list(hidden.values()))).size >= fewest:
        return None
    return next((label for label, own in patients.items() if own.size >= fewest), None)
