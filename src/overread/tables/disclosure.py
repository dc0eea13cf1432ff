"""Which shown subgroup must lose its counts, so that withheld ones do not follow by subtraction."""

from collections.abc import Mapping

import numpy as np

from overread.arrays import Ints
from overread.tables.cohort import MISSING_GROUP

COVER_NOTE = "counts withheld, since they would reveal those of a smaller subgroup"


def cover(patients: Mapping[str, Ints], fewest: int) -> str | None:
    """Give the first shown subgroup, if the withheld ones hold too few patients between them.

    `patients` has the distinct patients behind one figure in each subgroup of one column. Having
    no value is no trait by which to know a person, so that subgroup alone needs no cover.
    """
    hidden = {label: own for label, own in patients.items() if 0 < own.size < fewest}
    if all(label.endswith(f"={MISSING_GROUP}") for label in hidden):
        return None
    if np.unique(np.concatenate(list(hidden.values()))).size >= fewest:
        return None
    return next((label for label, own in patients.items() if own.size >= fewest), None)
