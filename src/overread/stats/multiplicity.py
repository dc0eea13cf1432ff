"""Correcting for many tests."""

import numpy as np
from numpy.typing import ArrayLike

from overread.arrays import Floats


def holm(p: ArrayLike) -> Floats:
    """Give Holm's (1979) adjusted p values. A NaN is no test, and stays NaN."""
    values = np.asarray(p, dtype=np.float64)
    tests = np.count_nonzero(~np.isnan(values))
    order = values.argsort()[:tests]
    adjusted = np.full(values.shape, np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(values[order] * np.arange(tests, 0, -1)), 1)
    return adjusted
