"""Folds for cross-fitting that never split a group."""

import numpy as np
from numpy.typing import ArrayLike

from overread.arrays import Ints


def grouped_folds(
    group: ArrayLike, folds: int = 5, seed: int = 0, stratify: ArrayLike | None = None
) -> Ints:
    """Give each case a fold, the same for all cases of a group.

    Groups are shuffled and dealt out in turn. With `stratify`, a class for each case, they are
    dealt class by class, each group going by its rarest class.
    """
    distinct, codes = np.unique(np.asarray(group), return_inverse=True)
    stratum = np.zeros(distinct.size, dtype=np.intp)
    if stratify is not None:
        _, classes, sizes = np.unique(np.asarray(stratify), return_inverse=True, return_counts=True)
        np.maximum.at(stratum, codes, (-sizes).argsort(kind="stable").argsort()[classes])
    order = np.lexsort((np.random.default_rng(seed).permutation(distinct.size), stratum))
    fold = np.empty(distinct.size, dtype=np.intp)
    fold[order] = np.arange(distinct.size) % folds
    return fold[codes]
