"""Sums of products, whose rounding does not depend on the number of threads as BLAS's does."""

import numpy as np

from overread.arrays import Array, Floats
from overread.stats.compiling import summing


@summing
def _products(a: Floats, b: Floats, sums: Floats) -> None:
    for i in range(a.shape[0]):
        for j in range(b.shape[0]):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * b[j, k]
            sums[i, j] = total


def products(a: Array, b: Array | None = None) -> Floats:
    """Give `a @ b.T`, by default of `a` with itself."""
    first = np.ascontiguousarray(a, np.float64)
    second = first if b is None else np.ascontiguousarray(b, np.float64)
    sums = np.empty((len(first), len(second)))
    _products(first, second, sums)
    return sums


def dot(a: Array, b: Array) -> float:
    """Give the sum of two vectors' products."""
    return float(products(a[None], b[None]).item())
