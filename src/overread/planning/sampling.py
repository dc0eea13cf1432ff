"""Which exams to read, and how many unread ones each stands for."""

import numpy as np

from overread.arrays import Bools, Floats, Ints

# A stream of our own: ids or data that were shuffled with the same small seed must not steer it.
_STREAM = 0x0CA5E


def _ranks(group: Ints, key: Floats) -> Ints:
    """Number the members of each group from 0, in the order of `key`."""
    order = np.lexsort((key, group))
    sizes = np.bincount(group)
    ranks = np.empty(group.size, dtype=np.int64)
    ranks[order] = np.arange(group.size) - np.repeat(sizes.cumsum() - sizes, sizes)
    return ranks


def draw(flagged: Bools, stratum: Ints, reads: int, seed: int) -> Ints:
    """Give the positions of the exams to read, in a random order.

    Every stratum gets a read. Flagged and unflagged exams then share the reads equally until
    one kind runs out, and within each kind the strata get theirs in proportion to their sizes.
    All exams are put in one queue, so more reads with the same seed keep the earlier ones.
    """
    luck, shuffle = np.random.default_rng([seed, _STREAM]).random((2, stratum.size))
    sizes = np.bincount(stratum)
    # Only each stratum's luckiest few can be reached, which spares sorting the rest.
    near = np.flatnonzero(luck * sizes[stratum] < 2 * reads + 100)
    place = _ranks(stratum[near], luck[near])
    turn = np.where(place == 0, 0.0, (place + 0.5) / sizes[stratum[near]])
    queue = np.lexsort((~flagged[near], _ranks(flagged[near].astype(np.int8), turn), place > 0))
    chosen = near[queue[:reads]]
    return np.asarray(chosen[shuffle[chosen].argsort()])


def weights(stratum: Ints, read: Ints) -> Floats:
    """Give each exam that was read its stratum's size over the reads in that stratum."""
    return np.asarray(
        np.bincount(stratum)[stratum[read]] / np.bincount(stratum[read])[stratum[read]]
    )
