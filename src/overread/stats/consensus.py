"""One rating a case from several readers. A tie stays open: it is never broken by a rule.

Ratings are integer codes with a row a case and a column a reader; -1 marks a gap.
"""

from typing import Literal, get_args

import numpy as np

from overread.arrays import Array, Ints
from overread.stats.compiling import compiled
from overread.stats.dawid_skene import dawid_skene

Rule = Literal["majority", "unanimity", "dawid-skene"]
RULES: tuple[Rule, ...] = get_args(Rule)
OPEN = -1

_TIED = 1e-5


def votes(codes: Array, categories: int) -> Ints:
    """Count each case's ratings in each category."""
    cells = np.arange(len(codes))[:, None] * (categories + 1) + (np.asarray(codes) + 1)
    counts = np.bincount(cells.ravel(), minlength=len(codes) * (categories + 1))
    return counts.reshape(len(codes), categories + 1)[:, 1:]


@compiled
def _count_out(codes: Ints, unanimous: bool, without: Ints, counts: Ints, agreed: Ints) -> None:
    """Fill a row of `agreed` for each reader in `without`, left out in turn; -1 is nobody."""
    for case in range(codes.shape[0]):
        for reader in range(codes.shape[1]):
            counts[codes[case, reader]] += 1
        reads = codes.shape[1] - counts[-1]
        # With one vote gone, only the two commonest codes can hold a majority.
        first, second, most, next_most = OPEN, OPEN, 0, 0
        for reader in range(codes.shape[1]):
            code = codes[case, reader]
            count = counts[code] * (code >= 0)
            counts[code] = 0
            if count > most:
                first, second, most, next_most = code, first, count, most
            elif count > next_most:
                second, next_most = code, count
        for row in range(len(without)):
            own = codes[case, without[row]] if without[row] >= 0 else OPEN
            left = reads - (own >= 0)
            needed = max(left, 1) if unanimous else left // 2 + 1
            runner_up = second if next_most - (own == second) >= needed else OPEN
            agreed[row, case] = first if most - (own == first) >= needed else runner_up


def _by_votes(codes: Array, categories: int, rule: Rule, without: Ints) -> Ints:
    codes = np.ascontiguousarray(codes, np.int32)
    if codes.min(initial=0) < -1 or codes.max(initial=-1) >= categories:
        raise ValueError(f"Ratings must have codes from -1 to {categories - 1}.")
    counts = np.zeros(categories + 1, np.int64)  # Gaps, being -1, fall in the last place.
    agreed = np.empty((len(without), len(codes)), np.int64)
    _count_out(codes, rule == "unanimity", without, counts, agreed)
    return agreed


def consensus(codes: Array, categories: int, rule: Rule = "majority") -> Ints:
    """Give each case's agreed code, or `OPEN`.

    A majority is more than half of the case's ratings, and unanimity is all of them.
    Dawid-Skene takes the likeliest class. It needs cases with three ratings to tell which
    of two readers is the better one; without any, it leaves every disagreement open.

    Examples
    --------
    >>> consensus([[0, 0, 1], [0, 1, -1]], 2).tolist()
    [0, -1]
    """
    if rule != "dawid-skene":
        return _by_votes(codes, categories, rule, np.array([-1])).ravel()
    reads = (np.asarray(codes) >= 0).sum(axis=1)
    if reads.max(initial=0) < 3:
        return consensus(codes, categories, "unanimity")
    probability = np.nan_to_num(dawid_skene(codes, categories))
    leaders = (probability > probability.max(axis=1, keepdims=True) - _TIED).sum(axis=1)
    return np.where((leaders == 1) & (reads > 0), probability.argmax(axis=1), OPEN)


def consensus_of_others(codes: Array, categories: int, rule: Rule = "majority") -> Ints:
    """Give, in each reader's column, the consensus reached without that reader."""
    readers = np.arange(np.shape(codes)[1])
    if rule != "dawid-skene":
        return _by_votes(codes, categories, rule, readers).T
    return np.column_stack([consensus(np.delete(codes, r, 1), categories, rule) for r in readers])
