"""Groups of things that are linked, directly or through others."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from overread.arrays import Ints


def linked_groups(count: int, a: Ints, b: Ints) -> Ints:
    """Give each of `count` things a group code, such that every `a[i]` shares `b[i]`'s."""
    links = coo_array((np.ones(len(a), bool), (a, b)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def merged_groups(*groupings: Ints) -> Ints:
    """Merge groupings of the same things into the finest one that splits no group of any."""
    count = len(groupings[0])
    found = [np.unique(each, return_index=True, return_inverse=True) for each in groupings]
    leaders = np.concatenate([first[codes] for _, first, codes in found])
    return linked_groups(count, np.tile(np.arange(count), len(groupings)), leaders)
