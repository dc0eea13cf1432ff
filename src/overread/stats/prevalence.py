"""What a sensitivity and a specificity come to at a stated prevalence."""

import numpy as np
from numpy.typing import ArrayLike

from overread.arrays import Floats

ASSUMPTION = (
    "Figures at a stated prevalence assume that sensitivity and specificity carry over, "
    "which a change of patients can break."
)


def expected_cells(
    sensitivity: ArrayLike, specificity: ArrayLike, prevalence: ArrayLike
) -> tuple[Floats, Floats, Floats, Floats]:
    """Give the shares of all cases that are TP, FP, FN and TN."""
    found, cleared, ill = (
        np.asarray(value, dtype=np.float64) for value in (sensitivity, specificity, prevalence)
    )
    return ill * found, (1 - ill) * (1 - cleared), ill * (1 - found), (1 - ill) * cleared


def predictive_values(
    sensitivity: ArrayLike, specificity: ArrayLike, prevalence: ArrayLike
) -> tuple[Floats, Floats]:
    """Give PPV and NPV by Bayes' rule; NaN where nothing is flagged, or nothing cleared."""
    tp, fp, fn, tn = expected_cells(sensitivity, specificity, prevalence)
    with np.errstate(invalid="ignore"):
        return tp / (tp + fp), tn / (tn + fn)
